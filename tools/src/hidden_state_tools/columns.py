"""Long tables as arrays. A `Row` for each line of a million would take gigabytes."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, zip_longest

import numpy as np
from numpy.typing import NDArray

from hidden_state_tools.tables import THOUSANDS_OR_DECIMAL, Row, Table, shows_decimal_comma

_NO_VALUE = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none"})
_CELLS_AT_ONCE = 20_000


def read_columns(table: Table, label: str, numeric: Sequence[str]) -> tuple[NDArray[np.object_], NDArray[np.float64]]:
    """A column of text that must be filled in, and rows x `numeric`, with NaN where a cell has no value."""
    labels, blocks, records = [], [], table.records()
    columns, spellings = [_NumberColumn(table, name) for name in numeric], dict[str, str]()
    while block := list(islice(records, 1 + _CELLS_AT_ONCE // len(table.header))):
        lines, rows = zip(*block, strict=True)
        cells = dict(zip(table.header, zip_longest(*rows, fillvalue=""), strict=False))
        absent = ("",) * len(lines)
        for line, cell in zip(lines, cells.get(label, absent), strict=True):
            if cell not in spellings:
                spellings[cell] = Row(table.path, line, {label: cell.strip()}).required(label)
            labels.append(spellings[cell])
        blocks.append(np.column_stack([own.read(lines, cells.get(own.name, absent)) for own in columns]))
    for column in columns:
        column.refuse_ambiguity()
    return np.array(labels, object), np.concatenate(blocks)


class _NumberColumn:
    def __init__(self, table: Table, name: str) -> None:
        self._path, self.name = table.path, name
        self._decimal_comma = False
        self._ambiguous: Row | None = None

    def read(self, lines: Sequence[int], cells: Sequence[str]) -> NDArray[np.float64]:
        with suppress(ValueError):
            plain = (cell.replace(",", ".") for cell in cells) if self._decimal_comma else cells
            values = np.fromiter(map(float, plain), float, len(cells))
            if np.isfinite(values).all():
                return values
        return np.array([self._number(line, cell.strip()) for line, cell in zip(lines, cells, strict=True)])

    def _number(self, line: int, cell: str) -> float:
        if cell.casefold() in _NO_VALUE:
            return math.nan
        self._decimal_comma = self._decimal_comma or shows_decimal_comma(cell)
        # A later cell may still show that the comma is the decimal mark.
        if self._ambiguous is None and THOUSANDS_OR_DECIMAL.fullmatch(cell):
            self._ambiguous = Row(self._path, line, {self.name: cell})
        return Row(self._path, line, {self.name: cell}, [self.name]).number(self.name)

    def refuse_ambiguity(self) -> None:
        if self._ambiguous and not self._decimal_comma:
            self._ambiguous.number(self.name)
