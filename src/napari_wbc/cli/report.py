"""`napari-wbc report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_wbc.cli.console import errors_as_sentences, print_table, stdout

if TYPE_CHECKING:
    from napari_wbc.counting.differential import Differential


def report_command(
    record: Annotated[
        Path, typer.Argument(metavar="RECORD", readable=False, help="A slide record.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report.")] = Path(),
) -> None:
    """Write a slide's report: a page to print, and its differential and cells as CSV."""
    from napari_wbc.io.record import read_differential

    with errors_as_sentences():
        differential = read_differential(record)
        print_differential(differential)
        save_report(differential, out)


def save_report(differential: "Differential", out: Path) -> None:
    from napari_wbc.io.report import write_report

    for path in write_report(differential, out):
        stdout.print(f"Report: {path}")


def print_differential(differential: "Differential") -> None:
    from napari_wbc.counting.arithmetic import tally
    from napari_wbc.counting.blasts import blast_alert
    from napari_wbc.io.report import wording as say

    details, result = differential.details, tally(differential)
    target = f" of {details.target}" if details.target else ""
    status = f"signed by {details.signature.name}" if details.signature else "draft"
    status = f"SIMULATED, {status}" if details.simulated else status
    absolute = ("10^9/L",) if result.wbc_per_nl is not None else ()
    if blasts := blast_alert(differential):
        stdout.print(f"\n{blasts}", style="bold red")
    print_table(
        f"{details.name or 'Unnamed slide'}: {result.total}{target} white cells ({status})",
        ("", "Cells", "%", "95% interval", *absolute, "Flag"),
        [
            (
                row.label,
                str(row.count),
                say.share(row, result.total),
                say.interval(row),
                *(say.absolute(row) for _ in absolute),
                row.flag,
            )
            for row in (*result.rows, result.unsure)
        ],
    )
    stdout.print()
    for row in result.beside:
        per_100 = f" ({say.share(row, result.total)} per 100 white cells)" if row.share else ""
        stdout.print(f"{row.label}: {row.count}{per_100}")
    if unsure := say.unsure(differential.cells):
        stdout.print(unsure, style="yellow")
    if not details.by_hand:
        stdout.print(f"Fields refused: {say.refused(details)}")
        stdout.print(f"Gaps: {' '.join(say.gaps(details)) or 'none'}")
    for line in say.omissions(details, missing=False):
        stdout.print(f"Left out: {line}")
    for line in say.omissions(details, missing=True):
        stdout.print(f"Not read: {line}", style="red")
    if incomplete := say.incomplete(details):
        stdout.print(incomplete, style="bold red")
    if details.profile:
        stdout.print(f"Profile: {details.profile}")
    stdout.print("For research use only.\n")
