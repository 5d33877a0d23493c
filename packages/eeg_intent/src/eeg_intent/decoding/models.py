"""The classifiers. Each takes training coordinates and labels, and returns its labels for test coordinates."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.covariance import OAS
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

# In units of the mean eigenvalue, strongest first: a tie goes to the simpler model.
RIDGE_PENALTIES = (10.0, 1.0, 0.1)


def ridge_predictions(training: NDArray[Any], labellings: NDArray[Any], test: NDArray[Any]) -> NDArray[Any]:
    """Ridge regression on one-hot labels, for every penalty and every labelling at once.

    The `training` columns must be centred and orthogonal, which makes the solution a division.
    `labellings` is labellings x samples, and the result is penalties x labellings x test samples.
    """
    one_hot = np.eye(labellings.max() + 1)[labellings.T]
    projected = training.T @ one_hot.reshape(len(training), -1)
    energies = (training**2).sum(axis=0)
    scores = np.array([test / (energies + penalty * len(training)) @ projected for penalty in RIDGE_PENALTIES])
    return (scores.reshape(-1, len(test), *one_hot.shape[1:]) + one_hot.mean(axis=0)).argmax(axis=-1).swapaxes(1, 2)


def paper_predictions(
    name: str, training: NDArray[Any], labels: NDArray[Any], test: NDArray[Any], seed: int
) -> NDArray[Any]:
    """The labels that one of the paper's classifiers gives. The paper states no settings for them."""
    if name == "svm":
        model = SVC(kernel="linear")
    elif name == "lda":
        model = LinearDiscriminantAnalysis(solver="lsqr", covariance_estimator=OAS(store_precision=False))
    else:
        model = MLPClassifier((64,), solver="lbfgs", alpha=1.0, max_iter=50, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(training, labels).predict(test)
