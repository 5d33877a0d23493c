"""Accuracy in held-out subjects, with every choice made inside the training folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from eeg_intent.decoding.models import paper_predictions, ridge_predictions
from eeg_intent.decoding.nesting import held_out_sets, nested_predictions, shuffles_within, subject_folds
from eeg_intent.decoding.ranking import SHARES, centre_within, coordinates_by_share, ranked_features
from eeg_intent.settings import ClassifySettings
from hidden_state_tools.console import progress
from hidden_state_tools.intervals import bootstrap_interval, permutation_p_value, proportion_interval
from hidden_state_tools.metrics import confusion_counts, per_class_accuracy

DEFAULT_MODEL = "ridge"


@dataclass(frozen=True)
class ModelScore:
    accuracy: float
    interval: tuple[float, float]
    confusion: NDArray[np.int64]
    choices: list[tuple[str, float]]  # The band and the share of features that each fold chose.
    # bands x shares x classes: held-out accuracy with nothing chosen. Its maximum is no result.
    curves: NDArray[np.float64]


@dataclass(frozen=True)
class Decoding:
    """The result is the default model's, which is fixed beforehand. `models` holds it and the paper's."""

    classes: list[str]
    bands: list[str]
    models: dict[str, ModelScore]
    shuffled_accuracies: NDArray[np.float64]
    scheme: str

    @property
    def accuracy(self) -> float:
        return self.models[DEFAULT_MODEL].accuracy

    @property
    def interval(self) -> tuple[float, float]:
        return self.models[DEFAULT_MODEL].interval

    @property
    def chance(self) -> float:
        return 1 / len(self.classes)

    @property
    def p_value(self) -> float:
        return permutation_p_value(self.accuracy, self.shuffled_accuracies)

    def table(self) -> list[dict[str, str]]:
        return [
            {
                "Model": f"{name} (default)" if name == DEFAULT_MODEL else name.upper(),
                "Accuracy": f"{score.accuracy:.1%}",
                "95% interval": "{:.1%} to {:.1%}".format(*score.interval),
                "Chance": f"{self.chance:.1%}",
                "p": f"{self.p_value:.3g}" if name == DEFAULT_MODEL else "-",
            }
            for name, score in self.models.items()
        ]


def decode(
    values: NDArray[Any],
    conditions: NDArray[Any],
    subjects: NDArray[Any],
    bands: Sequence[str],
    settings: ClassifySettings,
) -> Decoding:
    """`values` is samples x estimators x bands x windows x metrics, with one sample a subject and condition."""
    generator = np.random.default_rng(settings.seed)
    classes, labels = np.unique(conditions, return_inverse=True)
    folds = min(settings.folds, len(set(subjects)))
    fold_of = subject_folds(subjects, folds, generator)
    labellings = np.vstack([labels, shuffles_within(labels, subjects, settings.permutations, generator)])
    if settings.centre:
        values = centre_within(values, subjects)

    predictions = _predict_everywhere(values, labellings, fold_of, settings)
    scores, nested = {}, {}
    for name, own in predictions.items():
        # Candidates in the order band, share, penalty.
        flat = {held: guesses.reshape(-1, *guesses.shape[-2:]) for held, guesses in own.items()}
        nested[name], choices = nested_predictions(flat, labellings[: flat[0,].shape[1]], fold_of)
        by_subject = np.array(
            [
                confusion_counts(labels[subjects == s], nested[name][0, subjects == s], range(len(classes)))
                for s in np.unique(subjects)
            ]
        )
        places = zip(*np.unravel_index(choices[:, 0], own[0,].shape[:3])[:2], strict=True)
        confusion = by_subject.sum(axis=0)
        accuracy = float(_mean_accuracy(confusion))
        wilson = proportion_interval(accuracy, len(labels))
        scores[name] = ModelScore(
            accuracy,
            bootstrap_interval(by_subject, _mean_accuracy, settings.seed, at_least=wilson),
            confusion,
            [(bands[band], SHARES[share]) for band, share in places],
            _curves(own, labels, fold_of),
        )
    scheme = (
        f"{len(set(subjects))} subjects in {folds} folds, with band and share of features chosen inside the "
        f"training folds; {'' if settings.centre else 'not '}centred within each subject"
    )
    shuffled = (nested[DEFAULT_MODEL] == labellings)[1:].mean(axis=1)
    return Decoding(classes.tolist(), list(bands), scores, shuffled, scheme)


def _mean_accuracy(confusion: NDArray[Any]) -> NDArray[np.float64]:
    return per_class_accuracy(confusion).mean(axis=-1)


def _predict_everywhere(
    values: NDArray[Any], labellings: NDArray[Any], fold_of: NDArray[Any], settings: ClassifySettings
) -> dict[str, dict[tuple[int, ...], NDArray[Any]]]:
    """For each model and held-out set: bands x shares x variants x labellings x held-out samples."""
    held_sets, bands = held_out_sets(fold_of.max() + 1), values.shape[2]
    tasks = [
        joblib.delayed(_predict_band)(values[:, :, band], labellings, np.isin(fold_of, held), settings)
        for held, band in product(held_sets, range(bands))
    ]
    # The closed-form model alone is done before worker processes would have started.
    parallel = joblib.Parallel((settings.jobs or -1) if settings.classifier else 1, return_as="generator")
    done = []
    with threadpool_limits(1), progress("Fitting classifiers", len(tasks)) as report:
        for result in parallel(tasks):
            done.append(result)
            report(len(done))
    return {
        name: {
            held: np.array([result[name] for result in done[number * bands : (number + 1) * bands]])
            for number, held in enumerate(held_sets)
        }
        for name in done[0]
    }


def _predict_band(
    values: NDArray[Any], labellings: NDArray[Any], held_out: NDArray[np.bool_], settings: ClassifySettings
) -> dict[str, NDArray[Any]]:
    """The held-out labels are cut away here, before anything is fitted."""
    training, known = ~held_out, labellings[:, ~held_out]
    predictions: dict[str, list[Any]] = {name: [] for name in (DEFAULT_MODEL, *settings.classifier)}
    for coordinates in coordinates_by_share(ranked_features(values, training, settings.ranking == "raw"), training):
        train, test = coordinates[training], coordinates[held_out]
        predictions[DEFAULT_MODEL].append(ridge_predictions(train, known, test))
        for name in settings.classifier:
            predictions[name].append(paper_predictions(name, train, known[0], test, settings.seed)[None, None])
    return {name: np.array(own, np.min_scalar_type(labellings.max())) for name, own in predictions.items()}


def _curves(
    predictions: dict[tuple[int, ...], NDArray[Any]], labels: NDArray[Any], fold_of: NDArray[Any]
) -> NDArray[np.float64]:
    folds = range(fold_of.max() + 1)
    truth = np.concatenate([labels[fold_of == fold] for fold in folds])
    # Of ridge's penalties, the middle one.
    guesses = np.concatenate([predictions[fold,][:, :, predictions[fold,].shape[2] // 2, 0] for fold in folds], -1)
    return np.stack([(guesses[..., truth == label] == label).mean(axis=-1) for label in np.unique(labels)], -1)
