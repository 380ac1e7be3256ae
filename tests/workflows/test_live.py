import queue
import threading

import numpy as np
import pytest

from napari_wbc.simulator import Slide
from napari_wbc.types import Frame
from napari_wbc.workflows import live
from napari_wbc.workflows.analysis import Analysis
from napari_wbc.workflows.live import LiveWorker, Newest, Rate
from napari_wbc.workflows.origin import Origin


def flat(level, pixel_size_um=None):
    return Frame(np.full((64, 64, 3), level, np.uint8), pixel_size_um)


def uncounted(frame, result, origin):
    return result


class Rig:
    def __init__(self):
        self.analysis = Analysis()
        self.news = queue.SimpleQueue()
        self.worker = LiveWorker(lambda: self.analysis, uncounted, self.put, self.news.put)

    def put(self, result, _):
        self.news.put(result)

    def answer(self, frame):
        self.worker.offer(frame, Origin())
        return self.news.get(timeout=60)


@pytest.fixture
def rig():
    rig = Rig()
    yield rig
    rig.worker.close()


def test_only_the_newest_item_is_handed_over():
    scheduled, received = [], []
    newest = Newest(scheduled.append, received.append)
    for batch in ("abc", "d"):
        for item in batch:
            newest.put(item)
        scheduled.pop()()
    assert (scheduled, received) == ([], ["c", "d"])


def test_frames_that_come_while_it_works_are_dropped_but_for_the_newest():
    busy, go_on, results = threading.Event(), threading.Event(), []

    def hold(result, _):
        results.append(result)
        busy.set()
        go_on.wait(60)

    worker = LiveWorker(Analysis, uncounted, hold, results.append)
    frames = [flat(level) for level in (10, 50, 90, 130)]
    worker.offer(frames[0], Origin())
    assert busy.wait(60)
    for frame in frames[1:]:
        worker.offer(frame, Origin())
    go_on.set()
    worker.close()
    assert [result.frame for result in results] == [frames[0], frames[-1]]


def test_an_unchanged_frame_keeps_the_result_until_the_analysis_changes(rig):
    first = rig.answer(flat(100))
    assert rig.answer(flat(100)) is first
    rig.analysis = Analysis()
    assert rig.answer(flat(100)) is not first


def test_a_slow_drift_cannot_hide_in_the_noise(rig):
    frames = [flat(100) for _ in range(3)]
    for step, frame in enumerate(frames):
        frame.rgb[:16] += 2 * step  # half a grey level over the whole frame
    assert [rig.answer(frame).frame for frame in frames] == [frames[0], frames[0], frames[2]]


def test_a_fault_is_told_once_and_the_next_frame_is_tried(rig):
    assert "pixel size" in str(rig.answer(flat(100, pixel_size_um=-1)))
    rig.worker.offer(flat(50, pixel_size_um=-1), Origin())
    good = flat(100)
    assert rig.answer(good).frame is good


def test_a_rate_is_that_of_the_last_seconds(monkeypatch):
    clock = iter([0, 0.01, 5, 5.1, 5.2, 5.25, 60])
    monkeypatch.setattr(live, "time", type("Time", (), {"perf_counter": lambda: next(clock)}))
    rate = Rate()
    for _ in range(5):
        rate.tick()
    assert rate.per_s() == pytest.approx(10)
    assert rate.per_s() == 0


def test_a_first_frame_that_waited_for_the_compiler_is_shown_but_not_counted(monkeypatch):
    monkeypatch.setattr(live, "COMPILING_S", -1)
    counted, shown = [], queue.Queue()

    def count(frame, result, origin):
        counted.append(frame)
        return result

    worker = LiveWorker(Analysis, count, lambda result, _: shown.put(result), shown.put)
    frames = [flat(0), *(Frame(Slide(seed).render((0, 0), (300, 400), 0.2)) for seed in (1, 2))]
    for frame in frames:
        worker.offer(frame, Origin())
        assert shown.get(timeout=60).frame is frame
    worker.close()
    assert counted == frames[2:]


def test_a_first_still_says_that_it_waits_for_the_compiler_and_is_counted(monkeypatch):
    monkeypatch.setattr(live, "COMPILING_S", -1)
    said, counted, examine = [], [], Analysis.examine
    worker = LiveWorker(Analysis, lambda frame, *_: counted.append(frame), print, print)
    monkeypatch.setattr(
        Analysis, "examine", lambda *args: said.append(worker.compiling) or examine(*args)
    )
    frames = [Frame(Slide(seed).render((0, 0), (300, 400), 0.2)) for seed in (1, 2)]
    for frame in frames:
        worker.take(frame, Origin()).result()
    worker.close()
    assert (said, worker.compiling, counted) == ([True, False], False, frames)
