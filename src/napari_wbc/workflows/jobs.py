"""A job at the microscope is a generator, which does one short step for each thing it yields.

A script runs it with a `for` loop. The camera's thread runs it between its commands.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from napari_wbc.types import Frame


@dataclass(frozen=True)
class Progress:
    text: str
    share: float = 0.0
    """How much is done, from 0 to 1."""
    frame: Frame | None = field(default=None, compare=False)
    """A live frame that the job took from the camera, for everyone else who wants it."""


Job = Iterator[Progress]
