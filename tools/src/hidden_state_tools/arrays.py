"""Named arrays with a JSON header, in a safetensors file: loading it runs no code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from hidden_state_tools.files import atomic, stored_file

Arrays = dict[str, NDArray[Any]]


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any] | None], header_name: str, header: Any) -> None:
    present = {name: np.asarray(array, order="C") for name, array in arrays.items() if array is not None}
    with atomic(path) as partial:
        partial.write_bytes(save(present, {header_name: json.dumps(header)}))


@contextmanager
def stored_arrays(path: Path, header_name: str, only: str | tuple[str, ...] = "") -> Iterator[tuple[Arrays, Any]]:
    """All arrays, or `only` those whose names begin so, and the header. An error in the block blames the file."""
    with stored_file(path):
        with safe_open(path, "numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys() if name.startswith(only)}  # noqa: SIM118
            header = json.loads(file.metadata()[header_name])
        yield arrays, header
