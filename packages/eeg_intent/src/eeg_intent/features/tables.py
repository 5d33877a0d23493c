"""Features as tidy tables."""

from pathlib import Path

import xarray as xr

from hidden_state_tools.tables import write_table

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
    places = [level.tolist() for _, level in columns.isel(sample=0).to_dataframe(axes).reset_index()[axes].items()]
    values = [own.transpose("sample", *axes).values.astype("float32") for own in columns.data_vars.values()]
    write_table(
        path,
        (
            dict(zip(names, (*labels, *cells), strict=True))
            for sample, labels in enumerate(
                zip(*(features[name].values.tolist() for name in sample_names), strict=True)
            )
            for cells in zip(*places, *(own[sample].ravel() for own in values), strict=True)
        ),
    )
