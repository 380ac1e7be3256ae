"""Automatic exposure: bright glass, in a time short enough for a moving slide."""

import numpy as np

from napari_wbc.microscope import Camera, MicroscopeError
from napari_wbc.types import RGB
from napari_wbc.workflows.jobs import Job, Progress

MAX_MOVING_MS = 5.0
"""At a field a second, a slide at 100x moves under a tenth of a red cell in this time."""
GOOD_LEVELS = (190, 245)
"""For the glass's brightest colour: well above the noise, with room for a flickering lamp."""
SATURATED_LEVEL, BLACK_LEVEL = 253, 20

_AIM, _TOLERANCE = 225, 8
_TRIES = 10
# A saturated picture does not say by how much.
_CUT = 3.0
# A camera that exposes by itself gives one brightness, even when asked for a third.
_UNMOVED = 0.1

MORE_LAMP = (
    "turn the lamp up, take out any grey filter, open the condenser, and pull the light-path rod"
    " to the camera"
)


def glass_level(rgb: RGB) -> float:
    """The brightest colour of the brightest glass, leaving out hot pixels."""
    return float(np.percentile(rgb[::5, ::5].max(axis=2), 99))


def auto_exposure(camera: Camera) -> Job:
    """Raises MicroscopeError where the lamp must change, and leaves the best exposure found."""
    state = camera.state()
    if state.exposure_ms is None and not camera.stills:
        yield _check_lamp(camera)
        return
    least, most = state.exposure_range_ms
    most = max(least, min(most, MAX_MOVING_MS))
    exposure_ms = float(np.clip(state.exposure_ms or most, least, most))
    tried: dict[float, float] = {}
    while exposure_ms not in tried and len(tried) < _TRIES:
        yield Progress("Finding the exposure…", len(tried) / _TRIES)
        level = tried[exposure_ms] = _level_at(camera, exposure_ms)
        if abs(level - _AIM) <= _TOLERANCE:
            break
        factor = 1 / _CUT if level >= SATURATED_LEVEL else _AIM / max(level, 1)
        exposure_ms = float(np.clip(float(f"{exposure_ms * factor:.3g}"), least, most))
    unsaturated = (ms for ms in reversed(tried) if tried[ms] < SATURATED_LEVEL)
    exposure_ms = min(unsaturated, key=lambda ms: abs(tried[ms] - _AIM), default=min(tried))
    level = tried[exposure_ms]
    if not GOOD_LEVELS[0] <= level <= GOOD_LEVELS[1]:
        shorter_ms = max(least, exposure_ms / _CUT)
        obeys = level < BLACK_LEVEL or level >= SATURATED_LEVEL or shorter_ms > exposure_ms / 2
        obeys = obeys or _level_at(camera, shorter_ms) < (1 - _UNMOVED) * level
        camera.set_exposure(exposure_ms)
        raise MicroscopeError(_advice(level, exposure_ms, obeys=obeys))
    camera.set_exposure(exposure_ms)
    yield Progress(f"The exposure is {exposure_ms:.3g} ms.", 1)


def _check_lamp(camera: Camera) -> Progress:
    """For a camera whose exposure must be left alone."""
    level, fixed = glass_level(camera.snap_uncorrected()), "This camera's exposure cannot be set"
    if level < GOOD_LEVELS[0]:
        raise MicroscopeError(f"{fixed}, and the picture is too dark; {MORE_LAMP}.")
    if level > GOOD_LEVELS[1]:
        raise MicroscopeError(f"{fixed}, and the picture is too bright; turn the lamp down.")
    return Progress(f"{fixed}, but the lamp is right.", 1)


def _level_at(camera: Camera, exposure_ms: float) -> float:
    camera.set_exposure(exposure_ms)
    # Many cameras give one more picture at the old exposure.
    camera.snap()
    return glass_level(camera.snap_uncorrected())


def _advice(level: float, exposure_ms: float, *, obeys: bool) -> str:
    if not obeys:
        return (
            "The camera's picture does not follow the exposure; switch its own automatic exposure"
            " off, or set the brightness with the lamp."
        )
    if level > _AIM:
        return f"The picture is too bright even at {exposure_ms:.3g} ms; turn the lamp down."
    how = "black" if level < BLACK_LEVEL else f"{_AIM / level:.1f} times too dark"
    return (
        f"At {exposure_ms:.3g} ms, the longest that suits a moving slide, the picture is {how};"
        f" {MORE_LAMP}."
    )
