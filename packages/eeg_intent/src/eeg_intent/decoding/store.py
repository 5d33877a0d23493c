"""The folder of `classify`, and the fitted models in it."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from eeg_intent.decoding.design import Design
from eeg_intent.decoding.linear_model import LinearModel
from eeg_intent.features.store import FEATURES_FORMAT, read_dataset, write_dataset
from eeg_intent.settings import ClassifySettings
from hidden_state_tools.errors import UserError
from hidden_state_tools.runs import RunFormat

# Version 1 held no model. Its results are JSON and CSV that version 2 only adds to.
DECODING_FORMAT = RunFormat(
    "eeg-intent classify",
    2,
    ("eeg-intent", "numpy", "numba", "scikit-learn"),
    {name: ClassifySettings.model_fields[name].default for name in ("groups", "group_column", "start")}
    | {f"extract {name}": value for name, value in FEATURES_FORMAT.added_settings.items()},
)
_MODEL_FILES = ("model.nc", "model-uncentred.nc")


class Trained(NamedTuple):
    models: list[LinearModel]  # The result's, and then one without centring if that was centred.
    sites: list[str]
    subjects: list[str]
    condition_shares: dict[str, float]  # Among the training samples.
    trials: tuple[int, int]  # The fewest and the most that a training sample pooled.
    record: dict[str, Any]


def write_models(folder: Path, models: Sequence[LinearModel], features: xr.Dataset, design: Design) -> None:
    conditions, counts = np.unique(features["condition"].values.astype(str), return_counts=True)
    about = {
        "site": features["site"].values.astype(str),
        "subject": np.unique(design.samples.subjects),
        "trials": [design.samples.trials.min(), design.samples.trials.max()],
        "condition": conditions,
        "condition_share": ("condition", counts / counts.sum()),
    }
    for name, model in zip_longest(_MODEL_FILES, models):
        if model:
            write_dataset(folder / name, model.to_dataset().assign_coords(about), DECODING_FORMAT.version)
        else:
            (folder / name).unlink(missing_ok=True)


def read_models(folder: Path) -> Trained:
    record = DECODING_FORMAT.read_finished(folder)
    if not (folder / _MODEL_FILES[0]).exists():
        raise UserError(
            f"{folder} holds no model: it is of an earlier release, or lost it. Run extract and classify again."
        )
    main = read_dataset(folder / _MODEL_FILES[0])
    stored = [main] if main.attrs["centring"] == "none" else [main, read_dataset(folder / _MODEL_FILES[1])]
    shares = dict(zip(main["condition"].values.tolist(), main["condition_share"].values.tolist(), strict=True))
    return Trained(
        list(map(LinearModel.from_dataset, stored)),
        main["site"].values.tolist(),
        main["subject"].values.tolist(),
        shares,
        tuple(main["trials"].values.tolist()),
        record,
    )
