"""Time each method on small and large simulated fields, and a cold start. The machine must be idle.

uv run python benchmarks/sizes.py
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import tifffile
from speed import median_ms

import napari_wbc as wbc
from napari_wbc.simulator import Slide

FIELDS = {
    "360 px crop": ((360, 360), 73),
    "2080 × 1542 at 100×": ((1542, 2080), 70),
    "2080 × 1542 at 40×": ((1542, 2080), 28),
    "20 megapixels at 100×": ((3648, 5472), 180),
}


def main() -> None:
    slide = Slide(seed=11)
    place = slide.white_cells_near((0, 0), 400)[0].position_um
    print("| Field | Red cells | White cells |", *(f"`{method}` |" for method in wbc.Method))
    for name, (shape, rbc_px) in FIELDS.items():
        rgb = slide.render(place, shape, 7.5 / rbc_px)
        found = wbc.segment(rgb)
        times = [median_ms(partial(wbc.segment, rgb, method=m), 9) for m in wbc.Method]
        print(
            f"| {name} | {found.rbc_count} | {len(found.cells)} |", *(f"{t:.0f} |" for t in times)
        )

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "field.tif")
        tifffile.imwrite(path, slide.render(place, (1542, 2080), 7.5 / 70))
        script = "import sys, napari_wbc as wbc; wbc.segment(wbc.read_image(sys.argv[1]))"
        commands = {
            "Python, from start to a first result": [sys.executable, "-c", script, path],
            "napari-wbc segment, one frame": ["napari-wbc", "segment", path, "--out", folder],
        }
        for name, command in commands.items():
            run = partial(subprocess.run, command, check=True, capture_output=True)
            print(f"{name}: {median_ms(run, 3) / 1000:.1f} s")


if __name__ == "__main__":
    main()
