"""The controls of a count, from the slide's name to the next slide."""

from collections.abc import Callable

from magicgui.widgets import PushButton
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox, QSpinBox

from napari_wbc.gui import controls
from napari_wbc.gui.counting.notices import Notices
from napari_wbc.gui.counting.progress import ProgressView
from napari_wbc.gui.counting.sounds import Sounds
from napari_wbc.gui.counting.welcome import Welcome
from napari_wbc.workflows.counting.bench import DEFAULT_TARGET
from napari_wbc.workflows.counting.cues import Cue
from napari_wbc.workflows.counting.slide_count import Phase, SlideCount
from napari_wbc.workflows.session import Session

# Quick enough for the focus meter to follow a hand.
REFRESH_MS = 100
MOST_CELLS = 99_999
START = {
    None: "Start count",
    Phase.COUNTING: "Pause",
    Phase.PAUSED: "Resume",
    Phase.COMPLETE: f"{DEFAULT_TARGET} more",
    Phase.SIGNED: "Signed",
}


class CountPanel:
    def __init__(self, session: Session, open_review: Callable[[], object]) -> None:
        self._session = session
        self._bench = bench = session.bench
        self._shown: object = ()
        self._next_target = DEFAULT_TARGET
        """The one that the user last chose, which a reopened or extended count does not change."""
        self.name = controls.entry(
            "Name or number", "Enter starts the count", lambda name: bench.edit(name=name)
        )
        self.name.returnPressed.connect(lambda: bench.count or self.start.native.click())
        self.target = self._target_box()
        self.by_hand = QCheckBox("By hand")
        self.by_hand.setToolTip("A plain tally counter: you press a key for each cell")
        self.start = controls.button(START[None], "Start, pause or go on (F7 or Space)", self._go)
        self.review: PushButton = controls.button(
            "Review", "End here, check and sign (F8)", open_review
        )
        self.next = controls.button("Next slide", "Put this count away (F9)", self.next_slide)
        for button in (self.start, self.review, self.next):
            button.native.setMinimumHeight(controls.BUTTON_HEIGHT_PX)
        self.thick: QCheckBox = QCheckBox("Count thick fields (T)")
        self.thick.clicked.connect(self._allow_thick)
        self.back = controls.button("Undo", "The last cell or type (Backspace)", self.undo)
        self.notices: Notices = Notices(session, self.next_slide)
        self.progress = ProgressView(bench)
        self.welcome = Welcome(session, self.by_hand)
        self.silence = controls.text()
        self._overrides = controls.beside(self.thick, self.back)
        self._running = controls.above(
            self.progress.bar,
            self.notices.widget,
            self.progress.gauges,
            self._overrides,
            self.progress.tally,
        )
        self.widget = controls.above(
            controls.beside(self.name, label="Slide"),
            controls.beside(self.target, self.by_hand, label="Target"),
            controls.beside(self.start, self.review, self.next),
            self.welcome.text,
            self.notices.unsaved.save,
            self._running,
            self.silence,
        )
        self.sounds = Sounds(self.widget)
        self._timer = QTimer(self.widget)
        self._timer.timeout.connect(self.refresh)
        bench.opened.connect(self._follow)
        session.failed.connect(self._recover)
        bench.cued.connect(self._sound)
        bench.settings.changed.connect(self.refresh)
        self.refresh()

    def start_or_pause(self) -> None:
        """The key never extends a count: it may come just after the chime."""
        count = self._bench.count
        if count is None or count.phase is not Phase.COMPLETE:
            self.start.native.click()

    def next_slide(self) -> None:
        self._bench.next_slide()

    def undo(self) -> None:
        if (count := self._bench.count) and count.phase is not Phase.SIGNED:
            count.undo()

    def refresh(self) -> None:
        count = self._bench.count
        self.notices.show(count)
        self.progress.show(count)
        details = count.differential.details if count else None
        phase, laboratory = count.phase if count else None, self._bench.settings.laboratory
        if (now := (count, phase, details, laboratory, self.sounds.problem)) != self._shown:
            self._shown = now
            self._show_controls(count, phase)
            controls.say(self.silence, self.sounds.problem if count and laboratory.sound else "")

    def _show_controls(self, count: SlideCount | None, phase: Phase | None) -> None:
        self.start.text = START[phase]
        main = {None: self.start, Phase.PAUSED: self.start, Phase.COMPLETE: self.review}
        for button in (self.start, self.review, self.next):
            is_main = button is (self.next if phase is Phase.SIGNED else main.get(phase))
            controls.emphasize(button, is_main)
        self.review.enabled = self.next.enabled = count is not None
        self.by_hand.setEnabled(count is None)
        for part in (self.start.native, self.name, self.target, self._overrides):
            part.setEnabled(phase is not Phase.SIGNED)
        self._running.setVisible(count is not None)
        if count is not None:
            details = count.differential.details
            controls.show_text(self.name, details.name)
            if not self.target.hasFocus():
                self.target.setValue(details.target or 0)
            self.by_hand.setChecked(details.by_hand)
            self.thick.setChecked(count.allow_thick)
            self.thick.setVisible(not details.by_hand)

    def _target_box(self) -> QSpinBox:
        box = QSpinBox()
        box.setRange(0, MOST_CELLS)
        box.setSingleStep(DEFAULT_TARGET)
        box.setValue(DEFAULT_TARGET)
        box.setSpecialValueText("No limit")
        box.setToolTip("How many white cells to count; 0 for no limit")
        box.setKeyboardTracking(False)
        box.editingFinished.connect(box.clearFocus)
        box.valueChanged.connect(self._set_target)
        return box

    def _set_target(self, target: int) -> None:
        count = self._bench.count
        if count is None:
            self._next_target = target
        elif count.differential.details.target != (target or None):
            self._next_target = target
            self._bench.edit(target=target or None)
            self.target.clearFocus()  # or the type keys would go on setting the target

    def _go(self) -> None:
        count = self._bench.count
        self.name.clearFocus()
        self.target.clearFocus()
        if count is None:
            self.start.enabled = False
            target, by_hand = self.target.value() or None, self.by_hand.isChecked()
            self._bench.start(self.name.text(), target, by_hand=by_hand)
        elif count.phase is Phase.COMPLETE:
            self._bench.extend()
        else:
            self._bench.set_paused(not count.paused)
        if not (self.by_hand.isChecked() or self._session.live or (count and count.paused)):
            self._session.set_live(True)
        self._sound(Cue.CHANGED)
        self.refresh()

    def _allow_thick(self, allowed: bool) -> None:
        if count := self._bench.count:
            count.allow_thick = allowed
            self._sound(Cue.CHANGED)

    def _recover(self) -> None:
        """A count that could not start leaves Start to be pressed again."""
        self._shown = ()
        self.refresh()

    def _follow(self) -> None:
        self.name.setModified(False)
        self.refresh()
        if self._bench.count is not None:
            self._timer.start(REFRESH_MS)
        else:
            self._timer.stop()
            self.name.clear()
            self.target.setValue(self._next_target)

    def _sound(self, cue: Cue) -> None:
        if self._bench.settings.laboratory.sound:
            self.sounds.play(cue)
