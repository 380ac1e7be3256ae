from fractions import Fraction

import av
import numpy as np
import pytest

from napari_wbc.io import read_frames
from napari_wbc.io.reading import IncompleteVideoError
from napari_wbc.workflows.images.opening import open_file

FRAMES, RATE = 40, 25
SLIDE = np.random.default_rng(0).integers(40, 220, (8, 32, 3), np.uint8).repeat(16, 0).repeat(16, 1)
CODECS = {
    "a.avi": "mpeg4",
    "a.mkv": "libx264",
    "a.mp4": "libx264",
    "a.mpg": "mpeg2video",
    "a.MTS": "libx264",
    "a.webm": "libvpx",
    "a.wmv": "wmv2",
}


def field(index):
    return SLIDE[:, 6 * index : 6 * index + 192].copy()


def write(path, *, first_pts=0, sound_s=0, prepare=lambda stream: None, **options):
    if path.suffix == ".mp4":
        options = {"movflags": "faststart"} | options
    with av.open(path, "w", options=options) as file:
        video = file.add_stream(CODECS[path.name], RATE)
        encoder = video.codec_context
        encoder.width, encoder.height, encoder.gop_size, encoder.bit_rate = 192, 128, 10, 10**6
        prepare(video)
        if sound_s:
            sound = file.add_stream("pcm_s16le", 8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_s), "i2"), "s16", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            file.mux(sound.encode(silence))
        for index in range(FRAMES):
            frame = av.VideoFrame.from_ndarray(field(index))
            frame.pts = first_pts + index
            file.mux(video.encode(frame))
        file.mux(video.encode())
    return path


def difference(frame, rgb):
    return np.abs(frame.rgb.astype(int) - rgb).mean()


@pytest.mark.parametrize("name", CODECS)
def test_a_whole_video_gives_every_frame_timed_from_the_first(name, tmp_path):
    frames = list(read_frames(write(tmp_path / name)))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(FRAMES) / RATE)
    assert max(difference(frame, field(index)) for index, frame in enumerate(frames)) < 12


@pytest.mark.parametrize("name", CODECS)
@pytest.mark.parametrize("share", [0.5, 0.95])
def test_a_cut_video_gives_the_frames_that_it_has_and_then_says_so(name, share, tmp_path):
    content = write(path := tmp_path / name).read_bytes()
    path.write_bytes(content[: int(share * len(content)) | 1])  # Odd, so not between two packets.
    errors = []
    frames = list(read_frames(path, on_error=errors.append))
    assert 0.6 * share * FRAMES < len(frames) <= FRAMES
    assert max(difference(frame, field(round(frame.time_s * RATE))) for frame in frames) < 12
    (error,) = errors
    assert isinstance(error, IncompleteVideoError)
    assert str(error).startswith(f"{path}: The video is cut short")
    assert f"frames read: {len(frames)}," in str(error)


def test_a_video_that_is_cut_between_two_frames_says_so(tmp_path):
    for path in write(tmp_path / "a.mp4"), write(tmp_path / "a.avi"):
        with av.open(path) as file:
            packet = list(file.demux())[20]
        path.write_bytes(path.read_bytes()[: packet.pos + packet.size])
        with pytest.raises(IncompleteVideoError, match="cut short; frames read: 21,"):
            list(read_frames(path))


def test_a_stated_length_that_is_off_is_no_damage(tmp_path):
    assert len(list(read_frames(write(tmp_path / "a.mkv", sound_s=5)))) == FRAMES
    assert len(list(read_frames(write(tmp_path / "a.mkv", live="1")))) == FRAMES
    # Trimmed as phones do it, by an edit list that hides the first frames.
    trimmed = list(read_frames(write(tmp_path / "a.mp4", first_pts=-25)))
    assert len(trimmed) == 15 and difference(trimmed[0], field(25)) < 12


def test_a_video_is_turned_upright_and_gets_square_pixels(tmp_path):
    turned = write(tmp_path / "a.mp4", prepare=lambda stream: stream.set_display_rotation(-90))
    assert difference(next(read_frames(turned)), np.rot90(field(0), -1)) < 12

    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    assert next(read_frames(write(tmp_path / "a.MTS", prepare=widen))).rgb.shape == (128, 256, 3)


def test_a_title_in_another_encoding_and_a_wrong_ending_do_no_harm(tmp_path):
    path = write(tmp_path / "a.mkv", prepare=lambda stream: stream.metadata.update(title="Zoe"))
    (tmp_path / "a.jpg").write_bytes(path.read_bytes().replace(b"Zoe", b"Zo\xeb", 1))
    assert len(list(read_frames(tmp_path / "a.jpg"))) == FRAMES


def test_a_video_with_no_header_or_in_an_unknown_codec_is_named(tmp_path):
    content = write(path := tmp_path / "a.mp4", movflags="0").read_bytes()
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(
        OSError, match=r"a\.mp4: The video is cut short or damaged, and has no head"
    ):
        list(read_frames(path))
    write(path := tmp_path / "a.avi")
    path.write_bytes(path.read_bytes().replace(b"FMP4", b"QQQQ"))
    with pytest.raises(OSError, match=r"a\.avi: Videos in its codec cannot be read"):
        list(read_frames(path))


def test_a_cut_video_opens_as_a_stack_with_a_warning(tmp_path):
    content = write(path := tmp_path / "a.mkv").read_bytes()
    path.write_bytes(content[: len(content) // 2])
    warnings = []
    (opened,) = open_file(path, warnings.append)
    assert len(opened.rgb) > 10 and f"frames read: {len(opened.rgb)}," in warnings[0]


@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "a.webm"])
def test_wherever_a_video_is_cut_its_error_goes_to_on_error(tmp_path, name):
    write(path := tmp_path / name)
    whole = path.read_bytes()
    for end in np.random.default_rng(0).integers(1, len(whole) * 9 // 10, 25):
        path.write_bytes(whole[:end])
        errors = []
        list(read_frames(path, on_error=errors.append))
        assert [isinstance(error, OSError) for error in errors] == [True]


def test_frames_lost_from_the_middle_of_an_indexed_video_are_told(tmp_path):
    write(path := tmp_path / "a.avi")
    whole = path.read_bytes()
    for start in np.linspace(0.3, 0.8, 8) * len(whole):
        path.write_bytes(whole[: int(start)] + bytes(2000) + whole[int(start) + 2000 :])
        errors = []
        assert len(list(read_frames(path, on_error=errors.append))) == FRAMES or errors
