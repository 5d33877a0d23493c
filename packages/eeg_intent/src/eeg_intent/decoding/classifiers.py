"""The classifiers of the paper's graph features. All treat the classes as equally common."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.covariance import OAS
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC

from eeg_intent.decoding.perceptron import mlp_probabilities
from eeg_intent.decoding.ranking import rotations_by_share

RIDGE = "ridge"
# In units of the mean eigenvalue, strongest first: a tie goes to the simpler model.
RIDGE_PENALTIES = (10.0, 1.0, 0.1)


def ridge_fit(training: NDArray[Any], targets: NDArray[Any], shares: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Weights as penalties x axes x classes x labellings, and the scores midway between the classes.

    The `training` columns are centred and orthogonal, which makes the solution a division. `targets` is samples x
    classes x labellings, and `shares` weighs the samples so that the classes are equal.
    """
    samples, axes = training.shape
    energies = (training**2).sum(axis=0) + samples * np.array(RIDGE_PENALTIES, np.float32)[:, None]
    weights = np.tensordot(training, targets, (0, 0)) / energies[..., None, None]
    # With as many axes as samples, the middle between the class means is mostly the noise of the rarer class.
    middles = training.T @ shares * (2 * axes < samples)
    return weights, np.einsum("al,pacl->pcl", middles, weights)


def paper_scores_by_share(
    ranked: NDArray[Any], labellings: NDArray[Any], test: NDArray[np.bool_], names: Sequence[str], seed: int
) -> NDArray[np.float32]:
    """Classifiers x shares x labellings x test samples x classes. `ranked` is centred on the training samples."""
    by_share = [ranked[:, : len(rotation)] @ rotation for rotation in rotations_by_share(ranked[~test])]
    known, classes = labellings[~test].T, labellings.max() + 1
    return np.array(
        [
            [[paper_scores(name, own[~test], labels, own[test], classes, seed) for labels in known] for own in by_share]
            for name in names
        ]
    )


def paper_scores(
    name: str, training: NDArray[Any], labels: NDArray[Any], test: NDArray[Any], classes: int, seed: int
) -> NDArray[np.float32]:
    """Test samples x classes, from one of the paper's classifiers. The paper states no settings for them."""
    present, numbers, counts = np.unique(labels, return_inverse=True, return_counts=True)
    scores = np.full((len(test), classes), -np.inf, np.float32)
    if len(present) == 1 or not training.any():
        scores[:, present] = 0
        return scores
    if name == "mlp":
        scores[:, present] = mlp_probabilities(training, numbers, test, seed) / counts
        return scores
    with warnings.catch_warnings(), sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        warnings.filterwarnings("ignore", "Only one sample available|The number of unique classes")
        if name == "svm":
            model = SVC(kernel="linear", class_weight="balanced")
        else:
            equal = np.full(len(present), 1 / len(present))
            model = LinearDiscriminantAnalysis("lsqr", priors=equal, covariance_estimator=OAS(store_precision=False))
        decisions = model.fit(training, labels).decision_function(test)
    scores[:, present] = np.c_[-decisions, decisions] if len(present) == 2 else decisions
    return scores
