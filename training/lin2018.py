"""Train the nine-layer CNN of Lin et al. 2018 on the cells that their method cuts out."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_wbc.evaluation import read_labeled
from napari_wbc.io import read_image
from napari_wbc.segmentation.papers.lin2018 import outline_cells
from napari_wbc.segmentation.papers.lin2018_network import CROP_PX, WEIGHTS_NAME, gray_crop
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.segmentation.survey.field import survey
from napari_wbc.segmentation.survey.usability import UnusableFieldError
from napari_wbc.types import NORMAL_TYPES

SETS = ("pbc", "bccd", "krd", "lmu")
STEPS, BATCH, LEARNING_RATE = 12_000, 64, 4e-3


def train(data: Path, out: Path, effort: float = 1.0) -> None:
    """Train on the `train` splits in the folder `data`, and write the weights into `out`."""
    crops, types = zip(*(pair for name in SETS for pair in examples(data / name)), strict=True)
    network = fit(
        torch.from_numpy(np.stack(crops))[:, None],
        torch.tensor(types),
        max(round(effort * STEPS), 4),
    )
    program = torch.onnx.export(
        nn.Sequential(network, nn.Sigmoid()).eval(),
        (torch.zeros(1, 1, CROP_PX, CROP_PX),),
        input_names=["crop"],
        output_names=["types"],
        verbose=False,
    )
    for node in program.model.graph:
        node.metadata_props.clear()  # They hold the paths of this machine's source files.
    program.save(out / WEIGHTS_NAME)


def examples(folder: Path) -> Iterator[tuple[Gray, int]]:
    """The crop and type of each image's cell; where there are several, the most central."""
    for image in read_labeled(folder, "train"):
        if image.cell_type not in NORMAL_TYPES:
            continue
        try:
            field = survey(read_image(image.path))
        except UnusableFieldError:
            continue
        result, outlines = outline_cells(field)
        if outlines:
            offsets = [
                np.subtract(cell.centroid, np.divide(field.shape, 2)) for cell in result.cells
            ]
            central = outlines[np.linalg.norm(offsets, axis=1).argmin()]
            yield gray_crop(field, central), NORMAL_TYPES.index(image.cell_type)


def nine_layers() -> nn.Sequential:
    """As published, with 8,975 parameters; the final sigmoid is added on export."""
    layers: list[nn.Module] = []
    for inputs, outputs, size in ((1, 6, 7), (6, 12, 5), (12, 18, 5)):
        layers += [nn.Conv2d(inputs, outputs, size), nn.MaxPool2d(2), nn.LeakyReLU(0.1)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(4 * 4 * 18, len(NORMAL_TYPES)))


def fit(crops: Tensor, types: Tensor, steps: int) -> nn.Sequential:
    torch.manual_seed(0)
    network = nine_layers().to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=steps)
    targets = functional.one_hot(types, len(NORMAL_TYPES)).float()
    for _ in range(steps):
        batch = torch.randint(len(crops), (BATCH,))
        outputs = network(augment(crops[batch]))
        optimizer.zero_grad()
        functional.binary_cross_entropy_with_logits(outputs, targets[batch]).backward()
        optimizer.step()
        schedule.step()
    return network


def augment(crops: Tensor) -> Tensor:
    """Other laboratories: any orientation, a misjudged scale, other contrast and sharpness."""

    def uniform(least: float, most: float) -> Tensor:
        return torch.empty(len(crops)).uniform_(least, most)

    angle, zoom, mirror = uniform(0, 2 * torch.pi), uniform(-0.2, 0.2).exp(), uniform(-1, 1).sign()
    cos, sin = zoom * angle.cos(), zoom * angle.sin()
    warp = [mirror * cos, -sin, uniform(-0.05, 0.05), mirror * sin, cos, uniform(-0.05, 0.05)]
    grid = functional.affine_grid(torch.stack(warp, 1).view(-1, 2, 3), crops.shape, False)
    crops = functional.grid_sample(crops, grid, align_corners=False)
    gamma, gain, blur = (
        amount.view(-1, 1, 1, 1)
        for amount in (uniform(-0.35, 0.35).exp(), uniform(0.9, 1.1), uniform(-0.8, 1))
    )
    crops = torch.lerp(crops, functional.avg_pool2d(crops, 3, 1, 1), blur)
    return gain * crops.clamp(min=1e-4) ** gamma
