"""What a new user does first, through every door. Run it in an empty folder.

It needs nothing but napari-wbc, so that `.ci/try_install.py` can run it in a clean environment.
"""

import csv
import os
import subprocess
import sys
import sysconfig
import time
from importlib.util import find_spec
from pathlib import Path

import tifffile

import napari_wbc as wbc
from napari_wbc.io.folders import HOME_VARIABLE
from napari_wbc.microscope import DEMO_CAMERA, SIMULATED_SMEAR, Microscope, configs

PATIENCE_S = 300

DEMO_S = 15
"""Left to itself, ONNX Runtime calls its makers within this time of loading."""


def use_the_api():
    assert configs.bx51_configurations()
    with Microscope.load(DEMO_CAMERA) as microscope:
        assert microscope.snap().rgb.shape[2] == 3
    with Microscope.load(SIMULATED_SMEAR) as microscope:
        frame = microscope.snap()
    for method in wbc.Method:
        assert wbc.segment(frame, method=method).cells, method
    assert wbc.count([frame]).white_count > 0
    return frame.rgb


def use_the_commands(rgb):
    Path("smear/images").mkdir(parents=True)
    for name in "ab":
        tifffile.imwrite(f"smear/images/{name}.tif", rgb)

    run("segment smear/images --out results --workers 2")
    cells = wbc.segment(rgb).cells
    for name in "ab":
        with Path(f"results/{name}.csv").open(encoding="utf-8-sig") as table:
            assert len(list(csv.DictReader(table))) == len(cells) > 0

    counted = run("count smear/images --records records")
    assert f"images: {wbc.count([rgb]).white_count} white cells" in counted, counted
    (record,) = Path("records").iterdir()
    run(f"report {record} --out report")
    (page,) = Path("report").glob("*.html")
    assert "data:image/jpeg" in page.read_text("utf-8")

    Path("smear/images.csv").write_text("image,cell_type\na.tif,neutrophil\nb.tif,blast", "utf-8")
    run("evaluate smear --out scores")
    assert Path("scores/evaluation.html").stat().st_size


def run(words):
    command = [Path(sysconfig.get_path("scripts"), "napari-wbc"), *words.split()]
    return subprocess.check_output(command, text=True, errors="replace", timeout=PATIENCE_S)


def watch_the_demo():
    """The bare command, until it has painted a live frame and counted a cell."""
    import napari
    import qtpy
    from napari.qt import get_qapp
    from qtpy.QtCore import QTimer

    from napari_wbc.cli.app import app
    from napari_wbc.gui import Dock

    def look():
        viewer, elapsed_s = napari.current_viewer(), time.monotonic() - started_s
        if elapsed_s > PATIENCE_S:
            print("The demo counted no cell.", file=sys.stderr, flush=True)
            os._exit(1)
        if not viewer or "nucleus" not in viewer.layers:
            return
        window = viewer.window._qt_window
        bench = window.findChild(Dock).session.bench
        if bench.count is None:
            bench.start("first").result()
        elif bench.count.differential.white_count and elapsed_s > DEMO_S:
            timer.stop()
            pictures.append(viewer.screenshot(flash=False))
            napari.settings.get_settings().application.confirm_close_window = False
            window.windowHandle().close()

    pictures, started_s = [], time.monotonic()
    timer = QTimer(get_qapp(), timeout=look)
    timer.start(100)
    app([], standalone_mode=False)
    assert pictures[0][..., :3].mean() > 50
    print(f"The demo counts live, on {qtpy.API_NAME}.")


if __name__ == "__main__":
    os.environ[HOME_VARIABLE] = str(Path("settings").absolute())
    os.environ["NAPARI_CONFIG"] = str(Path("napari.yaml").absolute())
    use_the_commands(use_the_api())
    assert not {"napari", "qtpy.QtWidgets"} & sys.modules.keys()
    print("The API, the batch, the count and the report work.")
    if find_spec("napari"):
        watch_the_demo()
