"""`napari-wbc doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_wbc.cli.console import fail, stdout
from napari_wbc.cli.options import parse_seconds


def doctor_command(
    config: Annotated[
        Path | None,
        typer.Argument(
            help="A Micro-Manager configuration, or the name of a shipped one, such as"
            " bx51_basler. By default, the source last used.",
            show_default=False,
        ),
    ] = None,
    time_limit: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", parser=parse_seconds, help="How long the devices may take."
        ),
    ] = 60,
) -> None:
    """Check Micro-Manager and the camera, and say how to fix what is wrong. Nothing moves."""
    from napari_wbc.workflows import sources
    from napari_wbc.workflows.doctor.examination import examine
    from napari_wbc.workflows.doctor.findings import Verdict

    try:
        source = sources.Configuration.named(config) if config else sources.last_source()
    except FileNotFoundError as error:
        fail(str(error))
    stdout.print(f"Checking {source.name}", style="bold")
    styles = {Verdict.OK: "green", Verdict.NOTE: "yellow", Verdict.FAILED: "bold red"}
    failed = False
    for finding in examine(source, time_limit):
        stdout.print(f"{finding.verdict:<7}", style=styles[finding.verdict], end="")
        stdout.print(f"{finding.check}: {finding.text}")
        if finding.fix:
            stdout.print(f"{'':<7}{finding.fix}")
        failed |= finding.verdict is Verdict.FAILED
    raise typer.Exit(failed)
