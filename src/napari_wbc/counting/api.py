"""`count`: the differential of a film or of still images."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike

from numpy.typing import ArrayLike

from napari_wbc.counting.analysis import AnalysisQueue, Typist
from napari_wbc.counting.counter import Counter
from napari_wbc.counting.differential import Differential
from napari_wbc.pixels import to_rgb8
from napari_wbc.segmentation import Template, segment
from napari_wbc.types import DEFAULT_METHOD, Frame

# Besides those in the frame, a film's cells may yet get a better view until so many more have come.
_IN_VIEW = 16


def count(
    frames: Iterable[ArrayLike | Frame],
    *,
    pixel_size_um: float | None = None,
    method: str = DEFAULT_METHOD,
    template: ArrayLike | Template | None = None,
    into: Differential | None = None,
    typist: Typist | None = None,
) -> Differential:
    """Count each nucleated cell of one slide once, from its sharpest whole view.

    Parameters
    ----------
    frames
        Arrays or `Frame`s in the order seen: a film, or still images that overlap or not. Where
        frames have times and no stage positions, slide that passed uncounted is recorded as a gap.
    pixel_size_um, method, template
        As for `segment`.
    into
        A differential to go on with. Counting stops at its target, if it has one.
    typist
        A profile's `typed`, to type the cells as that laboratory does.

    Returns
    -------
    Differential
        With the classifier's type for each cell that it has added, even if `frames` raises.
    """
    if getattr(frames, "ndim", 4) != 4 or isinstance(frames, Frame | str | PathLike):
        raise ValueError("count takes many frames: a list of images, or read_frames(path).")
    if template is not None and not isinstance(template, Template):
        template = Template.from_field(template)
    differential = Differential() if into is None else into
    differential.edit(method=differential.details.method or str(method))
    counter = Counter(differential, queue=AnalysisQueue(differential, typist))
    try:
        for image in frames:
            given = image if isinstance(image, Frame) else Frame(to_rgb8(image))
            # A record stores a field later, and by then the caller may have filled its array anew.
            frame = replace(given, rgb=to_rgb8(given.rgb).copy())
            result = segment(frame, pixel_size_um=pixel_size_um, method=method, template=template)
            counter.see(frame, result, still=frame.time_s is None or bool(frame.stage_position_um))
            # At the target, the classifier may yet find that some are no white cells.
            counter.queue.finish(keep=0 if differential.complete else _IN_VIEW + len(result.cells))
            if differential.complete:
                break
    finally:
        counter.queue.finish()
    return differential
