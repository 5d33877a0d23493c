"""The one reader of users' tables, and the writer of result tables."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from hidden_state_tools.errors import UserError
from hidden_state_tools.files import atomic, read_text
from hidden_state_tools.spelling import typed_path

_SEPARATORS = ",;\t|"
_MOST_ROWS_ABOVE_HEADER = 100
_CHARACTERS_AT_ONCE = 1 << 20
THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_WITH_COMMA = re.compile(r"[+-]?\d+,\d+")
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
        if THOUSANDS_OR_DECIMAL.fullmatch(text) and column not in self.decimal_comma_columns:
            whole, decimal = text.replace(",", ""), text.replace(",", ".")
            raise self.error(f"{column} '{text}' could be {whole} or {decimal}. Write one of those.")
        try:
            value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} '{text}' is not a number.")
        return value

    def file(self, column: str) -> Path:
        """The existing file that the cell names, relative to the table's folder."""
        path = typed_path(self.required(column), self.table.parent)
        if not path.is_file():
            raise self.error(f"the file {path} does not exist. Paths count from the table's folder.")
        return path


@dataclass(frozen=True)
class Table:
    """A user's table whose header is found, and whose rows are read as they are needed."""

    path: Path
    header: list[str]
    _text: str
    _separator: str
    _header_line: int

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line and raw cells. Empty rows and repeats of the header are passed over."""
        header, found = self.header, False
        for line, cells in _records(self.path, self._text, self._separator, strict=True, after=self._header_line):
            if not any(map(str.strip, cells)) or (
                column_name(cells[0]) == header[0] and _column_names(cells) == header
            ):
                continue
            if any(map(str.strip, cells[len(header) :])):
                message = "more cells than the header has columns. Quote any cell that holds the separator."
                raise Row(self.path, line, {}).error(message)
            found = True
            yield line, cells
        if not found:
            raise UserError(f"{self.path} has a header but no rows.")


def shows_decimal_comma(cell: str) -> bool:
    return "," in cell and bool(_WITH_COMMA.fullmatch(cell)) and not THOUSANDS_OR_DECIMAL.fullmatch(cell)


def read_table(path: Path, required: Sequence[str | tuple[str, ...]], role: str = "table") -> list[Row]:
    """All rows of `open_table`."""
    table, rows, decimal_comma_columns = open_table(path, required, role), [], set[str]()
    for line, cells in table.records():
        named = dict(zip(table.header, map(str.strip, cells), strict=False))
        decimal_comma_columns.update(name for name, cell in named.items() if shows_decimal_comma(cell))
        rows.append(Row(path, line, named, decimal_comma_columns))
    return rows


def open_table(path: Path, required: Sequence[str | tuple[str, ...]], role: str = "table") -> Table:
    """The table under the first line that names every `required` column, or of a tuple any one.

    That line also settles the separator. Column names are matched in lower case, with spaces as underscores.
    """
    text = read_text(path, role)
    choices = [(names,) if isinstance(names, str) else names for names in required]
    for separator in _SEPARATORS:
        # Leniently, since quotes look misplaced under a wrong separator; the rows are then read strictly.
        for line, cells in islice(_records(path, text, separator, strict=False), _MOST_ROWS_ABOVE_HEADER):
            header = _column_names(cells)
            if all(set(names) & set(header) for names in choices):
                if twice := [name for name, count in Counter(header).items() if name and count > 1]:
                    raise UserError(f"{path} has two columns named '{twice[0]}'. Rename or remove one.")
                return Table(path, header, text, separator, line)
    wanted = ", ".join(map(" or ".join, choices))
    raise UserError(
        f"The {role} {path} has no header row with the columns {wanted}. Add one, and save "
        "the table as CSV with commas, semicolons or tabs."
    )


def _records(path: Path, text: str, separator: str, strict: bool, after: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The records below line `after`, each with the line that it starts on."""
    lines = (line.rstrip(" \n") + "\n" for line in islice(_lines(text), after, None))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    start = after + 1
    try:
        for cells in reader:
            yield start, cells
            start = after + reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise UserError(f"{path}, line {start}: {error}. Check the quotation marks there.") from None


def _lines(text: str) -> Iterator[str]:
    """Piece by piece, because StringIO takes four bytes for each character."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _CHARACTERS_AT_ONCE) + 1 or len(text)
        yield from io.StringIO(text[start:end], newline=None)
        start = end


def column_name(text: str) -> str:
    """As a `Row` spells it."""
    return "_".join(text.casefold().split())


def _column_names(cells: Sequence[str]) -> list[str]:
    return list(map(column_name, cells))


def write_table(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write rows that share their keys as CSV. Text that a spreadsheet would run gets a leading apostrophe."""
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for number, row in enumerate(rows):
            if number == 0:
                writer.writerow(map(_inert, row))
            writer.writerow(map(_inert, row.values()))


def as_line(cells: Iterable[Any]) -> str:
    """Cells as `write_table` writes them, without the line's end: for labels that a long table repeats."""
    line = io.StringIO()
    csv.writer(line).writerow(map(_inert, cells))
    return line.getvalue().removesuffix("\r\n")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
