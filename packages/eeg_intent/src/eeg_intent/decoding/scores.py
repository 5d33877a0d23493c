"""Balanced accuracy, its interval and its p-value, from held-out scores."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eeg_intent.decoding.design import Design
from hidden_state_tools.intervals import bootstrap_interval, permutation_p_value, proportion_interval
from hidden_state_tools.metrics import per_class_accuracy

SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Score:
    accuracy: float  # The mean of the classes' accuracies.
    interval: tuple[float, float]
    confusion: NDArray[np.int64]
    held_out: NDArray[np.float32]  # Samples x classes. The largest is the prediction.
    shuffled: NDArray[np.float64] | None  # The accuracy for each shuffle of the labels.

    @property
    def p_value(self) -> float | None:
        return None if self.shuffled is None else permutation_p_value(self.accuracy, self.shuffled)


def best_class(scores: NDArray[Any]) -> NDArray[np.uint8]:
    """`argmax` over the classes of ... x classes x labellings, which NumPy does slowly on so short an axis."""
    best, labels = scores[..., 0, :], np.zeros(scores[..., 0, :].shape, np.uint8)
    for label in range(1, scores.shape[-2]):
        labels = np.maximum(labels, (scores[..., label, :] > best) * np.uint8(label))
        best = np.maximum(best, scores[..., label, :])
    return labels


def sample_shares(targets: NDArray[np.float32]) -> NDArray[np.float32]:
    """Samples x labellings, from one-hot samples x classes x labellings: weights that give each class an equal part."""
    return np.einsum("scl,cl->sl", targets, 1 / np.maximum(targets.sum(axis=0), 1) / targets.shape[1])


def confusion_of(labels: NDArray[Any], scores: NDArray[Any]) -> NDArray[np.int64]:
    """For scores of ... x samples x classes."""
    one_hot = np.eye(scores.shape[-1], dtype=int)
    return one_hot[labels].T @ one_hot[scores.argmax(axis=-1)]


def balanced_accuracy(confusion: NDArray[Any]) -> NDArray[np.float64]:
    return per_class_accuracy(confusion).mean(axis=-1)


def labelling_accuracies(predicted: NDArray[Any], labellings: NDArray[Any]) -> NDArray[np.float64]:
    """The balanced accuracy in each column of two arrays of samples x labellings."""
    members = (labellings == label for label in range(labellings.max() + 1))
    return np.mean([(own & (predicted == labellings)).sum(axis=0) / own.sum(axis=0) for own in members], axis=0)


def score(design: Design, held_out: NDArray[Any], predicted: NDArray[Any] | None = None) -> Score:
    """`held_out` is for the true labels. `predicted`, samples x labellings, adds the shuffles."""
    units = design.units
    by_unit = np.zeros((units.max() + 1, len(design.classes), len(design.classes)), int)
    np.add.at(by_unit, (units, design.labels, held_out.argmax(axis=1)), 1)
    confusion = by_unit.sum(axis=0)
    accuracy = float(balanced_accuracy(confusion))
    wilson = proportion_interval(accuracy, len(by_unit) if design.between_subjects else len(units))
    interval = bootstrap_interval(by_unit, balanced_accuracy, seed=0, at_least=(*wilson, accuracy))
    shuffled = None if predicted is None else labelling_accuracies(predicted, design.labellings)[1:]
    return Score(accuracy, interval, confusion, held_out, shuffled)


def pairwise_accuracies(labels: NDArray[Any], held_out: NDArray[Any]) -> dict[tuple[int, int], float]:
    """For each pair of classes: on their samples, with the choice between just those two."""
    accuracies = {}
    for first, second in combinations(range(held_out.shape[1]), 2):
        own = np.isin(labels, (first, second))
        confusion = confusion_of((labels[own] == second).astype(int), held_out[own][:, [first, second]])
        accuracies[first, second] = float(balanced_accuracy(confusion))
    return accuracies
