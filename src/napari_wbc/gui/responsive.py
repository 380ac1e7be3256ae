"""Long work that leaves the window answering."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import QCoreApplication, QTimer

from napari_wbc.gui.garbage import hold_collection

T = TypeVar("T")

Steps = Iterator[None]
"""Work for the GUI's thread, which yields wherever the window may have a turn."""

TURN_S = 0.01
COPY_BYTES = 10_000_000


class Turns:
    """Does pieces of work in order. napari takes tens of milliseconds for each layer added."""

    def __init__(self) -> None:
        self._waiting: deque[Steps] = deque()
        self._started = False

    def add(self, steps: Steps) -> None:
        self._waiting.append(steps)
        if not self._started:
            self._started = True
            QTimer.singleShot(0, self._work)

    def cancel(self) -> None:
        self._waiting.clear()

    def _work(self) -> None:
        try:
            while self._waiting:
                hold_collection()
                try:
                    next(self._waiting[0])
                except StopIteration:
                    self._waiting.popleft()
                QCoreApplication.processEvents()
        finally:
            self._started = False


def copied(array: NDArray[Any]) -> Generator[None, None, NDArray[Any]]:
    """In steps, since the system may be slow to hand over so much new memory."""
    copy, rows = np.empty_like(array), max(1, COPY_BYTES // array[0].nbytes)
    for top in range(0, len(array), rows):
        yield
        copy[top : top + rows] = array[top : top + rows]
    return copy


def wait_for(work: Callable[[], T]) -> T:
    """Run `work` on another thread, where napari calls us and wants the result on return."""
    with ThreadPoolExecutor(1, "napari-wbc file") as thread:
        future = thread.submit(work)
        while not wait([future], TURN_S).done:
            QCoreApplication.processEvents()
        return future.result()
