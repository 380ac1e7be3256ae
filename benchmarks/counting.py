"""Score the count on slides filmed along a hand-like track; docs/accuracy.md has the results.

NAPARI_WBC_DATA=... uv run python benchmarks/counting.py [PART...]

The parts are real, narrow, rest and the simulator's kinds of blood. All take about 45 minutes.
"""

import os
import sys
from dataclasses import fields
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from films import Pose, Score, Take, film, photograph
from slides import RBC_PX, SimulatedSlide, TiledSlide

import napari_wbc as wbc
from napari_wbc.simulator import BLOODS

# In red-cell diameters: about 70 red cells in view, and about 25.
WIDE, NARROW = 13, 7.5
COLUMNS = [field.name for field in fields(Score) if field.name != "faults"]


def view(slide, width: float) -> tuple[int, int]:
    return round(0.75 * width * slide.rbc_px), round(width * slide.rbc_px)


def report(name: str, takes: dict[tuple[int, bool], Take], totals: dict) -> None:
    for (fps, live), take in takes.items():
        score = take.score()
        numbers = np.array([getattr(score, column) for column in COLUMNS])
        totals[fps, live] = totals.get((fps, live), 0) + numbers
        print(name, fps, "live" if live else "count", *numbers, sep=" | ", flush=True)


def real(width: float, rates: list[int]) -> None:
    totals: dict = {}
    for name in RBC_PX:
        slide = TiledSlide(Path(os.environ["NAPARI_WBC_DATA"]), name, seed=1)
        report(name, film(slide, view(slide, width), rates, seed=1), totals)
    for (fps, live), numbers in totals.items():
        print("all", fps, "live" if live else "count", *numbers, sep=" | ")


def simulated(blood: str) -> None:
    for fps, cells in (7, 1000 if blood in ("normal", "leukemia") else 400), (30, 100):
        slide = SimulatedSlide(blood, cells, seed=fps)
        report(blood, film(slide, view(slide, WIDE), [fps], seed=1), {})


def leukopenia() -> None:
    """A thousand of its cells lie in 50,000 fields, so only a few are met in a battlement."""
    slide = SimulatedSlide("leukopenia", 5, seed=1)
    report("leukopenia, battlement", film(slide, view(slide, WIDE), [7], brisk=True), {})
    for fps, cells in (7, 200), (30, 25):
        slide = SimulatedSlide("leukopenia", cells, seed=fps)
        side = slide.extent.real
        stops = [c.middle for c in slide.cells() if 0 < c.middle.real < side > c.middle.imag > 0]
        stops.sort(key=lambda at: ((band := int(12 * at.real / side)), (-1) ** band * at.imag))
        report("leukopenia, cell to cell", film(slide, view(slide, WIDE), [fps], stops=stops), {})


def rest(fps: int = 7) -> None:
    """Ten minutes in one place, with noise, a tremor and a drifting focus."""
    slide = TiledSlide(Path(os.environ["NAPARI_WBC_DATA"]), "pbc", most=30)
    shape, rng = view(slide, WIDE), np.random.default_rng(0)
    take, counts = Take(slide, shape, live=True), []
    for index in range(600 * fps):
        pose = Pose(slide.extent / 2 + complex(*rng.normal(0, 1, 2)), 0j, index / fps / 600 * 0.08)
        frame = wbc.Frame(photograph(slide, pose, shape, rng), time_s=index / fps)
        take.see(pose, frame, wbc.segment(frame))
        counts.append(len(take.differential.cells))
    print(f"At rest: {counts[0]} cells at first, {max(counts)} at most, {counts[-1]} in the end")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = {"real": lambda: real(WIDE, [7, 30]), "narrow": lambda: real(NARROW, [7]), "rest": rest}
    parts |= {blood: partial(simulated, blood) for blood in BLOODS} | {"leukopenia": leukopenia}
    print("slide", "frames/s", "through", *COLUMNS, sep=" | ")
    for part in sys.argv[1:] or parts:
        parts[part]()
