import pytest


def test_a_kernel_runs_where_numba_has_no_place_for_its_cache():
    pytest.importorskip("numba")
    from hidden_state_tools.compiling import kernel

    # Like one in a read-only container, a function without a file has none.
    assert kernel()(eval("lambda value: 2 * value"))(21) == 42
