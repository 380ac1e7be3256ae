"""Video files, through PyAV."""

import errno
import re
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from napari_wbc.io.reading.errors import IncompleteVideoError, UnsupportedFormatError
from napari_wbc.pixels import check_shape, to_rgb8
from napari_wbc.types import RGB, Frame

_HEADER_BYTES = 2**16
_TRANSPORT_SYNC = 0x47
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def video_frames(path: Path) -> Iterator[Frame]:
    """Each whole frame, with its time from the first.

    After the last, raises IncompleteVideoError if the file is cut short or damaged.
    """
    try:
        # An absolute path, because FFmpeg takes a name with a colon for an address.
        container = av.open(str(path.absolute()))
    except (av.InvalidDataError, av.EOFError):
        cause = "The video is cut short or damaged, and has no header to find its frames by"
        raise OSError(errno.EINVAL, cause) from None
    with container:
        if not isinstance(stream := container.streams.best("video"), av.VideoStream):
            raise OSError(errno.EINVAL, "The file holds no video, or is cut short before it")
        if not stream.codec_context:
            raise UnsupportedFormatError(
                errno.EINVAL, "Videos in its codec cannot be read; save it as H.264"
            )
        count, start_s, time_s, is_damaged = 0, None, 0.0, False
        for frame in _decoded(container, stream):
            if frame is None:
                # A recording may begin between two key frames, and is whole all the same.
                is_damaged = count > 0
                continue
            now_s = count / float(stream.guessed_rate or 25) if frame.time is None else frame.time
            start_s = now_s if start_s is None else start_s
            count, time_s = count + 1, round(now_s - start_s, 6)
            yield Frame(_rgb(frame, stream), time_s=time_s)
        is_cut = _is_cut_short(path, container, stream)
    fault = "cut short" if is_cut else "cut short or damaged"
    if not count:
        raise OSError(errno.EINVAL, f"The video is {fault}, and no frame of it can be read")
    if is_cut or is_damaged:
        cause = f"The video is {fault}; frames read: {count}, up to {time_s:.1f} s"
        raise IncompleteVideoError(errno.EINVAL, cause)


def _decoded(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame | None]:
    """The frames, and None wherever FFmpeg finds damage."""
    decoder = stream.codec_context
    decoder.thread_type = "AUTO"
    packets, indexed = 0, sum(entry.size > 0 for entry in stream.index_entries)
    try:
        for packet in container.demux(stream):
            packets += packet.size > 0
            try:
                frames = [None] if packet.is_corrupt else decoder.decode(packet)
            except av.FFmpegError:
                frames = [None]
            yield from (None if frame and frame.is_corrupt else frame for frame in frames)
    except av.FFmpegError:
        yield None
    if packets < indexed:
        yield None


def _rgb(frame: av.VideoFrame, stream: av.VideoStream) -> RGB:
    """Upright, as a phone's video may not be, and with square pixels, as a camcorder's are not."""
    width = round(frame.width * (stream.sample_aspect_ratio or 1))
    check_shape((frame.height, width, 3))
    pixels = frame.to_ndarray(format="rgb24", width=width)
    return to_rgb8(np.rot90(pixels, round(frame.rotation / 90)))


def _is_cut_short(path: Path, container: InputContainer, stream: av.VideoStream) -> bool:
    """Whether the file lacks bytes that it speaks of. A stated duration proves nothing.

    FFmpeg ends such a file as it ends a whole one, unless the cut spoils a frame.
    """
    size, name = path.stat().st_size, container.format.name
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if name == "mpegts":
        # Each packet has a sync byte; a camcorder's have a time stamp before it.
        return any(
            size % packet and set(header[sync::packet]) == {_TRANSPORT_SYNC}
            for packet, sync in ((188, 0), (192, 4), (204, 0))
        )
    stated = _stated_size(header, name)
    return stated > size or any(entry.pos + entry.size > size for entry in stream.index_entries)


def _stated_size(header: bytes, format_name: str) -> int:
    """In bytes; 0 for a recording that was streamed, and so could not know it."""
    if format_name == "avi" and header[4:8] != b"\xff" * 4:
        return int.from_bytes(header[4:8], "little")
    if format_name == "asf" and (found := re.search(re.escape(_ASF_FILE_PROPERTIES), header)):
        return int.from_bytes(header[found.end() + 24 : found.end() + 32], "little")
    if "matroska" in format_name and (found := re.search(_MATROSKA_SEGMENT, header)):
        # The leading zeros of an EBML number say how long it is, and all ones mean unknown.
        length = 9 - header[found.end()].bit_length()
        end, unknown = found.end() + length, 2 ** (7 * length) - 1
        stated = int.from_bytes(header[found.end() : end]) & unknown
        return 0 if stated == unknown else end + stated
    return 0
