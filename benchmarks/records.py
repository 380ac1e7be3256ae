"""Kill a count at random moments and see what its record lost; then time a record of 1,000 cells.

uv run python benchmarks/records.py [KILLS]

Linux or macOS. Each count is a process of its own, and takes ten full-size still images a second.
"""

import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

from napari_wbc.counting.api import count
from napari_wbc.counting.differential import Differential
from napari_wbc.io.folders import HOME_VARIABLE
from napari_wbc.io.record import SUFFIX, Record
from napari_wbc.io.report import write_report
from napari_wbc.simulator import Slide
from napari_wbc.types import RGB

SHAPE, PIXEL_SIZE_UM, FIELD_UM = (1542, 2080), 0.107, 300
FRAMES, PERIOD_S, MANY_CELLS = 20, 0.1, 1000


def paced(frames: list[RGB]) -> Iterator[RGB]:
    start = time.monotonic()
    for index, frame in enumerate(frames):
        time.sleep(max(0, start + index * PERIOD_S - time.monotonic()))
        yield frame


def counting(frames: list[RGB], folder: Path, log: Connection) -> None:
    differential = Differential()
    Record.create(differential, folder)
    differential.cell_changed.connect(lambda cell_id: log.send((cell_id, time.monotonic())))
    count(paced(frames), into=differential)
    time.sleep(60)


def lost_s(frames: list[RGB], folder: Path, after_s: float) -> float:
    """The age, at the kill, of the oldest cell that the record lacks, or whose field it lacks."""
    heard, log = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(
        target=counting, args=(frames, folder, log)
    )
    process.start()
    time.sleep(after_s)
    process.kill()
    killed = time.monotonic()
    process.join()
    arrived: dict[int, float] = {}
    while heard.poll():
        arrived.setdefault(*heard.recv())
    for path in folder.glob(f"*{SUFFIX}"):
        with Record.open(path) as record:
            for cell in record.differential.everything:
                try:
                    record.field_image(cell.view.field.id)
                except OSError:
                    continue
                arrived.pop(cell.id, None)
    return killed - min(arrived.values(), default=killed)


def time_a_large_record(seen: Differential, frames: list[RGB], folder: Path) -> None:
    views, differential = [cell.view for cell in seen.cells], Differential()
    with Record.create(differential, folder) as record:
        for index in range(MANY_CELLS):
            view = views[index % len(views)]
            view = replace(view, field=replace(view.field, id=index // 2))
            differential.field_seen.emit(view.field, frames[index % len(frames)])
            differential.add(view)
    start = time.perf_counter()
    with Record.open(record.path) as record:
        opened = time.perf_counter()
        page, *_ = write_report(record.differential, folder)
    written = time.perf_counter()
    record_mb, page_mb = (path.stat().st_size / 1e6 for path in (record.path, page))
    print(f"{MANY_CELLS} cells in {MANY_CELLS // 2} fields:")
    print(f"  record {record_mb:.0f} MB, opened in {opened - start:.2f} s")
    print(f"  report {page_mb:.1f} MB, written in {written - opened:.2f} s")


if __name__ == "__main__":
    kills, rng, slide = int(sys.argv[1]) if sys.argv[1:] else 50, random.Random(0), Slide(seed=1)
    frames = [slide.render((FIELD_UM * i, 0), SHAPE, PIXEL_SIZE_UM) for i in range(FRAMES)]
    seen = count(frames)
    with tempfile.TemporaryDirectory() as home:
        os.environ[HOME_VARIABLE] = home
        moments = [rng.uniform(0, FRAMES * PERIOD_S) for _ in range(kills)]
        losses = [lost_s(frames, Path(home, str(i)), s) for i, s in enumerate(moments)]
        print(f"{kills} kills during a count of {len(seen.cells)} cells; every record opened.")
        print(f"{sum(map(bool, losses))} lost a cell or field, the oldest of {max(losses):.2f} s.")
        time_a_large_record(seen, frames, Path(home))
