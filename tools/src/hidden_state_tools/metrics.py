"""Classification metrics. Accuracies are fractions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import confusion_matrix


def harmonic_mean(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """2ab / (a + b) for each pair of accuracies, and 0 where both are 0."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    return 2 * a * b / np.where(a + b > 0, a + b, 1.0)


def confusion_counts(truth: ArrayLike, predicted: ArrayLike, classes: Sequence[Any]) -> NDArray[np.int64]:
    """Counts with a row for each true class and a column for each predicted one, in the order of `classes`."""
    return confusion_matrix(truth, predicted, labels=list(classes))


def per_class_accuracy(confusion: NDArray[Any]) -> NDArray[np.float64]:
    """Each class's recall, from counts of shape (..., classes, classes). NaN for a class with no samples."""
    totals = confusion.sum(axis=-1)
    return np.diagonal(confusion, axis1=-2, axis2=-1) / np.where(totals > 0, totals, np.nan)
