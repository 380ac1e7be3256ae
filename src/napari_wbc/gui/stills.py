"""What the dock does with snaps and with the selected layer."""

from collections.abc import Callable

from napari import Viewer
from napari.layers import Image
from napari.utils import cancelable_progress
from psygnal import Signal

from napari_wbc.gui import placement, still_layers
from napari_wbc.gui.files.selection import selected_image
from napari_wbc.gui.live_layers import LiveLayers
from napari_wbc.gui.responsive import Steps, Turns, copied
from napari_wbc.types import RGB, Step
from napari_wbc.workflows import status
from napari_wbc.workflows.analysis import Result
from napari_wbc.workflows.images.stacks import Stack, StackSegmentation
from napari_wbc.workflows.session import Session


class _Progress(cancelable_progress):  # type: ignore[misc]
    monitor_interval = 0  # or tqdm leaves a thread behind


class Stills:
    reported = Signal(str)
    """With a line on what has been done."""
    progressed = Signal(object)
    """With (planes done, planes in all), or None when no layer is being segmented."""

    def __init__(self, viewer: Viewer, session: Session, live: LiveLayers) -> None:
        self._viewer = viewer
        self._session = session
        self._live = live
        self._job: tuple[_Progress, Callable[[], None]] | None = None
        self._turns = Turns()
        session.snapped.connect(self._add_snap)

    def segment_or_cancel(self) -> None:
        if self._job is not None:
            self._job[1]()
        elif selected := self._selected():
            image, stack = selected
            if image is self._live.image:
                self._keep_live_frame()
            else:
                self._segment(image, stack)

    def show_steps(self) -> None:
        if selected := self._selected():
            if selected[0] is self._live.image:
                self._keep_live_frame(then=self._show_steps_of)
            else:
                self._show_steps_of(selected[0])

    def _show_steps_of(self, image: Image) -> None:
        stack = placement.pixels_of(image)
        plane, analysis = placement.plane_at(image, self._viewer.dims.point), self._session.analysis

        def add(steps: tuple[Step, ...]) -> Steps:
            yield from still_layers.add_steps(self._viewer, image, plane, steps)
            self._report(image, f"{len(steps)} intermediate images", "The last one is shown.")

        self._session.compute(
            lambda: analysis.steps(stack.frame(plane)), lambda steps: self._turns.add(add(steps))
        )

    def selected_field(self) -> tuple[str, Callable[[], RGB]] | None:
        """The selected image's name, and a function that reads the plane in view."""
        if not (selected := self._selected()):
            return None
        image, stack = selected
        name, plane = image.name, placement.plane_at(image, self._viewer.dims.point)
        if image is self._live.image and (shown := self._live.shown):
            return name, lambda: shown.frame.rgb  # the layer's own array keeps changing
        return name, lambda: stack.frame(plane).rgb

    def end_job(self) -> None:
        """The dock is closing, and perhaps the viewer with it."""
        self._turns.cancel()
        self._end_progress()

    def _end_progress(self) -> None:
        if self._job is not None:
            self._job[0].close()
            self._job = None
            self.progressed.emit(None)

    def _selected(self) -> tuple[Image, Stack] | None:
        image = selected_image(self._viewer)
        try:
            return image, placement.pixels_of(image)
        except ValueError as error:
            self._session.failed.emit(status.sentence(error))
            return None

    def _keep_live_frame(self, then: Callable[[Image], object] | None = None) -> None:
        """Layers made from the live image would be wrong a frame later, so it becomes a snap."""
        assert self._live.shown is not None
        frame, analysis = self._live.shown.frame, self._session.analysis
        self._session.set_live(False)
        self._session.compute(
            lambda: analysis.examine(frame),
            lambda result: self._turns.add(self._snap(result, [], then)),
        )

    def _add_snap(self, result: Result) -> None:
        self._turns.add(self._snap(result, self._live.layers if self._session.live else []))

    def _snap(
        self, result: Result, under: list[Image], then: Callable[[Image], object] | None = None
    ) -> Steps:
        found, rgb = result.segmentation, (yield from copied(result.frame.rgb))
        image = still_layers.image_layer(rgb, result.pixel_size_um, "snap")
        yield
        yield from still_layers.add_snap(self._viewer, image, result, under)
        counts = status.counts(len(found.cells), found.rbc_count)
        self._report(image, counts, found.reason or found.warning)
        if then:
            then(image)

    def _segment(self, image: Image, stack: Stack) -> None:
        bar = _Progress(total=len(stack), desc="Segmenting")

        def progress(planes_done: int) -> None:
            self.progressed.emit((planes_done, len(stack)))
            bar.update(planes_done - bar.n)
            if bar.is_canceled:
                cancel()

        def add(labels: StackSegmentation | None) -> Steps:
            if labels is not None:
                yield from still_layers.add_outlines(
                    self._viewer, image, labels.masks, labels.cells
                )
                counts = status.counts(len(labels.cells), labels.rbc_count)
                if len(stack) > 1:
                    counts += f" in {labels.planes_done} of {len(stack)} planes"
                self._report(image, counts, labels.remark)

        def done(labels: StackSegmentation | None) -> None:
            self._end_progress()
            self._turns.add(add(labels))

        cancel = self._session.segment_stack(stack, progress, done)
        self._job = bar, cancel
        self.progressed.emit((0, len(stack)))

    def _report(self, image: Image, counts: str, remark: str | None) -> None:
        self.reported.emit(f"{image.name}: {counts}. {remark or ''}".strip())
