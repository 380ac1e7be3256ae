"""Tables of labels, as people type them and spreadsheets save them."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from napari_wbc.io.reading import naming_errors

DELIMITERS = ",;\t|"

COLUMN_SYNONYMS = {
    **dict.fromkeys(("file", "filename", "file_name", "image_name"), "image"),
    **dict.fromkeys(("type", "celltype", "class"), "cell_type"),
    **{"xmin": "x0", "ymin": "y0", "xmax": "x1", "ymax": "y1"},
}

NO_VALUE = frozenset({"", "_", "?", "na", "n/a", "#n/a", "nan", "null", "unknown"})
"""The ways to leave a field empty, as `keyword` spells them."""


@dataclass(frozen=True)
class SheetRow:
    """One line of a table, which can say where it is when a field is wrong."""

    path: Path
    line: int
    delimiter: str
    fields: dict[str, str]

    def error(self, problem: str) -> ValueError:
        return ValueError(f"{self.path}, line {self.line}: {problem}.")

    def word(self, column: str) -> str:
        """The field as a keyword; empty where it, or the column, is missing."""
        word = keyword(self.fields.get(column, ""))
        return "" if word in NO_VALUE else word

    def choice(self, column: str, choices: Collection[str]) -> str:
        """The field as one of `choices`, singular or plural."""
        word = self.word(column).removesuffix("s")
        if word not in choices:
            names = ", ".join(filter(None, choices))
            raise self.error(f"{column} is {self.fields[column]!r}, but must be one of {names}")
        return word

    def number(self, column: str) -> float:
        text = "".join(self.fields[column].split()).replace("−", "-")
        # A mark before three digits may group thousands, unless it is the point of a plain CSV.
        mark = "[.,]" if self.delimiter == ";" else ","
        if re.fullmatch(rf"[1-9]\d?{mark}\d{{3}}", text):
            raise self.error(
                f"{column} is {text!r}, which may be thousands or a fraction; save numbers with"
                " no thousands separator and at most two decimals"
            )
        if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?", text):
            raise self.error(f"{column} is {self.fields[column]!r}, but must be a number of pixels")
        return float(text.replace(",", "."))


def folded(text: str) -> str:
    """Text without what depends on the keyboard: case, no-break spaces, macOS's two-part é."""
    return unicodedata.normalize("NFKC", text).casefold()


def keyword(text: str) -> str:
    """'Cell type ' and 'cell-type' are both 'cell_type'."""
    return re.sub(r"[\s_\-–]+", "_", folded(text).strip().rstrip("."))


def read_rows(path: Path, required: Collection[str]) -> Iterator[SheetRow]:
    """The rows under the first line that names the required columns, in any order."""
    with naming_errors(path):
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines(keepends=True)
    start, delimiter, header = _header(path, lines, required)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for fields in reader:
            fields = [field.strip() for field in fields]
            if not any(fields) or _columns(fields) == header:
                continue
            padded = fields + [""] * len(header)
            row = SheetRow(
                path, start + reader.line_num, delimiter, dict(zip(header, padded, strict=False))
            )
            if any(fields[len(header) :]):
                raise row.error(f"there are {len(fields)} fields under {len(header)} column names")
            yield row
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {start + reader.line_num}: check the quotation marks ({error})."
        ) from None


def _header(path: Path, lines: list[str], required: Collection[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines):
        for delimiter in DELIMITERS:
            header = _columns([name.strip().strip('"') for name in line.split(delimiter)])
            if set(required) <= set(header):
                if twice := [name for name in header if name and header.count(name) > 1]:
                    raise ValueError(f"{path}, line {number + 1}: two columns are {twice[0]!r}.")
                return number, delimiter, header
    raise ValueError(
        f"{path}: No line names the columns {','.join(required)}; add one, and save as CSV UTF-8."
    )


def _columns(names: list[str]) -> list[str]:
    return [COLUMN_SYNONYMS.get(keyword(name), keyword(name)) for name in names]
