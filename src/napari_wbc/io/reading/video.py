"""Video files, through OpenCV's FFmpeg."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from napari_wbc.pixels import to_rgb8
from napari_wbc.types import Frame

MIN_SHARE_PLAYED = 0.9
"""A video that ends before this share of its stated length is cut short; lengths are estimates."""


def video_frames(path: Path) -> Iterator[Frame]:
    """Each frame, with its time into the video."""
    # An absolute path, because FFmpeg takes a name with a colon for an address.
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        time_s = None
        while (read := video.read())[0]:
            time_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield Frame(to_rgb8(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB)), time_s=time_s)
        if time_s is None:
            raise OSError("no video frame can be decoded")
        rate, stated_frames = video.get(cv2.CAP_PROP_FPS), video.get(cv2.CAP_PROP_FRAME_COUNT)
        if time_s * rate + 2 < MIN_SHARE_PLAYED * stated_frames:
            raise OSError(f"the video stops at {time_s:.1f} s of {stated_frames / rate:.1f} s")
    finally:
        video.release()
