"""The default model: a ridge classifier for each block, weighted by how well it does on inner folds.

Ridge is linear in its targets, so one solution serves the true labels and all their shuffles.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import joblib
import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from eeg_intent.decoding.blocks import BlockKey
from eeg_intent.decoding.design import Design, Split
from eeg_intent.decoding.linear_model import Term
from eeg_intent.decoding.scores import Score, best_class, sample_shares, score
from hidden_state_tools.console import track

# In units of a sample's mean squared norm. Accuracy was flat from a third of this to three times it.
_PENALTY = 3.0
# A block's weight is this power of its correlation with the labels. Lower ones let many idle blocks drown a few good.
_SHARPNESS = 3
_SAMPLES_WORTH_THREADS = 300


class _BlockResult(NamedTuple):
    scores: NDArray[np.float32]  # Samples x classes x labellings, held out and weighted.
    alone: NDArray[np.float32]  # Samples x classes, for the true labels, held out and not weighted.
    term: Term  # Its part in the model that is trained on all samples.


@dataclass(frozen=True)
class Fusion:
    design: Design
    by_family: dict[str, NDArray[np.float32]]  # Samples x classes x labellings.
    by_block: dict[BlockKey, NDArray[np.float32]]  # Samples x classes: each block alone, for the true labels.
    terms: list[Term]

    def score(self, *families: str) -> Score:
        """Of these families, or of all."""
        scores = np.sum([self.by_family[name] for name in families or self.by_family], axis=0)
        return score(self.design, scores[..., 0], best_class(scores))


def fuse(
    keys: Sequence[BlockKey],
    values_of: Callable[[BlockKey], NDArray[Any]],
    design: Design,
    jobs: int,
    title: str = "Blocks",
) -> Fusion:
    """`values_of` gives a block as samples x features."""
    threads = jobs if len(design.labels) >= _SAMPLES_WORTH_THREADS else 1
    parallel = joblib.Parallel(threads, backend="threading", return_as="generator")
    fusion = Fusion(design, {}, {}, [])
    results = parallel(joblib.delayed(lambda key: _fit_block(key, values_of(key), design))(key) for key in keys)
    for key, result in zip(track(keys, title), results, strict=True):
        fusion.by_family[key.family] = fusion.by_family.get(key.family, 0) + result.scores
        fusion.by_block[key] = result.alone
        if result.term.weights.any():
            fusion.terms.append(result.term)
    return fusion


def _fit_block(key: BlockKey, values: NDArray[np.float32], design: Design) -> _BlockResult:
    held_out = {parts: _held_out_scores(values, design.targets, split) for parts, split in design.splits.items()}
    scores, unweighted = np.empty_like(design.targets), np.empty_like(design.targets)
    alone = np.empty(scores.shape[:2], np.float32)
    for fold in design.folds:
        split, inner = design.splits[fold], design.inner_splits(fold)
        weight, midpoint = _calibrate(
            np.concatenate([held_out[own.parts][design.part_of[own.test] == part] for part, own in inner]),
            np.concatenate([design.targets[design.part_of == part] for part, _ in inner]),
        )
        unweighted[split.test] = held_out[fold]
        # A score estimates how far a class is above its share, so dividing by that treats all classes alike.
        balanced = (held_out[fold] - midpoint) / split.priors
        scores[split.test], alone[split.test] = balanced * weight, balanced[..., 0]

    everything = design.whole
    standard, spread = _standardised(values, everything)
    weight, midpoint = _calibrate(unweighted[..., :1], design.targets[..., :1])
    scale = weight * (everything.learnable / everything.priors)[:, 0]
    weights = ridge_map(standard) @ design.targets[..., 0] / spread[:, None] * scale
    return _BlockResult(scores, alone, Term.of(key, values, weights, midpoint[:, 0] * scale, everything))


def _held_out_scores(values: NDArray[np.float32], targets: NDArray[np.float32], split: Split) -> NDArray[np.float32]:
    """Held-out samples x classes x labellings. The held-out labels are cut away here, before anything is fitted."""
    standard, known = _standardised(values, split)[0], targets[~split.test]
    scores = np.linalg.multi_dot(
        [standard[split.test], ridge_map(standard[~split.test]), known.reshape(len(known), -1)]
    )
    return scores.reshape(-1, *targets.shape[1:]) * split.learnable


def _standardised(values: NDArray[np.float32], split: Split) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """By the training samples. Returns the features' spreads too."""
    residuals = split.nuisance.remove(values)
    training = residuals[~split.test]
    spread = np.sqrt(np.einsum("sf,sf->f", training, training) / len(training))
    # A feature that is constant but for rounding must not be blown up.
    spread[spread <= 1e-5 * np.abs(values[~split.test][:8]).max(axis=0) + 1e-30] = np.inf
    return residuals / spread, spread


def ridge_map(training: NDArray[np.float32]) -> NDArray[np.float32]:
    """Features x samples: (X'X + penalty I)^-1 X', which turns any targets into weights. X is standardised."""
    samples, features = training.shape
    gram = training.T @ training if features < samples else training @ training.T
    gram[np.diag_indices_from(gram)] += _PENALTY * features
    inverse = linalg.inv(gram, overwrite_a=True, check_finite=False)
    return inverse @ training.T if features < samples else training.T @ inverse


def _calibrate(scores: NDArray[np.float32], targets: NDArray[np.float32]) -> tuple[NDArray[Any], NDArray[Any]]:
    """From held-out scores, for each labelling: the block's weight, and the classes' scores midway between them.

    The weight is max(r, 0)^3 over the scores' spread, r being their correlation with the targets.
    """
    shares = sample_shares(targets)
    midpoint = np.einsum("sl,scl->cl", shares, scores)
    centred = scores - midpoint
    weighted = centred * shares[:, None]
    spread = np.sqrt(np.einsum("scl,scl->l", weighted, centred)) + 1e-20
    correlation = np.einsum("scl,scl->l", weighted, targets) / spread / np.float32(1 - 1 / scores.shape[1]) ** 0.5
    return np.maximum(correlation, 0) ** _SHARPNESS / spread, midpoint
