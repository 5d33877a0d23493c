"""Seen, unseen and harmonic-mean accuracy, each a mean over classes, with chance and an interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hidden_state_tools.intervals import bootstrap_interval, proportion_interval
from hidden_state_tools.metrics import confusion_counts, harmonic_mean
from zsl_gesture.semantics.classes import Classes

_TITLES = {
    "seen_accuracy": "Seen accuracy",
    "unseen_accuracy": "Unseen accuracy",
    "harmonic_mean": "Harmonic mean",
    "zsl_accuracy": "Unseen accuracy, unseen words only",
}


@dataclass(frozen=True)
class Scores:
    """An accuracy is None if no test clip bears on it. `interval` and `chance` use the same four names."""

    seen_accuracy: float | None
    unseen_accuracy: float | None
    harmonic_mean: float | None
    zsl_accuracy: float | None
    interval: dict[str, tuple[float, float]]
    chance: dict[str, float]
    validation: str
    seen: list[str]
    unseen: list[str]
    confusion: list[list[int]]  # True classes by predicted ones, the seen first.

    def table(self) -> list[dict[str, str]]:
        return [
            {
                "Measure": _TITLES[name],
                "Value": f"{getattr(self, name):.1%}",
                "95% interval": "{:.1%} to {:.1%}".format(*interval),
                "Chance": f"{self.chance[name]:.1%}",
            }
            for name, interval in self.interval.items()
        ]


def score(
    truth: NDArray[Any], class_scores: NDArray[Any], classes: Classes, units: Sequence[int], validation: str
) -> Scores:
    """`truth` indexes `classes.all`, as do the columns of `class_scores`. Intervals resample the `units`."""
    seen, total = len(classes.seen), len(classes.all)
    counts, statistics = _counts(truth, class_scores, seen, np.array(units)), _statistics(seen)
    values = {name: float(statistic(counts.sum(axis=0))) for name, statistic in statistics.items()}
    measured = {name: value for name, value in values.items() if not np.isnan(value)}
    least = _least_intervals(measured, seen_clips=int((truth < seen).sum()), unseen_clips=int((truth >= seen).sum()))
    return Scores(
        **{name: measured.get(name) for name in statistics},
        interval={
            name: bootstrap_interval(counts, statistics[name], seed=0, at_least=least[name]) for name in measured
        },
        chance=dict.fromkeys(statistics, 1 / total) | {"zsl_accuracy": 1 / max(len(classes.unseen), 1)},
        validation=validation,
        seen=list(classes.seen),
        unseen=list(classes.unseen),
        confusion=confusion_counts(truth, class_scores.argmax(axis=1), range(total)).tolist(),
    )


def accuracies(truth: NDArray[Any], class_scores: NDArray[Any], classes: Classes) -> dict[str, float]:
    """The four accuracies without their intervals, and `accuracy`, the mean over all classes."""
    sums = _counts(truth, class_scores, len(classes.seen), np.zeros_like(truth))[0]
    statistics = _statistics(len(classes.seen)) | {"accuracy": lambda sums: _class_mean(sums, 1)}
    return {name: float(statistic(sums)) for name, statistic in statistics.items()}


def _counts(truth: NDArray[Any], class_scores: NDArray[Any], seen: int, units: NDArray[Any]) -> NDArray[Any]:
    """For each unit and class: its clips, its hits, and its hits when only unseen words are on offer."""
    predicted, total = class_scores.argmax(axis=1), class_scores.shape[1]
    among_unseen = seen + class_scores[:, seen:].argmax(axis=1) if total > seen else predicted
    counts = np.zeros((units.max() + 1, total, 3))
    np.add.at(counts, (units, truth), np.column_stack([truth >= 0, predicted == truth, among_unseen == truth]))
    return counts


def _statistics(seen: int) -> dict[str, Callable[[NDArray[Any]], NDArray[Any]]]:
    statistics: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
        "seen_accuracy": lambda sums: _class_mean(sums[..., :seen, :], 1),
        "unseen_accuracy": lambda sums: _class_mean(sums[..., seen:, :], 1),
        "harmonic_mean": lambda sums: harmonic_mean(
            statistics["seen_accuracy"](sums), statistics["unseen_accuracy"](sums)
        ),
        "zsl_accuracy": lambda sums: _class_mean(sums[..., seen:, :], 2),
    }
    return statistics


def _least_intervals(measured: dict[str, float], seen_clips: int, unseen_clips: int) -> dict[str, tuple[float, float]]:
    """Wilson's intervals. The harmonic mean's lets each of its two accuracies move in turn."""
    clips = {"seen_accuracy": seen_clips, "unseen_accuracy": unseen_clips, "zsl_accuracy": unseen_clips}
    least = {name: proportion_interval(measured[name], count) for name, count in clips.items() if count}
    if "harmonic_mean" in measured:
        moved = np.append(
            harmonic_mean(least["seen_accuracy"], measured["unseen_accuracy"]),
            harmonic_mean(measured["seen_accuracy"], least["unseen_accuracy"]),
        )
        least["harmonic_mean"] = float(moved.min()), float(moved.max())
    return least


def _class_mean(sums: NDArray[Any], hits_column: int) -> NDArray[Any]:
    """The mean accuracy of the classes that have clips, and NaN if none has."""
    clips = sums[..., 0]
    present = (clips > 0).sum(axis=-1)
    return (sums[..., hits_column] / np.maximum(clips, 1)).sum(axis=-1) / np.where(present, present, np.nan)
