"""The paper's graph features without its leak: band and share of features are chosen inside the training folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eeg_intent.decoding.blocks import GRAPH, BlockKey
from eeg_intent.decoding.classifiers import RIDGE, RIDGE_PENALTIES, paper_scores_by_share, ridge_fit
from eeg_intent.decoding.design import Design, Split
from eeg_intent.decoding.linear_model import Term
from eeg_intent.decoding.nuisance import Nuisance, centre_within
from eeg_intent.decoding.ranking import SHARES, rank_features, rotations_by_share
from eeg_intent.decoding.scores import Score, balanced_accuracy, best_class, confusion_of, sample_shares, score
from hidden_state_tools.console import track
from hidden_state_tools.metrics import per_class_accuracy
from hidden_state_tools.workers import in_workers


@dataclass(frozen=True)
class ModelScore(Score):
    choices: list[tuple[str, float]]  # The band and the share of features that each fold chose.
    # Bands x shares x classes: held-out accuracy with nothing chosen. Its maximum is no result.
    curves: NDArray[np.float64]
    band_confusions: NDArray[np.int64]  # Bands x classes x classes, with only the share chosen.


class Grid(NamedTuple):
    models: dict[str, ModelScore]
    term: Term  # The ridge classifier, chosen and trained on all samples.


class _Fit(NamedTuple):
    """One model on one split. Its candidates are shares x penalties, flattened."""

    gains: NDArray[np.float32]  # Parts x candidates x labellings: hits, each weighted by its class's rarity.
    predicted: NDArray[np.uint8] | None  # Of a fold: candidates x samples x labellings.
    scores: NDArray[np.float32] | None  # Of a fold: candidates x samples x classes, for the true labels.


def search_grid(
    by_band: Mapping[str, NDArray[Any]],
    design: Design,
    raw_ranking: bool,
    classifiers: Sequence[str] = (),
    seed: int = 0,
    jobs: int = 1,
) -> Grid:
    """A band's values are samples x estimators x windows x metrics."""
    bands = list(by_band)
    centred = [centre_within(own, design.groups) for own in by_band.values()]
    cases = list(product(design.splits.values(), centred))
    fits = {RIDGE: [_fit_ridge(values, design, split, raw_ranking) for split, values in cases]}
    if classifiers:
        tasks = (
            partial(_fit_classifiers, values, design.labels, split.nuisance, raw_ranking, classifiers, seed)
            for split, values in cases
        )
        fitted = [own for _, own in zip(track(cases, "The paper's classifiers"), in_workers(tasks, jobs), strict=True)]
        for name in classifiers:
            fits[name] = [
                _summary(own[name] if split.learnable[:, 0].all() else np.zeros_like(own[name]), design, split)
                for own, (split, _) in zip(fitted, cases, strict=True)
            ]
    by_split = {
        name: {parts: own[index * len(bands) :][: len(bands)] for index, parts in enumerate(design.splits)}
        for name, own in fits.items()
    }
    models = {name: _nested_score(own, design, bands) for name, own in by_split.items()}
    accuracies = balanced_accuracy(confusion_of(design.labels, _true_scores(by_split[RIDGE], design)))
    band, share, penalty = np.unravel_index(accuracies.argmax(), (len(bands), len(SHARES), len(RIDGE_PENALTIES)))
    return Grid(
        models, _final_term(BlockKey(GRAPH, bands[band]), centred[band], design, raw_ranking, int(share), int(penalty))
    )


def _fit_ridge(values: NDArray[Any], design: Design, split: Split, raw_ranking: bool) -> _Fit:
    """The held-out labels are cut away here, before anything is fitted."""
    ranked, known = rank_features(values, split.nuisance, raw_ranking).values, design.targets[~split.test]
    balanced, shares = known * (split.learnable / split.priors), sample_shares(known)
    summaries = []
    for rotation in rotations_by_share(ranked[~split.test]):
        coordinates = (ranked[:, : len(rotation)] @ rotation).astype(np.float32)
        weights, midpoints = ridge_fit(coordinates[~split.test], balanced, shares)
        scores = coordinates[split.test] @ weights.reshape(*weights.shape[:2], -1)
        summaries.append(
            _summary(scores.reshape(*scores.shape[:2], *known.shape[1:]) - midpoints[:, None], design, split)
        )
    gains, predicted, scores = zip(*summaries, strict=True)
    outer = split.parts in design.folds
    return _Fit(np.concatenate(gains, axis=1), *(np.concatenate(own) if outer else None for own in (predicted, scores)))


