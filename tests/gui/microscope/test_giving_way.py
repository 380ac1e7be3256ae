import threading

import pytest
from PIL import Image
from qtpy.QtWidgets import QFileDialog

from napari_wbc.workflows.analysis import Analysis


def in_sight(user):
    return [layer.name for layer in user.layers if layer.visible]


@pytest.fixture
def file(tmp_path, fields, monkeypatch):
    Image.fromarray(fields[0]).save(path := tmp_path / "mine.png")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
    return path


@pytest.mark.filterwarnings("ignore:Inconsistent units")
def test_an_opened_file_is_shown_alone_until_the_next_live_and_never_stops_a_count(user, file):
    for open_it in (user.dock.exports.open.native.click, lambda: user.viewer.open(file)):
        user.live()
        assert {"live", "nucleus"} <= set(in_sight(user))
        open_it()
        user.until(lambda: in_sight(user) == ["mine"])
        assert not user.state.live
        user.layers.remove("mine")
    user.dock.count.start.native.click()
    user.until(lambda: user.count and user.state.live)
    user.viewer.open(file)
    for _ in range(3):
        user.next_result()
    assert user.state.live and "live" in in_sight(user)


def test_a_frame_that_outlasts_its_source_is_not_shown(user, tmp_path, monkeypatch):
    segment, in_hand, go_on = Analysis.segment, threading.Event(), threading.Event()

    def slowly(*args):
        in_hand.set()
        go_on.wait(60)
        return segment(*args)

    user.live()
    monkeypatch.setattr(Analysis, "segment", slowly)
    user.until(in_hand.is_set)
    user.choose(user.dock.camera.source, "Watched folder…", tmp_path)
    user.until_said(user.dock.status.figures, "Waiting for a new image")
    go_on.set()
    told = []
    user.dock.session._threads.live._thread.submit(user.dock.session.tell, told.append, "all done")
    user.until(lambda: told)
    assert in_sight(user) == []


def test_another_source_leaves_neither_the_old_picture_nor_its_micrometer(user, fields, tmp_path):
    user.live()
    user.dock.setup.measure.native.click()
    assert "micrometer" in user.names
    user.choose(user.dock.camera.source, "Watched folder…", tmp_path)
    user.until_said(user.dock.status.figures, "Waiting for a new image")
    assert in_sight(user) == []
    assert "micrometer" not in user.names
    Image.fromarray(fields[0]).save(tmp_path / "new.png")
    user.until(lambda: "nucleus" in in_sight(user))
    assert (user.layers["live"].data == fields[0]).all()
