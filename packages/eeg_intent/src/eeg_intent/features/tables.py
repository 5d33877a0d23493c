"""Features as tidy tables."""

from itertools import product, repeat
from pathlib import Path

import xarray as xr

from hidden_state_tools.files import atomic
from hidden_state_tools.tables import as_line

# The axis of each family that becomes its columns. Any other family has one column of values.
_COLUMN_AXES = {"global": "metric", "node": "measure"}


def write_tidy_table(path: Path, features: xr.DataArray) -> None:
    """A row for each combination of the other axes. It is made sample by sample, which bounds the memory."""
    family = str(features.name)
    columns = features.to_dataset(_COLUMN_AXES[family]) if family in _COLUMN_AXES else features.to_dataset()
    sample_names = ["subject", "condition"]
    if set(features["run"].values) != {"all"}:
        sample_names += [name for name in ("run", "onset") if name in features.coords]
    axes = [axis for axis in features.dims[1:] if axis != _COLUMN_AXES.get(family)]
    names = [str(name) for name in (*sample_names, *axes, *columns.data_vars)]
    places = list(map(as_line, product(*(columns[axis].values.tolist() for axis in axes))))
    samples = zip(*(features[name].values.tolist() for name in sample_names), strict=True)
    values = [own.transpose("sample", *axes).values for own in columns.data_vars.values()]
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write(f"{as_line(names)}\r\n")
        for sample, labels in enumerate(map(as_line, samples)):
            numbers = (map(str, own[sample].ravel().astype("float32")) for own in values)
            file.write("\r\n".join(map(",".join, zip(repeat(labels), places, *numbers))) + "\r\n")