def _fit_classifiers(
    values: NDArray[Any], labels: NDArray[Any], nuisance: Nuisance, raw_ranking: bool, names: Sequence[str], seed: int
) -> dict[str, NDArray[np.float32]]:
    """For each, shares x held-out samples x classes x 1."""
    ranked = rank_features(values, nuisance, raw_ranking).values
    scores = paper_scores_by_share(ranked, labels[:, None], ~nuisance.training, names, seed)
    return dict(zip(names, np.moveaxis(scores, 2, -1), strict=True))


def _summary(scores: NDArray[np.float32], design: Design, split: Split) -> _Fit:
    """Of candidates x held-out samples x classes x the first labellings."""
    predicted, labellings = best_class(scores), design.labellings[split.test, : scores.shape[-1]]
    worth = np.minimum(
        1 / np.take_along_axis(split.priors[:, : scores.shape[-1]], labellings, axis=0), len(design.labels)
    )
    in_part = (design.part_of[split.test] == np.arange(design.part_of.max() + 1)[:, None]).astype(np.float32)
    gains = (in_part @ ((predicted == labellings) * worth)).swapaxes(0, 1)
    return _Fit(gains, predicted, scores[..., 0].copy()) if split.parts in design.folds else _Fit(gains, None, None)


def _true_scores(fits: Mapping[tuple[int, ...], Sequence[_Fit]], design: Design) -> NDArray[np.float32]:
    """Bands x candidates x samples x classes, held out."""
    by_fold = np.concatenate([[fit.scores for fit in fits[fold]] for fold in design.folds], axis=2)
    return by_fold[:, :, np.argsort(np.argsort(design.fold_of, kind="stable"))]


def _nested_score(fits: Mapping[tuple[int, ...], Sequence[_Fit]], design: Design, bands: Sequence[str]) -> ModelScore:
    """Predicts each fold with the candidate that does best on the other parts, trained without that fold."""
    scores = _true_scores(fits, design)
    _, candidates, samples, _ = scores.shape
    labellings = fits[design.folds[0]][0].gains.shape[-1]
    predicted, choices = np.empty((samples, labellings), np.uint8), []
    overall, by_band = np.empty_like(scores[0, 0]), np.empty_like(scores[:, 0])
    for fold in design.folds:
        test = design.splits[fold].test
        inner = [[fit.gains[part] for fit in fits[split.parts]] for part, split in design.inner_splits(fold)]
        gains = np.sum(inner, axis=0, dtype=float).round(2)  # So that rounding breaks no tie.
        band, candidate = np.divmod(gains.reshape(-1, labellings).argmax(axis=0), candidates)
        predicted[test] = np.array([fit.predicted for fit in fits[fold]])[band, candidate, :, np.arange(labellings)].T
        overall[test] = scores[band[0], candidate[0], test]
        by_band[:, test] = scores[np.arange(len(bands)), gains[..., 0].argmax(axis=1)][:, test]
        choices.append((bands[band[0]], SHARES[candidate[0] * len(SHARES) // candidates]))
    # Of ridge's penalties, the curves show the middle one.
    variants = candidates // len(SHARES)
    return ModelScore(
        **vars(score(design, overall, predicted if labellings > 1 else None)),
        choices=choices,
        curves=per_class_accuracy(confusion_of(design.labels, scores[:, variants // 2 :: variants])),
        band_confusions=confusion_of(design.labels, by_band),
    )


def _final_term(
    key: BlockKey, values: NDArray[Any], design: Design, raw_ranking: bool, share: int, penalty: int
) -> Term:
    everything = design.whole
    ranked, order, spread = rank_features(values, everything.nuisance, raw_ranking)
    rotation = next(islice(rotations_by_share(ranked), share, None))
    top = slice(len(rotation))
    targets = design.targets[..., :1]
    rotated, midpoints = ridge_fit(
        ranked[:, top] @ rotation, targets * (everything.learnable / everything.priors)[:, :1], sample_shares(targets)
    )
    weights = np.zeros((len(order), len(design.classes)))
    weights[order[top]] = rotation @ rotated[penalty, ..., 0] / spread[top, None]
    return Term.of(key, values.reshape(len(values), -1), weights, midpoints[penalty, :, 0], everything)
