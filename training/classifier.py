"""The classifier: DINOv2 with a linear head, and its fine-tuning."""

import logging

import numpy as np
import torch
from batches import Sampler, stacked
from losses import type_loss, warm_cosine
from torch import Tensor, nn
from transformers import AutoModel

from napari_wbc.classification.classifier import INPUT_PX, classifier_input
from napari_wbc.segmentation.network.head import CLASSES
from napari_wbc.segmentation.survey.glass import GLASS_LEVEL
from napari_wbc.types import RGB

BACKBONE = "facebook/dinov2-small"
BATCH = 32
_LEARNING_RATE, _HEAD_LEARNING_RATE, _LAYER_DECAY = 7e-5, 2e-3, 0.88
_WEIGHT_DECAY, _WARM_UP = 0.05, 0.08
# Late steps see more crops nearly as they are, to learn the finest differences.
_FIRST_MILD_SHARE, _LAST_MILD_SHARE = 0.25, 0.55
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# Of the 64 patches, from the middle outwards: the corners hold only neighbours, and the middle
# mostly the cell. Training sees a random part of those between, and is quicker for it.
_SEEN, _POOLED, _OUTER_IN_TRAINING = 52, 24, 17
# The first blocks stay as they were pretrained.
_FROZEN_BLOCKS = 2

logger = logging.getLogger(__name__)


class Classifier(nn.Module):
    """From a batch of `classifier_input`s to embeddings, which `classify` turns into logits."""

    seen: Tensor
    class_token: Tensor
    positions: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        # On a CPU, plain matrix products train faster than the fused attention.
        backbone = AutoModel.from_pretrained(BACKBONE, attn_implementation="eager")
        embeddings, width = backbone.embeddings, backbone.config.hidden_size
        side = INPUT_PX // backbone.config.patch_size
        offsets = torch.arange(side) - (side - 1) / 2
        radii = torch.hypot(offsets[:, None], offsets).flatten()
        self.register_buffer("seen", radii.argsort(stable=True)[:_SEEN])
        self.register_buffer("mean", torch.tensor(_IMAGENET_MEAN)[:, None, None])
        self.register_buffer("deviation", torch.tensor(_IMAGENET_DEVIATION)[:, None, None])
        with torch.no_grad():
            tokens = torch.zeros(1, 1 + side**2, width)
            positions = embeddings.interpolate_pos_encoding(tokens, INPUT_PX, INPUT_PX)
            self.register_buffer("class_token", embeddings.cls_token + positions[:, :1])
            self.register_buffer("positions", positions[:, 1:][:, self.seen])
        self.patches = embeddings.patch_embeddings.projection
        self.blocks, self.norm = backbone.encoder.layer, backbone.layernorm
        for part in (self.patches, self.blocks[:_FROZEN_BLOCKS]):
            part.requires_grad_(False)
        self.classify = nn.Linear(2 * width, len(CLASSES))
        nn.init.zeros_(self.classify.weight)

    def forward(self, light: Tensor) -> Tensor:
        image = (light * (GLASS_LEVEL / 255) - self.mean) / self.deviation
        patches = self.patches(image).flatten(2).transpose(1, 2)[:, self.seen] + self.positions
        if self.training:
            outer = _POOLED + torch.randperm(patches.shape[1] - _POOLED)[:_OUTER_IN_TRAINING]
            patches = torch.cat([patches[:, :_POOLED], patches[:, outer]], 1)
        tokens = torch.cat([self.class_token.expand(patches.shape[0], -1, -1), patches], 1)
        for block in self.blocks:
            tokens = block(tokens)
        tokens = self.norm(tokens)
        return torch.cat([tokens[:, 0], tokens[:, 1 : 1 + _POOLED].mean(1)], 1) / 2

    def embed(self, crops: list[RGB]) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16):
            embeddings: Tensor = self(torch.from_numpy(np.array([*map(classifier_input, crops)])))
        return embeddings.float()


def fine_tune(sampler: Sampler, steps: int, seed: int) -> Classifier:
    """Fine-tune the backbone, its early blocks more slowly than its late ones."""
    torch.manual_seed(seed)
    network = Classifier()
    optimizer = torch.optim.AdamW(_parameter_groups(network), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: warm_cosine((step + 1) / (steps + 1), _WARM_UP)
    )
    losses = []
    for step in range(1, steps + 1):
        mild_share = float(np.interp(step, (0, steps), (_FIRST_MILD_SHARE, _LAST_MILD_SHARE)))
        samples = sampler.draw(BATCH, np.random.default_rng([seed, step]), mild_share)
        logits = network.classify(network.embed([sample.rgb for sample in samples]))
        targets = (torch.from_numpy(stacked(samples, name)) for name in ("answers", "log_prior"))
        loss = type_loss(logits, *targets)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
        if step % 100 == 0:
            logger.info("classifier step %d: loss %.3f", step, np.mean(losses[-100:]))
    return network.eval()


def _parameter_groups(network: Classifier) -> list[dict[str, object]]:
    layers = [list(part.parameters()) for part in (*network.blocks[_FROZEN_BLOCKS:], network.norm)]
    rates = [_LEARNING_RATE * _LAYER_DECAY**depth for depth in reversed(range(len(layers)))]
    layers.append(list(network.classify.parameters()))
    return [
        {
            "params": [weights for weights in layer if (weights.ndim == 2) == is_matrix],
            "lr": rate,
            "weight_decay": _WEIGHT_DECAY * is_matrix,
        }
        for layer, rate in zip(layers, [*rates, _HEAD_LEARNING_RATE], strict=True)
        for is_matrix in (True, False)
    ]
