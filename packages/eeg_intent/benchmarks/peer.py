"""The paper's pipeline from the usual libraries, with one thread in each process."""

import time
import warnings
from pathlib import Path
from typing import Any

import bct
import mne
import numpy as np
from mne_connectivity import spectral_connectivity_epochs
from numpy.typing import NDArray
from scipy.sparse.csgraph import floyd_warshall
from scipy.spatial.distance import squareform
from sklearn.covariance import OAS
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from eeg_intent.settings import BANDS, PASS_BAND

REGIONS, WINDOWS, NULL_GRAPHS = 84, 63, 10
CLASSIFIERS = {
    "svm": SVC(kernel="linear", class_weight="balanced"),
    "mlp": MLPClassifier((64,), solver="lbfgs", alpha=1.0, max_iter=50, random_state=0),
    "lda": LinearDiscriminantAnalysis("lsqr", covariance_estimator=OAS(store_precision=False)),
}


def seconds_a_subject(path: Path, rate: int | None) -> float:
    """The networks are timed on one condition of three. `rate` is one to resample to.

    The peer is handed a finished inverse operator, and computes only the two costly metrics of two estimators.
    """
    mne.set_log_level("error")
    started = time.perf_counter()
    raw = mne.io.read_raw(path, preload=True).filter(*PASS_BAND, picks="all").set_eeg_reference("average")
    raw = mne.preprocessing.EOGRegression().fit(raw).apply(raw, copy=False)
    epochs = mne.Epochs(raw, tmin=-0.65, tmax=2.5, picks="eeg", preload=True)
    epochs = epochs.resample(rate) if rate else epochs
    cleaned = time.perf_counter()

    generator = np.random.default_rng(0)
    trials = generator.normal(size=(REGIONS, len(epochs.ch_names))) @ epochs[next(iter(epochs.event_id))].get_data()
    centres = np.array([np.mean(band) for band in BANDS.values()])
    options = {"sfreq": epochs.info["sfreq"], "mode": "cwt_morlet", "cwt_freqs": centres, "cwt_n_cycles": 3}
    for connectivity in spectral_connectivity_epochs(trials, method=["pli", "wpli"], **options):
        by_time = connectivity.get_data("dense")[np.tril_indices(REGIONS, -1)]
        for window in np.array_split(by_time, WINDOWS, axis=-1):
            for weights in window.mean(axis=-1).T:
                for own in (weights, *(generator.permutation(weights) for _ in range(NULL_GRAPHS))):
                    matrix = squareform(own)
                    floyd_warshall(bct.invert(matrix), directed=False)
                    bct.clustering_coef_wu(matrix)
    return cleaned - started + len(epochs.event_id) * (time.perf_counter() - cleaned)


def grid_point(values: NDArray[Any], labels: NDArray[Any], share: float, name: str) -> float:
    """The accuracy in five folds of one band's samples x features, with the settings that `classify` uses."""
    top = values[:, np.argsort(-values.var(axis=0))[: round(share * values.shape[1])]]
    with warnings.catch_warnings(action="ignore"):
        folds = KFold(5, shuffle=True, random_state=0)
        return cross_val_score(CLASSIFIERS[name], (top - top.mean(axis=0)) / top.std(), labels, cv=folds).mean()
