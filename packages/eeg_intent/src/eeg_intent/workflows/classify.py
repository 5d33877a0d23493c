"""The classify command."""

from pathlib import Path

import numpy as np
import xarray as xr

from eeg_intent.decoding.report import write_decoding
from eeg_intent.decoding.validation import Decoding, decode
from eeg_intent.features.store import FEATURES_FORMAT, load_features
from eeg_intent.networks.graph_metrics import DENSITY_POWERS
from eeg_intent.settings import ClassifySettings
from hidden_state_tools.errors import UserError
from hidden_state_tools.runs import RunFormat

DECODING_FORMAT = RunFormat("eeg-intent classify", 1, ("eeg-intent", "numpy", "scikit-learn"))
_FEWEST_TRAINING_SUBJECTS = 2


def classify(features: Path | str, out: Path | str, settings: ClassifySettings | None = None) -> Decoding:
    """Decode the conditions from the folder that `extract` wrote, in subjects that no model or choice has seen."""
    settings, out = settings or ClassifySettings(), Path(out)
    dataset = load_features(features)
    extraction = FEATURES_FORMAT.read(Path(features))
    conditions, subjects = dataset["condition"].values, dataset["subject"].values
    if len(set(conditions)) < 2:
        raise UserError(f"{features} holds only the condition '{conditions[0]}'. Extract two or more with --event.")
    count = len(set(subjects))
    fold_sizes = np.bincount(np.arange(count) % settings.folds)
    if count - fold_sizes[:2].sum() < _FEWEST_TRAINING_SUBJECTS:
        raise UserError(
            f"{features} holds {count} subjects. Choosing a model on some subjects and testing it on others "
            "needs at least 4, in 4 folds or more."
        )
    metrics = dataset["global"]
    if settings.per_density:
        metrics = _per_density(metrics, thresholded=extraction["settings"]["keep_edges"] < 1)
    # The list of subjects may grow, but features of other settings are another analysis.
    fixed = settings.model_dump(exclude={"jobs"}) | {f"extract {k}": v for k, v in extraction["settings"].items()}
    with DECODING_FORMAT.open(out, fixed, inputs=extraction["inputs"]):
        decoding = decode(metrics.values, conditions, subjects, metrics["band"].values.tolist(), settings)
        write_decoding(out, decoding, dataset, settings)
    return decoding


def _per_density(metrics: xr.DataArray, thresholded: bool) -> xr.DataArray:
    density = metrics.sel(metric="density", drop=True)
    # On thresholded graphs the neighbour degree counts edges, and does not follow their weights.
    powers = DENSITY_POWERS | ({"neighbour_degree": 0} if thresholded else {})
    exponents = xr.DataArray([powers.get(name, 0) for name in metrics["metric"].values], dims="metric")
    return metrics / density.where(density > 0, 1) ** exponents
