"""Cameras that behave as the real adapters of these names do."""

import sys
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from pymmcore_plus.experimental.unicore import SimpleCameraDevice

from napari_wbc.microscope import DeviceError, MicroscopeError, acquisition
from napari_wbc.workflows.doctor import checks
from napari_wbc.workflows.doctor.findings import Finding, Verdict
from napari_wbc.workflows.setup.exposure import auto_exposure, glass_level
from napari_wbc.workflows.sources import Configuration

FRAME_S, SHAPE = 0.1, (48, 64, 3)


class Sensor:
    """It runs freely. A frame shows the light of the moment at which its exposure began."""

    def __init__(self):
        self.exposure_ms, self.lamp, self.automatic, self.plugged_in = 1.0, 100.0, True, True
        self._picture = np.zeros(SHAPE, np.uint8)
        self._started_s, self._level = time.monotonic(), self.lamp
        self._noise = np.random.default_rng(0)

    def last_picture(self):
        if self.plugged_in and time.monotonic() > self._started_s + FRAME_S:
            self._picture = self.expose(self._level)
            self._started_s, self._level = time.monotonic(), self.lamp * self.exposure_ms
        return self._picture

    def expose(self, level):
        return (level * self._noise.uniform(0.97, 1, SHAPE)).clip(0, 255).astype(np.uint8)


@pytest.fixture
def sensor():
    return Sensor()


@pytest.fixture
def source(sensor, tmp_path, monkeypatch):
    def configuration(adapter):
        class Camera(SimpleCameraDevice):
            __module__ = adapter

            def initialize(self):
                name, off = (
                    ("Exposure Auto", "Off") if adapter == "TIScam" else ("ExposureAuto", "0")
                )
                self.register_property(
                    name,
                    default_value="On",
                    setter=lambda _, value: setattr(sensor, "automatic", value != off),
                )

            def get_exposure(self):
                return sensor.exposure_ms

            def set_exposure(self, exposure):
                if adapter == "OpenCVgrabber" or not sensor.automatic:
                    sensor.exposure_ms = exposure

            def sensor_shape(self):
                return SHAPE

            def dtype(self):
                return np.uint8

            def snap(self, buffer):
                time.sleep(0.004)
                if adapter == "AmScope":
                    buffer[:] = sensor.last_picture()
                else:
                    buffer[:] = sensor.expose(sensor.lamp * sensor.exposure_ms)
                return {}

        monkeypatch.setitem(sys.modules, adapter, SimpleNamespace(Camera=Camera))
        (config := tmp_path / "camera.cfg").write_text(
            f"#py pyDevice,Camera,{adapter},Camera\n"
            "Property,Core,Initialize,1\n#py Property,Core,Camera,Camera\n"
        )
        return Configuration(config)

    return configuration


def findings(source):
    return {line.check: line for line in checks.checks(source) if isinstance(line, Finding)}


def test_a_usb_video_cameras_exposure_is_left_alone_and_the_lamp_is_asked_for(source, sensor):
    usb = source("OpenCVgrabber")
    with usb.open() as microscope:
        microscope.change_setup(replace(microscope.setup, exposures_ms={"": 5.0, "40x": 5.0}))
    with usb.open() as microscope:
        microscope.set_objective("40x")
        assert microscope.state().exposure_ms is None
        with pytest.raises(MicroscopeError, match="with the lamp"):
            microscope.set_exposure(5)
        for sensor.lamp, advice in (100, "turn the lamp up"), (300, "turn the lamp down"):
            with pytest.raises(MicroscopeError, match=advice):
                list(auto_exposure(microscope))
        sensor.lamp = 225
        assert "the lamp is right" in list(auto_exposure(microscope))[-1].text
    assert sensor.exposure_ms == 1


def test_the_doctor_names_no_button_that_a_usb_video_camera_lacks(source, sensor, monkeypatch):
    monkeypatch.setattr(checks, "_RATE_S", 0.1)
    sensor.lamp = 300
    assert findings(source("OpenCVgrabber"))["Exposure"].fix == "Turn the lamp down."


@pytest.mark.parametrize("adapter", ["TIScam", "AmScope"])
def test_automatic_exposure_works_on_a_camera_that_starts_with_its_own(source, sensor, adapter):
    with source(adapter).open() as microscope:
        list(auto_exposure(microscope))
    assert sensor.exposure_ms == pytest.approx(2.25, abs=0.06)


def test_an_amscope_snap_is_neither_black_nor_the_last_picture(source, sensor):
    with source("AmScope").open() as microscope:
        for sensor.lamp in 100, 200, 50:
            assert glass_level(microscope.snap().rgb) == pytest.approx(sensor.lamp, abs=2)


def test_an_amscopes_repeats_do_not_pass_for_frames(source, sensor, monkeypatch):
    monkeypatch.setattr(checks, "_RATE_S", 0.5)
    rate = findings(source("AmScope"))["Rate"]
    assert rate.verdict is not Verdict.OK
    assert float(rate.text.split()[0]) < 1.3 / FRAME_S


@pytest.mark.parametrize(("lamp", "level"), [(0, 0), (999, 255)])
def test_an_amscope_still_shows_a_black_or_saturated_field(
    source, sensor, next_frame, monkeypatch, lamp, level
):
    monkeypatch.setattr(acquisition, "SLOWEST_FRAME_S", 3 * FRAME_S)
    sensor.lamp = lamp
    with source("AmScope").open() as microscope:
        assert (microscope.snap().rgb == level).all()
        microscope.start_live()
        assert (next_frame(microscope).rgb == level).all()


def test_an_unplugged_amscope_is_noticed(source, sensor, next_frame, monkeypatch):
    with source("AmScope").open() as microscope:
        microscope.snap()
        sensor.plugged_in = False
        monkeypatch.setattr(acquisition, "SILENCE_S", 0.2)
        with pytest.raises(DeviceError, match="stopped sending frames"):
            microscope.snap()
        microscope.start_live()
        with pytest.raises(DeviceError, match="stopped sending frames"):
            next_frame(microscope)
