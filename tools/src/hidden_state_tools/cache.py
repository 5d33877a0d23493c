"""Arrays that are slow to make, kept in the user's cache folder. Any entry may be deleted at any time."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from safetensors.numpy import load, save
from xxhash import xxh3_128_digest

from hidden_state_tools.arrays import Arrays

MOST_BYTES = 5 * 10**9
_DIGEST_BYTES = 16


def cached(kind: str, source: bytes, make: Callable[[], Arrays]) -> Arrays:
    """What `make` gives for `source`. `kind` names the maker, and must change whenever its results do.

    An entry carries its checksum, so a damaged one is made again, as is every one if the folder cannot be written.
    """
    folder = _folder(os.environ.get("HIDDEN_STATE_CACHE"))
    path = folder / f"{kind}-{xxh3_128_digest(source).hex()}.cached-arrays"
    with suppress(OSError), path.open("rb") as file:
        checksum, content = file.read(_DIGEST_BYTES), file.read()
        if checksum == xxh3_128_digest(content):
            return load(content)
    arrays = {name: np.ascontiguousarray(array) for name, array in make().items()}  # As a later call gets them.
    with suppress(OSError):
        _make_room(folder)
        content = save(arrays)
        path.write_bytes(xxh3_128_digest(content) + content)
    return arrays


@cache
def _folder(chosen: str | None) -> Path:
    return Path(chosen) if chosen else user_cache_path("hidden-state")


@cache
def _make_room(folder: Path) -> None:
    """Once in a process, drop the oldest entries beyond the limit."""
    folder.mkdir(parents=True, exist_ok=True)
    total = 0
    for status, path in sorted(
        ((own.stat(), own) for own in folder.glob("*.cached-arrays")), key=lambda own: -own[0].st_mtime
    ):
        total += status.st_size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)
