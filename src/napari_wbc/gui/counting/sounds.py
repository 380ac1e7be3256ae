"""Plays the cues."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

from qtpy.QtCore import QLoggingCategory, QObject, QTemporaryDir, QTimer, QUrl
from qtpy.QtWidgets import QApplication

from napari_wbc.workflows.counting import tones
from napari_wbc.workflows.counting.cues import Cue

# Two ticks closer than this are heard as one.
PAUSE_S = 0.04
# A field of thirty cells must not keep the chime or a warning waiting.
MOST_TICKS_WAITING = 5
CELL_CUES = (Cue.TICK, Cue.UNSURE, Cue.CHANGED)


class Sounds(QObject):
    """One after another. Without a sound device, the system's beep stands in for the warnings."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.problem = ""
        """Why there are only beeps, if so."""
        self._players: dict[Cue, Callable[[], object]] = {}
        self._waiting: deque[Cue] = deque()
        self._playing = QTimer(self)
        self._playing.setSingleShot(True)
        self._playing.timeout.connect(self._play_next)
        self._folder = QTemporaryDir()
        # Qt reports each backend that it tries, as a warning, at every start.
        QLoggingCategory.setFilterRules("qt.multimedia*=false")
        try:
            # It needs system libraries that napari itself does without.
            from qtpy.QtMultimedia import QMediaDevices
        except ImportError as error:
            self.problem = _only_beeps(error)
        else:
            QMediaDevices(self).audioOutputsChanged.connect(self._load)
            self._load()

    def play(self, cue: Cue) -> None:
        if cue not in CELL_CUES or len(self._waiting) < MOST_TICKS_WAITING:
            self._waiting.append(cue)
        if not self._playing.isActive():
            self._play_next()

    def _load(self) -> None:
        """Anew when headphones are plugged in or out."""
        from qtpy.QtMultimedia import QMediaDevices, QSoundEffect

        self._players, self.problem = {}, ""
        for old in self.findChildren(QSoundEffect):
            old.deleteLater()
        try:
            if not QMediaDevices.audioOutputs():
                raise OSError("no sound device was found")
            if not self._folder.isValid():
                raise OSError(self._folder.errorString())
            for cue in Cue:
                if not (path := Path(self._folder.filePath(f"{cue}.wav"))).exists():
                    tones.write_wav(cue, path)
                effect = QSoundEffect(self)
                effect.setSource(QUrl.fromLocalFile(str(path)))
                self._players[cue] = effect.play
        except OSError as error:
            self.problem = _only_beeps(error)

    def _play_next(self) -> None:
        if self._waiting:
            cue = self._waiting.popleft()
            if cue in self._players:
                self._players[cue]()
            elif cue not in CELL_CUES:
                QApplication.beep()
            self._playing.start(round(1000 * (tones.duration_s(cue) + PAUSE_S)))


def _only_beeps(cause: Exception) -> str:
    return f"The sounds cannot play ({cause}), so warnings only beep."
