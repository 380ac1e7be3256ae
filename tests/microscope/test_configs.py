import re
import runpy
import shutil
import warnings
from pathlib import Path

import mm_test_adapters
import pytest
from pymmcore_plus import model
from pymmcore_plus._discovery import DiscoveredMM

from napari_wbc.io.setups import Colors, Setup
from napari_wbc.microscope import CONFIG_FOLDER, DEMO_CAMERA, Microscope, MicroscopeError, configs

DEMO_TEXT = DEMO_CAMERA.read_text()
TEST_ADAPTERS = Path(mm_test_adapters.device_adapter_path())


SHIPPED = sorted(CONFIG_FOLDER.glob("*.cfg"))
BX51 = [config for config in SHIPPED if config.name.startswith("bx51_")]
STAND_INS = {"Camera": "DCam", "XY": "DXYStage", "Z": "DStage"}


def with_demo_devices(text):
    """Each real device becomes a demo one, without the settings that only the real one has."""
    text = re.sub(r"(?m)^(Device,COM3,|Property,COM3,|Property,\w+,Port,).*", "", text)
    text = re.sub(r"(?m)^ConfigGroup,System,Startup,Camera,.*", "", text)
    for label, device in STAND_INS.items():
        text = re.sub(f"(?m)^Device,{label},.*", f"Device,{label},DemoCamera,{device}", text)
    return text + "ConfigGroup,System,Startup,Camera,PixelType,32bitRGB\n"


@pytest.mark.parametrize("config", SHIPPED, ids=lambda path: path.name)
def test_every_shipped_configuration_parses_with_no_warning_and_gives_a_frame(config, tmp_path):
    with warnings.catch_warnings(action="error"):
        model.Microscope.create_from_config(config)
    if config in BX51:
        text = config.read_text()
        assert "UNTESTED ON HARDWARE" in text
        config = tmp_path / config.name
        config.write_text(with_demo_devices(text))
    with Microscope.load(config) as microscope:
        frame, state = microscope.snap(), microscope.state()
    assert frame.rgb.std() > 5
    if config.name.startswith("bx51_"):
        assert state.objectives == ("10x", "20x", "40x", "50x", "60x", "100x")
        assert (state.objective, frame.pixel_size_um) == ("100x", None)
        assert state.motorized == ("stage" in config.name)


def test_the_bx51_configurations_are_what_their_script_writes():
    written = runpy.run_path(str(CONFIG_FOLDER / "write_bx51.py"))["configurations"]()
    assert written == {config.name: config.read_text() for config in BX51}


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("flir", "Device,Camera,SpinnakerC,Blackfly S BFS-U3-32S4C"),
        ("imaging_source", "ConfigGroup,System,Startup,Camera,Exposure Auto,Off"),
        ("motic", "ConfigGroup,System,Startup,Camera,PixelType,32bitRGB"),
    ],
)
def test_a_camera_starts_as_its_adapter_needs(name, line):
    assert line in (CONFIG_FOLDER / f"bx51_{name}.cfg").read_text().splitlines()


def test_the_manual_installs_the_micro_manager_that_the_doctor_names(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "bx51.md").read_text("utf-8")
    assert re.findall(r"mmcore install.*", manual) == [f"mmcore install -r {configs.NIGHTLY}"]


def test_a_configuration_from_the_wizard_works_as_it_is(tmp_path):
    newer_lines = """
FocusDirection,Z,0
Delay,White Light Shutter,10.0
PixelSizeAffine,Res10x,1.0,0.0,0.0,0.0,1.1,0.0
PixelSizeAngle_dxdz,Res10x,0.0
PixelSizeAngle_dydz,Res10x,0.0
PixelSizeOptimalZ_Um,Res10x,0.0
"""
    config = tmp_path / "MMConfig.cfg"
    config.write_text((TEST_ADAPTERS / "MMConfig_demo.cfg").read_text() + newer_lines)
    with Microscope.load(config) as microscope:
        with pytest.raises(MicroscopeError, match="choose its Bayer pattern"):
            microscope.snap()
        microscope.change_setup(Setup(colors=Colors.RGGB))
        assert microscope.state().objectives == ("10X", "20X", "40X")
        microscope.set_objective("40X")
        frame = microscope.snap()
    assert (frame.rgb.shape, frame.pixel_size_um) == ((512, 512, 3), 0.25)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_a_configuration_saved_on_windows_loads(tmp_path, encoding):
    config = tmp_path / "mikroskop é.cfg"
    config.write_text("# 0.11 µm\n" + DEMO_TEXT, encoding=encoding, newline="\r\n")
    with Microscope.load(config) as microscope:
        assert microscope.snap().pixel_size_um == 0.11


