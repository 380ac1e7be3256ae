"""No drive moves before it has proved itself, and none moves far."""

import math
import sys
from types import SimpleNamespace

import pytest
from pymmcore_plus.experimental.unicore import StageDevice, XYStageDevice

from napari_wbc.counting.differential import Differential
from napari_wbc.microscope import SIMULATED_SMEAR, DeviceError, Microscope, MicroscopeError
from napari_wbc.workflows.scan.area import Area
from napari_wbc.workflows.scan.scan import Scan


@pytest.fixture
def prior(tmp_path, monkeypatch):
    """A controller, and drives that start as those of Prior's adapter do, on a simulated smear."""
    controller = SimpleNamespace(
        on=True, step_um=0.1, focus_speed=True, xy=(0.0, 0.0), z=0.0, moves=[]
    )

    def answer(value):
        if not controller.on:
            raise TimeoutError("Serial command timed out")
        return value

    def answered(drive):
        drive.register_property("Port", default_value="COM3")
        return controller.on

    class XYStage(XYStageDevice):
        def initialize(self):
            if answered(self):
                self.register_property("StepSizeX_um", default_value=controller.step_um)

        def get_position_um(self):
            return answer(controller.xy)

        def set_position_um(self, x, y):
            controller.moves.append((x, y))

        home = stop = set_origin_x = set_origin_y = lambda _: None

    class ZStage(StageDevice):
        def initialize(self):
            if answered(self) and controller.focus_speed:
                self.register_property("MaxSpeed", default_value=20)

        def get_position_um(self):
            return answer(controller.z)

        def set_position_um(self, val):
            controller.moves.append(val)

        home = stop = set_origin = lambda _: None

    def load(adapter="Prior"):
        XYStage.__module__ = ZStage.__module__ = adapter
        monkeypatch.setitem(sys.modules, adapter, SimpleNamespace(XYStage=XYStage, ZStage=ZStage))
        text = SIMULATED_SMEAR.read_text()
        for ours, theirs in ("SmearStage", "XYStage"), ("SmearFocus", "ZStage"):
            text = text.replace(f"napari_wbc.microscope.devices,{ours}", f"{adapter},{theirs}")
        (config := tmp_path / "stage.cfg").write_text(text)
        return Microscope.load(config)

    controller.load = load
    return controller


@pytest.mark.parametrize("adapter", ["Prior", "AnyOther"])
def test_drives_whose_controller_was_off_at_loading_move_only_once_loaded_again(prior, adapter):
    prior.on = False
    with prior.load(adapter) as microscope:
        prior.on = True
        with pytest.raises(DeviceError, match=r"^The stage gave no .* switch its controller on"):
            microscope.stage.move_to(10, 10)
        with pytest.raises(DeviceError, match=r"^The focus drive gave no"):
            microscope.stage.set_focus(1)
        # With a step of 0 it would say (0, 0) wherever it is, and every field would be one.
        assert microscope.snap().stage_position_um is None
    assert prior.moves == []
    with prior.load(adapter) as microscope:
        microscope.stage.move_to(10, 10)
        microscope.stage.set_focus(1)
    assert prior.moves == [(-10, -10), (10, 10), 1]


def test_a_borrowed_core_that_was_loaded_with_the_controller_off_moves_nothing(prior):
    prior.on = False
    with prior.load() as owner:
        prior.on = True
        with Microscope(owner.core) as microscope:
            with pytest.raises(DeviceError, match="stage gave no"):
                microscope.stage.move_to(10, 10)
            with pytest.raises(DeviceError, match="focus drive gave no"):
                microscope.stage.set_focus(1)
    assert prior.moves == []


@pytest.mark.parametrize("step_um", [0.0, math.inf, math.nan])
def test_a_stage_with_no_valid_step_size_does_not_move(prior, step_um):
    prior.step_um = step_um
    with prior.load("AnyOther") as microscope, pytest.raises(DeviceError, match="step size"):
        microscope.stage.move_to(10, 10)
    assert prior.moves == []


def test_a_focus_drive_with_no_speed_setting_moves_if_its_stage_started(prior):
    prior.focus_speed = False
    with prior.load() as microscope:
        microscope.stage.set_focus(2)
    assert prior.moves == [2]


@pytest.mark.parametrize("bad", [math.nan, math.inf, -1.0])
def test_no_move_is_sent_that_is_not_finite_and_near(prior, bad):
    prior.xy, prior.z = (60_000.0, 60_000.0), 500.0
    with prior.load() as microscope:
        for target_um in (bad, 60_000), (60_000, bad):
            with pytest.raises(MicroscopeError, match=r"stage was not moved.* 45,000 µm"):
                microscope.stage.move_to(*target_um)
        with pytest.raises(MicroscopeError, match=r"focus drive was not moved.* 35 µm"):
            microscope.stage.set_focus(bad)
        assert prior.moves == []
        microscope.stage.move_to(20_000, 100_000)
        microscope.stage.set_focus(470)
    assert prior.moves[1:] == [(20_000, 100_000), 470]


def test_a_position_that_is_no_number_is_a_fault(prior):
    with prior.load() as microscope:
        prior.xy = (0.0, math.nan)
        with pytest.raises(DeviceError, match=r"stage failed \(its position is nan\)"):
            microscope.stage.move_to(0, 0)


def test_a_scan_moves_no_stage_when_the_focus_drive_cannot_be_used(prior):
    with prior.load() as microscope:
        prior.z = math.nan
        with pytest.raises(DeviceError, match="focus drive failed"):
            list(Scan.into(Differential(), Area((0, 0), (500, 500))).run(microscope))
    assert prior.moves == []


def test_the_simulators_keys_move_no_real_drive(prior):
    with prior.load() as microscope:
        microscope.simulation.step(1, 1)
        microscope.simulation.step_focus(1)
        microscope.simulation.set_focus(5)
    assert prior.moves == []
