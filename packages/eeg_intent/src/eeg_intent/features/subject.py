"""One subject's features, from their recordings."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from eeg_intent.features import families
from eeg_intent.features.families import Parts
from eeg_intent.features.sampling import draw_samples
from eeg_intent.features.store import pack_weights
from eeg_intent.features.study import Source
from eeg_intent.features.timeline import Timeline
from eeg_intent.networks.analytic import AnalyticBands
from eeg_intent.networks.connectivity import ESTIMATORS, phase_lag_indices
from eeg_intent.networks.graph_metrics import METRICS, NODE_MEASURES, graph_metrics, null_shuffles
from eeg_intent.recordings.cleaning import clean
from eeg_intent.recordings.trials import Trials, find_trials
from eeg_intent.settings import ANALYSIS_RATE, BANDS, ExtractSettings
from eeg_intent.sources.nodes import Nodes, Regions

_AXES = {
    "global": ("sample", "estimator", "band", "window", "metric"),
    "node": ("sample", "estimator", "band", "period", "measure", "site"),
    "strength": ("sample", "band", "window", "site"),
    "power": ("sample", "band", "period", "site"),
    "covariance": ("sample", "band", "period", "mode", "other_mode"),
    "lagged_covariance": ("sample", "band", "period", "mode", "other_mode"),
    "point_spread": ("site", "mode", "axis"),
    "evoked": ("sample", "time", "site"),
    "eyes": ("sample", "time", "eye"),
    "eye_power": ("sample", "period", "eye"),
    "weights": ("sample", "estimator", "band", "window", "edge"),
}
# Weights that are worked on at once. It bounds the memory of dense caps and of many single trials.
_CHUNK_WEIGHTS = 2_000_000


class CleanRecording(NamedTuple):
    source: Source
    signals: NDArray[np.float32]  # Good channels x time, in microvolts.
    bands: AnalyticBands
    eyes: dict[str, NDArray[np.float32]]
    operator: NDArray[np.float64] | None
    trials: Trials
    notes: list[str]


def prepare(source: Source, settings: ExtractSettings) -> CleanRecording:
    raw, eyes, notes = clean(source.header, source.nodes.channels, settings)
    timeline, signals = Timeline(settings), (raw.get_data() * 1e6).astype(np.float32)
    return CleanRecording(
        source,
        signals,
        AnalyticBands(signals, ANALYSIS_RATE),
        {name: (signal * 1e6).astype(np.float32) for name, signal in eyes.items()},
        source.nodes.operator(raw.ch_names),
        find_trials(raw, source.onsets, timeline.first, timeline.length),
        [f"{source.header.path.name}: {note}" for note in notes],
    )


def subject_features(
    subject: str, recordings: Sequence[CleanRecording], settings: ExtractSettings, threads: Executor
) -> xr.Dataset:
    """Every family, and the connectivity `weights` if the settings keep them."""
    timeline, nodes = Timeline(settings), recordings[0].source.nodes
    runs = [recording.source.header.recording.run for recording in recordings]
    samples = draw_samples(subject, runs, [recording.trials for recording in recordings], settings)
    operators = [recording.operator for recording in recordings]

    def cut(signals: Sequence[NDArray[Any]], matrices: Sequence[NDArray[Any] | None]) -> Iterator[Parts]:
        """Sample by sample. The inverse is linear, so only the trials need to be projected."""
        for by_recording in samples.starts:
            pieces = [
                families.mix(matrix, families.cut_trials(own, starts, timeline.length))
                for own, matrix, starts in zip(signals, matrices, by_recording, strict=True)
                if len(starts)
            ]
            yield np.concatenate(pieces, axis=-1) if pieces[1:] else pieces[0]

    def in_band(band: str) -> dict[str, NDArray[Any]]:
        analytic = [recording.bands(*BANDS[band]) for recording in recordings]
        return _band_features(cut(analytic, operators), band, nodes, settings)

    by_band = list(threads.map(in_band, settings.band))
    arrays = {
        name: np.stack([own.pop(name) for own in by_band], _AXES[name].index("band")) for name in list(by_band[0])
    }
    broadband = cut([own.signals for own in recordings], operators)
    arrays["evoked"] = np.array([families.evoked(own, timeline.steps) for own in broadband])
    eye_names = sorted({name for recording in recordings for name in recording.eyes}) or ["none"]
    eyes = list(cut([_eye_signals(recording, eye_names) for recording in recordings], [None] * len(recordings)))
    arrays["eyes"] = np.array([families.evoked(own, timeline.steps) for own in eyes])
    arrays["eye_power"] = np.maximum([families.log_power(own, timeline.periods) for own in eyes], 0)

    if isinstance(nodes, Regions):
        arrays["point_spread"] = nodes.point_spread()

    per_sample = samples.coordinates | {"simulated": any(own.source.header.simulated for own in recordings)}
    period_seconds = timeline.seconds(timeline.periods)
    coordinates = {
        "estimator": np.array(ESTIMATORS[: arrays["global"].shape[1]]),
        "band": np.array(settings.band),
        "window": timeline.seconds(timeline.windows).mean(axis=1),
        "metric": np.array(METRICS),
        "period": period_seconds.mean(axis=1),
        "period_start": ("period", period_seconds[:, 0]),
        "period_end": ("period", period_seconds[:, 1]),
        "time": timeline.seconds(timeline.steps).mean(axis=1),
        "measure": np.array(NODE_MEASURES),
        "site": np.array(nodes.names),
        **{f"{axis}_mm": ("site", 1000 * values) for axis, values in zip("xyz", nodes.positions.T, strict=True)},
        "eye": np.array(eye_names),
        **{name: ("sample", np.full(len(samples.starts), values)) for name, values in per_sample.items()},
    }
    notes = [*(note for recording in recordings for note in recording.notes), *samples.notes]
    return xr.Dataset(
        {name: (_AXES[name], own) for name, own in arrays.items()}, coordinates, {"notes": json.dumps(notes)}
    )


def _eye_signals(recording: CleanRecording, names: Sequence[str]) -> NDArray[np.float32]:
    return np.array([recording.eyes.get(name, 0 * recording.signals[0]) for name in names])


def _band_features(
    samples: Iterator[Parts], band: str, nodes: Nodes, settings: ExtractSettings
) -> dict[str, NDArray[Any]]:
    timeline, edges = Timeline(settings), len(nodes.names) * (len(nodes.names) - 1) // 2
    shuffles, modes = null_shuffles(edges, settings.null_graphs, settings.seed), nodes.modes()
    windows, debiased = timeline.network_windows(*BANDS[band]), settings.debiased and settings.unit != "trial"
    chunk = max(1, _CHUNK_WEIGHTS // (len(ESTIMATORS) * len(windows) * edges))
    each = (
        (
            phase_lag_indices(parts, windows, debiased),
            families.log_power(parts, timeline.periods),
            *families.cross_spectra(families.mix(modes, parts), timeline.periods),
        )
        for parts in samples
    )
    chunks = []
    while some := list(islice(each, chunk)):
        weights, power, covariance, lagged = map(np.array, zip(*some, strict=True))
        metrics, by_node = graph_metrics(weights, shuffles, settings.keep_edges)
        chunks.append(
            {
                "global": metrics,
                "node": np.einsum("pw,sewmn->sepmn", timeline.windows_to_periods(), by_node).astype(np.float32),
                "strength": by_node[:, ESTIMATORS.index("wpli"), :, NODE_MEASURES.index("strength")].astype(np.float32),
            }
            | ({"weights": pack_weights(weights)} if settings.matrices else {})
            | {"power": power, "covariance": covariance, "lagged_covariance": lagged}
        )
    return {name: np.concatenate([own[name] for own in chunks]) for name in chunks[0]}
