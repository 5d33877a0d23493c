"""The paper's validation as it describes it, which leaks twice.

A recording's PLI and wPLI are two samples in random folds, so a test sample's near-copy is mostly in training.
And the result is the best point of the grid, read off the test folds. Meaningless labels go the same way.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eeg_intent.decoding.classifiers import paper_scores_by_share
from eeg_intent.decoding.design import Design, SampleInfo
from eeg_intent.decoding.graph_grid import ModelScore
from eeg_intent.decoding.nuisance import Nuisance, centre_within
from eeg_intent.decoding.ranking import SHARES, rank_features
from eeg_intent.decoding.scores import Score, balanced_accuracy, confusion_of, labelling_accuracies, score
from eeg_intent.settings import ClassifySettings
from hidden_state_tools.console import track
from hidden_state_tools.metrics import per_class_accuracy
from hidden_state_tools.workers import in_workers


class PaperResult(NamedTuple):
    best: Score  # Its samples are the features' samples, each twice.
    winner: str
    models: dict[str, ModelScore]
    labels: NDArray[np.uint8]


def paper_scheme(
    by_band: Mapping[str, NDArray[Any]], design: Design, names: Sequence[str], settings: ClassifySettings, jobs: int
) -> PaperResult:
    """A band's values are samples x 2 estimators x windows x metrics. Both of a pair get the same shuffled label."""
    subjects, runs, trials = design.samples
    twins = replace(
        design,
        samples=SampleInfo(subjects.repeat(2), runs.repeat(2), trials.repeat(2)),
        labellings=np.repeat(design.labellings[:, : 1 + settings.permutations], 2, axis=0),
    )
    samples, bands = len(twins.labels), list(by_band)
    fold_of = np.random.default_rng(settings.seed).permutation(samples) % settings.folds
    everything = Nuisance(np.ones((samples, 1)), np.ones(samples, bool))
    ranked = [
        rank_features(
            centre_within(own, design.groups).reshape(samples, 1, *own.shape[2:]), everything, settings.ranking == "raw"
        ).values
        for own in by_band.values()
    ]
    cases = list(product(range(len(bands)), (fold_of == fold for fold in np.unique(fold_of))))
    centred = ((ranked[band] - ranked[band][~test].mean(axis=0), test) for band, test in cases)
    tasks = (partial(paper_scores_by_share, own, twins.labellings, test, names, settings.seed) for own, test in centred)
    shape = len(names), len(bands), len(SHARES), twins.labellings.shape[1], samples, len(design.classes)
    scores = np.empty(shape, np.float32)
    for (band, test), own in zip(
        track(cases, "The paper's grid, for true and meaningless labels"), in_workers(tasks, jobs), strict=True
    ):
        scores[:, band][..., test, :] = own

    predicted = scores.argmax(axis=-1).reshape(-1, *shape[3:5])
    accuracies = np.array([labelling_accuracies(own.T, twins.labellings) for own in predicted]).reshape(shape[:4])
    models = {}
    for name, own, reached in zip(names, scores[:, :, :, 0], accuracies, strict=True):
        confusions = confusion_of(twins.labels, own)
        band, share = np.unravel_index(reached[..., 0].argmax(), reached.shape[:2])
        models[name] = ModelScore(
            **vars(replace(score(twins, own[band, share]), shuffled=reached.max(axis=(0, 1))[1:])),
            choices=[(bands[band], SHARES[share])],
            curves=per_class_accuracy(confusions),
            band_confusions=confusions[np.arange(len(bands)), balanced_accuracy(confusions).argmax(axis=1)],
        )
    winner = max(models, key=lambda name: models[name].accuracy)
    return PaperResult(
        replace(models[winner], shuffled=accuracies.max(axis=(0, 1, 2))[1:]), winner, models, twins.labels
    )
