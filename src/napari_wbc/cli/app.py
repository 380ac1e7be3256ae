"""The command itself, which alone opens the viewer."""

import io
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from napari_wbc.cli.console import fail, stdout
from napari_wbc.cli.count import count_command
from napari_wbc.cli.doctor import doctor_command
from napari_wbc.cli.evaluate import evaluate_command
from napari_wbc.cli.report import report_command
from napari_wbc.cli.segment import segment_command
from napari_wbc.io.reading import silence_decoders

DISPLAY_VARIABLES = {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}
"""On Linux with none of these, Qt aborts the process."""

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("segment")(segment_command)
app.command("count")(count_command)
app.command("report")(report_command)
app.command("doctor")(doctor_command)
app.command("evaluate")(evaluate_command)


@app.callback(invoke_without_command=True)
def main(
    context: typer.Context,
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A Micro-Manager configuration to open, or the name of a shipped one, such as"
            " bx51_basler or simulated_smear.",
        ),
    ] = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Screen stained blood smears. With no command, open napari with the dock, live."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A Windows pipe lacks most scripts.
    silence_decoders()
    if show_version:
        stdout.print(f"napari-wbc {version('napari-wbc')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        _open_viewer(config)
    elif config:
        fail(f"--config is for the viewer; {context.invoked_subcommand} uses no microscope.")


def _open_viewer(config: Path | None) -> None:
    from napari_wbc.workflows.sources import Configuration

    try:
        config = config and Configuration.named(config).path
    except FileNotFoundError as error:
        fail(str(error))
    if sys.platform == "linux" and not any(map(os.environ.get, DISPLAY_VARIABLES)):
        fail("There is no display to open napari on; the other commands work without one.")
    try:
        from napari_wbc.gui import launch

        launch(config)
    except ImportError as error:
        cause = str(error).strip().partition("\n")[0]
        fail(f'The viewer needs napari and Qt ({cause}); install "napari-wbc[pyqt6]".')
