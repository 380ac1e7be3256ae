"""What counting adds to a 2080 × 1542 frame, with 10 cells counted and with 1,000, and to memory.

uv run python benchmarks/counting_speed.py
"""

import gc
import statistics
import time
import tracemalloc

import napari_wbc as wbc
from napari_wbc.counting.counter import Counter
from napari_wbc.counting.differential import Differential
from napari_wbc.simulator import Slide

SHAPE, PIXEL_UM, FRAMES = (1542, 2080), 7.5 / 70, 150
# A field a second, at 30 frames a second.
STEP_UM = SHAPE[1] * PIXEL_UM / 30


def counter_with(cells: int) -> Counter:
    """One that has counted so many cells along a track of its own."""
    counter, slide, x_um = Counter(Differential()), Slide(seed=1), 0
    while counter.differential.white_count < cells:
        frame = wbc.Frame(slide.render((x_um := x_um + 130, 5000), (771, 1040), 2 * PIXEL_UM))
        counter.see(frame, wbc.segment(frame), still=True)
    return counter


def main() -> None:
    counters = {10: counter_with(10)}
    tracemalloc.start()
    counters[1000] = counter_with(1000)
    gc.collect()  # the slide, and its caches
    print(f"A count of 1000 cells holds {tracemalloc.get_traced_memory()[0] / 1e6:.0f} MB.")
    tracemalloc.stop()
    times_ms: dict[object, list[float]] = {name: [] for name in ("segment", *counters)}
    slide = Slide(seed=1)
    for index in range(FRAMES):
        rgb = slide.render((index * STEP_UM, 0), SHAPE, PIXEL_UM, noise_seed=index)
        frame, start = wbc.Frame(rgb, time_s=index / 30), time.perf_counter()
        segmentation = wbc.segment(frame)
        times_ms["segment"].append(1000 * (time.perf_counter() - start))
        for cells in sorted(counters, reverse=bool(index % 2)):
            start = time.perf_counter()
            counters[cells].see(frame, segmentation)
            times_ms[cells].append(1000 * (time.perf_counter() - start))
    for name, times in times_ms.items():
        what = name if name == "segment" else f"counting, after {name} cells"
        mean, p95 = statistics.mean(times[1:]), statistics.quantiles(times[1:], n=20)[-1]
        print(f"{what}: median {statistics.median(times):.1f} ms, mean {mean:.1f}, p95 {p95:.1f}")


if __name__ == "__main__":
    main()
