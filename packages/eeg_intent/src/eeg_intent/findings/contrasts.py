"""In which cells of a map one class stands out from all others, corrected for the number of cells."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CHUNK_VALUES = 8_000_000


def standing_out(values: NDArray[Any], labellings: NDArray[Any]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """For centred samples x cells, and samples x labellings of which the first is true.

    Returns classes x cells: by how many within-class standard deviations a class lies above all others (positive)
    or below all others (negative), and else 0. And for each shuffle, the largest such size anywhere.

    A cell's variance is averaged with 1, so `values` should be scaled to that. With few subjects, some of thousands
    of cells would otherwise win by a variance that is small by luck.
    """
    values = values.astype(np.float32)
    variances = values.var(axis=0)
    step = max(1, _CHUNK_VALUES // (values.shape[1] * (int(labellings.max()) + 1)))
    largest = [
        np.max(
            [np.abs(own).max(axis=-1) for own in _effects(values, variances, labellings[:, first : first + step])],
            axis=0,
        )
        for first in range(1, labellings.shape[1], step)
    ]
    return np.array(_effects(values, variances, labellings[:, :1]))[:, 0], np.concatenate(largest)


def _effects(
    values: NDArray[np.float32], variances: NDArray[np.float32], labellings: NDArray[Any]
) -> list[NDArray[np.float32]]:
    """For each class, labellings x cells."""
    members = [(labellings == label).T.astype(np.float32) for label in range(labellings.max() + 1)]
    means = [own / own.sum(axis=1, keepdims=True) @ values for own in members]
    between = sum(own.mean(axis=1, keepdims=True) * mean**2 for own, mean in zip(members, means, strict=True))
    spread = np.sqrt((variances - between + 1) / 2)
    effects = []
    for label, mean in enumerate(means):
        others = means[:label] + means[label + 1 :]
        effects.append((mean - np.clip(mean, reduce(np.minimum, others), reduce(np.maximum, others))) / spread)
    return effects


def half_height_run(course: NDArray[Any]) -> slice:
    """The stretch around the peak in which `course` stays above half of it."""
    peak = int(course.argmax())
    low = np.flatnonzero(course < course[peak] / 2)
    return slice(low[low < peak].max(initial=-1) + 1, low[low > peak].min(initial=len(course)))
