"""Options that several commands share."""

import math
from pathlib import Path
from typing import Annotated
from uuid import uuid4

import typer

from napari_wbc.cli.console import fail
from napari_wbc.io import read_image
from napari_wbc.segmentation import Template
from napari_wbc.types import Method


def _checked_pixel_size(pixel_size_um: float | None) -> float | None:
    if pixel_size_um is not None and not 0 < pixel_size_um < math.inf:
        fail(f"--pixel-size-um is {pixel_size_um:g}, but must be a number above 0.")
    return pixel_size_um


PixelSizeOption = Annotated[
    float | None,
    typer.Option(
        help="Micrometres per pixel, in place of the files' own.", callback=_checked_pixel_size
    ),
]
MethodOption = Annotated[Method, typer.Option(help="How to segment.")]
TemplateOption = Annotated[
    Path | None,
    typer.Option(
        metavar="IMAGE", help="A well-stained field with a white cell, for the colour transfer."
    ),
]


def read_template(path: Path | None) -> Template | None:
    if path is None:
        return None
    rgb = read_image(path)
    try:
        return Template.from_field(rgb)
    except ValueError as error:
        fail(f"{path}: {error}")


def check_writable(out: Path) -> None:
    """Fail before the work, not after it."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        # Not through tempfile, which on Windows tries for hours in a folder that is closed to it.
        (probe := out / f".napari-wbc-{uuid4().hex}").touch()
        probe.unlink()
    except OSError as error:
        fail(f"{out}: Results cannot be written to this folder ({error.strerror}).")
