import sys
from dataclasses import replace

import pytest

from napari_wbc.counting.details import Conventions, Interval
from napari_wbc.counting.differential import Differential
from napari_wbc.io import laboratory
from napari_wbc.io.laboratory import Laboratory
from napari_wbc.io.record import Record


def test_settings_come_back_as_they_were_saved(tmp_path):
    conventions = Conventions(("Плазмоциты",), True, "Children", (Interval("blast", 0, 0.5),))
    saved = Laboratory(conventions, {"Плазмоциты": "P"}, "ours", "Zoë", tmp_path / "é", False)
    laboratory.save(saved)
    assert laboratory.load() == saved


def test_records_go_to_the_home_folder_until_one_is_chosen(home):
    assert laboratory.load().records_folder == home / "slides"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_short_file_from_notepad_is_read(home, encoding):
    (home / "laboratory.json").write_text('{\r\n"signer": "Zoë"\r\n}', encoding)
    assert laboratory.load() == Laboratory(signer="Zoë")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "line 1"),
        ("[]", "not a JSON object"),
        ('{"format": 2}', "newer"),
        ('{"sound": "loud"}', "sound"),
        ('{"type_keys": {"blast": "b", "basophil": "B"}}', "B is given to two"),
        ('{"sonud": false}', "sonud: there is no such setting"),
        ('{"conventions": {"own_row": []}}', r"conventions\.own_row: there is no such setting"),
        (
            '{"conventions": {"reference": [{"row": "blast", "lo": 0, "high": 1}]}}',
            r"reference\.0\.lo: there is no such setting",
        ),
        (
            '{"conventions": {"reference": [{"row": "neutrophils", "low": 0, "high": 1}]}}',
            "no row called 'neutrophils'; the rows are neutrophil, ",
        ),
        ('{"type_keys": {"Hairy cells": "H"}}', "type_keys: there is no row called 'Hairy cells'"),
    ],
)
def test_settings_that_cannot_be_read_are_named_with_the_cause(home, text, cause):
    (home / "laboratory.json").write_text(text)
    with pytest.raises(ValueError, match=f"laboratory.json.*{cause}"):
        laboratory.load()


def test_two_windows_keep_each_other_s_changes():
    laboratory.save(start := laboratory.Laboratory())
    neutrophils, lymphocytes, *others = start.conventions.reference

    def with_reference(*intervals, **more):
        conventions = replace(start.conventions, reference=(*intervals, *others))
        return replace(start, conventions=conventions, **more)

    wider, lower = replace(neutrophils, high=80), replace(lymphocytes, low=10)
    laboratory.save_changes(start, with_reference(wider, lymphocytes, sound=False))
    laboratory.save_changes(start, with_reference(neutrophils, lower, signer="B"))
    assert laboratory.load() == with_reference(wider, lower, sound=False, signer="B")


@pytest.mark.skipif(sys.platform != "linux", reason="It moves the folders by XDG's variables")
def test_our_own_folders_are_private_and_a_chosen_one_keeps_its_permissions(tmp_path, monkeypatch):
    monkeypatch.delenv("NAPARI_WBC_HOME")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    own, chosen = tmp_path / "data" / "napari-wbc", tmp_path / "chosen"
    for folder in own, chosen:
        folder.mkdir(parents=True)
        folder.chmod(0o775)
    for folder in None, chosen:
        Record.create(Differential(), folder).close()
    modes = [each.stat().st_mode & 0o777 for each in (own, tmp_path / "config/napari-wbc", chosen)]
    assert modes == [0o700, 0o700, 0o775]
