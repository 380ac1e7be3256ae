"""`napari-wbc segment`."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from napari_wbc.cli.console import (
    INTERRUPTED,
    errors_as_sentences,
    fail,
    print_table,
    stderr,
    stdout,
    with_progress,
)
from napari_wbc.cli.options import (
    MethodOption,
    PixelSizeOption,
    TemplateOption,
    check_writable,
    read_template,
)
from napari_wbc.io.exports import Format
from napari_wbc.types import DEFAULT_METHOD
from napari_wbc.workflows.batch import Batch, Outcome, Settings, find_inputs
from napari_wbc.workflows.batch.cluster import Cluster
from napari_wbc.workflows.batch.settings import DEFAULT_FORMATS
from napari_wbc.workflows.batch.workers import LocalWorkers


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
    pixel_size_um: PixelSizeOption = None,
    formats: Annotated[
        list[Format] | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="What to write; may be repeated. png is the image with its outlines.",
            show_default=", ".join(DEFAULT_FORMATS),
        ),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Files at a time.", show_default="one for each core"),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster.")
    ] = None,
) -> None:
    """Write each image's labels and cells, and a summary. A second run does only what is left."""
    if workers and scheduler:
        fail("--workers is for this computer; a cluster has its own.")
    with errors_as_sentences():
        chosen = tuple(formats or DEFAULT_FORMATS)
        settings = Settings(method, read_template(template), pixel_size_um, chosen)
        inputs = find_inputs(paths, lambda path, why: stderr.print(f"Left out {path}: {why}"))
        try:
            with _executor(scheduler, workers, len(inputs)) as executor:
                check_writable(out)
                batch = Batch(inputs, out, settings)
                outcomes = _tell(with_progress(batch.run(executor), inputs, "Segmenting"), out)
        except KeyboardInterrupt:
            stderr.print("Stopped. The same command carries on from here.")
            raise typer.Exit(INTERRUPTED) from None
    _sum_up(outcomes, out, batch.summary_path)


def _executor(
    scheduler: str | None, workers: int | None, files: int
) -> AbstractContextManager[Executor | None]:
    if scheduler is None:
        # One file is done sooner than a worker starts.
        return LocalWorkers(workers) if files > 1 else nullcontext()
    cluster = Cluster(scheduler)
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # We say it in a sentence.
    if not cluster.has_workers:
        stderr.print(f"The cluster at {scheduler} has no worker yet; waiting for one.")
    return cluster


def _tell(outcomes: Iterable[Outcome], out: Path) -> list[Outcome]:
    # On a terminal, lines must go through the progress bar's console to land above the bar.
    lines = stderr if stdout.is_terminal and stderr.is_terminal else stdout
    told = []
    for outcome in outcomes:
        told.append(outcome)
        counts = outcome.counts
        if outcome.error:
            stderr.print(outcome.error, style="red")
        elif outcome.results and not outcome.was_done:
            frames = f" in {counts.frames} frames" if counts.frames > 1 else ""
            cells = f"{counts.white_cells} white and {counts.red_cells} red cells{frames}"
            lines.print(f"{outcome.path}: {cells} -> {out / outcome.results}.*")
            for note in counts.notes:
                stderr.print(f"{outcome.path}: {note}", style="yellow")
    return told


def _sum_up(outcomes: Sequence[Outcome], out: Path, summary_path: Path) -> None:
    counts = [outcome.counts for outcome in outcomes if not outcome.error]
    if counts:
        types = sum((Counter(each.types) for each in counts), Counter[str]())
        rows = [
            *((name.replace("_", " "), number) for name, number in sorted(types.items())),
            ("all nucleated", types.total()),
            ("of those, unsure", sum(each.unsure for each in counts)),
            ("red", sum(each.red_cells for each in counts)),
        ]
        title = f"In all ({summary_path} has each file's)"
        print_table(title, ("Cells", "Found"), [(name, f"{number:,}") for name, number in rows])
    sentence = f"Segmented {len(counts)} of {len(outcomes)} into {out}"
    if were_done := sum(outcome.was_done for outcome in outcomes):
        sentence += f", {were_done} of them in an earlier run"
    if cut := [str(outcome.path) for outcome in outcomes if outcome.counts.incomplete]:
        sentence += f"; only in part: {', '.join(cut)}"
    if failed := len(outcomes) - len(counts):
        sentence += f"; passed over {failed}, named above"
    if cut or failed:
        fail(f"{sentence}.")
    stdout.print(f"\n{sentence}.")
