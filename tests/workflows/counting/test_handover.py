"""Going on to the next slide never puts one slide's cells in the other's count."""

import itertools
import time
from dataclasses import replace

import numpy as np

from napari_wbc.types import Frame
from napari_wbc.workflows.origin import Origin


def film(rig):
    """A function that shows the count a camera's frame, as the live worker does."""
    noise = itertools.cycle([1, 2])

    def show(rgb):
        frame = Frame(rgb - np.minimum(rgb, next(noise)), time_s=time.perf_counter())
        return rig.bench.see(frame, rig.session.analysis.segment(frame), Origin()).observation

    return show


def test_the_last_slide_is_not_counted_under_the_next_ones_name(rig):
    show, (old, new) = film(rig), (frame.rgb for frame in rig.frames[:2])
    rig.start("First")
    assert show(old).counted
    rig.bench.next_slide().result()
    for step in range(12):  # nudged off the track while the name is typed
        old = np.roll(old, 60, axis=1)
        old[:, :60] = np.roll(new[::-1], 60 * step, axis=1)[:, :60]
        show(old)
    rig.start("Second")
    assert "still the last slide" in show(old).message
    show(np.full_like(old, 220))
    assert rig.differential.cells == ()
    assert show(new).counted


def test_the_last_slide_is_counted_again_when_the_user_says_so(rig):
    show, rgb = film(rig), rig.frames[0].rgb
    rig.start("First")
    show(rgb)
    rig.start("Again")
    assert show(rgb).asking
    rig.count.same_slide()
    assert show(rgb).counted


def test_a_still_that_waited_goes_to_the_slide_that_the_user_names(rig):
    rig.start("First")
    rig.take(0)
    first = rig.differential
    cells = first.cells
    late = replace(rig.frames[1], time_s=time.perf_counter() + 600)
    assert rig.session.take(late, Origin()).result().observation.asking
    assert rig.take(0).observation.asking
    rig.bench.next_slide().result()
    rig.start("Second")
    assert [cell.id for cell in first.cells] == [cell.id for cell in cells]
    assert "lymphocyte" in [cell.cell_type for cell in rig.differential.cells]
