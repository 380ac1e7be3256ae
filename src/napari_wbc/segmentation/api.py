"""The public functions. Input is checked here, once."""

import math
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from napari_wbc import heap
from napari_wbc.pixels import to_rgb8
from napari_wbc.segmentation.cells.outlines import empty_labels
from napari_wbc.segmentation.kmeans import segment_kmeans
from napari_wbc.segmentation.leukemia import checked_survey
from napari_wbc.segmentation.papers.lin2018 import segment_lin2018
from napari_wbc.segmentation.papers.zhang2014 import segment_zhang2014
from napari_wbc.segmentation.refined import SecondOpinion, segment_refined
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.survey.margins import picture_box, step_with_margins, with_margins
from napari_wbc.segmentation.survey.usability import UnusableFieldError
from napari_wbc.segmentation.template import BUILT_IN, Template
from napari_wbc.segmentation.transfer import Palette, transfer_colors
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import DEFAULT_METHOD, RGB, Frame, Method, Segmentation, Step

_Pipeline: TypeAlias = Callable[[Field, Palette, list[Step] | None], Segmentation]
"""A method. Given a list, it appends its intermediate images."""

_PIPELINES: dict[Method, _Pipeline] = {
    Method.KMEANS: segment_kmeans,
    Method.ZHANG2014: segment_zhang2014,
    Method.LIN2018: segment_lin2018,
}


def segment(
    image: ArrayLike | Frame,
    *,
    pixel_size_um: float | None = None,
    method: str = DEFAULT_METHOD,
    template: ArrayLike | Template | None = None,
) -> Segmentation:
    """Find the nuclei, cytoplasm and red cells in a field of a stained blood smear.

    It is quick enough for every frame of a camera, and its types are a first guess. For a still
    image, `examine` gives better ones.

    Parameters
    ----------
    image
        An RGB or RGBA array of shape (rows, cols, channels), or a `Frame`.
    pixel_size_um
        Replaces the frame's own. It gives measurements in µm, unless the red cells contradict it.
    method
        One of `Method`.
    template
        A field whose colours the image is moved to, in place of the built-in ones.

    Returns
    -------
    Segmentation
        A field with nothing to segment gives empty layers, and says why in `reason`.

    Examples
    --------
    >>> segment(np.zeros((480, 640, 3), np.uint8)).reason
    'The field is black; check the lamp, the exposure and the light-path rod.'
    """
    return run_method(image, pixel_size_um, method, template)


def intermediate_images(
    image: ArrayLike | Frame,
    *,
    pixel_size_um: float | None = None,
    method: str = DEFAULT_METHOD,
    template: ArrayLike | Template | None = None,
) -> tuple[Step, ...]:
    """The images that `segment` goes through, in order. ValueError if there is no smear."""
    steps: list[Step] = []
    if reason := run_method(image, pixel_size_um, method, template, steps).reason:
        raise ValueError(reason)
    return tuple(steps)


def color_transfer(
    image: ArrayLike | Frame, *, template: ArrayLike | Template | None = None
) -> RGB:
    """The image in the template's colours.

    Glass, red cells and nuclei each get the mean and deviation, in CIELAB, that they have in the
    template. Only those that are there are moved, so a picture that is no smear stays as it is.
    """
    frame, palette = checked_frame(image, None), _template(template)
    try:
        field = checked_survey(frame)
    except UnusableFieldError:
        return frame.rgb.copy()
    flat = field.glass.flatten(frame.rgb, Window.whole(field.shape, 1))
    return transfer_colors(flat, field.census.rbc_density, palette)


def run_method(
    image: ArrayLike | Frame,
    pixel_size_um: float | None,
    method: str,
    template: ArrayLike | Template | None,
    steps: list[Step] | None = None,
    second_opinion: SecondOpinion | None = None,
) -> Segmentation:
    """Check `segment`'s arguments, and run the method. Only `refined` asks a `second_opinion`."""
    if method not in list(Method):
        raise ValueError(f"There is no method {method!r}; choose one of {', '.join(Method)}.")
    frame, palette = checked_frame(image, pixel_size_um), _template(template)
    heap.keep_room_for_a_frame()
    box = picture_box(frame.rgb)
    try:
        field = checked_survey(replace(frame, rgb=np.ascontiguousarray(frame.rgb[box])))
    except UnusableFieldError as error:
        nucleus, cytoplasm, rbc = (empty_labels(frame.rgb.shape[:2]) for _ in range(3))
        return Segmentation(nucleus, cytoplasm, rbc, reason=str(error))
    if method == Method.REFINED:
        result = segment_refined(field, palette, steps, second_opinion)
    else:
        result = _PIPELINES[Method(method)](field, palette, steps)
    if steps is not None:
        steps[:] = (step_with_margins(step, box, frame.rgb.shape) for step in steps)
    return with_margins(replace(result, hidden=field.glass.hidden), box, frame.rgb.shape)


def checked_frame(image: ArrayLike | Frame, pixel_size_um: float | None) -> Frame:
    if isinstance(image, Frame):
        pixel_size_um = image.pixel_size_um if pixel_size_um is None else pixel_size_um
        image = image.rgb
    if pixel_size_um is None:
        return Frame(to_rgb8(image))
    if not (isinstance(pixel_size_um, Real) and 0 < pixel_size_um < math.inf):
        raise ValueError(f"The pixel size must be a number of µm above 0, not {pixel_size_um!r}.")
    return Frame(to_rgb8(image), float(pixel_size_um))


def _template(template: ArrayLike | Template | None) -> Template:
    if template is None:
        return BUILT_IN
    return template if isinstance(template, Template) else Template.from_field(template)
