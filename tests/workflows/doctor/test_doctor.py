import shutil

import numpy as np
import pytest
from pymmcore_plus._discovery import DiscoveredMM
from typer.testing import CliRunner

from napari_wbc import read_image
from napari_wbc.cli.app import app
from napari_wbc.evaluation import read_labeled
from napari_wbc.io.setups import Colors, Setup
from napari_wbc.microscope import SIMULATED_SMEAR, configs, devices, specimens
from napari_wbc.workflows.doctor import checks, examination
from napari_wbc.workflows.doctor.findings import Finding, Verdict
from napari_wbc.workflows.sources import SMEAR, Configuration, Watched


@pytest.fixture(autouse=True)
def _short_live(monkeypatch):
    monkeypatch.setattr(checks, "_RATE_S", 0.1)


def findings(source=SMEAR):
    return {line.check: line for line in checks.checks(source) if isinstance(line, Finding)}


def with_lines(tmp_path, *lines):
    config = tmp_path / "mein Mikroskop é.cfg"
    config.write_text("\n".join([SIMULATED_SMEAR.read_text(), *lines]), "utf-8-sig", newline="\r\n")
    return Configuration(config)


def test_the_command_checks_a_file_saved_on_windows(tmp_path, home):
    run = CliRunner().invoke(app, ["doctor", str(with_lines(tmp_path).path.with_suffix(""))])
    for check in ("Configuration", "Frame", "Colours", "Exposure", "Stage"):
        assert f"ok     {check}: " in run.output
    assert "frames a second" in run.output
    assert run.exit_code == ("FAILED Rate" in run.output)
    assert list(home.iterdir()) == []


def test_the_command_names_what_is_missing():
    run = CliRunner().invoke(app, ["doctor", "no such.cfg"])
    assert run.exit_code == 1 and "bx51_basler" in run.output
    assert (
        "needs the adapter AmScope"
        in findings(Configuration.named("bx51_amscope"))["Configuration"].text
    )


@pytest.mark.parametrize(
    ("code", "limit_s", "words"),
    [
        ("import os; os._exit(7)", 60, "It crashed (exit code 7) while loading the configuration."),
        ("import os; os._exit(0)", 60, "It crashed (exit code 0) while loading the configuration."),
        ("import time; time.sleep(600)", 2, "It did not finish within 2 s while"),
    ],
)
def test_an_adapter_that_crashes_or_hangs_is_survived(tmp_path, monkeypatch, code, limit_s, words):
    (tmp_path / "bad_adapter.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    source = with_lines(tmp_path, "#py pyDevice,Bad,bad_adapter,Camera")
    last = list(examination.examine(source, limit_s))[-1]
    assert last.verdict is Verdict.FAILED and last.text.startswith(words) and last.fix


def test_another_device_interface_is_named_with_the_way_to_the_right_one(tmp_path, monkeypatch):
    monkeypatch.setattr(configs, "discover_mm", lambda: [DiscoveredMM(tmp_path, None, 71)])
    monkeypatch.setattr(examination.sys, "platform", "win32")
    finding = next(examination.examine(SMEAR, 60))
    assert "interface 71" in finding.text and "interface 75" in finding.text
    assert "setx MICROMANAGER_PATH" in finding.fix and "mmcore install -r 2026" in finding.fix
    monkeypatch.setattr(examination.sys, "platform", "darwin")
    monkeypatch.setattr(examination.platform, "machine", lambda: "arm64")
    assert "Watched folder" in next(examination.examine(SMEAR, 60)).fix


@pytest.mark.parametrize(
    ("line", "check", "words"),
    [
        ("#py Property,Camera,Lamp,0", "Exposure", "light-path rod"),
        ("#py Property,Camera,Lamp,3", "Exposure", "lamp down"),
        ("#py Property,Camera,Exposure,200", "Rate", "Shorten the exposure"),
        ("Property,Nothing,Gain,1", "Configuration", "Switch each device on"),
    ],
)
def test_each_failure_comes_with_its_fix(tmp_path, line, check, words):
    finding = findings(with_lines(tmp_path, line))[check]
    assert finding.verdict is Verdict.FAILED and words in finding.fix


def test_exchanged_colours_are_found_and_the_fix_works(monkeypatch):
    picture = specimens.SlideOnStage.picture
    monkeypatch.setattr(specimens.SlideOnStage, "picture", lambda *a: picture(*a)[..., ::-1])
    assert findings()["Colours"].fix == "Choose BGR under Set-up > Colours."
    with SMEAR.open() as microscope:
        microscope.change_setup(Setup(colors=Colors.BGR))
    assert findings()["Colours"].verdict is Verdict.OK


def test_a_bayer_pattern_is_worked_out(monkeypatch):
    picture = specimens.SlideOnStage.picture

    def mosaic(*arguments):
        rgb = picture(*arguments)
        channel = np.tile([[1, 2], [0, 1]], (432, 576))
        return np.take_along_axis(rgb, channel[..., None], axis=2)[..., 0]

    monkeypatch.setattr(specimens.SlideOnStage, "picture", mosaic)
    monkeypatch.setattr(devices.SmearCamera, "shape", lambda _: specimens.SENSOR_SHAPE)
    assert findings()["Colours"].fix == "Choose GBRG under Set-up > Colours."
    with SMEAR.open() as microscope:
        microscope.change_setup(Setup(colors=Colors.GBRG))
    assert findings()["Colours"].verdict is Verdict.OK


def test_no_real_smear_is_said_to_have_its_colours_exchanged(data):
    for name in ("bccd", "chula", "krd", "raabin", "cellavision", "aslan", "depto"):
        for image in read_labeled(data / name)[:15]:
            assert checks.nuclear_blueness(read_image(image.path)) > -checks._SURE, image.path


def test_a_watched_folder_is_checked_too(tmp_path):
    (folder := tmp_path / "camera").mkdir()
    assert next(examination.examine(Watched(folder), 60)).verdict is Verdict.OK
    shutil.rmtree(folder)
    assert next(examination.examine(Watched(folder), 60)).verdict is Verdict.FAILED
