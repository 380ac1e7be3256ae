"""Plays the cues."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

from qtpy.QtCore import QObject, QTemporaryDir, QTimer, QUrl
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
        try:
            self._load()
        except (ImportError, OSError) as error:
            self.problem = f"The sounds cannot play ({error}), so warnings only beep."

    def play(self, cue: Cue) -> None:
        if cue not in CELL_CUES or len(self._waiting) < MOST_TICKS_WAITING:
            self._waiting.append(cue)
        if not self._playing.isActive():
            self._play_next()

    def _load(self) -> None:
        # Qt's sound needs system libraries that napari itself does without.
        from qtpy.QtMultimedia import QMediaDevices, QSoundEffect

        if not QMediaDevices.audioOutputs():
            raise OSError("no sound device was found")
        if not self._folder.isValid():
            raise OSError(self._folder.errorString())
        for cue in Cue:
            path = self._folder.filePath(f"{cue}.wav")
            tones.write_wav(cue, Path(path))
            effect = QSoundEffect(self)
            effect.setSource(QUrl.fromLocalFile(path))
            self._players[cue] = effect.play

    def _play_next(self) -> None:
        if self._waiting:
            cue = self._waiting.popleft()
            if cue in self._players:
                self._players[cue]()
            elif cue not in CELL_CUES:
                QApplication.beep()
            self._playing.start(round(1000 * (tones.duration_s(cue) + PAUSE_S)))
