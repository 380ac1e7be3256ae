"""Someone at the dock who does anything at all, and always comes back to counting.

An action is a method of `User`. One that takes time yields the seconds that it waits.
"""

import random
from pathlib import Path

from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_wbc.workflows.counting.slide_count import Phase
from napari_wbc.workflows.sources import DEMO, SMEAR, Configuration, Watched

# Snaps are the user's own data, and stay until they are deleted. This user keeps about three.
MOST_OWN_LAYERS = 15
TYPE_KEYS = "1234567890"
KEYS = (*TYPE_KEYS, "T", "H", "Space", "F5", "F7", "Backspace", "Return")
MOVES = ("Left", "Right", "Up", "Down", "PageUp", "PageDown")
REVIEW_KEYS = (*TYPE_KEYS, "Delete", "Return", "Space", "Left", "Right", "Down")

WEIGHTS = {
    "keys": 8, "move": 3, "undo": 3, "review": 4, "sign": 2, "next_slide": 1, "reopen": 1,
    "snap": 4, "objective": 1, "stain": 1, "blood": 1, "source": 2, "method": 2, "template": 1,
    "set_up": 2, "scan": 2, "laboratory": 1, "layer": 6, "paint": 1, "segment": 2, "export": 2,
    "reopen_dock": 1,
}  # fmt: skip


