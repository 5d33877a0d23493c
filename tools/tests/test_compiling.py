import os
import sys

import pytest

from hidden_state_tools.compiling import provide_kernel_cache


@pytest.mark.skipif(sys.platform != "linux", reason="The user's cache is moved by a variable of Linux")
def test_kernels_get_a_temporary_folder_only_if_there_is_no_other(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")
    monkeypatch.setattr(os, "access", lambda *_: False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    provide_kernel_cache()
    assert not os.environ["NUMBA_CACHE_DIR"]
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    provide_kernel_cache()
    assert os.listdir(os.environ["NUMBA_CACHE_DIR"]) == []  # noqa: PTH208
