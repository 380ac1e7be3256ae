"""Count live in a real, painted viewer for half an hour, with random user actions in between.

    xvfb-run -a -s "-screen 0 1366x768x24" python benchmarks/endurance.py [--minutes 30] [--seed 0]

Thirty times, the user deletes their own layers and goes back to counting, and a sample is taken:
threads, open files, and the median of the resident memory, which is read 20 times a second. After
a sixth of the run, which fills the caches, the median of the first third of the samples is compared
with that of the last third. The seed fixes the choice of actions; what they meet depends on timing.
"""

import argparse
import faulthandler
import os
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import napari.settings
import numpy as np
import psutil
from faults import Faults
from PIL import Image
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QFileDialog, QInputDialog
from random_user import User

from napari_wbc.gui import open_viewer
from napari_wbc.io.folders import HOME_VARIABLE
from napari_wbc.io.laboratory import Laboratory
from napari_wbc.io.record import SUFFIX, read_differential
from napari_wbc.simulator import Slide

SAMPLES, WARM_UP_SAMPLES = 30, 5
# In a short run: otherwise it would do nothing but take samples.
LEAST_SAMPLE_S = 15
COUNTING_S = (0, 0.2, 1, 4)
HUNG_S = 120

MOST_MB = 1500
# What comes and goes by itself: the slide's cells and tiles, and threads that start on first use.
MOST_GROWTH = {"memory_mb": 50, "threads": 2, "files": 2}


class Sample(NamedTuple):
    memory_mb: float
    threads: int
    files: int


class Run:
    def __init__(self, user: User, faults: Faults) -> None:
        self.samples: list[Sample] = []
        self.actions: Counter[str] = Counter()
        self.peak_mb, self.frames = 0.0, 0
        self.peak_action = self._action = ""
        """The last one before the peak."""
        self._user, self._faults, self._process = user, faults, psutil.Process()
        self._session, self._memory_mb = None, []
        threading.Thread(target=self._watch_memory, daemon=True).start()

    def steps(self, seconds: float):
        user, start_s = self._user, time.perf_counter()
        every_s = max(seconds / SAMPLES, LEAST_SAMPLE_S)
        while time.perf_counter() - start_s < seconds:
            yield from self._do("go_on_counting")
            yield user.random.choice(COUNTING_S)
            self._action = user.next_action()
            yield from self._do(self._action)
            self.actions[self._action] += 1
            if time.perf_counter() - start_s >= every_s * (len(self.samples) + 1):
                yield from self._do("clear_the_desk")
                yield max(COUNTING_S)
                self._sample(time.perf_counter() - start_s)

    def _do(self, action: str):
        faulthandler.dump_traceback_later(HUNG_S, exit=True)
        if self._session is not self._user.dock.session:
            self._session = self._user.dock.session
            self._session.live_result.connect(self._count_frame)
        try:
            yield from getattr(self._user, action)() or ()
        except Exception as error:
            self._faults.add(error)

    def _count_frame(self) -> None:
        self.frames += 1

    def _sample(self, now_s: float) -> None:
        process = self._process
        files = process.num_handles() if psutil.WINDOWS else process.num_fds()
        memory_mb, self._memory_mb = np.median(self._memory_mb), []
        self.samples.append(Sample(memory_mb, process.num_threads(), files))
        figures = (now_s / 60, self.actions.total(), self.frames, self.peak_mb, *self.samples[-1])
        print("| {:.1f} | {} | {} | {:.0f} | {:.0f} | {} | {} |".format(*figures), flush=True)

    def _watch_memory(self) -> None:
        while True:
            self._memory_mb.append(now_mb := self._process.memory_info().rss / 1e6)
            if now_mb > self.peak_mb:
                self.peak_mb, self.peak_action = now_mb, self._action
            time.sleep(0.05)


def play(steps) -> None:
    """From inside Qt's loop, as a person's actions come."""
    loop = QEventLoop()

    def step() -> None:
        if (wait_s := next(steps, None)) is None:
            loop.quit()
        else:
            QTimer.singleShot(round(1000 * wait_s), step)

    QTimer.singleShot(0, step)
    loop.exec()


def prepare(folder: Path, seed: int) -> User:
    os.environ[HOME_VARIABLE] = str(folder)
    napari.settings._SETTINGS = napari.settings.NapariSettings(config_path=None)
    (folder / "images").mkdir()
    for index, cell in enumerate(Slide(seed=2).white_cells_near((0, 0), 400)[:3]):
        rgb = Slide(seed=2).render(cell.position_um, (600, 800), 0.12)
        Image.fromarray(rgb).save(folder / "images" / f"{index}.png")
    user = User(*open_viewer(), seed, folder)
    QFileDialog.getSaveFileName = QFileDialog.getOpenFileName = lambda *_: (str(user.path), "")
    QFileDialog.getExistingDirectory = lambda *_: str(folder / "images")
    QInputDialog.getItem = lambda *_: ("", False)
    QDesktopServices.openUrl = lambda _: True
    return user


def failures(run: Run, faults: Faults) -> list[str]:
    """Print the figures, and say which of them fail."""
    counts = [read_differential(path) for path in Laboratory().records_folder.rglob(f"*{SUFFIX}")]
    cells = sum(len(count.cells) for count in counts)
    signed = sum(count.details.signature is not None for count in counts)
    print(f"{run.actions.total()} actions: {dict(run.actions.most_common())}")
    print(f"{run.frames} frames shown, {len(counts)} slides, {signed} signed, {cells} cells")
    print(*(f"Refused {n} times: {words}" for words, n in faults.refusals.items()), sep="\n")
    print(f"Peak memory {run.peak_mb:.0f} MB, at {run.peak_action}")
    failed = [f"Raised {n} times: {name}" for name, n in faults.raised.items()]
    failed += ["No cell was counted."] * (not cells)
    failed += [f"Memory passed {MOST_MB} MB."] * (run.peak_mb > MOST_MB)
    warm = np.array(run.samples[WARM_UP_SAMPLES:])
    if not (third := len(warm) // 3):
        return [*failed, "The run was too short to tell whether anything grows."]
    early, late = np.median(warm[:third], axis=0), np.median(warm[-third:], axis=0)
    for name, before, after in zip(Sample._fields, early, late, strict=True):
        print(f"{name}: {before:.0f} early, {after:.0f} late")
        failed += [f"{name} grew."] * bool(after - before > MOST_GROWTH[name])
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    faulthandler.enable()
    with tempfile.TemporaryDirectory() as folder:
        user, faults = prepare(Path(folder), arguments.seed), Faults()
        run = Run(user, faults)
        print("| Minute | Actions | Frames | Peak, MB | Memory, MB | Threads | Open files |")
        play(run.steps(60 * arguments.minutes))
        user.viewer.close()
        sys.exit("\n".join(failures(run, faults)) or None)


if __name__ == "__main__":
    main()
