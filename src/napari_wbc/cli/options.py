"""Options that several commands share."""

from pathlib import Path
from typing import Annotated
from uuid import uuid4

import typer

from napari_wbc.cli.console import errors_as_sentences, fail
from napari_wbc.io import read_image
from napari_wbc.segmentation import Template
from napari_wbc.types import Method
from napari_wbc.workflows.counting import typed_in


def parse_white_count(text: str) -> float | None:
    with errors_as_sentences():
        return typed_in.white_count(text)


def parse_seconds(text: str | float) -> float:
    with errors_as_sentences():
        return typed_in.seconds(str(text))


def _parse_pixel_size(text: str) -> float:
    try:
        return typed_in.typed_um(text)
    except ValueError:
        fail(f"--pixel-size-um is {text}, but must be a number above 0, such as 0.11.")


PixelSizeOption = Annotated[
    float | None,
    typer.Option(
        parser=_parse_pixel_size,
        metavar="SIZE",
        help="Micrometres per pixel, in place of the files' own.",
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
