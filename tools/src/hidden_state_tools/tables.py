"""The one reader of users' tables, and the writer of result tables."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from hidden_state_tools.errors import UserError
from hidden_state_tools.files import atomic, read_text

_SEPARATORS = ",;\t|"
_MOST_ROWS_ABOVE_HEADER = 100
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_WITH_COMMA = re.compile(r"[+-]?\d+,\d+")
_NO_VALUE = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none"})
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Row:
    """One row of a user's table. An absent cell or column reads as the empty string."""

    table: Path
    line: int
    cells: Mapping[str, str]
    decimal_comma_columns: Container[str] = ()  # Where some other cell shows that a comma is the decimal mark.

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, message: str) -> UserError:
        return UserError(f"{self.table}, line {self.line}: {message}")

    def required(self, column: str) -> str:
        if not self[column]:
            raise self.error(f"'{column}' is empty. Fill it in or remove the row.")
        return self[column]

    def number(self, column: str) -> float:
        """The cell as a finite number, with a decimal point or a decimal comma."""
        text = self.required(column)
        if _THOUSANDS_OR_DECIMAL.fullmatch(text) and column not in self.decimal_comma_columns:
            whole, decimal = text.replace(",", ""), text.replace(",", ".")
            raise self.error(f"{column} '{text}' could be {whole} or {decimal}. Write one of those.")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} '{text}' is not a number.")
        return value

    def file(self, column: str) -> Path:
        """The existing file that the cell names, relative to the table's folder."""
        path = self.table.parent / self.required(column).replace("\\", "/")
        if not path.is_file():
            raise self.error(f"the file {path} does not exist. Paths count from the table's folder.")
        return path


def numbers(rows: Sequence[Row], column: str) -> list[float]:
    """A whole column, with NaN where a cell is empty or says that it has no value."""
    return [math.nan if row[column].casefold() in _NO_VALUE else row.number(column) for row in rows]


def read_table(path: Path, required: Sequence[str | tuple[str, ...]], role: str = "table") -> list[Row]:
    """Read the rows under the first line that names every `required` column, or of a tuple any one.

    That line also settles the separator. Column names are matched in lower case, with spaces as
    underscores. Titles above the header, empty rows and repeats of the header are passed over.
    """
    text = read_text(path, role)
    choices = [(names,) if isinstance(names, str) else names for names in required]
    for separator in _SEPARATORS:
        # Leniently, since quotes look misplaced under a wrong separator; the rows are then read strictly.
        for line, cells in islice(_records(path, text, separator, strict=False), _MOST_ROWS_ABOVE_HEADER):
            header = _column_names(cells)
            if all(set(names) & set(header) for names in choices):
                return _rows(path, header, _records(path, text, separator, strict=True, after=line))
    wanted = ", ".join(map(" or ".join, choices))
    raise UserError(
        f"The {role} {path} has no header row with the columns {wanted}. Add one, and save "
        "the table as CSV with commas, semicolons or tabs."
    )


def _records(path: Path, text: str, separator: str, strict: bool, after: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The records below line `after`, each with the line that it starts on."""
    lines = (line.rstrip(" \n") + "\n" for line in islice(io.StringIO(text, newline=None), after, None))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    start = after + 1
    try:
        for cells in reader:
            yield start, cells
            start = after + reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise UserError(f"{path}, line {start}: {error}. Check the quotation marks there.") from None


def column_name(text: str) -> str:
    """As a `Row` spells it."""
    return "_".join(text.casefold().split())


def plain_name(name: str) -> str:
    """Without case, spaces, a closing full stop, or differences in how a character is encoded."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def _column_names(cells: Sequence[str]) -> list[str]:
    return list(map(column_name, cells))


def _rows(path: Path, header: list[str], lines: Iterable[tuple[int, list[str]]]) -> list[Row]:
    for name in filter(None, header):
        if header.count(name) > 1:
            raise UserError(f"{path} has two columns named '{name}'. Rename or remove one.")
    rows, decimal_comma_columns = [], set[str]()
    for line, raw_cells in lines:
        cells = [cell.strip() for cell in raw_cells]
        if not any(cells) or _column_names(cells) == header:
            continue
        row = Row(path, line, dict(zip(header, cells, strict=False)), decimal_comma_columns)
        if any(cells[len(header) :]):
            raise row.error("more cells than the header has columns. Quote any cell that holds the separator.")
        decimal_comma_columns.update(
            name
            for name, cell in row.cells.items()
            if "," in cell and _WITH_COMMA.fullmatch(cell) and not _THOUSANDS_OR_DECIMAL.fullmatch(cell)
        )
        rows.append(row)
    if not rows:
        raise UserError(f"{path} has a header but no rows.")
    return rows


def write_table(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write rows that share their keys as CSV. Text that a spreadsheet would run gets a leading apostrophe."""
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for number, row in enumerate(rows):
            if number == 0:
                writer.writerow(map(_inert, row))
            writer.writerow(map(_inert, row.values()))


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
