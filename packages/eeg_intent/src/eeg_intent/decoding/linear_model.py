"""The model that `predict` applies: a sum of linear terms, one for each block of features."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy import optimize, special

from eeg_intent.decoding.blocks import BlockKey, block_values
from eeg_intent.decoding.design import Centring, Design, SampleInfo, Split
from eeg_intent.decoding.nuisance import CountRange, nuisance_terms
from eeg_intent.decoding.scores import Score

_NUMBERS = ("sharpness", "accuracy", "p_value", "lowest_accuracy")


class Term(NamedTuple):
    key: BlockKey
    weights: NDArray[Any]  # Features x classes.
    offsets: NDArray[Any]  # Nuisance terms x classes.

    @classmethod
    def of(
        cls, key: BlockKey, values: NDArray[Any], weights: NDArray[Any], midpoint: NDArray[Any], split: Split
    ) -> Self:
        """The term that gives (`values` without the split's nuisance) @ `weights` - `midpoint`."""
        return cls(key, weights, split.nuisance.offsets(values.astype(float) @ weights + midpoint))


@dataclass(frozen=True)
class LinearModel:
    classes: list[str]
    weights: dict[BlockKey, NDArray[Any]]
    offsets: NDArray[Any]
    centring: Centring
    counts: CountRange
    sharpness: float  # Turns scores into log-odds.
    accuracy: float  # Held out, in training.
    p_value: float
    lowest_accuracy: float  # The lower end of its interval.

    @classmethod
    def from_terms(cls, terms: list[Term], design: Design, validated: Score) -> Self:
        return cls(
            design.classes,
            {term.key: term.weights for term in terms},
            sum((term.offsets for term in terms), np.zeros((1, len(design.classes)))),
            design.centring,
            design.whole.nuisance.counts if terms else None,
            _sharpness(validated.held_out, design.labels),
            validated.accuracy,
            validated.p_value or 1.0,
            validated.interval[0],
        )

    def scores(self, features: xr.Dataset, samples: SampleInfo) -> NDArray[np.float64]:
        groups = samples.groups(self.centring)
        scores = nuisance_terms(samples.trials, self.counts, groups) @ self.offsets
        for key, weights in self.weights.items():
            scores += block_values(features, key, groups).astype(float) @ weights
        return scores

    def probabilities(self, features: xr.Dataset, samples: SampleInfo) -> NDArray[np.float64]:
        """Samples x classes, for classes that are equally common."""
        return special.softmax(self.sharpness * self.scores(features, samples), axis=1)

    def to_dataset(self) -> xr.Dataset:
        blocks: dict[str, Any] = {
            name: ("block", np.array([getattr(key, name) for key in self.weights], kind))
            for name, kind in zip(BlockKey._fields, (str, str, int), strict=True)
        }
        return xr.Dataset(
            {
                "weights": (("feature", "label"), np.vstack([self.offsets[:0], *self.weights.values()])),
                "offsets": (("term", "label"), self.offsets),
                "size": ("block", np.array([len(own) for own in self.weights.values()], int)),
            },
            {"label": self.classes, **blocks},
            {name: getattr(self, name) for name in ("centring", *_NUMBERS)}
            | ({"counts": list(self.counts)} if self.counts else {}),
        )

    @classmethod
    def from_dataset(cls, stored: xr.Dataset) -> Self:
        keys = map(BlockKey._make, zip(*(stored[name].values.tolist() for name in BlockKey._fields), strict=True))
        return cls(
            stored["label"].values.tolist(),
            dict(zip(keys, np.split(stored["weights"].values, stored["size"].values.cumsum()), strict=False)),
            stored["offsets"].values,
            stored.attrs["centring"],
            tuple(stored.attrs["counts"]) if "counts" in stored.attrs else None,
            *(float(stored.attrs[name]) for name in _NUMBERS),
        )


def _sharpness(held_out: NDArray[Any], labels: NDArray[Any]) -> float:
    """Fitted to held-out scores. As in Platt's scaling the targets are soft, so few samples never give certainty."""
    classes = held_out.shape[1]
    sizes = np.bincount(labels)[labels, None]
    targets = (np.eye(classes)[labels] * sizes + 1) / (sizes + classes) / sizes
    spread = float(held_out.std()) or 1.0

    def loss(factor: float) -> float:
        return -(targets * special.log_softmax(factor / spread * held_out.astype(float), axis=1)).sum()

    return float(optimize.minimize_scalar(loss, bounds=(0, 50)).x) / spread
