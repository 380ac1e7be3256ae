"""The sound of each cue, synthesised. Good news is high and short, and warnings are low."""

import wave
from pathlib import Path

import numpy as np

from napari_wbc.workflows.counting.cues import Cue

RATE_HZ = 44_100
# Half of full scale, so that two sounds at once do not clip.
LOUDNESS = 0.5
# A note that starts at once clicks.
ATTACK_S = 0.003

REST = 0.0
MELODIES: dict[Cue, tuple[tuple[float, float], ...]] = {
    Cue.TICK: ((1760, 0.05),),
    Cue.UNSURE: ((1175, 0.06), (880, 0.1)),
    Cue.CHIME: ((1047, 0.15), (1319, 0.15), (1568, 0.15), (2093, 0.7)),
    Cue.CHANGED: ((660, 0.06),),
    Cue.REFUSED: ((247, 0.35),),
    Cue.MISSING: ((440, 0.08), (330, 0.08)) * 3,
    Cue.ASKING: ((523, 0.2), (REST, 0.05), (784, 0.4)),
    Cue.UNSAVED: ((784, 0.25), (587, 0.25), (392, 0.25), (294, 0.6)),
}
"""Each note's pitch in Hz and its length in seconds."""


def duration_s(cue: Cue) -> float:
    return sum(length_s for _, length_s in MELODIES[cue])


def write_wav(cue: Cue, path: Path) -> None:
    samples = np.concatenate([_note(*note) for note in MELODIES[cue]])
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
        file.writeframes((LOUDNESS * np.iinfo(np.int16).max * samples).astype("<i2").tobytes())


def _note(pitch_hz: float, length_s: float) -> np.ndarray:
    time_s = np.arange(round(length_s * RATE_HZ)) / RATE_HZ
    # The overtones carry a low note through a laptop's small speaker.
    overtones = ((1, 0.65), (2, 0.2), (3, 0.15))
    tone = sum(share * np.sin(2 * np.pi * n * pitch_hz * time_s) for n, share in overtones)
    return np.asarray(tone * np.minimum(time_s / ATTACK_S, 1) * (1 - time_s / length_s))
