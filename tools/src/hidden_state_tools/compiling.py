"""A place for numba's compiled kernels, ours and MNE's. Without one, as in a read-only container, numba refuses."""

import atexit
import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_path


def provide_kernel_cache() -> None:
    """Call before numba is imported. It tries the installation and the user's cache by itself."""
    if os.environ.get("NUMBA_CACHE_DIR") or os.access(Path(__file__).parent, os.W_OK):
        return
    try:
        tempfile.TemporaryFile(dir=user_cache_path("numba", ensure_exists=True)).close()
    except OSError:
        folder = tempfile.TemporaryDirectory(prefix="numba-", ignore_cleanup_errors=True)
        atexit.register(folder.cleanup)
        os.environ["NUMBA_CACHE_DIR"] = folder.name
