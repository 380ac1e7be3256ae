"""A folder into which another program saves images: each is taken once, when it is whole."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from napari_wbc.io.reading import UnsupportedFormatError, naming_errors, read_frames
from napari_wbc.io.reading.listing import Kind, has_image_of_its_name, list_folder
from napari_wbc.types import RGB, Frame

# A file that has not changed for this long is no longer being written.
SETTLE_S = 0.5
# A camera's program lets go of its file sooner, so by now the user should hear of it.
PATIENCE_S = 5.0
# After that, a bad file is not read again so often.
RETRY_S = 2.0
# Windows gives a copy its full size at once, and what has not arrived yet reads as zeros.
_UNWRITTEN = bytes(64)
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"

_NOT_WATCHED = {
    Kind.VIDEO: "is a video, and is not taken; count it with napari-wbc count",
    Kind.FOLDER: "is a subfolder, and is not watched; save images directly in the watched folder",
}

_Stamp = tuple[int, int]
"""A file's size and time of change."""


@dataclass
class _Arrival:
    stamp: _Stamp
    changed_s: float
    next_look_s: float
    digest: bytes = b""


class WatchedFolder:
    """Looks by polling, which also works on a network share. What is there already is left out.

    `complain` gets one sentence for each file that stays half-written, locked or unreadable.
    Such a file holds up no other, and is still taken if it comes right. A new video or subfolder
    is named once too.
    """

    def __init__(
        self,
        folder: Path,
        complain: Callable[[str], object],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.folder = folder
        self._complain = complain
        self._clock = clock
        self._arriving: dict[Path, _Arrival] = {}
        self._named: set[Path] = set()
        self._taken: set[bytes] = set()
        self._done: dict[Path, _Stamp] = {}
        self.leave_out_present()

    def leave_out_present(self) -> None:
        """Leave out whatever has come since the last look."""
        stamps, unwatched = self._list()
        self._done |= {path: stamp for path, stamp in stamps.items() if path not in self._arriving}
        self._named.update(unwatched)

    def take(self) -> tuple[Path, list[Frame]] | None:
        """The oldest new image that is whole. Raises OSError if the folder cannot be listed."""
        (stamps, unwatched), now_s = self._list(), self._clock()
        for path in sorted(unwatched.keys() - self._named):
            self._named.add(path)
            self._complain(f"{path.name} {_NOT_WATCHED[unwatched[path]]}.")
        # A file that has gone is not forgotten: a network share may show it again in a moment.
        renamed = {self._done[path] for path in self._done.keys() - stamps.keys()}
        self._arriving = {path: a for path, a in self._arriving.items() if path in stamps}
        for path, stamp in sorted(stamps.items(), key=lambda item: item[1][1]):
            if stamp in renamed or stamp == self._done.get(path):
                self._done[path] = stamp
            elif path not in self._arriving or self._arriving[path].stamp != stamp:
                # Not opened yet: on Windows that could keep its writer from renaming it.
                self._arriving[path] = _Arrival(stamp, now_s, now_s + SETTLE_S / 2)
        for path, arrival in list(self._arriving.items()):
            if now_s >= arrival.next_look_s and (frames := self._look(path, arrival)):
                return path, frames
        return None

    def _list(self) -> tuple[dict[Path, _Stamp], dict[Path, Kind]]:
        """The images' stamps, and the videos and subfolders."""
        entries, stamps = list_folder(self.folder), {}
        twins = has_image_of_its_name(entries)
        for entry in entries:
            if entry.kind in (Kind.IMAGE, Kind.FOREIGN) and entry.path not in twins:
                with suppress(OSError):  # renamed or deleted since the listing
                    status = entry.path.stat()
                    stamps[entry.path] = status.st_size, status.st_mtime_ns
        return stamps, {entry.path: entry.kind for entry in entries if entry.kind in _NOT_WATCHED}

    def _look(self, path: Path, arrival: _Arrival) -> list[Frame]:
        arrival.next_look_s = self._clock() + (RETRY_S if path in self._named else SETTLE_S)
        try:
            frames = self._read_if_settled(path, arrival)
        except (OSError, ValueError) as error:
            if self._clock() - arrival.changed_s >= PATIENCE_S and path not in self._named:
                self._named.add(path)
                self._complain(_why_not(path, error))
                # Waiting will not help, and it may be very large.
                if isinstance(error, UnsupportedFormatError):
                    self._done[path] = self._arriving.pop(path).stamp
            return []
        if frames:
            self._done[path] = self._arriving.pop(path).stamp
            self._named.discard(path)
            # By its pixels, since some programs go back to a file to add a tag.
            picture = hashlib.sha256(frames[0].rgb.data).digest()
            if picture in self._taken:
                return []
            self._taken.add(picture)
        return frames

    def _read_if_settled(self, path: Path, arrival: _Arrival) -> list[Frame]:
        with naming_errors(path):
            content = path.read_bytes()
        # Neither its size nor its time need change while a file fills.
        before, arrival.digest = arrival.digest, hashlib.sha256(content).digest()
        if before != arrival.digest:
            arrival.changed_s = self._clock()
            return []
        frames = list(read_frames(path))
        if _ends_unwritten(content, frames[-1].rgb):
            raise OSError("Its end is missing.")
        return frames


def _ends_unwritten(content: bytes, rgb: RGB) -> bool:
    """Decoders take zeros for pixels. Real black, as round an eyepiece, is in every corner."""
    if not content.endswith(_UNWRITTEN):
        return False
    if content.startswith(_JPEG_START):
        return not content.rstrip(b"\0").endswith(_JPEG_END)
    black = rgb[[0, 0, -1, -1], [0, -1, 0, -1]] == 0
    return not rgb.any() or bool(black.any() and not black.all())


def _why_not(path: Path, error: Exception) -> str:
    if isinstance(error, PermissionError):
        return f"{path.name} is locked by another program; it will be taken when it is free."
    if isinstance(error, OSError) and not isinstance(error, UnsupportedFormatError):
        return f"{path.name} is half-written or damaged; it will be taken if it is completed."
    return str(error)
