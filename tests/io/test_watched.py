import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_wbc.io.watched import WatchedFolder


def picture(seed):
    return np.random.default_rng(seed).integers(1, 256, (60, 80, 3), np.uint8)


def encoded(rgb, kind):
    file = io.BytesIO()
    if kind == "planar":
        tifffile.imwrite(file, rgb.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    else:
        Image.fromarray(rgb).save(file, kind)
    return file.getvalue()


class Watcher:
    def __init__(self, folder):
        self.now_s, self.complaints = 0.0, []
        self.folder = WatchedFolder(folder, self.complaints.append, lambda: self.now_s)

    def wait(self, seconds=4):
        """The names of what is taken in that time."""
        names = []
        for _ in range(seconds * 5):
            self.now_s += 0.2
            while taken := self.folder.take():
                names.append(taken[0].name)
                self.last = taken[1][0].rgb
        return names


def test_each_new_image_is_taken_once_in_order_and_no_old_one(tmp_path):
    (tmp_path / "old.png").write_bytes(encoded(picture(0), "png"))
    watcher = Watcher(tmp_path)
    for seed, name in enumerate(["z.PNG", "é 血.png", "a.png"], start=1):
        (tmp_path / name).write_bytes(encoded(picture(seed), "png"))
        os.utime(tmp_path / name, (seed, seed))
    for name in ("Thumbs.db", "._a.png", "a.png.tmp"):
        (tmp_path / name).write_text("no image")
    assert watcher.wait() == ["z.PNG", "é 血.png", "a.png"]
    (tmp_path / "old.png").rename(tmp_path / "older.png")
    (tmp_path / "z.PNG").rename(tmp_path / "patient.png")
    (tmp_path / "a.png").touch()
    shutil.copy(tmp_path / "a.png", tmp_path / "a - Copy.png")
    assert (watcher.wait(10), watcher.complaints) == ([], [])


def test_a_file_saved_over_with_a_new_picture_is_taken_again(tmp_path):
    watcher = Watcher(tmp_path)
    for seed in (1, 2):
        (tmp_path / "snap.bmp").write_bytes(encoded(picture(seed), "bmp"))
        os.utime(tmp_path / "snap.bmp", (seed, seed))
        assert watcher.wait() == ["snap.bmp"]
        assert np.array_equal(watcher.last, picture(seed))


@pytest.mark.parametrize("share", [0, 0.5, 0.9])
@pytest.mark.parametrize("full_size", [False, True], ids=["growing", "as Windows copies"])
@pytest.mark.parametrize("kind", ["jpeg", "png", "bmp", "tiff", "planar"])
def test_a_half_written_file_is_named_once_and_taken_when_whole(tmp_path, kind, full_size, share):
    watcher, path, content = Watcher(tmp_path), tmp_path / "a.tif", encoded(picture(1), kind)
    part = content[: int(share * len(content))]
    path.write_bytes(part.ljust(len(content) * full_size, b"\0"))
    os.utime(path, (1, 1))
    (tmp_path / "b.png").write_bytes(encoded(picture(2), "png"))
    assert (watcher.wait(3), watcher.complaints) == (["b.png"], [])
    assert watcher.wait(12) == []
    assert watcher.complaints == [
        "a.tif is half-written or damaged; it will be taken if it is completed."
    ]
    path.write_bytes(content)
    os.utime(path, (1, 1))
    assert (watcher.wait(10), len(watcher.complaints)) == (["a.tif"], 1)
    assert kind == "jpeg" or np.array_equal(watcher.last, picture(1))


def test_real_black_and_a_cameras_padding_are_not_taken_for_a_missing_end(tmp_path):
    watcher = Watcher(tmp_path)
    eyepiece = np.pad(picture(1), ((9, 9), (9, 9), (0, 0)))
    (tmp_path / "a.bmp").write_bytes(encoded(eyepiece, "bmp"))
    (tmp_path / "b.jpg").write_bytes(encoded(picture(2), "jpeg") + bytes(512))
    (tmp_path / "c.tif").write_bytes(encoded(picture(3), "tiff") + bytes(512))
    assert sorted(watcher.wait()) == ["a.bmp", "b.jpg", "c.tif"]


def test_a_locked_file_is_named_once_and_taken_when_free(tmp_path, monkeypatch):
    def locked(path):
        raise PermissionError(13, "The file is being used by another process")

    watcher = Watcher(tmp_path)
    (tmp_path / "a.png").write_bytes(encoded(picture(1), "png"))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", locked)
        assert watcher.wait(20) == []
    assert watcher.wait(6) == ["a.png"]
    assert watcher.complaints == [
        "a.png is locked by another program; it will be taken when it is free."
    ]


def test_a_grey_image_is_named(tmp_path):
    watcher = Watcher(tmp_path)
    Image.fromarray(picture(1)[..., 0]).save(tmp_path / "a.png")
    assert watcher.wait(20) == []
    (complaint,) = watcher.complaints
    assert "a.png" in complaint and "grey" in complaint


def test_old_images_that_vanish_and_come_back_are_still_left_out(tmp_path):
    (folder := tmp_path / "share").mkdir()
    (folder / "yesterday.png").write_bytes(encoded(picture(0), "png"))
    watcher = Watcher(folder)
    (folder / "yesterday.png").rename(tmp_path / "away")
    assert watcher.wait() == []
    (tmp_path / "away").rename(folder / "yesterday.png")
    assert watcher.wait() == []


def test_a_cameras_own_format_is_named_unless_an_image_comes_with_it(tmp_path):
    watcher = Watcher(tmp_path)
    for seed, name in enumerate(["a.vsi", "b.vsi", "b.tif"]):
        (tmp_path / name).write_bytes(encoded(picture(seed), "tiff"))
    assert watcher.wait(20) == ["b.tif"]
    (complaint,) = watcher.complaints
    assert complaint.endswith("a.vsi: VSI files cannot be read; save it as TIFF, PNG or JPEG.")


def test_a_new_video_or_subfolder_is_named_once(tmp_path):
    (tmp_path / "old.mp4").write_text("any")
    watcher = Watcher(tmp_path)
    (tmp_path / "a.MTS").write_text("any")
    (tmp_path / "today").mkdir()
    assert watcher.wait() == []
    assert [complaint.partition(",")[0] for complaint in watcher.complaints] == [
        "a.MTS is a video",
        "today is a subfolder",
    ]
