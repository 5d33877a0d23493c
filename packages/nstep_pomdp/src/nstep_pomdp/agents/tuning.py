"""How torch is set while small networks run."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def tuned_torch() -> Iterator[None]:
    """One thread, since the cores are shared out by stack, and no denormals, which Adam's moments decay into."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    # After freeing a block of this size, glibc keeps smaller ones instead of handing them back at every update.
    torch.empty(30_000_000, dtype=torch.uint8)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
