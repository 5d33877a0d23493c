import os
from functools import partial

import pytest

from hidden_state_tools.errors import UserError
from hidden_state_tools.workers import in_workers


def test_results_keep_their_order_and_come_from_other_processes():
    assert list(in_workers((partial(pow, base, 2) for base in range(5)), 2)) == [0, 1, 4, 9, 16]
    assert os.getpid() not in in_workers([os.getpid] * 3, 2)
    assert list(in_workers([os.getpid], 1)) == [os.getpid()]


def test_a_worker_that_dies_is_a_clear_error():
    with pytest.raises(UserError, match="fewer --jobs"):
        list(in_workers([partial(os._exit, 1)] * 2, 2))
