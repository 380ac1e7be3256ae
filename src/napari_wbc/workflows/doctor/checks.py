"""The checks that open the devices. The doctor runs this module as a child process."""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_wbc.io.setups import BAYER_PATTERNS, Colors
from napari_wbc.io.storage.values import to_json
from napari_wbc.microscope import Microscope
from napari_wbc.types import RGB
from napari_wbc.workflows import status
from napari_wbc.workflows.doctor.findings import FINISHED, Finding, Verdict
from napari_wbc.workflows.setup import exposure
from napari_wbc.workflows.sources import Configuration

# With fewer frames a second than this, a cell can cross the field of a moving slide unseen.
LEAST_RATE, GOOD_RATE = 7, 15
_RATE_S, _RATE_FRAMES = 2.0, 3
# In optical density, and as a share of the picture: less is bare glass with its dust.
_STAINED, _STAINED_SHARE = 0.1, 0.02
# Fields with no nucleus stay below this.
_SURE = 0.1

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
    bluenesses = {}
    for colors in sorted(state.color_choices, key=lambda colors: colors == chosen):
        # Not through `change_setup`, which would save it.
        microscope.setup = replace(microscope.setup, colors=colors)
        rgb = microscope.snap_uncorrected()
        bluenesses[colors] = 0 if "test pattern" in state.caption else nuclear_blueness(rgb)
    yield Finding("Frame", Verdict.OK, f"{rgb.shape[1]} × {rgb.shape[0]} pixels.")
    yield _colors(chosen, bluenesses)
    yield _exposure(exposure.glass_level(rgb), state.exposure_ms)
    yield "running Live"
    yield _rate(microscope)
    if microscope.stage is not None:
        yield "asking the stage where it is"
        x_um, y_um = microscope.stage.position_um()
        z = f", focus {microscope.stage.focus_um():.1f}" if microscope.stage.can_focus else ""
        yield Finding("Stage", Verdict.OK, f"It answers: x {x_um:.0f}, y {y_um:.0f}{z} µm.")


def nuclear_blueness(rgb: RGB) -> float:
    """How blue the darkest things are, both in themselves and against the rest of the smear.

    Red cells may be pink or slate blue, but a nucleus is always bluer. With red and blue
    exchanged the sign changes, and green, by which things are told apart, stays.
    """
    light = np.log1p(rgb[::2, ::2].reshape(-1, 3).astype(np.float32))
    green = light[:, 1]
    density = np.median(light[green >= np.percentile(green, 85)], axis=0) - light
    stained = density[density[:, 1] > _STAINED]
    if len(stained) < _STAINED_SHARE * len(density):
        return 0.0
    darkness = stained[:, 1]
    blueness = (stained[:, 0] - stained[:, 2]) / darkness
    pale, dark = np.percentile(darkness, (40, 99.5))
    nucleus = np.median(blueness[darkness >= dark])
    # Whichever of the two is nearer to 0, or 0 if they disagree.
    return float(np.median([0, nucleus, nucleus - np.median(blueness[darkness <= pale])]))


def _colors(chosen: Colors, bluenesses: dict[Colors, float]) -> Finding:
    best = max(bluenesses, key=bluenesses.__getitem__)
    sure = bluenesses[best] > _SURE
    fix = f"Choose {best} under Set-up > Colours."
    if chosen not in bluenesses and best in BAYER_PATTERNS:
        fix = fix if sure else "Choose the pattern under Set-up > Colours, or set an RGB PixelType."
        return Finding("Colours", Verdict.FAILED, "The frames are grey or raw Bayer.", fix)
    if not sure:
        fix = "Focus on a white cell and run this again, or see by eye that nuclei are purple-blue."
        return Finding("Colours", Verdict.NOTE, "This picture does not show their order.", fix)
    if best == (chosen if chosen in bluenesses else Colors.RGB):
        return Finding("Colours", Verdict.OK, "Nuclei are bluer than red cells.")
    return Finding("Colours", Verdict.FAILED, "Nuclei are not blue: the order is wrong.", fix)


def _exposure(level: float, exposure_ms: float | None) -> Finding:
    text = f"the glass is at {level:.0f} of 255"
    lamp, less_lamp = exposure.MORE_LAMP.capitalize(), "Turn the lamp down"
    if exposure_ms is None:
        text, lamp, less_lamp = f"At the camera's own exposure {text}", f"{lamp}.", f"{less_lamp}."
    else:
        auto = "press Auto exposure under Set-up"
        text = f"At {exposure_ms:.3g} ms {text}"
        lamp, less_lamp = f"{lamp}; then {auto}.", f"{less_lamp}, or {auto}."
    if level < exposure.BLACK_LEVEL:
        return Finding("Exposure", Verdict.FAILED, f"{text}: black.", lamp)
    if level >= exposure.SATURATED_LEVEL:
        return Finding("Exposure", Verdict.FAILED, f"{text}: saturated.", less_lamp)
    if level < exposure.GOOD_LEVELS[0]:
        return Finding("Exposure", Verdict.NOTE, f"{text}: dim.", lamp)
    if exposure_ms is not None and exposure_ms > exposure.MAX_MOVING_MS:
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
        print(to_json(FINISHED), file=file, flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
