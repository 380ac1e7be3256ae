"""Measuring the flat field, which is also the white balance, from the running camera."""

import time

from napari_wbc.microscope import Camera, MicroscopeError
from napari_wbc.microscope.flat_field import EmptyField, MovingSlide
from napari_wbc.workflows.jobs import Job, Progress

_IDLE_S = 0.005


def from_empty_field(camera: Camera) -> Job:
    if camera.stills:
        return _measure(camera, EmptyField(views=1), "Save one image of bare glass")
    return _measure(camera, EmptyField(), "Keep the bare glass in view")


def from_moving_slide(camera: Camera) -> Job:
    doing = "Save images of different fields" if camera.stills else "Keep moving along the smear"
    return _measure(camera, MovingSlide(), doing)


def _measure(camera: Camera, glass: EmptyField | MovingSlide, instruction: str) -> Job:
    """It starts Live, and leaves it running."""
    camera.start_live()
    optics = None
    while glass.seen < glass.views:
        if not camera.live:
            raise MicroscopeError("Live was stopped, so the flat field is as it was.")
        frame = camera.newest_frame()
        text = f"{instruction}: {glass.seen} of {glass.views}"
        yield Progress(text, glass.seen / glass.views, frame)
        if frame is None or camera.uncorrected is None:
            time.sleep(_IDLE_S)
            continue
        now = camera.objective, camera.uncorrected.shape, camera.setup
        if now != (optics := optics or now):
            raise MicroscopeError("A setting changed on the way, so the flat field is as it was.")
        glass.add(camera.uncorrected)
    camera.set_flat_field(glass.flat_field())
    yield Progress("The white balance and the flat field are set.", 1)
