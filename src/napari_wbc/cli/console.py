"""What the commands print."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn, TypeVar

import typer
from rich import progress
from rich.console import Console
from rich.table import Column, Table

T = TypeVar("T")

INTERRUPTED = 130
"""The exit status that shells give to Ctrl-C."""

# No markup or emoji codes: a file's name is printed as it is.
stdout = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
stderr = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def with_progress(items: Iterable[T], of: Sequence[object], description: str) -> Iterator[T]:
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    with progress.Progress(
        *columns,
        console=stderr,
        transient=True,
        redirect_stdout=False,
        disable=not stderr.is_terminal,
    ) as bar:
        yield from bar.track(items, total=len(of), description=description)


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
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
def errors_as_sentences() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        fail(str(error))


def fail(sentence: str) -> NoReturn:
    stderr.print(sentence, style="red")
    raise typer.Exit(1)
