"""The `napari-wbc` command."""

import io
import logging
import math
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, NoReturn, TypeVar

import cv2
import typer
from rich import progress
from rich.console import Console
from rich.table import Column, Table

from napari_wbc.io import read_image
from napari_wbc.segmentation import Template, segment
from napari_wbc.types import DEFAULT_METHOD, Method

T = TypeVar("T")

DISPLAY_VARIABLES = {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}
"""On Linux with none of these, Qt aborts the process."""

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

# No markup or emoji codes: a file's name is printed as it is.
stdout = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
stderr = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

MethodOption = Annotated[Method, typer.Option(help="How to segment.")]
TemplateOption = Annotated[
    Path | None,
    typer.Option(
        metavar="IMAGE", help="A well-stained field with a white cell, for the colour transfer."
    ),
]


@app.callback(invoke_without_command=True)
def main(
    context: typer.Context,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A Micro-Manager configuration to open.")
    ] = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Screen stained blood smears. With no command, open napari with the dock, live."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A Windows pipe lacks most scripts.
    _silence_decoders()
    if show_version:
        stdout.print(f"napari-wbc {version('napari-wbc')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        _open_viewer(config)
    elif config:
        _fail(f"--config is for the viewer; {context.invoked_subcommand} uses no microscope.")


@app.command("segment")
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
        _fail(f"--pixel-size-um is {pixel_size_um:g}, but must be a number above 0.")
    with _errors_as_sentences():
        segmenter = partial(
            segment, method=method, template=_template(template), pixel_size_um=pixel_size_um
        )
        _check_writable(out)
    inputs = find_inputs(paths, out)
    # On a terminal, lines must go through the progress bar's console to land above the bar.
    lines = stderr if stdout.is_terminal and stderr.is_terminal else stdout
    failed = 0
    for outcome in _with_progress(segment_files(inputs, segmenter), inputs, "Segmenting"):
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
        _fail(f"{summary}; passed over {failed}, named above.")
    stdout.print(f"{summary}.")


@app.command("evaluate")
def evaluate_command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder with images/ and their labels.")
    ],
    split: Annotated[
        list[str] | None,
        typer.Option(help="A split of images.csv; may be repeated.", show_default="all but train"),
    ] = None,
    method: MethodOption = DEFAULT_METHOD,
    template: TemplateOption = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A folder for the page of worst cases and the scores."),
    ] = None,
) -> None:
    """Score a method against labelled images."""
    from napari_wbc.evaluation import evaluate, read_labeled
    from napari_wbc.evaluation.report import write_report
    from napari_wbc.evaluation.tables import tables

    with _errors_as_sentences():
        segmenter = partial(segment, method=method, template=_template(template))
        images = read_labeled(folder, split or ())
        if out:
            _check_writable(out)
        evaluation = evaluate(_with_progress(images, images, "Scoring"), segmenter)

        splits = ", ".join(sorted({image.split for image in images} - {""}))
        title = f"{method} on {folder.resolve().name}" + (f" ({splits})" if splits else "")
        title += f", with the template {template.name}" if template else ""
        stdout.print(f"{title}. Images scored: {len(images)}.", style="bold")
        for table in tables(evaluation):
            _print_table(table.title, table.header, table.rows)
        if out:
            stdout.print(f"\nWorst cases: {write_report(evaluation, segmenter, out, title)}")
        else:
            stdout.print("\nAdd --out DIR for a page of the worst cases and each image's scores.")


def _open_viewer(config: Path | None) -> None:
    if config and not config.is_file():
        _fail(f"{config}: There is no such configuration file.")
    if sys.platform == "linux" and not any(map(os.environ.get, DISPLAY_VARIABLES)):
        _fail("There is no display to open napari on; segment and evaluate work without one.")
    try:
        from napari_wbc.gui import launch

        launch(config)
    except ImportError as error:
        cause = str(error).strip().partition("\n")[0]
        _fail(f'The viewer needs napari and Qt ({cause}); install "napari-wbc[pyqt6]".')


def _silence_decoders() -> None:
    """We name a damaged file ourselves, in one sentence."""
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "0")


def _template(path: Path | None) -> Template | None:
    if path is None:
        return None
    rgb = read_image(path)
    try:
        return Template.from_field(rgb)
    except ValueError as error:
        _fail(f"{path}: {error}")


def _check_writable(out: Path) -> None:
    """Fail before the work, not after it."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out).close()
    except OSError as error:
        _fail(f"{out}: Results cannot be written to this folder ({error.strerror}).")


def _with_progress(items: Iterable[T], of: Sequence[object], description: str) -> Iterator[T]:
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    with progress.Progress(
        *columns,
        console=stderr,
        transient=True,
        redirect_stdout=False,
        disable=not stderr.is_terminal,
    ) as bar:
        yield from bar.track(items, total=len(of), description=description)


def _print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    columns = [
        Column(name, justify="right" if index else "left", overflow="fold")
        for index, name in enumerate(header)
    ]
    table = Table(*columns, box=None, pad_edge=False, header_style="dim")
    for row in rows:
        table.add_row(*row)
    stdout.print(f"\n{title}", style="bold")
    stdout.print(table, soft_wrap=False)


@contextmanager
def _errors_as_sentences() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        _fail(str(error))


def _fail(sentence: str) -> NoReturn:
    stderr.print(sentence, style="red")
    raise typer.Exit(1)
