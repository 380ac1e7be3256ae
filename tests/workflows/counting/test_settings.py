import pytest

from napari_wbc.io import laboratory, profiles
from napari_wbc.types import CellType
from napari_wbc.workflows.counting import typed_in
from napari_wbc.workflows.origin import Origin
from napari_wbc.workflows.session import Session


def sign(rig):
    review = rig.count.review
    review.retype([cell.id for cell in rig.differential.cells if cell.unsure], "monocyte")
    for group in review.groups():
        review.mark_shown(group)
    rig.bench.sign("Ada")
    rig.settings.load_profile().result()


def test_settings_reach_the_draft_and_the_next_session_but_no_signed_count(rig):
    rig.start(by_hand=True)
    rig.settings.add_row("Plasma cells")
    rig.settings.set_key("Plasma cells", "p")
    rig.settings.set_key(CellType.NEUTROPHIL, "2")
    rig.settings.set_reference("Plasma cells", (0, 1))
    rig.bench.press("Plasma cells")
    keys = rig.settings.keys_for(rig.differential)
    assert (keys["Plasma cells"], keys["neutrophil"], keys["lymphocyte"]) == ("P", "2", "1")
    rig.settings.remove_row("Plasma cells")
    assert rig.differential.details.conventions.own_rows == ("Plasma cells",)
    sign(rig)
    rig.settings.change_conventions(smudge_as_lymphocyte=True)
    assert not rig.differential.details.conventions.smudge_as_lymphocyte
    rig.session.close()
    assert laboratory.load() == rig.settings.laboratory
    assert (laboratory.load().signer, laboratory.load().conventions.own_rows) == ("Ada", ())


def test_damaged_settings_are_told_and_never_overwritten(rig, home):
    (home / "laboratory.json").write_text("{oops")
    session = Session(rig.session.source)
    session.bench.settings.change(sound=False)
    session.close()
    assert "laboratory.json" in session.bench.settings.problem
    assert (home / "laboratory.json").read_text() == "{oops"


def test_a_profile_learns_at_signing_and_can_be_switched_off_or_reset(rig):
    rig.settings.use_profile("Bench 2").result()
    rig.start()
    for index in range(3):
        rig.take(index)
    assert rig.differential.details.profile == "Bench 2"
    sign(rig)
    learnt = len(profiles.load("Bench 2").examples)
    assert learnt == len(rig.differential.cells)
    assert rig.session.analysis.typist == rig.settings.profile.typed
    rig.start()
    rig.settings.use_profile("").result()
    assert (rig.session.analysis.typist, rig.differential.details.profile) == (None, "")
    rig.settings.use_profile("bench 2").result()
    assert len(rig.settings.profile.examples) == learnt
    rig.settings.reset_profile().result()
    assert (profiles.load("Bench 2").examples, rig.session.analysis.typist) == ((), None)
    assert rig.failures == []


def test_a_simulated_count_teaches_nothing(rig):
    rig.settings.use_profile("Bench 2")
    rig.start()
    rig.take(0, Origin(simulated=True))
    rig.bench.press("blast")
    with pytest.raises(ValueError, match="Simulated"):
        rig.settings.learn(rig.differential)
    sign(rig)
    assert profiles.load("Bench 2").examples == ()


@pytest.mark.parametrize(
    ("text", "value"), [("7.2", 7.2), (" 7,2 ", 7.2), ("12", 12), (",4", 0.4), ("0.125", 0.125)]
)
def test_a_white_cell_count_as_people_type_it(text, value):
    assert typed_in.white_count(text) == value


@pytest.mark.parametrize("text", ["7,200", "7.200", "-1", "nan", "high", "1e3"])
def test_a_white_cell_count_that_could_be_misread_is_refused(text):
    with pytest.raises(ValueError, match="10⁹/L"):
        typed_in.white_count(text)


@pytest.mark.parametrize("text", ["0-2.5", "0 – 2,5 %", "0% to 2.5%", "0 2.5", "< 2.5"])
def test_an_interval_as_people_type_it(text):
    assert typed_in.limits(text) == (0, 2.5)


def test_one_number_is_no_interval_and_none_is_no_flag():
    assert typed_in.limits(" ") is None
    with pytest.raises(ValueError, match="two numbers"):
        typed_in.limits("43")
