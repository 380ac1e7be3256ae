"""How far a count has come: the bar, the gauges and the tally."""

from psygnal import Signal
from qtpy.QtWidgets import QProgressBar

from napari_wbc.counting import arithmetic
from napari_wbc.counting.differential import Differential
from napari_wbc.gui import controls
from napari_wbc.gui.counting.gauges import LastCell, Meter, TrackMap
from napari_wbc.gui.counting.tally_view import TallyView
from napari_wbc.workflows.counting import wording
from napari_wbc.workflows.counting.bench import Bench
from napari_wbc.workflows.counting.slide_count import SlideCount

BAR_STYLE = """
QProgressBar { border: none; border-radius: 3px; background: rgba(128, 128, 128, 50);
    text-align: center; font-size: 15px; font-weight: bold; min-height: 26px; padding: 0; }
QProgressBar::chunk { border-radius: 3px; background: rgba(61, 143, 217, 160); }
"""


class ProgressView:
    cells_changed = Signal()

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._shown: object = ()
        self.bar = QProgressBar()
        self.bar.setStyleSheet(BAR_STYLE)
        self.focus = Meter("Focus", "Fields short of the mark are too blurred to count")
        self.monolayer = Meter("Monolayer", "Fields short of the mark are too thick to count")
        self.last_cell = LastCell()
        self.map = TrackMap()
        meters = controls.above(self.focus, self.monolayer)
        self.gauges = controls.beside(self.last_cell, meters, self.map)
        self.tally = TallyView()
        self.tally.pressed.connect(bench.press)

    def show(self, count: SlideCount | None) -> None:
        if count is None:
            self._shown = ()
            return
        laboratory = self._bench.settings.laboratory
        differential, observation = count.differential, count.observation
        self.focus.show_fault(observation.blur)
        self.monolayer.show_fault(observation.thickness)
        with differential.lock:
            landmarks = list(differential.landmarks.values())
            here = differential.landmarks.get(observation.landmark or 0)
            now = differential.everything, differential.details, laboratory
        self.map.show_track(landmarks, here)
        if now != self._shown:
            self._shown = now
            target, white = differential.details.target, differential.white_count
            self.bar.setMaximum(target or 1)
            self.bar.setValue(min(white, target or 0))
            self.bar.setFormat(wording.progress(differential))
            self.gauges.setVisible(not differential.details.by_hand)
            self.last_cell.show_cell(count.last_cell)
            self._show_tally(differential)
            self.cells_changed.emit()

    def _show_tally(self, differential: Differential) -> None:
        keys, by_hand = self._bench.settings.keys_for(differential), differential.details.by_hand
        self.tally.show_tally(arithmetic.tally(differential), keys, every_row=by_hand)
