"""Features on disk: netCDF files with named axes, and a tidy CSV."""

from pathlib import Path

import xarray as xr

from hidden_state_tools.files import atomic, stored_file
from hidden_state_tools.runs import RunFormat
from hidden_state_tools.tables import write_table

FEATURES_FORMAT = RunFormat("eeg-intent extract", 1, ("eeg-intent", "mne", "numpy", "scipy", "numba"))
FEATURES_FILE = "features.nc"


def load_features(folder: Path | str) -> xr.Dataset:
    """What `extract` stored. Its `global` array is sample x estimator x band x window x metric."""
    FEATURES_FORMAT.read(Path(folder))
    return read_dataset(Path(folder) / FEATURES_FILE)


def read_dataset(path: Path) -> xr.Dataset:
    with stored_file(path):
        return xr.load_dataset(path, engine="netcdf4")


def write_dataset(path: Path, features: xr.Dataset) -> None:
    with atomic(path) as partial:
        features.assign_attrs(format_version=FEATURES_FORMAT.version).to_netcdf(partial, engine="netcdf4")


def write_tidy_table(path: Path, features: xr.Dataset) -> None:
    """A row for each graph, and a column for each metric."""
    names = ["subject", "condition", "estimator", "band", "window", *features["metric"].values]
    table = features["global"].to_dataset("metric").to_dataframe().reset_index()[names]
    write_table(path, (dict(zip(names, row, strict=True)) for row in table.round(7).itertuples(index=False)))
