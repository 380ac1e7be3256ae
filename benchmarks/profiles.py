"""What a profile gains in a strange laboratory, what it risks, and how long it takes.

NAPARI_WBC_DATA=... uv run python benchmarks/profiles.py
"""

import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import napari_wbc as wbc
from napari_wbc.counting.cells import VIEW_PX, FieldOfView, View
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.places import Link, Transform
from napari_wbc.counting.profile import Profile
from napari_wbc.evaluation import NORMAL_TYPES, read_labeled
from napari_wbc.evaluation.scoring import score_image

DRAWS = 20
REVIEWED = {"jtsc": 100, "bcisc": 50}
ONE_SIDED = 10
FIELD = FieldOfView(1, Link(1, Transform()), 60)
PICTURE, MASK = np.zeros((VIEW_PX, VIEW_PX, 3), np.uint8), np.zeros((VIEW_PX, VIEW_PX), np.uint8)

Labeled = list[tuple[str, wbc.Cell | None]]


def labeled(name: str, split: str) -> Labeled:
    """Each image's type and main cell. An image in which none is found counts as wrong."""
    images = read_labeled(Path(os.environ["NAPARI_WBC_DATA"], name), split)
    return [(image.cell_type, score_image(image, wbc.examine).main_cell) for image in images]


def reviewed(cells: Labeled) -> Differential:
    differential = Differential()
    for cell_type, cell in cells:
        if cell:
            counted = differential.add(View.of(cell, FIELD, PICTURE, MASK))
            differential.retype([counted.id], cell_type)
    return differential


def outcomes(profile: Profile, cells: Labeled) -> np.ndarray:
    """The per cent right, unsure, and wrong though sure."""
    calls = [(true, profile.typed(cell)) for true, cell in cells if cell]
    rows = [(c.cell_type == t, c.unsure, c.cell_type != t and not c.unsure) for t, c in calls]
    return 100 * np.sum(rows, axis=0) / len(cells)


def show(title: str, figures: list[np.ndarray]) -> None:
    right, unsure, hidden = np.mean(figures, axis=0)
    print(f"  {title:44} right {right:5.1f}  unsure {unsure:5.1f}  sure and wrong {hidden:4.1f}")


def gains(cells: Labeled, count: int, blasts: Labeled) -> None:
    orders = (np.random.default_rng(seed).permutation(len(cells)) for seed in range(DRAWS))
    draws = [[cells[i] for i in order] for order in orders]
    profiles = [Profile().learn(reviewed(draw[:count])) for draw in draws]
    show("no profile", [outcomes(Profile(), cells)])
    rests = [outcomes(p, draw[count:]) for p, draw in zip(profiles, draws, strict=True)]
    show(f"the rest, after {count} reviewed", rests)
    show("lmu's blasts, with those profiles", [outcomes(p, blasts) for p in profiles])


def one_sided(cells: Labeled) -> None:
    for name in wbc.CellType.NEUTROPHIL, wbc.CellType.LYMPHOCYTE, wbc.CellType.MONOCYTE:
        errors = [(t, c) for t, c in cells if t == name and c and c.cell_type != t][:ONE_SIDED]
        others = [(t, c) for t, c in cells if t != name]
        show(f"other than {name}, no profile", [outcomes(Profile(), others)])
        profile = Profile().learn(reviewed(errors))
        show(f"    after {len(errors)} corrections to it", [outcomes(profile, others)])


def swapped_keys() -> None:
    """One count of normal cells, with the keys of lymphocytes and monocytes exchanged."""
    cells = [(t, cell) for t, cell in labeled("pbc", "val") if t in NORMAL_TYPES]
    draw = [cells[i] for i in np.random.default_rng(0).permutation(len(cells))]
    swap = {"lymphocyte": "monocyte", "monocyte": "lymphocyte"}
    profile = Profile().learn(reviewed([(swap.get(t, t), cell) for t, cell in draw[:100]]))
    print(f"pbc, 150 cells. {profile.lessons[0].warning}")
    show("no profile", [outcomes(Profile(), draw[100:250])])
    show("after 100 cells with two keys exchanged", [outcomes(profile, draw[100:250])])


def time_learning(cells: Labeled) -> None:
    unseen = [(t, replace(c, crop=c.crop.copy())) for t, c in cells if c]
    differential = reviewed(unseen[:100])
    for title in "not read before", "read before":
        start = time.perf_counter()
        profile = Profile().learn(differential)
        print(f"Learning 100 cells, {title}: {time.perf_counter() - start:.2f} s")
    start = time.perf_counter()
    outcomes(profile, unseen[100:])
    print(f"Typing a new cell: {1000 * (time.perf_counter() - start) / len(unseen[100:]):.1f} ms")


if __name__ == "__main__":
    blasts = [(t, cell) for t, cell in labeled("lmu", "val") if t == wbc.CellType.BLAST]
    sets = {name: labeled(name, "check") for name in REVIEWED}
    for name, cells in sets.items():
        print(f"{name}, {len(cells)} cells")
        gains(cells, REVIEWED[name], blasts)
        one_sided(cells)
    swapped_keys()
    time_learning(sets["jtsc"])