def test_a_configuration_needs_no_objectives_or_pixel_sizes(tmp_path):
    lines = [line for line in DEMO_TEXT.splitlines() if "Objective" not in line]
    config = tmp_path / "plain.cfg"
    config.write_text("\n".join(line for line in lines if "PixelSize" not in line))
    with Microscope.load(config) as microscope:
        assert (microscope.state().objective, microscope.snap().pixel_size_um) == ("", None)
        with pytest.raises(MicroscopeError, match="which objective"):
            microscope.set_pixel_size(0.1)
        microscope.set_objective("50x")
        microscope.set_pixel_size(0.2)
        assert microscope.snap().pixel_size_um == 0.2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "Cannot read .*mine.cfg: No such file"),
        ("", "has no camera"),
        ("\x89PNG\x00" * 500, r"^Line 1 of mine.cfg could not be loaded: Unknown .* command\.$"),
        ("\nProperty,Nothing,Gain,1", "^Line 2 of mine.cfg .*Nothing"),
        ("Device,Camera,AmScope,AmScope", "needs the adapter AmScope.* device interface 75"),
        (DEMO_TEXT.replace("32bitRGB", "33bitRGB"), "^mine.cfg could not be loaded: .*33bitRGB"),
    ],
    ids=["missing", "empty", "binary", "bad line", "no adapter", "bad start-up value"],
)
def test_a_bad_configuration_gets_one_sentence(tmp_path, text, words):
    config = tmp_path / "mine.cfg"
    if text is not None:
        config.write_text(text, encoding="latin-1")
    with pytest.raises(MicroscopeError, match=words) as raised:
        Microscope.load(config)
    assert "\n" not in str(raised.value)
    assert len(str(raised.value)) < 300


def test_the_test_adapters_do_not_hide_an_installed_micro_manager(tmp_path, monkeypatch):
    demo = next(TEST_ADAPTERS.glob("*DemoCamera*"))
    shutil.copy(demo, tmp_path / demo.name.replace("DemoCamera", "Installed"))
    installs = [DiscoveredMM(path, div_compatible=True) for path in (TEST_ADAPTERS, tmp_path)]
    monkeypatch.setattr(configs, "discover_mm", lambda: installs)
    config = tmp_path / "mine.cfg"
    config.write_text(DEMO_TEXT.replace(",DemoCamera,", ",Installed,"))
    with Microscope.load(config) as microscope:
        assert microscope.core.getDeviceLibrary("Camera") == "Installed"
        assert microscope.state().caption == ""


def test_a_micro_manager_of_another_interface_is_named(tmp_path, monkeypatch):
    old = DiscoveredMM(tmp_path / "Micro-Manager-2.0", device_interface=71)
    monkeypatch.setattr(configs, "discover_mm", lambda: [old])
    config = tmp_path / "mine.cfg"
    config.write_text("Device,Camera,AmScope,AmScope")
    with pytest.raises(MicroscopeError, match=r"interface 75 \(.*Micro-Manager-2.0 has 71\)"):
        Microscope.load(config)


def test_an_adapter_that_will_not_start_points_to_the_makers_driver(tmp_path, monkeypatch):
    demo = next(TEST_ADAPTERS.glob("*DemoCamera*"))
    (tmp_path / demo.name.replace("DemoCamera", "BaslerPylon")).write_text("no library")
    installs = [DiscoveredMM(tmp_path, div_compatible=True)]
    monkeypatch.setattr(configs, "discover_mm", lambda: installs)
    with pytest.raises(MicroscopeError, match=r"maker's 64-bit driver.*pylon 7.1.*BaslerPylon"):
        Microscope.load(CONFIG_FOLDER / "bx51_basler.cfg")
