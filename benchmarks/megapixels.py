"""Time and memory to read, segment and write 3 and 30 megapixels. The machine must be idle.

The large field is the small one mirrored out, so it has ten times the cells at the same scale.

uv run python benchmarks/megapixels.py
"""

import multiprocessing
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import tifffile
from PIL import Image
from speed import median_ms

import napari_wbc as wbc
from napari_wbc.simulator import Slide
from napari_wbc.workflows.batch import Settings
from napari_wbc.workflows.batch.jobs import Job
from napari_wbc.workflows.batch.receipts import Place

SMALL, LARGE, TOO_LARGE = (1500, 2000), (4743, 6325), (15_000, 15_000)
RBC_DIAMETER_PX = 70


def work(path: Path) -> None:
    place, settings = Place(path.parent / "out", path.stem), Settings()
    counts = Job(path.name, path, settings, settings.fingerprint(), place, place.claim("")).run()
    assert not isinstance(counts, str), counts


def measure(path: Path, warm_up: Path) -> tuple[float, float]:
    """Milliseconds, and the MB above those of a process that has done a small crop."""
    work(warm_up)
    process, over = psutil.Process(), threading.Event()
    used = [process.memory_info().rss]

    def watch() -> None:
        while not over.wait(0.001):
            used.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    work(path)
    over.set()
    return median_ms(partial(work, path), 5), (max(used) - used[0]) / 1e6


def main() -> None:
    slide = Slide(seed=11)
    rgb = slide.render(
        slide.white_cells_near((0, 0), 400)[0].position_um, SMALL, 7.5 / RBC_DIAMETER_PX
    )
    print("| File | Megapixels | ms | ms a megapixel | MB | MB a megapixel |")
    with tempfile.TemporaryDirectory() as folder:
        for suffix in (".jpg", ".tif"):
            crop, path = Path(folder, f"crop{suffix}"), Path(folder, f"field{suffix}")
            Image.fromarray(rgb[550:950, 800:1200]).save(crop)
            for shape in (SMALL, LARGE):
                margins = [(0, extra) for extra in (*np.subtract(shape, SMALL), 0)]
                Image.fromarray(np.pad(rgb, margins, "symmetric")).save(path)
                with multiprocessing.get_context("spawn").Pool(1) as fresh:
                    ms, mb = fresh.apply(measure, (path, crop))
                size = np.prod(shape) / 1e6
                figures = size, ms, ms / size, mb, mb / size
                print(f"| {suffix} |", *(f"{figure:.1f} |" for figure in figures))

        tifffile.imwrite(path, shape=(*TOO_LARGE, 3), dtype=np.uint8)
        wbc.read_image(crop)
        start, refusal = time.perf_counter(), "not refused"
        try:
            wbc.read_image(path)
        except ValueError as error:
            refusal = str(error).removeprefix(f"{path}: ")
        print(f"After {1000 * (time.perf_counter() - start):.1f} ms: {refusal}")


if __name__ == "__main__":
    main()
