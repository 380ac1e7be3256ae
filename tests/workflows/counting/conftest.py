import threading
import time

import pytest

from napari_wbc.types import Frame
from napari_wbc.workflows import sources
from napari_wbc.workflows.origin import Origin
from napari_wbc.workflows.session import Session


class Rig:
    """A session with no Qt, whose stills show five places, each with another type of cell."""

    def __init__(self, seen_cells):
        self.session = Session(sources.SMEAR)
        self.bench, self.settings = self.session.bench, self.session.bench.settings
        self.cues, self.failures = [], []
        self.frames = [Frame(rgb, 0.15) for _, _, rgb in seen_cells[::6]]
        self.bench.cued.connect(lambda cue: self.cues.append(cue))
        self.session.failed.connect(lambda sentence: self.failures.append(sentence))

    @property
    def count(self):
        return self.bench.count

    @property
    def differential(self):
        return self.bench.count.differential

    def start(self, *args, **keywords):
        self.bench.start(*args, **keywords).result()

    def take(self, index, origin=None):
        return self.session.take(self.frames[index], origin or Origin()).result()

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, self.failures
            time.sleep(0.01)


@pytest.fixture
def rig(seen_cells):
    threads, rig = set(threading.enumerate()), Rig(seen_cells)
    yield rig
    rig.session.close()
    rig.until(lambda: set(threading.enumerate()) <= threads)
