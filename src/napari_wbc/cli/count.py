"""`napari-wbc count`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_wbc.cli.console import INTERRUPTED, errors_as_sentences, fail, stderr, stdout
from napari_wbc.cli.options import (
    MethodOption,
    PixelSizeOption,
    TemplateOption,
    check_writable,
    parse_white_count,
    read_template,
)
from napari_wbc.cli.report import print_differential, save_report
from napari_wbc.types import DEFAULT_METHOD

if TYPE_CHECKING:
    from napari_wbc.counting.profile import Profile


def count_command(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="PATH",
            readable=False,
            help="One slide: a stack, a video, or a folder of images or videos.",
        ),
    ],
    name: Annotated[str, typer.Option(help="The slide's name.", show_default="PATH's")] = "",
    target: Annotated[
        int | None, typer.Option(metavar="N", help="Stop at so many white cells.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the report, into this folder.")
    ] = None,
    records: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder for the record.", show_default="the dock's"),
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Type with this profile.", show_default="the dock's"),
    ] = None,
    no_profile: Annotated[
        bool, typer.Option("--no-profile", help="Type with the network alone.")
    ] = False,
    wbc: Annotated[
        float | None,
        typer.Option(
            parser=parse_white_count,
            metavar="10^9/L",
            help="The analyser's white-cell count, for absolute counts.",
        ),
    ] = None,
    wbc_includes_nrbc: Annotated[
        bool, typer.Option("--wbc-includes-nrbc", help="Correct --wbc for nucleated red cells.")
    ] = False,
    method: MethodOption = DEFAULT_METHOD,
    template: TemplateOption = None,
    pixel_size_um: PixelSizeOption = None,
) -> None:
    """Count each white cell of a slide once, print the differential, and keep a record."""
    from napari_wbc.counting.details import Details
    from napari_wbc.io import laboratory
    from napari_wbc.workflows.count_files import FileCount, count_files

    if profile and no_profile:
        fail("Give --profile or --no-profile, not both.")
    with errors_as_sentences():
        settings = laboratory.load()
        details = Details(
            name.strip(),
            target,
            conventions=settings.conventions,
            wbc_per_nl=wbc,
            wbc_includes_nrbc=wbc_includes_nrbc,
        )
        chosen = None if no_profile else _profile(profile, settings.profile)
        colors = read_template(template)
        if out:
            check_writable(out)
        result: FileCount | None = None
        with stderr.status("Counting") as status:

            def show(so_far: FileCount) -> None:
                nonlocal result
                result = so_far
                status.update(
                    f"Frame {so_far.frames}: {so_far.differential.white_count} white cells"
                )

            # What was counted before Ctrl-C is told too, and marked as incomplete.
            with suppress(KeyboardInterrupt):
                result = count_files(
                    path,
                    details,
                    folder=records,
                    profile=chosen,
                    method=method,
                    template=colors,
                    pixel_size_um=pixel_size_um,
                    on_progress=show,
                )
        if result is None:
            raise typer.Exit(INTERRUPTED)
        print_differential(result.differential)
        for lesson in chosen.lessons if chosen else ():
            if lesson.conflicts:
                stdout.print(f"In the profile: {lesson.warning}", style="yellow")
        if result.subfolders:
            stdout.print(f"Subfolders taken as part of this slide: {', '.join(result.subfolders)}")
        stdout.print(f"Frames read: {result.frames}\nRecord: {result.record_path}")
        for error in result.errors:
            stderr.print(error, style="red")
        if out:
            save_report(result.differential, out)
    if result.differential.details.unfinished:
        raise typer.Exit(INTERRUPTED)
    if result.errors:
        fail(f"The count lacks what could not be read: {len(result.errors)} named above.")


def _profile(name: str | None, in_use: str) -> "Profile | None":
    from napari_wbc.io import profiles

    if name and not profiles.exists(name):
        fail(f"There is no profile {name!r}; there are: {', '.join(profiles.names()) or 'none'}.")
    name = in_use if name is None else name
    return profiles.load(name) if name else None
