"""The checks that open the devices. The doctor runs this module as a child process."""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_wbc.io.setups import BAYER_PATTERNS, Colors
from napari_wbc.io.values import to_json
from napari_wbc.microscope import Microscope
from napari_wbc.microscope.flat_field import is_empty
from napari_wbc.types import RGB
from napari_wbc.workflows import status
from napari_wbc.workflows.doctor.findings import Finding, Verdict
from napari_wbc.workflows.setup import exposure
from napari_wbc.workflows.sources import Configuration

# With fewer frames a second than this, a cell can cross the field of a moving slide unseen.
LEAST_RATE, GOOD_RATE = 7, 15
_RATE_S, _RATE_FRAMES = 2.0, 3
# In optical density. Red cells pass more red than blue; a bluish stain brings them near to even.
_RED, _BLUE = 0.02, -0.1

_CONNECT = "Switch each device on, check its cable and port, and close other programs that use it."


def checks(source: Configuration) -> Iterator[Finding | str]:
    """The findings, and before each step that may not come back, what it is."""
    yield "loading the configuration"
    try:
        microscope = source.open()
    except Exception as error:
        sentence = status.sentence(error)
        fix = _CONNECT if "could not be loaded" in sentence else ""
        yield Finding("Configuration", Verdict.FAILED, sentence, fix)
        return
    with microscope:
        yield Finding("Configuration", Verdict.OK, f"{source.name} loads.")
        try:
            yield from _with_devices(microscope)
        except Exception as error:
            yield Finding("Devices", Verdict.FAILED, status.sentence(error))
        yield from (Finding("Devices", Verdict.NOTE, notice) for notice in microscope.notices)
        yield "closing the devices"


def _with_devices(microscope: Microscope) -> Iterator[Finding | str]:
    yield "taking a frame"
    state, chosen = microscope.state(), microscope.setup.colors
    rednesses = {}
    for colors in sorted(state.color_choices, key=lambda colors: colors == chosen):
        # Not through `change_setup`, which would save it.
        microscope.setup = replace(microscope.setup, colors=colors)
        microscope.snap()
        rgb = microscope.uncorrected
        assert rgb is not None
        rednesses[colors] = redness(rgb)
    yield Finding("Frame", Verdict.OK, f"{rgb.shape[1]} × {rgb.shape[0]} pixels.")
    smear = not (is_empty(rgb) or "test pattern" in state.caption)
    yield _colors(chosen, rednesses, smear=smear)
    yield _exposure(exposure.glass_level(rgb), state.exposure_ms or 0)
    yield "running Live"
    yield _rate(microscope)
    if microscope.stage is not None:
        yield "asking the stage where it is"
        x_um, y_um = microscope.stage.position_um()
        z = f", focus {microscope.stage.focus_um():.1f}" if microscope.stage.can_focus else ""
        yield Finding("Stage", Verdict.OK, f"It answers: x {x_um:.0f}, y {y_um:.0f}{z} µm.")


def redness(rgb: RGB) -> float:
    """How much more red than blue most of what is stained passes, against the glass."""
    light = np.log1p(rgb[::3, ::3].reshape(-1, 3).astype(np.float32))
    green = light[:, 1]
    # Between glass and nuclei in green, whichever way round the other two are.
    glass, dark = np.percentile(green, (90, 10))
    cells = np.median(light[green <= (glass + dark) / 2], axis=0)
    red, _, blue = cells - np.median(light[green >= (3 * glass + dark) / 4], axis=0)
    return float(red - blue)


def _colors(chosen: Colors, rednesses: dict[Colors, float], *, smear: bool) -> Finding:
    best = max(rednesses, key=rednesses.__getitem__)
    sure = smear and rednesses[best] > _RED
    fix = f"Choose {best} under Set-up > Colours."
    if chosen not in rednesses and best in BAYER_PATTERNS:
        fix = fix if sure else "Choose the pattern under Set-up > Colours, or set an RGB PixelType."
        return Finding("Colours", Verdict.FAILED, "The frames are grey or raw Bayer.", fix)
    now = rednesses.get(chosen, rednesses.get(Colors.RGB, 0))
    if smear and now > _RED and now > rednesses[best] / 2:
        return Finding("Colours", Verdict.OK, "The red cells are red.")
    if sure and (now < _BLUE or chosen in BAYER_PATTERNS):
        return Finding("Colours", Verdict.FAILED, "The red cells are not red.", fix)
    fix = "Focus on a smear and run this again, or see by eye that nuclei are purple-blue."
    return Finding("Colours", Verdict.NOTE, "Their order cannot be told from this picture.", fix)


def _exposure(level: float, exposure_ms: float) -> Finding:
    text = f"At {exposure_ms:.3g} ms the glass is at {level:.0f} of 255"
    auto = "press Auto exposure under Set-up"
    lamp = f"{exposure.MORE_LAMP.capitalize()}; then {auto}."
    if level < exposure.BLACK_LEVEL:
        return Finding("Exposure", Verdict.FAILED, f"{text}: black.", lamp)
    if level >= exposure.SATURATED_LEVEL:
        fix = f"Turn the lamp down, or {auto}."
        return Finding("Exposure", Verdict.FAILED, f"{text}: saturated.", fix)
    if level < exposure.GOOD_LEVELS[0]:
        return Finding("Exposure", Verdict.NOTE, f"{text}: dim.", lamp)
    if exposure_ms > exposure.MAX_MOVING_MS:
        return Finding("Exposure", Verdict.NOTE, f"{text}: a moving slide will blur.", lamp)
    return Finding("Exposure", Verdict.OK, f"{text}.")


def _rate(microscope: Microscope) -> Finding:
    times_s: list[float] = []
    microscope.start_live()
    while len(times_s) < _RATE_FRAMES or times_s[-1] - times_s[0] < _RATE_S:
        if microscope.newest_frame():
            times_s.append(time.perf_counter())
        time.sleep(0.002)
    microscope.stop_live()
    rate = (len(times_s) - 1) / (times_s[-1] - times_s[0])
    if rate >= GOOD_RATE:
        return Finding("Rate", Verdict.OK, f"{rate:.0f} frames a second.")
    return Finding(
        "Rate",
        Verdict.NOTE if rate >= LEAST_RATE else Verdict.FAILED,
        f"{rate:.1f} frames a second; a moving slide needs {LEAST_RATE}, better {GOOD_RATE}.",
        "Shorten the exposure, use 2 × 2 binning or a smaller resolution, and a USB 3 port with"
        " no hub. Or count field by field with Snap.",
    )


def main(log: Path, config: Path, folder: Path | None = None) -> None:
    with log.open("a") as file:
        for line in checks(Configuration(config, folder)):
            print(to_json(line), file=file, flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
