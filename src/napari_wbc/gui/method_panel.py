"""The choice of method and template, and the method's intermediate images."""

from collections.abc import Callable
from enum import Enum
from pathlib import Path

from qtpy.QtWidgets import QFileDialog

from napari_wbc.gui import controls
from napari_wbc.gui.stills import Stills
from napari_wbc.io import read_image
from napari_wbc.types import RGB, Method
from napari_wbc.workflows.session import Session


class TemplateChoice(Enum):
    BUILT_IN = "Built-in"
    LAYER = "From the selected layer"
    FILE = "From a file…"


class MethodPanel:
    def __init__(self, session: Session, stills: Stills) -> None:
        self._session = session
        self._stills = stills
        self._field_name: str | None = None
        self.method = controls.Menu("How fields are segmented", session.set_method)
        self._show_method()
        session.method_changed.connect(self._show_method)
        self.template = controls.Menu(
            "The field whose colours every frame is brought to; it needs a white cell",
            self._choose_template,
        )
        self.steps = controls.button(
            "Show intermediate images",
            "Add each step of the method as a layer, for the selected image",
            stills.show_steps,
        )
        self.widget = controls.column(
            controls.row(self.method, label="Method"),
            controls.row(self.template, label="Template"),
            self.steps,
        )
        self._show_template(None)

    def _show_method(self) -> None:
        self.method.offer([(m.value, m) for m in Method], self._session.analysis.method)

    def _choose_template(self, choice: TemplateChoice | str) -> None:
        # The menu goes on showing the template in use until another has been accepted.
        self._show_template(self._field_name)
        if choice is TemplateChoice.BUILT_IN:
            self._use(None, None)
        elif choice is TemplateChoice.LAYER:
            if field := self._stills.selected_field():
                self._use(*field)
        elif choice is TemplateChoice.FILE:
            path, _ = QFileDialog.getOpenFileName(self.widget.native, "Choose a template field")
            if path:
                self._use(Path(path).name, lambda: read_image(path))

    def _use(self, name: str | None, field: Callable[[], RGB] | None) -> None:
        self._session.set_template(field, lambda: self._show_template(name))

    def _show_template(self, name: str | None) -> None:
        self._field_name = name
        own = [(f"Own: {name}", name)] if name else []
        choices = [(choice.value, choice) for choice in TemplateChoice]
        self.template.offer([*own, *choices], name or TemplateChoice.BUILT_IN)
