"""Time `segment`: beside two scripted baselines, on other fields, and from a cold start.

NAPARI_WBC_DATA=... uv run python benchmarks/speed.py [camera|fields|start...]

The machine must be idle.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import baselines
import tifffile
from frames import RBC_DIAMETER_PX, TiledFrame, tiled_frames

import napari_wbc as wbc
from napari_wbc.simulator import Slide

FRAMES, ROUNDS, CALLS = 24, 3, 5
# `plain` takes seconds, so it gets only one frame in so many.
PLAIN_EVERY = 6
REQUIRED = {"opencv": 18, "plain": 250}
# At 40×, as a multiple of the design's frame, and for each white cell past the second.
MOST_AT_40X, MOST_MS_PER_CELL = 3, 2
DESIGN, LOW_POWER, CROWD = "2080 × 1542 at 100×", "2080 × 1542 at 40×", "100×, 30 white cells"
FIELDS: dict[str, dict[str, Any]] = {
    "360 px crop": {"shape": (360, 360), "grid": (1, 1)},
    DESIGN: {},
    CROWD: {"grid": (5, 6)},
    "100×, 30 platelets, many of them giant": {"grid": (5, 6), "kinds": ["platelet"]},
    LOW_POWER: {"rbc_px": 28},
    "40×, 30 white cells": {"rbc_px": 28, "grid": (5, 6)},
    "20 megapixels at 100×": {"shape": (3648, 5472), "rbc_px": 180},
}


def data() -> Path:
    return Path(os.environ["NAPARI_WBC_DATA"])


def median_ms(job: Callable[[], object], calls: int) -> float:
    times = []
    for _ in range(calls):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def check_cells(frame: TiledFrame, method: str) -> None:
    """Speed means nothing unless the cells were found."""
    result = wbc.segment(frame.rgb, method=method)
    for row, col in frame.white_cells:
        boxes = [cell.bbox for cell in result.cells]
        if not any(top < row < bottom and left < col < right for top, left, bottom, right in boxes):
            sys.exit(f"{method} missed the white cell at {row}, {col}.")
    print(f"{method}: {len(result.cells)} white and {result.rbc_count} red cells")
    if not 100 <= result.rbc_count <= 600:
        sys.exit("That is not the number of red cells in a monolayer.")


def camera() -> None:
    frames = tiled_frames(data(), FRAMES, seed=3)
    methods = [wbc.Method.REFINED, wbc.Method.KMEANS]
    times: dict[str, list[float]] = {name: [] for name in (*methods, *REQUIRED)}
    for index, frame in enumerate(frames):
        for method in methods:
            check_cells(frame, method)
        # Taking turns gives all the same share of any disturbance.
        for _ in range(ROUNDS):
            for method in methods:
                times[method].append(
                    median_ms(partial(wbc.segment, frame.rgb, method=method), CALLS)
                )
            times["opencv"].append(
                median_ms(partial(baselines.opencv, frame.rgb, RBC_DIAMETER_PX), 1)
            )
        if index % PLAIN_EVERY == 0:
            plain = partial(baselines.plain, frame.rgb, RBC_DIAMETER_PX)
            times["plain"].append(median_ms(plain, 1))

    medians = {name: statistics.median(values) for name, values in times.items()}
    print(f"{'':10}{'median ms':>10}{'slowest':>10}{'× opencv':>10}{'× plain':>10}")
    for name, ms in medians.items():
        ratios = "".join(f"{medians[baseline] / ms:10.1f}" for baseline in REQUIRED)
        print(f"{name:10}{ms:10.1f}{max(times[name]):10.1f}{ratios}")
    if any(medians[b] / medians[m] < ratio for m in methods for b, ratio in REQUIRED.items()):
        sys.exit(f"Too slow: the least ratios are {REQUIRED}.")


def fields() -> None:
    """Each row is the median of three frames, in ms."""
    rows = {
        name: [f.rgb for f in tiled_frames(data(), 3, 2, **how)] for name, how in FIELDS.items()
    }
    crowds = (Slide(seed, blood="leukemia").render((0, 0), (864, 1152), 0.11) for seed in range(3))
    rows["Simulated leukaemia, 1152 × 864"] = list(crowds)
    default: dict[str, tuple[float, float]] = {}
    print("| Field | Red cells | White cells |", *(f"`{method}` |" for method in wbc.Method))
    for name, images in rows.items():
        found = [wbc.segment(rgb) for rgb in images]
        columns: list[list[float]] = [[f.rbc_count for f in found], [len(f.cells) for f in found]]
        for method in wbc.Method:
            columns += [[median_ms(partial(wbc.segment, rgb, method=method), 5) for rgb in images]]
        medians = [statistics.median(column) for column in columns]
        print(f"| {name} |", *(f"{median:.0f} |" for median in medians))
        default[name] = medians[1], medians[2]
    (few, design_ms), (many, crowd_ms) = default[DESIGN], default[CROWD]
    ratio, cell_ms = default[LOW_POWER][1] / design_ms, (crowd_ms - design_ms) / (many - few)
    print(f"At 40×, {ratio:.1f} times as long; {cell_ms:.1f} ms for each further white cell.")
    if ratio > MOST_AT_40X or cell_ms > MOST_MS_PER_CELL:
        sys.exit(f"Too slow: the limits are {MOST_AT_40X} times and {MOST_MS_PER_CELL} ms.")


def start() -> None:
    """As installed, with Python's bytecode and the compiled loops on disk."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "field.tif")
        tifffile.imwrite(path, tiled_frames(data(), 1)[0].rgb)
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        scripts = {
            "`import napari_wbc`": "import napari_wbc",
            "a first result": "import napari_wbc as wbc, sys;"
            "wbc.segment(wbc.read_image(sys.argv[1]))",
        }
        for name, script in scripts.items():
            # Taking the interpreter down again is no part of it.
            command = [sys.executable, "-c", f"{script}; import os; os._exit(0)", path]
            run = partial(subprocess.run, command, check=True, env=environment)
            run()
            print(f"From starting Python to {name}: {median_ms(run, 5) / 1000:.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, fields, camera)}
    for name in sys.argv[1:] or parts:
        parts[name]()
