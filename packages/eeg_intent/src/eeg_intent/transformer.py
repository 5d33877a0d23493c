"""The graph features as a scikit-learn transformer on MNE epochs."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import product
from typing import Any, Literal, Self, TypeAlias

import mne
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from eeg_intent.features import families
from eeg_intent.features.computing import computing_threads
from eeg_intent.features.timeline import Timeline
from eeg_intent.networks.analytic import AnalyticBands
from eeg_intent.networks.connectivity import PAPER_ESTIMATORS, phase_lag_indices
from eeg_intent.networks.graph_metrics import METRICS, graph_metrics, null_shuffles
from eeg_intent.recordings.channels import classify_channels
from eeg_intent.recordings.electrodes import electrode_directions
from eeg_intent.recordings.resampling import to_analysis_rate
from eeg_intent.settings import ANALYSIS_RATE, BANDS, ExtractSettings
from eeg_intent.sources.nodes import find_nodes
from hidden_state_tools.errors import UserError

EpochsLike: TypeAlias = mne.BaseEpochs | Sequence[mne.BaseEpochs]

_EPOCHS_AT_ONCE = 64


class GraphFeatures(TransformerMixin, BaseEstimator):
    """The nine global metrics of PLI and wPLI networks, by band and window. It learns nothing from the signal.

    The input is cleaned `mne.Epochs`, or a list of them as scikit-learn's splitters make. Channels marked bad are
    left out. With `pool=False` each epoch is a sample. With `pool=True` each item of the list is one, pooled over
    its epochs as in the paper, and all must have the same number. The other parameters are those of `extract`.
    """

    def __init__(
        self,
        bands: Sequence[str] = tuple(BANDS),
        space: Literal["source", "sensor"] = "source",
        window: float | None = None,
        pool: bool = False,
        montage: str | None = None,
        keep_edges: float = 1.0,
        null_graphs: int = 10,
        seed: int = 0,
    ) -> None:
        self.bands, self.space, self.window, self.pool = bands, space, window, pool
        self.montage, self.keep_edges, self.null_graphs, self.seed = montage, keep_edges, null_graphs, seed

    def fit(self, X: EpochsLike, y: Any = None) -> Self:
        first = _items(X)[0]
        self.settings_ = ExtractSettings.load(
            band=self.bands,
            unit="condition" if self.pool else "trial",
            debiased=False,
            tmin=first.tmin,
            tmax=first.tmax + 1 / first.info["sfreq"],
            **{name: getattr(self, name) for name in ("space", "montage", "keep_edges", "null_graphs", "seed")},
            **dict[str, Any]({"window": self.window} if self.window else {}),
        )
        self.nodes_, self.epochs_pooled_ = self._projection(first)[0], len(first) if self.pool else 1
        return self

    def transform(self, X: EpochsLike) -> NDArray[np.float64]:
        """Samples x features, in the order of `get_feature_names_out`."""
        check_is_fitted(self)
        with computing_threads(None) as threads:
            return np.concatenate([self._features(epochs, threads) for epochs in _items(X)])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        check_is_fitted(self)
        timeline = Timeline(self.settings_)
        axes = PAPER_ESTIMATORS, self.settings_.band, timeline.seconds(timeline.windows).mean(axis=1), METRICS
        return np.array(["{}_{}_{:.3f}s_{}".format(*names) for names in product(*axes)], object)

    def _projection(self, epochs: mne.BaseEpochs) -> tuple[list[str], list[str], NDArray[Any]]:
        """The nodes' names, the channels to pick, and nodes x channels."""
        scalp = {old: new for old, new in classify_channels(epochs.info)[0].items() if old not in epochs.info["bads"]}
        directions = electrode_directions(epochs.info, scalp, self.settings_.montage)
        nodes = find_nodes(list(scalp.values()), directions, self.settings_, "An Epochs object")
        operator, own_name = nodes.operator(nodes.channels), {new: old for old, new in scalp.items()}
        return (
            nodes.names,
            [own_name[name] for name in nodes.channels],
            np.eye(len(nodes.names)) if operator is None else operator,
        )

    def _features(self, epochs: mne.BaseEpochs, threads: Executor) -> NDArray[np.float64]:
        settings, timeline = self.settings_, Timeline(self.settings_)
        names, channels, operator = self._projection(epochs)
        signals = to_analysis_rate(epochs.get_data(channels) * 1e6, epochs.info["sfreq"])
        shift = round(epochs.tmin * ANALYSIS_RATE) - timeline.first
        if names != self.nodes_ or shift or signals.shape[-1] < timeline.length - 1:
            raise UserError("These epochs have other channels or times than those that the transformer was fitted on.")
        if self.pool and (len(signals) != self.epochs_pooled_ or len(signals) < 2):
            raise UserError(
                "Pooled samples need the same number of epochs, two or more, because PLI and wPLI are biased by it. "
                f"One has {len(signals)}, and the first had {self.epochs_pooled_}."
            )
        # Rounding to the analysis rate can cost the last sample.
        signals = np.pad(signals, [(0, 0), (0, 0), (0, max(0, timeline.length - signals.shape[-1]))], "edge")
        step = len(signals) if self.pool else _EPOCHS_AT_ONCE
        shuffles = null_shuffles(len(names) * (len(names) - 1) // 2, settings.null_graphs, settings.seed)

        def in_band(spectrum: AnalyticBands, band: str) -> NDArray[np.float64]:
            analytic = spectrum(*BANDS[band]).reshape(len(channels), -1)
            starts = np.arange(0, analytic.shape[1], signals.shape[-1])
            samples = (
                families.cut_trials(analytic, own, timeline.length)
                for own in ([starts] if self.pool else starts[:, None])
            )
            windows = timeline.network_windows(*BANDS[band])
            weights = np.array([phase_lag_indices(families.mix(operator, own), windows) for own in samples])
            return graph_metrics(weights, shuffles, settings.keep_edges).metrics

        rows = []
        for first in range(0, len(signals), step):
            # Each epoch is filtered alone, so none can reach into another's features.
            each = signals[first : first + step].swapaxes(0, 1).reshape(-1, signals.shape[-1])
            by_band = list(threads.map(partial(in_band, AnalyticBands(each, ANALYSIS_RATE)), settings.band))
            rows.append(np.stack(by_band, axis=2).reshape(len(by_band[0]), -1))
        return np.concatenate(rows)


def _items(samples: EpochsLike) -> Sequence[mne.BaseEpochs]:
    items = [samples] if isinstance(samples, mne.BaseEpochs) else list(samples)
    if not items or not all(isinstance(item, mne.BaseEpochs) for item in items):
        raise UserError("GraphFeatures takes mne.Epochs or a list of them. Wrap an array in mne.EpochsArray.")
    return items
