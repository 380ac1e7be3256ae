import shutil
from dataclasses import replace

import numpy as np
import pytest

from napari_wbc.classification import examine
from napari_wbc.simulator import Slide
from napari_wbc.workflows.analysis import Analysis
from napari_wbc.workflows.images import stacks
from napari_wbc.workflows.images.stacks import Stack, StackSegmentation


@pytest.fixture(scope="module")
def fields():
    slide = Slide()
    cells = slide.white_cells_near((0, 0), 400)[:3]
    fields = [slide.render(cell.position_um, (300, 400), 0.15) for cell in cells]
    return np.array([*fields, np.zeros_like(fields[0])]).reshape(2, 2, 300, 400, 3)


@pytest.mark.parametrize("in_memory", [True, False])
def test_each_plane_holds_what_examine_gives(fields, monkeypatch, in_memory):
    monkeypatch.setattr(stacks, "IN_MEMORY_BYTES", 2**30 * in_memory)
    labels = StackSegmentation(Stack(fields, 0.15))
    assert list(labels.run(Analysis())) == [1, 2, 3, 4]
    assert isinstance(labels.masks["rbc"], np.memmap) != in_memory
    for plane in np.ndindex(2, 2):
        expected = examine(fields[plane], pixel_size_um=0.15)
        assert tuple(cell for where, cell in labels.cells if where == plane) == expected.cells
        for name in stacks.MASKS:
            assert np.array_equal(labels.masks[name][plane], getattr(expected, name))
    assert len(labels.cells) >= 3
    assert labels.remark == f"Plane 1, 1: {expected.reason}"


def test_ids_past_16_bits_widen_the_stack_and_keep_the_planes_before(fields):
    class Crowded(Analysis):
        def examine(self, frame):
            result = super().examine(frame)
            if not frame.rgb.any():
                rbc = np.full(frame.rgb.shape[:2], 70_000, np.uint32)
                return replace(result, segmentation=replace(result.segmentation, rbc=rbc))
            return result

    labels = StackSegmentation(Stack(fields[1]))
    list(labels.run(Crowded()))
    assert np.array_equal(labels.masks["rbc"][0], examine(fields[1, 0]).rbc)
    assert (labels.masks["rbc"][1] == 70_000).all()


def test_a_stack_too_large_for_the_disk_is_refused_at_once(tmp_path):
    planes = shutil.disk_usage(tmp_path).total // 10**6
    endless = np.broadcast_to(np.uint8(0), (planes, 1000, 1000, 3))
    with pytest.raises(OSError, match="segment a part of it"):
        StackSegmentation(Stack(endless))
