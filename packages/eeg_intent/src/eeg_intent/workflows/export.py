"""The export command."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import xarray as xr

from eeg_intent.features.interchange import load_connectivity, load_graph, require_known
from eeg_intent.features.store import FEATURES_FORMAT, load_coordinates, load_features, require_weights
from eeg_intent.features.tables import write_tidy_table
from eeg_intent.settings import ExportSettings
from hidden_state_tools.console import track
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import atomic, digest
from hidden_state_tools.runs import RunFormat

EXPORT_FORMAT = RunFormat("eeg-intent export", 1, ("eeg-intent", "mne-connectivity", "networkx"))


def export(features: Path | str, out: Path | str, settings: ExportSettings | None = None) -> list[Path]:
    """Write the features of the folder that `extract` wrote in other programs' formats. Returns the files."""
    settings, folder, out = settings or ExportSettings(), Path(features), Path(out)
    dataset = _selected(load_features(folder) if settings.to == "csv" else load_coordinates(folder), settings)
    if settings.to != "csv":
        require_weights(folder, dataset)
    writers = dict(_writers(folder, dataset, settings))
    with EXPORT_FORMAT.open(
        out, settings.model_dump() | {"features": folder.resolve()}, inputs=FEATURES_FORMAT.read(folder)["inputs"]
    ):
        for name in track(list(writers), "Files"):
            with atomic(out / name) as partial_file:
                writers[name](partial_file)
    return [out / name for name in writers]


def _selected(features: xr.Dataset, settings: ExportSettings) -> xr.Dataset:
    chosen = np.ones(features.sizes["sample"], bool)
    for kind, names in (("subject", settings.subject), ("condition", settings.condition)):
        for name in names:
            require_known(kind, name, features[kind])
        chosen &= np.isin(features[kind].values, names or features[kind].values)
    if not chosen.any():
        raise UserError("Those subjects have no sample of those conditions.")
    return features if chosen.all() else features.isel(sample=chosen)


def _writers(
    folder: Path, features: xr.Dataset, settings: ExportSettings
) -> Iterator[tuple[str, Callable[[Path], None]]]:
    """Each file's name, and what writes it."""
    if settings.to == "csv":
        for family in (name for name in settings.family if name in features):
            yield f"{family}.csv", partial(write_tidy_table, features=features[family])
        return
    for subject, condition in dict.fromkeys(
        zip(features["subject"].values.tolist(), features["condition"].values.tolist(), strict=True)
    ):
        stem = f"{_file_name(subject)}_{_file_name(condition)}_{settings.estimator}"
        if settings.to == "connectivity":
            yield f"{stem}.nc", partial(_write_connectivity, folder, subject, condition, settings)
        else:
            for band in features["band"].values.tolist():
                yield f"{stem}_{band}.graphml", partial(_write_graph, folder, subject, condition, band, settings)


def _write_connectivity(folder: Path, subject: str, condition: str, settings: ExportSettings, path: Path) -> None:
    content = io.BytesIO()  # h5py crashes the process after it has met a full disk.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "You are writing invalid netcdf")  # mne-connectivity always does.
        load_connectivity(folder, subject, condition, settings.estimator).save(content)
    path.write_bytes(content.getbuffer())


def _write_graph(folder: Path, subject: str, condition: str, band: str, settings: ExportSettings, path: Path) -> None:
    nx.write_graphml(
        load_graph(folder, subject, condition, band, settings.estimator, settings.tmin, settings.tmax), path
    )


def _file_name(text: str) -> str:
    """Safe on every system, and different for different texts."""
    safe = re.sub(r"[\W_]+", "-", text)[:60]
    return safe if safe == text else f"{safe}-{digest(text)[:6]}"
