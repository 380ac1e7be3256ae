"""A session's scan: start, pause, stop, and back to a cell."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from psygnal import Signal

from napari_wbc.counting.cells import View
from napari_wbc.counting.observation import Observation
from napari_wbc.microscope import Camera, MicroscopeError, MicroscopeState
from napari_wbc.microscope.stage import Position
from napari_wbc.types import Frame
from napari_wbc.workflows.counting.slide_count import Phase, SlideCount
from napari_wbc.workflows.jobs import Job, Progress
from napari_wbc.workflows.scan.area import Area
from napari_wbc.workflows.scan.scan import Scan, go_back, stage_of

if TYPE_CHECKING:
    from napari_wbc.workflows.session import Session

DEFAULT_SIZE_UM = (3000.0, 3000.0)
"""About 150 white cells of normal blood, and within the monolayer of a good smear."""


class _CountPausedError(Exception):
    """The field in hand has not been counted, and must be visited again."""


class Scanner:
    """It scans into the bench's count. No call waits; a failure comes as `Session.failed`."""

    changed = Signal()

    def __init__(self, session: "Session") -> None:
        self.running = False
        self.progress: Progress | None = None
        self.corner_um: Position | None = None
        """The marked corner of the next area, until the slide or the microscope changes."""
        self._session = session
        self._scan: Scan | None = None
        self._source = self._corner_source = session.source
        self._stopped = False
        session.bench.opened.connect(self._next_slide)
        session.state_changed.connect(self._follow_state)

    @property
    def resumable(self) -> bool:
        """Whether `start` would go on with a scan that has paused or reached the target."""
        scan = self._of_this_slide()
        return scan is not None and scan.fields_done > 0 and not (self._stopped or scan.exhausted)

    def mark_corner(self) -> None:
        """The next scan reaches from where it starts to where the stage is now."""
        self._session.adjust(
            lambda camera: self._session.tell(self.set_corner, stage_of(camera).position_um())
        )

    def set_corner(self, corner_um: Position | None) -> None:
        self.corner_um, self._corner_source = corner_um, self._session.source
        self.changed.emit()

    def start(self, size_um: Position = DEFAULT_SIZE_UM) -> None:
        """Go on, or begin here. Unless a corner is marked, it lies `size_um` away in x and y."""
        self._forget_foreign_corner()
        resumed, corner_um = self._scan if self.resumable else None, self.corner_um
        self._session.bench.set_paused(False)
        self.running, self._stopped = True, False
        self._scan, self._source = resumed, self._session.source
        self._session.start_job(
            lambda camera: self._run(camera, resumed, corner_um, size_um), self._show, live=False
        )
        self.changed.emit()

    def pause(self) -> None:
        """After the field in hand."""
        if self.running:
            self._session.end_job()

    def stop(self) -> None:
        """The count keeps its cells, and the next scan begins afresh."""
        self.pause()
        self._stopped, self.progress = True, None
        self.changed.emit()

    def go_back(self, view: View) -> None:
        """Bring a cell of the count under the objective, and show it live."""
        count, scan = self._session.bench.count, self._of_this_slide()

        def move(camera: Camera) -> None:
            if count is None or count.differential.details.simulated != bool(camera.simulation):
                raise MicroscopeError("This count was not made on this microscope.")
            go_back(camera, view, scan)

        self.pause()
        self._session.adjust(move)
        self._session.set_live(True)

    def _run(
        self, camera: Camera, scan: Scan | None, corner_um: Position | None, size_um: Position
    ) -> Job:
        x_um, y_um = stage_of(camera).position_um()
        area = Area((x_um, y_um), corner_um or (x_um + size_um[0], y_um + size_um[1]))
        count = self._count()
        self._scan = scan = scan or Scan(count.differential, self._seer(count), area)
        with suppress(_CountPausedError):
            for progress in scan.run(camera):
                yield progress
                if count.paused or camera.live:
                    return

    def _count(self) -> SlideCount:
        # In turn with the disk's other work, so that a count that is just being started is there.
        self._session.store(lambda: None).result()
        count = self._session.bench.count
        if count is None or count.phase is Phase.SIGNED or count.differential.details.by_hand:
            raise MicroscopeError("Start a count for this slide first; the scan adds to it.")
        if count.phase is Phase.COMPLETE:
            raise MicroscopeError("The count has reached its target; raise that to scan on.")
        return count

    def _seer(self, count: SlideCount) -> Callable[[Frame], Observation]:
        def see(frame: Frame) -> Observation:
            result = self._session.take(frame).result()
            if count.paused or result.differential is not count.differential:
                raise _CountPausedError
            return result.observation or Observation()

        return see

    def _of_this_slide(self) -> Scan | None:
        scan, count = self._scan, self._session.bench.count
        if scan is None or count is None or self._source != self._session.source:
            return None
        return scan if scan.differential is count.differential else None

    def _next_slide(self) -> None:
        if self._of_this_slide() is None and not self.running:
            self.progress = None
        if self._session.bench.count is None:
            self.corner_um = None
        self.changed.emit()

    def _forget_foreign_corner(self) -> None:
        if self._corner_source != self._session.source:
            self.set_corner(None)

    def _follow_state(self, state: MicroscopeState | None) -> None:
        self._forget_foreign_corner()
        if state is None:
            self._show(None)

    def _show(self, progress: Progress | None) -> None:
        self.running = progress is not None
        if progress is not None and not self._stopped:
            self.progress = progress
        self.changed.emit()
