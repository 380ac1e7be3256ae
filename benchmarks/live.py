"""Time Live: a camera replays 2080 × 1542 frames at 30 a second into the dock of a real viewer.

    NAPARI_WBC_DATA=... xvfb-run -a python benchmarks/live.py [--seconds 20] [--runs live counting]

In the runs `live` and `painting`, each frame is another real field than the one before. In
`counting`, a simulated slide glides by at a field a second, and is counted into a record. So no
frame is passed over as noise. The camera writes its number into the first pixels, and the image
layer is asked which one it shows.
"""

import argparse
import itertools
import math
import os
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import napari.settings
import numpy as np
from frames import SHAPE, tiled_frames
from pymmcore_plus.experimental.unicore import SimpleCameraDevice
from qtpy.QtCore import QEventLoop, Qt, QTimer

from napari_wbc.gui import open_viewer
from napari_wbc.io.folders import HOME_VARIABLE
from napari_wbc.simulator import Slide
from napari_wbc.workflows.analysis import Analysis

FRAMES_PER_S = 30
FIELDS = 12
RUNS = ("live", "counting", "painting")
PIXEL_SIZE_UM = 0.107
# The first frames load the network and make the layers.
WARM_UP_S = 3
# For the frames that are still on their way when the time is up.
DRAIN_S = 1

LEAST_SEGMENTED = 0.95
MOST_LATENCY_MS = 70
MOST_GUI_MS = 12

CONFIG = f"""
#py pyDevice,Camera,{__name__},ReplayCamera
Property,Core,Initialize,1
#py Property,Core,Camera,Camera
"""


class ReplayCamera(SimpleCameraDevice):
    fields: ClassVar[list[np.ndarray]] = []
    buffered_s: ClassVar[list[float]] = []
    """When each frame reached the core's buffer, by its number."""

    def get_exposure(self):
        return 1000 / FRAMES_PER_S

    def set_exposure(self, exposure):
        raise ValueError("A replay has no exposure.")

    def sensor_shape(self):
        return (*SHAPE, 3)

    def dtype(self):
        return np.uint8

    def snap(self, buffer):
        number = len(self.buffered_s)
        np.copyto(buffer, self.fields[number % len(self.fields)])
        buffer[0, 0] = list(number.to_bytes(3))
        self.buffered_s.append(time.perf_counter())
        return {}

    def start_sequence(self, n, get_buffer):
        start_s = time.perf_counter()
        for count, metadata in zip(itertools.count(1), super().start_sequence(n, get_buffer)):
            yield metadata
            time.sleep(max(0, start_s + count / FRAMES_PER_S - time.perf_counter()))


@dataclass(frozen=True, eq=False)
class CountedAnalysis(Analysis):
    white_cells: dict[int, int] = field(default_factory=dict)
    """How many were found, for each frame that really went through `segment`."""

    def segment(self, frame):
        result = super().segment(frame)
        self.white_cells[number_of(frame.rgb)] = len(result.segmentation.cells)
        return result


def number_of(rgb):
    return int.from_bytes(bytes(rgb[0, 0]))


def run_for(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), Qt.TimerType.PreciseTimer, loop.quit)
    loop.exec()


def glide(seconds):
    """Windows on one long strip of a slide."""
    slide, cols = Slide(seed=1), SHAPE[1]
    places_um = ((i * cols * PIXEL_SIZE_UM, 0) for i in range(math.ceil(seconds) + 1))
    strip = np.hstack([slide.render(place, SHAPE, PIXEL_SIZE_UM) for place in places_um])
    lefts = range(0, strip.shape[1] - cols, cols // FRAMES_PER_S)
    return [strip[:, left : left + cols] for left in lefts]


def measure(config, seconds, run):
    """Print one run's figures, and say whether they meet the targets."""
    painting, counting = run == "painting", run == "counting"
    ReplayCamera.buffered_s = []
    ReplayCamera.fields = (
        glide(WARM_UP_S + seconds + DRAIN_S + 1)
        if counting
        else [frame.rgb for frame in tiled_frames(Path(os.environ["NAPARI_WBC_DATA"]), FIELDS)]
    )
    viewer, dock = open_viewer(config, show=painting)
    dock.session.analysis = analysis = CountedAnalysis()
    started_s, shown = [], {}

    def updated():
        shown[number_of(dock.live_layers.image.data)] = started_s[-1], time.perf_counter()

    dock.session.live_result.connect(lambda: started_s.append(time.perf_counter()), priority=1)
    dock.session.live_result.connect(updated, priority=-1)
    if counting:
        dock.session.bench.start("Replay", None)
    run_for(WARM_UP_S)
    painted_s = []
    canvas = viewer.window._qt_viewer.canvas
    canvas.events.draw.connect(lambda _: painted_s.append(time.perf_counter()))
    first = len(ReplayCamera.buffered_s)
    run_for(seconds)
    sent = range(first, len(ReplayCamera.buffered_s))
    paints = len(painted_s)
    run_for(DRAIN_S)
    count = dock.session.bench.count
    viewer.close()

    found = [analysis.white_cells[n] for n in sent if n in analysis.white_cells]
    times = np.array([(ReplayCamera.buffered_s[n], *shown[n]) for n in sent if n in shown]) * 1000
    latency_ms, gui_ms = times[:, 2] - times[:, 0], times[:, 2] - times[:, 1]
    if painting and not paints:
        sys.exit("The canvas was never painted, so this run says nothing.")
    if counting and (count.observation.asking or not count.differential.cells):
        sys.exit("The count lost its place or found no cell, so this run says nothing.")
    share = len(found) / len(sent)
    median_ms, p95_ms = np.percentile(latency_ms, [50, 95])
    print(
        f"{run.title()}, method {analysis.method}, {seconds:g} s\n"
        f"  camera            {len(sent)} frames, {len(sent) / seconds:.1f} a second\n"
        f"  segmented         {len(found)} ({share:.1%}), {np.mean(found):.2f} white cells each\n"
        f"  layers updated    {len(times)} ({len(times) / len(sent):.1%})\n"
        f"  painted           {paints / seconds:.1f} a second\n"
        f"  buffer to layers  median {median_ms:.1f} ms, 95th percentile {p95_ms:.1f} ms\n"
        f"  GUI thread        median {np.median(gui_ms):.1f} ms"
    )
    if counting:
        cells, gaps = count.differential.cells, count.differential.details.gaps
        print(f"  counted           {len(cells)} cells, {len(gaps)} gaps")
    return painting or (
        len(found) >= LEAST_SEGMENTED * FRAMES_PER_S * seconds
        and p95_ms <= MOST_LATENCY_MS
        and np.median(gui_ms) <= MOST_GUI_MS
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--runs", choices=RUNS, nargs="+", default=RUNS)
    arguments = parser.parse_args()
    if "NAPARI_WBC_DATA" not in os.environ:
        sys.exit("Set NAPARI_WBC_DATA to the folder of labelled smears.")
    with tempfile.TemporaryDirectory() as folder:
        os.environ[HOME_VARIABLE] = folder  # spare the user's own
        napari.settings._SETTINGS = napari.settings.NapariSettings(config_path=None)
        config = Path(folder, "replay.cfg")
        config.write_text(CONFIG)
        met = [measure(config, arguments.seconds, run) for run in arguments.runs]
    if not all(met):
        sys.exit(
            f"With painting off, the targets are {LEAST_SEGMENTED:.0%} segmented,"
            f" {MOST_LATENCY_MS} ms at the 95th percentile and {MOST_GUI_MS} ms on the GUI thread."
        )


if __name__ == "__main__":
    main()
