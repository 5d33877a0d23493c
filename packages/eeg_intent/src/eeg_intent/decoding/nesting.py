"""Folds by subject, shuffles that respect them, and the choice of a model inside each training set."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray


def subject_folds(subjects: NDArray[Any], folds: int, generator: Generator) -> NDArray[np.int64]:
    """Each sample's fold. A subject's samples share one."""
    names, members = np.unique(subjects, return_inverse=True)
    return (generator.permutation(len(names)) % folds)[members]


def shuffles_within(labels: NDArray[Any], subjects: NDArray[Any], count: int, generator: Generator) -> NDArray[Any]:
    """count x samples: the labels, permuted within each subject."""
    shuffled = np.tile(labels, (count, 1))
    for subject in np.unique(subjects):
        shuffled[:, subjects == subject] = generator.permuted(shuffled[:, subjects == subject], axis=1)
    return shuffled


def held_out_sets(folds: int) -> list[tuple[int, ...]]:
    """Every fold, and every pair. The model without folds a and b serves the inner loop of both."""
    return [held for size in (1, 2) for held in combinations(range(folds), size)]


def nested_predictions(
    predictions: Mapping[tuple[int, ...], NDArray[Any]], labellings: NDArray[Any], fold_of: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Predict each fold with the candidate that scores best on the other folds, trained without that fold.

    Args:
        predictions: for each of `held_out_sets`, candidates x labellings x held-out samples.
        labellings: labellings x samples. The choice is repeated for each.

    Returns:
        Predicted labels (labellings x samples), and the chosen candidates (folds x labellings).
    """
    predicted, choices = np.empty_like(labellings), []
    for fold in range(fold_of.max() + 1):
        hits: Any = 0
        for held, guesses in predictions.items():
            if len(held) == 2 and fold in held:
                inner = np.isin(fold_of, held) & (fold_of != fold)
                hits = hits + (guesses[..., inner[np.isin(fold_of, held)]] == labellings[:, inner]).sum(axis=-1)
        choices.append(hits.argmax(axis=0))
        predicted[:, fold_of == fold] = predictions[fold,][choices[-1], np.arange(len(labellings))]
    return predicted, np.array(choices)
