"""Time `segment` beside the two scripted baselines, in one run. The machine must be idle.

NAPARI_WBC_DATA=... uv run python benchmarks/speed.py
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import baselines
from frames import RBC_DIAMETER_PX, TiledFrame, tiled_frames

import napari_wbc as wbc

FRAMES, ROUNDS, CALLS = 8, 5, 5
REQUIRED = {"opencv": 10, "plain": 250}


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


def main() -> None:
    frames = tiled_frames(Path(os.environ["NAPARI_WBC_DATA"]), FRAMES, seed=1)
    methods = [wbc.Method.REFINED, wbc.Method.KMEANS]
    times: dict[str, list[float]] = {name: [] for name in (*methods, *REQUIRED)}
    for frame in frames:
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
        times["plain"].append(median_ms(partial(baselines.plain, frame.rgb, RBC_DIAMETER_PX), 1))

    medians = {name: statistics.median(values) for name, values in times.items()}
    print(f"{'':10}{'median ms':>10}{'slowest':>10}{'× opencv':>10}{'× plain':>10}")
    for name, ms in medians.items():
        ratios = "".join(f"{medians[baseline] / ms:10.1f}" for baseline in REQUIRED)
        print(f"{name:10}{ms:10.1f}{max(times[name]):10.1f}{ratios}")
    if any(medians[b] / medians[m] < ratio for m in methods for b, ratio in REQUIRED.items()):
        sys.exit(f"Too slow: the least ratios are {REQUIRED}.")


if __name__ == "__main__":
    main()
