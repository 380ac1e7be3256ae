"""The slide in hand, from its start to its signature, and then the next one."""

import tempfile
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from psygnal import Signal

from napari_wbc.counting.details import Details
from napari_wbc.counting.differential import Differential
from napari_wbc.io.folders import create_folder
from napari_wbc.io.laboratory import Laboratory
from napari_wbc.io.record import Record
from napari_wbc.types import Frame, Method
from napari_wbc.workflows.analysis import Result
from napari_wbc.workflows.counting.cues import Cue
from napari_wbc.workflows.counting.handover import Handover
from napari_wbc.workflows.counting.settings import LabSettings
from napari_wbc.workflows.counting.slide_count import Phase, SlideCount
from napari_wbc.workflows.origin import Origin

if TYPE_CHECKING:
    from napari_wbc.workflows.session import Session

DEFAULT_TARGET = 100


class Bench:
    """Whatever needs a disk gives a future to wait on. A failure comes as `Session.failed`."""

    opened = Signal()
    """`count` is another, or None."""
    cued = Signal(Cue)

    def __init__(self, session: "Session") -> None:
        self.count: SlideCount | None = None
        self.settings = LabSettings(session, self._draft)
        self._session = session
        self._handover: Handover | None = None

    def start(
        self, name: str = "", target: int | None = DEFAULT_TARGET, *, by_hand: bool = False
    ) -> Future[None]:
        """Put any count away, and begin a new one with a record of its own."""
        laboratory = self.settings.laboratory
        details = Details(name.strip(), target, by_hand=by_hand, conventions=laboratory.conventions)

        def create() -> Record:
            differential = Differential(details)
            differential.edit(profile="" if by_hand else self.settings.profile.name)
            self._put_away()
            return Record.create(differential, laboratory.records_folder)

        self.settings.load_profile()
        return self._replace(create, paused=False)

    def reopen(self, path: Path) -> Future[None]:
        """Open a slide's record, paused: for review, or to go on counting."""

        def open_it() -> Record | None:
            if self.count and self.count.record.path == path.absolute():
                self._put_away()
            # First, so that a bad file leaves the count in hand as it is.
            record = Record.open(path)
            try:
                self._put_away()
            except OSError:
                record.close()
                raise
            return record

        return self._replace(open_it, paused=True)

    def next_slide(self) -> Future[None]:
        """Put the count away. One that could not be saved stays in hand."""
        return self._replace(self._put_away, paused=True)

    def set_paused(self, paused: bool) -> None:
        count = self.count
        if count is None or count.phase is Phase.SIGNED or count.paused == paused:
            return
        if not paused:
            self.settings.load_profile()
            method = count.differential.details.method
            if method in list(Method) and count.differential.everything:
                self._session.set_method(Method(method))
        count.paused = paused

    def edit(self, **details: Any) -> None:
        """Change the count's `Details`: its name, its target, the comments."""
        if differential := self._draft():
            differential.edit(**details)

    def extend(self) -> None:
        """Count another hundred."""
        if differential := self._draft():
            differential.edit(target=differential.white_count + DEFAULT_TARGET)
            self.set_paused(False)

    def same_slide(self) -> None:
        if count := self.count:
            self._session.compute(count.same_slide, lambda _: self.cued.emit(Cue.CHANGED))

    def press(self, row: str) -> None:
        """A type key. Cells counted by hand from the simulated smear are simulated too."""
        if (count := self.count) and (differential := self._draft()):
            tallying = differential.details.by_hand and count.phase is Phase.COUNTING
            if tallying and self._session.simulating and not differential.details.simulated:
                differential.edit(simulated=True)
            count.press(row)

    def sign(self, name: str) -> None:
        """It needs a finished review. A profile that is in use learns from a real slide."""
        if count := self.count:
            count.queue.finish()
            count.review.sign(name)
            self.settings.change(signer=name.strip())
            if self.settings.laboratory.profile and not count.differential.details.simulated:
                self.settings.learn(count.differential)

    def save_elsewhere(self, folder: Path) -> Future[None]:
        """Copy the count into another folder, and go on there."""
        count = self.count
        self._session.requested.emit()
        return self._session.store(lambda: count.record.save_as(folder) if count else None)

    def see(self, frame: Frame, result: Result, origin: Origin) -> Result:
        """For the live worker."""
        if (count := self.count) is None:
            if handover := self._handover:
                handover.objection(frame, result, origin)
            return result
        count.queue.typist = self.settings.typist
        return count.see(frame, result, origin)

    def close(self) -> None:
        """There is no one left to ask, so a count that its disk refuses goes wherever it can."""
        if (count := self.count) is None:
            return
        try:
            self._put_away()
        except OSError:
            for make_folder in (_default_folder, _private_temporary_folder):
                with suppress(OSError):
                    count.record.save_as(make_folder())
                    self._put_away()
                    self._session.failed.emit(f"The count was saved as {count.record.path}.")
                    break
        self.opened.emit()

    def _draft(self) -> Differential | None:
        count = self.count
        return count.differential if count and count.phase is not Phase.SIGNED else None

    def _replace(self, next_record: Callable[[], Record | None], *, paused: bool) -> Future[None]:
        def work() -> None:
            before = self.count
            try:
                if record := next_record():
                    record.failed.connect(self._tell_unsaved)
                    count = SlideCount(
                        record, self._cue, paused=paused, typist=self.settings.typist
                    )
                    # A reopened record, which comes paused, knows its own slide.
                    if self._handover and not paused:
                        count.take_over(self._handover)
                    self.count, self._handover = count, None
                    if record.error:
                        self._tell_unsaved(record.error)
            finally:
                if self.count is not before:
                    self._session.tell(self.opened.emit)

        self._session.requested.emit()
        return self._session.store(work)

    def _put_away(self) -> None:
        if self.count is not None:
            self._handover = self.count.close()
            self.count = None

    def _cue(self, cue: Cue) -> None:
        self._session.tell(self.cued.emit, cue)

    def _tell_unsaved(self, sentence: str) -> None:
        self._cue(Cue.UNSAVED)
        self._session.tell(self._session.failed.emit, sentence)


def _default_folder() -> Path:
    create_folder(folder := Laboratory().records_folder)
    return folder


def _private_temporary_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="napari-wbc-"))
