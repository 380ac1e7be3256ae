import shutil
from pathlib import Path

import mm_test_adapters
import pytest
from pymmcore_plus._discovery import DiscoveredMM

from napari_wbc.microscope import CONFIG_FOLDER, DEMO_CAMERA, Microscope, MicroscopeError, configs

DEMO_TEXT = DEMO_CAMERA.read_text()
TEST_ADAPTERS = Path(mm_test_adapters.device_adapter_path())


@pytest.mark.parametrize("config", sorted(CONFIG_FOLDER.glob("*.cfg")), ids=lambda path: path.name)
def test_every_shipped_configuration_gives_a_colour_frame(config):
    with Microscope.load(config) as microscope:
        assert microscope.snap().rgb.std() > 10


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
        assert (microscope.state().objectives, microscope.snap().pixel_size_um) == ((), None)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "Cannot read .*mine.cfg: No such file"),
        ("", "has no camera"),
        ("\x89PNG\x00" * 500, r"^Line 1 of mine.cfg could not be loaded: Unknown .* command\.$"),
        ("\nProperty,Nothing,Gain,1", "^Line 2 of mine.cfg .*Nothing"),
        ("Device,Camera,AmScope,AmScope", "needs the adapter AmScope.* device interface 75"),
        (DEMO_TEXT.replace("32bitRGB", "8bit"), "grey .* PixelType"),
        (DEMO_TEXT.replace("32bitRGB", "33bitRGB"), "^mine.cfg could not be loaded: .*33bitRGB"),
    ],
    ids=["missing", "empty", "binary", "bad line", "no adapter", "grey", "bad start-up value"],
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
