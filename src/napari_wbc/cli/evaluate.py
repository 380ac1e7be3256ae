"""`napari-wbc evaluate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from napari_wbc.classification import examine
from napari_wbc.cli.console import errors_as_sentences, print_table, stdout, with_progress
from napari_wbc.cli.options import MethodOption, TemplateOption, check_writable, read_template
from napari_wbc.types import DEFAULT_METHOD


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

    with errors_as_sentences():
        segmenter = partial(examine, method=method, template=read_template(template))
        images = read_labeled(folder, split or ())
        if out:
            check_writable(out)
        evaluation = evaluate(with_progress(images, images, "Scoring"), segmenter)

        splits = ", ".join(sorted({image.split for image in images} - {""}))
        title = f"{method} on {folder.resolve().name}" + (f" ({splits})" if splits else "")
        title += f", with the template {template.name}" if template else ""
        stdout.print(f"{title}. Images scored: {len(images)}.", style="bold")
        for table in tables(evaluation):
            print_table(table.title, table.header, table.rows)
        if out:
            stdout.print(f"\nWorst cases: {write_report(evaluation, segmenter, out, title)}")
        else:
            stdout.print("\nAdd --out DIR for a page of the worst cases and each image's scores.")
