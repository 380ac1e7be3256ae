"""Set-up: colours, white balance and flat field, pixel size, and the scale bar."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from magicgui.widgets import CheckBox
from napari import Viewer
from qtpy.QtWidgets import QLineEdit

from napari_wbc.gui import controls
from napari_wbc.gui.live_layers import LiveLayers
from napari_wbc.gui.microscope.micrometer import MicrometerLine
from napari_wbc.gui.microscope.scale_bar import ScaleBar
from napari_wbc.io.setups import Colors
from napari_wbc.microscope import Camera, MicroscopeState
from napari_wbc.workflows.counting.typed_in import typed_um
from napari_wbc.workflows.jobs import Job, Progress
from napari_wbc.workflows.session import Session
from napari_wbc.workflows.setup import light
from napari_wbc.workflows.setup.exposure import auto_exposure

COLOR_NAMES = {Colors.RGB: "As they come (RGB)", Colors.BGR: "Exchange red and blue (BGR)"}
DRAW = "Drag a line from the left edge of one mark to the left edge of a far one."


class SetupPanel:
    def __init__(self, viewer: Viewer, session: Session, live_layers: LiveLayers) -> None:
        self._session, self._live_layers = session, live_layers
        self._optics: object = None
        self.colors = controls.Menu(
            "Right when nuclei are purple-blue; “napari-wbc doctor” can tell",
            lambda colors: self._change(colors=Colors(colors)),
        )
        self.auto = controls.button(
            "Auto exposure",
            "Bright glass, in a time short enough for a moving slide",
            lambda: self._start(auto_exposure),
        )
        self.flat = controls.text()
        self.empty = controls.button(
            "Empty field",
            "Move to bare glass first",
            lambda: self._start(light.from_empty_field, live=True),
        )
        self.moving = controls.button(
            "Moving slide",
            "Then keep moving along the smear, for about ten seconds",
            lambda: self._start(light.from_moving_slide, live=True),
        )
        self.remove = controls.button(
            "Remove", "Use no flat field", lambda: session.adjust(lambda c: c.set_flat_field(None))
        )
        self.doing = controls.text()
        self.cancel = controls.button("Cancel", "Leave the set-up as it was", session.end_job)
        self.pixel_size = controls.entry(
            "not known", "For the objective in place, in µm", self._type_pixel_size
        )
        self.line = MicrometerLine(viewer)
        self.measure = controls.button("Measure", "On a stage micrometer", self._toggle_line)
        self.length = QLineEdit("100 µm")
        self.length.setToolTip("The marks of a stage micrometer are mostly 10 µm apart")
        self.apply = controls.button("Apply", "Work the pixel size out", self._apply_line)
        self.scale_bar = CheckBox(text="Scale bar, where the pixel size is known")
        self.scale_bar.native.clicked.connect(lambda on: self._change(scale_bar=on))

        draw = controls.text()
        controls.say(draw, DRAW)
        self._line_part = controls.above(
            draw, controls.beside(self.length, self.apply, label="Its length")
        )
        self._colors_row = controls.beside(self.colors, label="Colours")
        self.widget = controls.above(
            self._colors_row,
            self.auto,
            self.flat,
            controls.beside(self.empty, self.moving, self.remove),
            self.doing,
            self.cancel,
            controls.beside(self.pixel_size, self.measure, label="Pixel size"),
            self._line_part,
            self.scale_bar,
        )
        session.state_changed.connect(self._show)
        self._scale_bar = ScaleBar(viewer, session, live_layers)
        self._show(None)

    def _change(self, **changes: Any) -> None:
        self._session.adjust(lambda camera: camera.change_setup(replace(camera.setup, **changes)))

    def _start(self, job: Callable[[Camera], Job], *, live: bool | None = None) -> None:
        controls.say(self.doing, "")
        self._session.start_job(job, self._show_progress, live=live)

    def _show_progress(self, progress: Progress | None) -> None:
        """The last words stay only if the job got to its end."""
        if progress is not None or not self.cancel.native.isHidden():
            controls.say(self.doing, progress.text if progress else "")
        self.cancel.native.setVisible(progress is not None and progress.share < 1)

    def _type_pixel_size(self, text: str) -> None:
        self._session.adjust(lambda camera: camera.set_pixel_size(typed_um(text) if text else None))

    def _toggle_line(self) -> None:
        if self.line.layer is None:
            self._session.attempt(lambda: self.line.begin(self._live_layers.image))
        else:
            self.line.end()
        self._show_line()

    def _apply_line(self) -> None:
        def apply() -> None:
            size_um = self.line.pixel_size_um(self._live_layers.image, typed_um(self.length.text()))
            self._session.adjust(lambda camera: camera.set_pixel_size(size_um))
            self.line.end()

        self._session.attempt(apply)
        self._show_line()

    def _show_line(self) -> None:
        self._line_part.setVisible(self.line.layer is not None)
        self.measure.text = "Measure" if self.line.layer is None else "Cancel"

    def _show(self, state: MicroscopeState | None) -> None:
        self.widget.setEnabled(state is not None)
        if (optics := (self._session.source, state and state.objective)) != self._optics:
            self._optics = optics
            self.line.end()  # or it would give one objective's size to another
        self._show_line()
        if state is None:
            controls.say(self.flat, "Press Live to set the microscope up.")
            controls.say(self.doing, "")
            self.cancel.native.hide()
            return
        names = [(COLOR_NAMES.get(c, f"Bayer pattern {c}"), c) for c in state.color_choices]
        self.colors.offer(names, state.setup.colors)
        self._colors_row.setVisible(bool(names))
        self.auto.native.setVisible(state.exposure_ms is not None)
        known = "set" if state.has_flat_field else "not set"
        where = f" for {state.objective}" if state.objective else ""
        controls.say(self.flat, f"White balance and flat field: {known}{where}")
        self.remove.enabled = state.has_flat_field
        size_um = state.pixel_size_um
        controls.show_text(self.pixel_size, f"{size_um:.4g} µm" if size_um else "")
        self.scale_bar.value = state.setup.scale_bar
