import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidden_state_tools import columns, tables
from hidden_state_tools.errors import UserError

CELLS = ["1.5", " -2e3 ", "0,25", "1,234", "", "N/A", "7", "inf", "1,2,3"]


def outcome(read):
    try:
        return read()
    except UserError:
        return "refused"


@given(
    st.lists(st.sampled_from(CELLS), min_size=1, max_size=9), st.integers(1, 8), st.sampled_from(["\n", "\r\n", "\r"])
)
def test_blocks_of_any_size_read_as_rows_do(tmp_path_factory, cells, at_once, ending):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_bytes(
        ending.join(["Title", "Name;Value", *(f" a{at % 2};{cell}" for at, cell in enumerate(cells))]).encode()
    )
    rows = tables.read_table(path, ["name"])
    expected = outcome(lambda: [[math.nan if row["value"] in ("", "N/A") else row.number("value")] for row in rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(columns, "_CELLS_AT_ONCE", at_once)
        patch.setattr(tables, "_CHARACTERS_AT_ONCE", at_once)
        ours = outcome(lambda: columns.read_columns(tables.open_table(path, ["name"]), "name", ["value"]))
    np.testing.assert_equal(ours, expected if expected == "refused" else ([row["name"] for row in rows], expected))
