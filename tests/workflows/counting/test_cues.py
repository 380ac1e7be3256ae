import wave
from dataclasses import replace

import numpy as np

from napari_wbc.counting.details import Details, Refusal
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.observation import Observation
from napari_wbc.workflows.counting import tones
from napari_wbc.workflows.counting.cues import Announcer, Cue, Ticker

GOOD, BLURRED, THICK = Observation(), Observation(Refusal.BLURRED), Observation(Refusal.THICK)


def heard(*spells):
    """The cues, with their times, for (observation, seconds) filmed at ten frames a second."""
    announcer = Announcer()
    film = [observation for observation, seconds in spells for _ in range(round(10 * seconds))]
    cues = [(frame / 10, announcer.hear(each, frame / 10)) for frame, each in enumerate(film)]
    return [(time_s, cue) for time_s, cue in cues if cue]


def test_ordinary_moves_are_silent():
    assert heard(*[(BLURRED, 1.2), (GOOD, 0.2)] * 20) == []


def test_a_bad_field_is_told_once_even_if_it_flickers_and_again_after_a_good_one():
    flicker = [(THICK, 3), (GOOD, 0.3)] * 4
    assert heard(*flicker, (GOOD, 1.8), (THICK, 2)) == [(1.5, Cue.REFUSED), (16.5, Cue.REFUSED)]


def test_lost_slide_and_the_question_sound_at_once_and_come_again():
    assert heard((Observation(missing_slide=True), 3)) == [(0, Cue.MISSING), (2, Cue.MISSING)]
    asking = Observation(missing_slide=True, asking=True)
    assert heard((asking, 5)) == [(0, Cue.ASKING), (4, Cue.ASKING)]


def test_a_cell_sounds_unsure_only_if_it_stays_so_and_the_chime_comes_last(seen_cells):
    view = seen_cells[0][1]
    unsure, sure = (replace(view, cell=replace(view.cell, unsure=u)) for u in (True, False))
    differential = Differential(Details(target=2))
    ticker = Ticker(differential)
    assert ticker.hear([differential.add(unsure).id], 0) == []
    differential.revise(1, sure, nucleated=True)
    assert ticker.hear([], 0.1) == [Cue.TICK]
    assert ticker.hear([differential.add(unsure).id], 1) == []
    assert ticker.hear([], 2) == [Cue.UNSURE, Cue.CHIME]
    assert ticker.hear([], 3) == []


def test_each_cue_has_a_sound_of_its_own_at_its_pitch(tmp_path):
    assert len(set(tones.MELODIES.values())) == len(Cue)
    for cue in Cue:
        tones.write_wav(cue, tmp_path / "cue.wav")
        pitch_hz, length_s = tones.MELODIES[cue][0]
        with wave.open(str(tmp_path / "cue.wav")) as file:
            note = np.frombuffer(file.readframes(round(length_s * file.getframerate())), "<i2")
        assert abs(np.abs(np.fft.rfft(note)).argmax() - pitch_hz * length_s) <= 1
