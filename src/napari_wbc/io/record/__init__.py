"""The slide record: one SQLite file that holds a count, written as its cells arrive."""

from napari_wbc.io.record.recent import Summary, recent_slides
from napari_wbc.io.record.record import Record, read_differential
from napari_wbc.io.record.store import SUFFIX

__all__ = ["SUFFIX", "Record", "Summary", "read_differential", "recent_slides"]
