"""Catches whatever is raised, on any thread, and wherever it would otherwise be swallowed."""

import logging
import sys
import threading
import traceback
from collections import Counter
from concurrent.futures import Future
from pathlib import Path

import napari_wbc
from napari_wbc.microscope import MicroscopeError
from napari_wbc.workflows import status

PACKAGE = Path(napari_wbc.__file__).parent


class Faults(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.raised: Counter[str] = Counter()
        self.refusals: Counter[str] = Counter()
        """The sentences with which the program said no, as it should."""
        sys.excepthook = lambda _, error, __: self.add(error)  # Qt's slots too
        threading.excepthook = sys.unraisablehook = lambda caught: self.add(caught.exc_value)
        for name in ("", "vispy"):
            logging.getLogger(name).addHandler(self)
        sentence, set_exception = status.sentence, Future.set_exception
        status.sentence = lambda error: (self._told(error), sentence(error))[1]
        Future.set_exception = lambda *both: (self._told(both[1]), set_exception(*both))[1]

    def add(self, error: BaseException) -> None:
        where = traceback.extract_tb(error.__traceback__)[-1:]
        name = f"{error!r:.200} in {' '.join(f'{f.filename}:{f.lineno}' for f in where)}"
        if name not in self.raised:
            traceback.print_exception(error)
        self.raised[name] += 1

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            self.add(record.exc_info[1])
        elif record.levelno >= logging.ERROR:
            self.add(RuntimeError(record.getMessage()))

    def _told(self, error: BaseException) -> None:
        """A refusal is raised on purpose, by a `raise` of ours. Anything else is a fault."""
        frames = traceback.extract_tb(error.__traceback__)[-1:]
        ours = (f.line.startswith("raise ") and PACKAGE in Path(f.filename).parents for f in frames)
        if all(ours) and isinstance(error, MicroscopeError | ValueError | OSError):
            self.refusals[str(error)] += 1
        else:
            self.add(error)
