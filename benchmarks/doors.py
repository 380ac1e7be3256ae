"""Time the same work through Python, the command line and the dock. The machine must be idle.

NAPARI_WBC_DATA=... xvfb-run -a uv run --extra pyqt6 python benchmarks/doors.py

Python is a warm process, the command line a new one each time, and the dock is timed from the
click to its last layer, without painting.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import napari
import napari.settings
import tifffile
from frames import tiled_frames
from PIL import Image
from qtpy.QtTest import QTest
from review import large_record
from speed import FIELDS, data, median_ms

import napari_wbc as wbc
from napari_wbc.gui import Dock
from napari_wbc.io.folders import HOME_VARIABLE
from napari_wbc.io.record import read_differential
from napari_wbc.io.report import write_report
from napari_wbc.simulator import Slide

CALLS, STILLS, SEED = 3, 50, 7


def command_ms(home: Path, *arguments: object) -> float:
    """As installed, with Python's bytecode on disk."""
    cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(home / "bytecode")}

    def run() -> None:
        program, out = Path(sys.executable).with_name("napari-wbc"), tempfile.mkdtemp(dir=home)
        command = [program, *arguments, "--out", out]
        subprocess.run(command, check=True, capture_output=True, env=os.environ | cached)

    run()
    return median_ms(run, CALLS)


def dock_ms(viewer: napari.Viewer, dock: Dock, rgb) -> float:
    times = []
    for _ in range(CALLS):
        viewer.layers.clear()
        viewer.add_image(rgb, name=(name := f"field {time.perf_counter()}"))
        start_s = time.perf_counter()
        dock.segment.native.click()
        while not dock.status.report.value.startswith(name):
            if problem := dock.status.problem.value:
                sys.exit(problem)
            QTest.qWait(1)
        times.append(time.perf_counter() - start_s)
    return 1000 * statistics.median(times)


def row(name: str, *times_ms: float) -> None:
    print(f"| {name} |", *(f"{ms:,.0f} |" for ms in times_ms), flush=True)


def main(home: Path) -> None:
    os.environ[HOME_VARIABLE] = str(home)
    napari.settings._SETTINGS = napari.settings.NapariSettings(config_path=None)
    viewer = napari.Viewer(show=False)
    dock = viewer.window.add_plugin_dock_widget("napari-wbc")[1]
    print("| Work, ms | Python | Command line | Dock |")
    for name, how in FIELDS.items():
        rgb, path = tiled_frames(data(), 1, SEED, **how)[0].rgb, home / "field.tif"
        tifffile.imwrite(path, rgb)
        python_ms = median_ms(partial(wbc.examine, rgb), 5 * CALLS)
        row(name, python_ms, command_ms(home, "segment", path), dock_ms(viewer, dock, rgb))
    viewer.close()

    (stills := home / "stills").mkdir()
    slide = Slide(SEED)
    for index in range(STILLS):
        rgb = slide.render((200 * index, 0), (1542, 2080), 0.107)
        Image.fromarray(rgb).save(stills / f"{index:02}.jpg", quality=90)
    python_ms = median_ms(lambda: wbc.count(wbc.read_frames(stills)), CALLS)
    row(f"Count {STILLS} JPEG stills", python_ms, command_ms(home, "count", stills))

    record = large_record(home)
    python_ms = median_ms(lambda: write_report(read_differential(record), home / "report"), CALLS)
    row("Reopen 1,000 cells, and write the report", python_ms, command_ms(home, "report", record))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
