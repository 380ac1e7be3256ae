"""Small pieces that the panels share, made to fit a narrow column."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import ComboBox, Container, FloatSpinBox, Label, PushButton, Widget
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import (
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

# Every panel's labels are this wide, so that their controls line up.
LABEL_WIDTH_PX = 75
# For what the hand looks for while the eyes are at the eyepieces.
BUTTON_HEIGHT_PX = 34
# Qt passes a change of size up through nested layouts in several turns of its loop.
LAYOUT_MS = 50
# These read on napari's dark and on its light background.
PROBLEM_STYLE = "border-left: 3px solid #e69f00; padding-left: 4px;"
LIST_STYLE = """
QListWidget { background: rgba(128, 128, 128, 20); border: none; }
QListWidget::item { padding: 2px; }
QListWidget::item:selected { background: #2f74b5; color: white; }
"""
MAIN_BUTTON_STYLE = "QPushButton:enabled { background: #2f74b5; color: white; font-weight: bold; }"

Part = Widget | QWidget


class Menu(ComboBox):
    """A list that calls back only when the user picks from it, and that long names do not widen."""

    def __init__(self, tooltip: str, chosen: Callable[[Any], object]) -> None:
        super().__init__(tooltip=tooltip)
        policy = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        self.native.setSizeAdjustPolicy(policy)
        self.native.activated.connect(lambda: chosen(self.value))

    def offer(self, choices: list[tuple[str, Any]], value: Any) -> None:
        """Set the (name, value) choices, and show `value`, or nothing if it is not one of them."""
        values = [choice for _, choice in choices]
        if list(self.choices) != values:
            # Not through magicgui, which would merge two sources that have one name.
            with self.changed.blocked():
                self.native.clear()
                for name, choice in choices:
                    self.native.addItem(name, choice)
        self.native.setCurrentIndex(values.index(value) if value in values else -1)

    def reset_choices(self, *_: Any) -> None:
        """magicgui would empty the list whenever it gets a new parent."""


class Section(QWidget):
    """A panel that folds away. superqt's draws its arrow in black, on the dark theme too."""

    def __init__(self, title: str, panel: Part, *, expanded: bool) -> None:
        super().__init__()
        self._title, self._panel = title, native(panel)
        self.heading = QPushButton()
        self.heading.setStyleSheet("text-align: left; background: none; font-weight: bold;")
        self.heading.setCheckable(True)
        self.heading.setChecked(expanded)
        self.heading.toggled.connect(self._expand)
        self._scrolling = QTimer(self)
        self._scrolling.setSingleShot(True)
        self._scrolling.timeout.connect(self._scroll)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.heading)
        layout.addWidget(self._panel)
        self._expand(expanded)

    def scroll_into_view(self) -> None:
        """If it is unfolded, and once the page has been laid out anew."""
        if self.heading.isChecked():
            self._scrolling.start(LAYOUT_MS)

    def _scroll(self) -> None:
        page = self.parentWidget()
        while page is not None and not isinstance(page, QScrollArea):
            page = page.parentWidget()
        if page is not None:
            page.ensureWidgetVisible(self, 0, 0)

    def _expand(self, expanded: bool) -> None:
        self.heading.setText(f"{'▾' if expanded else '▸'} {self._title}")
        self._panel.setVisible(expanded)
        if self.isVisible():
            self.scroll_into_view()


def button(text: str, tooltip: str, clicked: Callable[[], object]) -> PushButton:
    widget = PushButton(text=text, tooltip=tooltip)
    widget.native.clicked.connect(lambda: clicked())
    # A button with the focus passes it on, when hidden or by an arrow key, to a field or a list.
    widget.native.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return widget


def emphasize(widget: PushButton, main: bool) -> None:
    """Colour the button that is the usual next step."""
    if bool(widget.native.styleSheet()) != main:
        widget.native.setStyleSheet(MAIN_BUTTON_STYLE if main else "")


def number(unit: str, tooltip: str, changed: Callable[[float], object]) -> FloatSpinBox:
    """A number that applies when typing is over, and then gives the keys back."""
    widget = FloatSpinBox(tooltip=tooltip)
    widget.native.setSuffix(f" {unit}")
    widget.native.setKeyboardTracking(False)
    widget.native.editingFinished.connect(widget.native.clearFocus)
    widget.changed.connect(lambda value: changed(value))
    return widget


def entry(placeholder: str, tooltip: str, edited: Callable[[str], object]) -> QLineEdit:
    """A line of text that applies when typing is over, and then gives the keys back."""
    widget = QLineEdit()
    widget.setPlaceholderText(placeholder)
    widget.setToolTip(tooltip)

    def finish() -> None:
        if widget.isModified():
            widget.setModified(False)
            edited(widget.text().strip())
        widget.clearFocus()

    widget.editingFinished.connect(finish)
    return widget


def show_text(widget: QLineEdit, words: str) -> None:
    """Show a text, without spoiling one that is being typed."""
    if not widget.isModified() and widget.text() != words:
        widget.setText(words)


def show_number(widget: FloatSpinBox, value: float, limits: tuple[float, float]) -> None:
    """Show a value without applying it, and without spoiling one that is being typed."""
    if not widget.native.lineEdit().isModified():
        with widget.changed.blocked():
            widget.native.setRange(*limits)
            widget.native.setValue(value)


def text() -> Label:
    """Wrapped plain text: a file's name is never read as markup, and never widens the dock."""
    widget = Label()
    widget.native.setTextFormat(Qt.TextFormat.PlainText)
    widget.native.setWordWrap(True)
    policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
    policy.setHeightForWidth(True)
    widget.native.setSizePolicy(policy)
    return widget


def say(widget: Label, words: str) -> None:
    """Set a text, which takes no room while it is empty."""
    if widget.native.text() != words or widget.native.isHidden() == bool(words):
        widget.native.setText(words)
        widget.native.setVisible(bool(words))


def row(*widgets: Widget, label: str = "") -> Container[Widget]:
    if label:
        widgets = (Label(value=label), *widgets)
        widgets[0].native.setFixedWidth(LABEL_WIDTH_PX)
    return _box(widgets, "horizontal")


def column(*widgets: Widget) -> Container[Widget]:
    return _box(widgets, "vertical")


def native(part: Part) -> QWidget:
    return part.native if isinstance(part, Widget) else part


def beside(*parts: Part, label: str = "") -> QWidget:
    """A `row` that takes Qt's own widgets too."""
    if label:
        caption = QLabel(label)
        caption.setFixedWidth(LABEL_WIDTH_PX)
        parts = (caption, *parts)
    return _fill(QHBoxLayout(), parts)


def above(*parts: Part, stretch: QWidget | None = None) -> QWidget:
    """A `column` that takes Qt's own widgets too. The part `stretch` gets any spare height."""
    box = _fill(layout := QVBoxLayout(), parts)
    if stretch is not None:
        layout.setStretchFactor(stretch, 1)
    return box


def page(*parts: Part) -> QScrollArea:
    """A column that keeps to the top, and scrolls where it is too long."""
    layout = QVBoxLayout()
    content = _fill(layout, parts)
    layout.addStretch()
    layout.setContentsMargins(0, 6, 2, 0)
    area = QScrollArea()
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    return area


def _fill(layout: QHBoxLayout | QVBoxLayout, parts: tuple[Part, ...]) -> QWidget:
    box = QWidget()
    box.setLayout(layout)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(native(part))
    return box


def _box(widgets: tuple[Widget, ...], layout: str) -> Container[Widget]:
    box: Container[Widget] = Container(widgets=widgets, layout=layout, labels=False)
    box.margins = (0, 0, 0, 0)
    return box
