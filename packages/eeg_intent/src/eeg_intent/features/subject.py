"""One subject's features, from their recordings."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from eeg_intent.networks.analytic import AnalyticBands
from eeg_intent.networks.connectivity import ESTIMATORS, phase_lag_indices
from eeg_intent.networks.graph_metrics import METRICS, graph_metrics, null_shuffles
from eeg_intent.recordings.cleaning import clean
from eeg_intent.recordings.events import condition_onsets
from eeg_intent.recordings.reading import Header
from eeg_intent.recordings.trials import Trials, equalise, find_trials, rejection_threshold
from eeg_intent.settings import ANALYSIS_RATE, BANDS, ExtractSettings
from eeg_intent.sources.head import head_model
from eeg_intent.sources.sloreta import region_operator
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import derive_seed

FEWEST_TRIALS = 2


class _CleanRecording(NamedTuple):
    bands: AnalyticBands
    operator: NDArray[np.float32] | None  # From channels to regions. None in sensor space.
    trials: Trials


def subject_features(subject: str, headers: Sequence[Header], settings: ExtractSettings, workers: int) -> xr.Dataset:
    """One sample for each condition, pooled over the subject's recordings."""
    conditions = settings.conditions
    onsets = [condition_onsets(header, settings) for header in headers]
    recordings = [
        _prepare(header, own, settings, workers) for header, own in zip(headers, onsets, strict=True) if any(own)
    ]
    _, labels, peaks = map(np.concatenate, zip(*(recording.trials for recording in recordings), strict=True))
    threshold = settings.reject_uv or rejection_threshold(peaks)
    found = np.sum([list(map(len, own)) for own in onsets], axis=0)
    passed = np.bincount(labels[peaks <= threshold], minlength=len(conditions))
    if passed.min() < FEWEST_TRIALS:
        rarest = passed.argmin()
        raise UserError(
            f"{subject} keeps {passed[rarest]} of {found[rarest]} '{conditions[rarest]}' trials, and "
            f"{FEWEST_TRIALS} are needed. The rest pass {threshold:.0f} microvolts, or do not lie whole in good "
            "signal. Change --reject-uv, --tmin or --tmax, or leave the subject out."
        )
    kept = equalise(labels, peaks <= threshold, np.random.default_rng(derive_seed(subject, settings.seed)))
    kept_by_recording = np.split(kept, np.cumsum([len(recording.trials.starts) for recording in recordings])[:-1])

    weights = np.stack(
        [_connectivity(recordings, kept_by_recording, BANDS[band], settings) for band in settings.band], axis=2
    )
    shuffles = null_shuffles(weights.shape[-1], settings.null_graphs, settings.seed)
    metrics = np.stack([graph_metrics(own, shuffles, settings.keep_edges) for own in weights])
    middles = settings.first_sample + settings.window_samples * (np.arange(settings.windows) + 0.5)
    per_sample = {
        "subject": subject,
        "run": "all",
        "condition": conditions,
        "trials_found": found,
        "trials_clean": passed,
        "trials_used": passed.min(),
        "reject_uv": threshold,
        "simulated": any(header.simulated for header in headers),
    }
    return xr.Dataset(
        {"global": (("sample", "estimator", "band", "window", "metric"), metrics)},
        {name: ("sample", np.full(len(conditions), values)) for name, values in per_sample.items()}
        | {
            "estimator": ("estimator", np.array(ESTIMATORS)),
            "band": ("band", np.array(settings.band)),
            "window": ("window", middles / ANALYSIS_RATE),
            "metric": ("metric", np.array(METRICS)),
        },
    )


def _prepare(header: Header, onsets: list[list[float]], settings: ExtractSettings, workers: int) -> _CleanRecording:
    raw = clean(header, settings.space, settings.ocular)
    return _CleanRecording(
        AnalyticBands(raw.get_data() * 1e6, ANALYSIS_RATE, workers),
        _operator(tuple(raw.ch_names)) if settings.space == "source" else None,
        find_trials(raw, onsets, settings.first_sample, settings.windows * settings.window_samples),
    )


@lru_cache(maxsize=64)
def _operator(channels: tuple[str, ...]) -> NDArray[np.float32]:
    return region_operator(*head_model(channels)).astype(np.float32)


def _connectivity(
    recordings: Sequence[_CleanRecording],
    kept: Sequence[NDArray[np.bool_]],
    band: tuple[float, float],
    settings: ExtractSettings,
) -> NDArray[np.float32]:
    """Conditions x estimators x windows x edges in one band."""
    offsets = np.arange(settings.windows * settings.window_samples).reshape(settings.windows, 1, -1)
    parts: list[list[NDArray[Any]]] = [[] for _ in settings.conditions]
    for (bands, operator, trials), used in zip(recordings, kept, strict=True):
        # The inverse is linear, so filtering happens at the sensors and only the trials are projected.
        analytic = np.ascontiguousarray(bands(*band))  # Else `take` copies all of it for each condition.
        for condition, own in enumerate(parts):
            starts = trials.starts[used & (trials.conditions == condition)]
            cut = analytic.take((starts[:, None] + offsets).reshape(settings.windows, -1), axis=1).swapaxes(0, 1)
            real_and_imaginary = np.array([cut.real, cut.imag])
            own.append(real_and_imaginary if operator is None else operator @ real_and_imaginary)
    return np.stack([phase_lag_indices(*np.concatenate(own, axis=-1)) for own in parts])