class User:
    def __init__(self, viewer, dock, seed: int, folder: Path):
        """`folder` holds `images`, and takes whatever is saved."""
        self.viewer, self.dock, self.folder = viewer, dock, folder
        self.random = random.Random(seed)
        self.path = folder
        """The answer to the next file dialog."""

    @property
    def count(self):
        return self.dock.session.bench.count

    def next_action(self) -> str:
        return self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]

    def go_on_counting(self):
        """Back to the simulated smear, live and counting, from wherever an action has left it."""
        session = self.dock.session
        self._focus()
        self._tidy(MOST_OWN_LAYERS)
        if session.source != SMEAR or not session.live:
            session.open(SMEAR, live=True)
            yield from self._until(lambda: session.simulating)
        session.simulate(lambda smear: (smear.set_focus(0), smear.set_roaming(True)))
        if count := self.count:
            details = count.differential.details
            other = details.by_hand or (count.differential.everything and not details.simulated)
            if other or count.phase is Phase.SIGNED:
                yield from self.next_slide()
            elif count.asking:
                self._press("Return")
            elif count.phase is not Phase.COUNTING:
                self._click(self.dock.count.start)
        if self.count is None:
            self.dock.count.name.setText(f"Slide {self.random.randrange(1000)}")
            self.dock.count.by_hand.setChecked(self.random.random() < 0.1)
            self.dock.count.target.setValue(self.random.choice([0, 20, 100]))
            self._click(self.dock.count.start)
            yield from self._until(lambda: self.count)

    def clear_the_desk(self):
        """The same state each time, so that the samples can be compared."""
        self._tidy(0)
        yield from self.go_on_counting()

    def keys(self):
        for key in self.random.choices(KEYS, k=4):
            self._press(key)
            yield self._moment()

    def move(self):
        for key in self.random.choices(MOVES, k=8):
            self._press(key)
            yield 0.05

    def undo(self):
        self._press("Z", Qt.KeyboardModifier.ControlModifier)

    def review(self):
        if not (window := (yield from self._open_review())):
            return
        for key in self.random.choices(REVIEW_KEYS, k=6):
            ids = [cell.id for cell in window.count.differential.everything]
            window.gallery.select(self.random.sample(ids, min(len(ids), 2)))
            self._press(key)
            yield self._moment()
        place = QPoint(*(self.random.randrange(160) + 60 for _ in "xy"))
        QTest.mouseClick(window.field, Qt.MouseButton.LeftButton, pos=place)
        yield self._moment()
        self._click(self.random.choice([window.undo, window.go_back, window.back]))
        window.close()

    def sign(self):
        if not (window := (yield from self._open_review())):
            return
        window.gallery.selectAll()
        window.retype("neutrophil")
        for group in window.count.review.groups():
            window.gallery.go_to(group.row)
            yield 0.3
        signing = window.signing
        signing.signer.setText("A. Tester")
        self._click(signing.sign)
        for button, name in ((signing.report, "report.html"), (signing.csv, "report.csv")):
            self.path = self.folder / name
            self._click(button)
            yield self._moment()
        window.close()

    def next_slide(self):
        self._click(self.dock.count.next)
        yield from self._until(lambda: self.count is None and not self.dock.count.next.enabled)

    def reopen(self):
        recent = self.dock.recent
        recent.section.heading.setChecked(True)
        yield 0.5
        recent.list.setCurrentRow(self.random.randrange(recent.list.count() or 1))
        self._click(recent.open)
        yield from self._until(self.dock.session.store(lambda: None).done)
        yield 0.5
        yield from self.review()

    def snap(self):
        self._press("F6")

    def objective(self):
        yield from self._try(self.dock.camera.objective)

    def stain(self):
        self._choose(self.dock.simulator.stain)

    def blood(self):
        self._choose(self.dock.simulator.blood)

    def method(self):
        yield from self._try(self.dock.methods.method)

    def template(self):
        self.path = self.random.choice(sorted((self.folder / "images").iterdir()))
        yield from self._try(self.dock.methods.template)

    def source(self):
        images, missing = self.folder / "images", self.folder / "missing.cfg"
        sources = [DEMO, Configuration.of_folder(images), Watched(images), Configuration(missing)]
        if self.random.random() < 0.5:
            yield from self.next_slide()
            self._click(self.dock.count.start)
        self.dock.session.open(self.random.choice(sources), live=True)
        yield 1.5
        yield from self.move()

    def set_up(self):
        setup = self.dock.setup
        self._click(self.random.choice([setup.auto, setup.empty, setup.moving, setup.scale_bar]))
        self._click(setup.measure)
        yield self.random.choice([0.2, 2, 5])
        for button in (setup.apply, setup.measure, setup.cancel, setup.remove):
            self._click(button)

    def scan(self):
        for _ in range(self.random.randint(1, 3)):
            self._click(self.dock.scan.scan)
            yield self.random.choice([0.1, 3])
        self._click(self.dock.scan.stop)

    def laboratory(self):
        self.dock.tabs.setCurrentIndex(self.random.randrange(self.dock.tabs.count()))
        self._click(self.dock.laboratory.smudge)
        self.dock.session.bench.settings.use_profile(self.random.choice(["", "Ward"]))

    def layer(self):
        if layers := self.viewer.layers:
            layers.selection.active = layer = self.random.choice(layers)
            self.random.choice(
                [
                    layers.remove_selected,
                    layers.clear,
                    lambda: layers.move(layers.index(layer), 0),
                    lambda: setattr(layer, "visible", not layer.visible),
                    lambda: setattr(layer, "name", "mine"),
                    lambda: None,
                ]
            )()

    def paint(self):
        self.dock.session.set_live(False)
        yield 0.5
        if masks := [layer for layer in self.viewer.layers if hasattr(layer, "paint")]:
            self.random.choice(masks).paint((50, 50), 7)

    def segment(self):
        self._select_any()
        self._click(self.random.choice([self.dock.segment, self.dock.methods.steps]))
        yield 2

    def export(self):
        exports = self.dock.exports
        self._select_any()
        self._choose(exports.format)
        self.path = self.folder / "export"
        self._click(exports.save)
        yield 1
        if saved := sorted(self.folder.glob("*.ome.tif")):
            self.path = saved[0]
            self._click(exports.open)

    def reopen_dock(self):
        self.dock.parent().title.close_button.click()
        yield self._moment()
        self.dock = self.viewer.window.add_plugin_dock_widget("napari-wbc")[1]

    def _open_review(self):
        self._click(self.dock.count.review)
        yield 0.5
        return self.dock.review.window

    def _try(self, menu):
        """Another choice for a while, and then the old one again."""
        before = menu.native.currentText()
        self._choose(menu)
        yield 3
        self._choose(menu, menu.native.findText(before))

    def _choose(self, menu, index=None):
        if menu.native.isEnabled() and menu.native.count() and index != -1:
            index = self.random.randrange(menu.native.count()) if index is None else index
            menu.native.setCurrentIndex(index)
            menu.native.activated.emit(index)

    def _select_any(self):
        if layers := self.viewer.layers:
            layers.selection.active = self.random.choice(layers)

    def _tidy(self, most: int):
        live = self.dock.live_layers.layers
        own = [layer for layer in self.viewer.layers if layer not in live]
        if len(own) > most:
            self.viewer.layers.selection = set(own)
            self.viewer.layers.remove_selected()

    def _focus(self):
        self.dock.window().activateWindow()
        self.dock.camera.live.native.setFocus()

    def _press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        target = QApplication.focusWidget() or self.dock.window()
        QTest.keyClick(target, getattr(Qt.Key, f"Key_{key}"), modifier)

    def _click(self, button):
        getattr(button, "native", button).click()

    def _moment(self) -> float:
        return self.random.choice([0, 0.02, 0.3])

    def _until(self, condition):
        for _ in range(600):
            if condition():
                return
            yield 0.05
        raise TimeoutError(f"The dock did not follow. It says: {self.dock.status.problem.value!r}")
