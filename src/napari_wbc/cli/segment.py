"""`napari-wbc segment`."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from napari_wbc.cli.console import errors_as_sentences, fail, stderr, stdout, with_progress
from napari_wbc.cli.options import MethodOption, TemplateOption, check_writable, read_template
from napari_wbc.segmentation import segment
from napari_wbc.types import DEFAULT_METHOD


def segment_command(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...", readable=False, help="Images, stacks, videos, or folders of images."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    method: MethodOption = DEFAULT_METHOD,
    template: TemplateOption = None,
    pixel_size_um: Annotated[
        float | None, typer.Option(help="Micrometres per pixel, in place of the files' own.")
    ] = None,
) -> None:
    """Write an OME-TIFF (image and labels) and a CSV of cells for each image."""
    from napari_wbc.workflows.batch import find_inputs, segment_files

    if pixel_size_um is not None and not 0 < pixel_size_um < math.inf:
        fail(f"--pixel-size-um is {pixel_size_um:g}, but must be a number above 0.")
    with errors_as_sentences():
        segmenter = partial(
            segment, method=method, template=read_template(template), pixel_size_um=pixel_size_um
        )
        check_writable(out)
    inputs = find_inputs(paths, out)
    # On a terminal, lines must go through the progress bar's console to land above the bar.
    lines = stderr if stdout.is_terminal and stderr.is_terminal else stdout
    failed = 0
    for outcome in with_progress(segment_files(inputs, segmenter), inputs, "Segmenting"):
        if outcome.error:
            failed += 1
            stderr.print(outcome.error, style="red")
            continue
        frames = f" in {outcome.frames} frames" if outcome.frames > 1 else ""
        counts = f"{outcome.white_cells} white and {outcome.red_cells} red cells{frames}"
        lines.print(f"{outcome.path}: {counts} -> {outcome.tiff}")
        for note in outcome.notes:
            stderr.print(f"{outcome.path}: {note}", style="yellow")
    summary = f"Segmented {len(inputs) - failed} of {len(inputs)} into {out}"
    if failed:
        fail(f"{summary}; passed over {failed}, named above.")
    stdout.print(f"{summary}.")
