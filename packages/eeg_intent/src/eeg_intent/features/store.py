"""Features on disk: netCDF files with named axes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from eeg_intent.settings import ExtractSettings
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import atomic, stored_file
from hidden_state_tools.runs import RunFormat

# Version 1 held the `global` array of PLI and wPLI alone. It opens as it is, and `extract` computes it anew.
_ADDED_IN_2 = (
    *("segments", "montage", "reference", "drop_channel", "find_noisy", "equalise", "trials", "most_trials"),
    *("forward", "labels", "debiased", "matrices"),
)
FEATURES_FORMAT = RunFormat(
    "eeg-intent extract",
    2,
    ("eeg-intent", "mne", "mne-bids", "numpy", "scipy", "numba"),
    {name: ExtractSettings.model_fields[name].default for name in _ADDED_IN_2},
)
FEATURES_FILE = "features.nc"
# They grow with the samples, and no report of `extract` reads them.
LARGE_FAMILIES = ("node", "strength", "power", "covariance", "lagged_covariance", "evoked")
_WEIGHT_STEPS = 50_000  # Of a weight between 0 and 1, which then takes two bytes.


def load_features(folder: Path | str) -> xr.Dataset:
    """What `extract` stored: an array for each family, with each sample's subject, run and condition."""
    FEATURES_FORMAT.read_finished(Path(folder))
    return read_dataset(Path(folder) / FEATURES_FILE)


def load_coordinates(folder: Path) -> xr.Dataset:
    """The features' axes and samples, without their values."""
    FEATURES_FORMAT.read_finished(folder)
    with stored_file(folder / FEATURES_FILE), xr.open_dataset(folder / FEATURES_FILE, engine="netcdf4") as features:
        return features.coords.to_dataset().load()


def read_dataset(path: Path, without: Sequence[str] = ()) -> xr.Dataset:
    with stored_file(path):
        return xr.load_dataset(path, engine="netcdf4", drop_variables=without)


def write_dataset(path: Path, dataset: xr.Dataset, version: int = FEATURES_FORMAT.version) -> None:
    with atomic_netcdf(path) as partial:
        dataset.assign_attrs(format_version=version).to_netcdf(partial, engine="netcdf4")


@contextmanager
def atomic_netcdf(path: Path) -> Iterator[Path]:
    with atomic(path) as partial:
        try:
            yield partial
        except RuntimeError as error:  # HDF5's word for a full disk.
            raise OSError(str(error)) from error


def write_features(folder: Path, small: xr.Dataset) -> None:
    """The `LARGE_FAMILIES` are copied from the subjects' files one by one, so that memory does not grow with them."""
    with atomic_netcdf(folder / FEATURES_FILE) as partial:
        small.assign_attrs(format_version=FEATURES_FORMAT.version).to_netcdf(partial, engine="netcdf4")
        with netCDF4.Dataset(partial, "a") as whole:
            whole.set_fill_off()
            first = 0
            for key in dict.fromkeys(small["stored_as"].values):
                own = read_dataset(subject_file(folder, key), without=["weights"])
                for name in LARGE_FAMILIES:
                    if not first:
                        for axis in own[name].dims:
                            if axis not in whole.dimensions:
                                whole.createDimension(str(axis), own.sizes[axis])
                        whole.createVariable(name, own[name].dtype, list(map(str, own[name].dims)))
                    whole[name][first : first + own.sizes["sample"]] = own[name].values
                first += own.sizes["sample"]


def subject_file(folder: Path, key: str) -> Path:
    return folder / "subjects" / f"{key}.nc"


def join_subjects(subjects: Sequence[xr.Dataset]) -> xr.Dataset:
    """Empties the `subjects` as it goes, so that single trials are not held in memory twice.

    An eye channel that only some subjects have is zero for the others. Positions are the first subject's.
    """
    options: dict[str, Any] = {"coords": "minimal", "compat": "override", "join": "outer", "fill_value": 0}
    joined = xr.concat([own.coords.to_dataset() for own in subjects], "sample", "minimal", **options)
    for name in list(subjects[0]):
        by_sample = "sample" in subjects[0][name].dims
        joined[name] = (
            xr.concat([own[name] for own in subjects], "sample", **options) if by_sample else subjects[0][name].variable
        )
        for own in subjects:
            del own[name]
    # The encoding holds the width of the first subject's names, and would cut longer ones when written.
    for variable in joined.variables.values():
        variable.encoding = {}
    joined.attrs = {}
    return joined


def pack_weights(weights: NDArray[Any]) -> NDArray[np.uint16]:
    return np.rint(weights * _WEIGHT_STEPS).astype(np.uint16)


def has_weights(folder: Path, features: xr.Dataset) -> bool:
    return "stored_as" in features.coords and FEATURES_FORMAT.read(folder)["settings"]["matrices"]


def require_weights(folder: Path, features: xr.Dataset) -> None:
    if not has_weights(folder, features):
        raise UserError(f"{folder} holds no connectivity matrices. Run extract again, without --no-matrices.")


def read_weights(folder: Path, features: xr.Dataset, subject: str, **selection: Any) -> xr.DataArray:
    """A subject's connectivity, as sample x estimator x band x window x edge less the `selection`."""
    require_weights(folder, features)
    path = subject_file(folder, features["stored_as"].values[features["subject"].values == subject][0])
    with stored_file(path), xr.open_dataset(path, engine="netcdf4") as dataset:
        return dataset["weights"].sel(selection).astype(np.float32) / _WEIGHT_STEPS
