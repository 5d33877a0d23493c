"""Where the clips of a word lie: a Gaussian process from meanings to prototypes, refined on the unlabelled pool.

A clip is its class's prototype plus unit noise. Along each axis, a prototype is what the body cues expect of
the word, plus a smooth function of its meaning, plus a part of its own.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from zsl_gesture.models.prototypes.space import View
from zsl_gesture.motion.clip import Array
from zsl_gesture.motion.poses import length
from zsl_gesture.semantics.classes import Words

_COMPONENTS = 16
_LEADING = 10  # Later components count less and less: a few classes cannot show how meaning bears on them.
_CUE_STRENGTH = 0.4  # Standard deviations of a cue for one unit of affect.
_OWN_VARIANCE = 0.3
_OFFSET_VARIANCE = 3.0
_ROUNDS = 3  # Of self-training. More let the classes drift to whatever varies most in the pool.
SHARPNESS = 1.5
_UNEVENNESS = 0.15  # The expected squared distance of a pool's class shares from equal ones.
_MOST_OFFSET = 0.3  # A class that the pool plainly lacks is not forced upon it.


@dataclass(frozen=True)
class Frame:
    """From a view to the axes of the prototypes, along which a class has unit spread."""

    centre: Array
    axes: Array
    cue_shifts: Array  # The smallest move along the axes that raises one cue by one standard deviation.
    variances: Array  # Of prototypes, along each axis.

    @classmethod
    def fit(cls, view: View, targets: Array, seen: int) -> Self:
        raw = _leading(view)
        centre = raw.mean(axis=0)
        # In this order, so that the cues add only what the components lack.
        covariance = np.cov(raw.T, bias=True)
        axes = np.linalg.inv(np.linalg.cholesky(covariance + np.diag(0.01 * covariance.diagonal() + 1e-12))).T
        points = (raw - centre) @ axes
        cues = view.cues / np.maximum(view.cues.std(axis=0), 1e-6)
        loadings = points.T @ cues / len(points)
        shifts = np.linalg.solve(loadings.T @ loadings + 0.1 * np.eye(cues.shape[1]), loadings.T)

        members = [points[targets == target] for target in range(seen)]
        scatter = sum(len(own) * own.var(axis=0) for own in members)
        within = (scatter + 5) / (sum(map(len, members)) - seen + 5)
        between = np.var([own.mean(axis=0) for own in members], axis=0, ddof=1) / within
        between = np.maximum(between - np.mean([1 / len(own) for own in members]), 0)
        return cls(centre, axes / np.sqrt(within), shifts / np.sqrt(within), (between + between.mean()) / 2 + 0.005)

    def __call__(self, view: View) -> Array:
        return (_leading(view) - self.centre) @ self.axes

    @property
    def emphasis(self) -> Array:
        components = len(self.variances) - len(self.cue_shifts)
        return np.append(np.minimum(1, _LEADING / np.arange(1, components + 1)) ** 2, np.ones(len(self.cue_shifts)))


@dataclass(frozen=True)
class WordModel:
    frame: Frame
    prototypes: Array  # Of the classes.
    coefficients: Array  # Of the process, for other words.
    offsets: Array  # Of the classes' scores, which even out the pool's classes.

    @classmethod
    def fit(cls, frame: Frame, points: Array, labels: Array, pool: Array, words: Words, seen: int) -> Self:
        """`labels` is clips x classes, with a 1 where a class is known. `pool` is each clip's chance to be unseen."""
        expected, unseen = _expected(frame, words, words), np.arange(len(words.names)) >= seen
        prior = np.linalg.inv(_covariance(words, words) + _OWN_VARIANCE * np.eye(len(unseen)))

        def posterior(precision: Array, sums: Array) -> Array:
            systems = prior / frame.variances[:, None, None] + precision
            return expected + np.linalg.solve(systems, (sums - precision @ expected).T[..., None])[..., 0].T

        precision, sums = np.diag(labels.sum(axis=0)), labels.T @ points
        # At first, the pool tells only the mean of its classes: the less surely, the further apart they lie.
        even, trust = unseen / max(unseen.sum(), 1), 1 / (1 + _UNEVENNESS * pool.sum() * frame.variances.mean())
        prototypes = posterior(
            precision + trust * pool.sum() * np.outer(even, even), sums + trust * np.outer(even, pool @ points)
        )
        offsets, shares = np.zeros(len(unseen)), np.zeros_like(labels)
        for remaining in reversed(range(_ROUNDS + 1 if pool.any() else 0)):
            shares[:, unseen], offsets[unseen] = _even_shares(_closeness(frame, points, prototypes[unseen]), pool)
            if remaining:
                prototypes = posterior(precision + np.diag(shares.sum(axis=0)), sums + shares.T @ points)
        return cls(frame, prototypes, prior @ (prototypes - expected), offsets)

    def predict(self, words: Words, classes: Words) -> Array:
        """The prototypes of words that were not among the `classes`."""
        return _expected(self.frame, words, classes) + _covariance(words, classes) @ self.coefficients

    def class_closeness(self, points: Array) -> Array:
        return self.closeness(points, self.prototypes) + self.offsets

    def left_out_closeness(self, points: Array, labels: Array) -> Array:
        """Of the training clips: less, to first order, what each gains by having pulled its own prototype."""
        pulls = 1 / (labels.sum(axis=0)[:, None] + 1 / (_OWN_VARIANCE * self.frame.variances))
        gains = (np.square(points - labels @ self.prototypes) * (labels @ pulls)) @ self.frame.emphasis
        return self.class_closeness(points) - labels * gains[:, None]

    def closeness(self, points: Array, prototypes: Array) -> Array:
        return _closeness(self.frame, points, prototypes)


def _leading(view: View) -> Array:
    return np.hstack([view.components[:, :_COMPONENTS], view.cues])


def _closeness(frame: Frame, points: Array, prototypes: Array) -> Array:
    """Log-likelihoods, less what all prototypes share."""
    weighted = prototypes * frame.emphasis
    return points @ weighted.T - (prototypes * weighted).sum(axis=1) / 2


def _even_shares(closeness: Array, weights: Array) -> tuple[Array, Array]:
    """Each clip's weight shared among the classes towards equal totals, and the offsets that do it."""
    offsets = np.zeros(closeness.shape[1])
    for _ in range(20):
        shares = softmax(SHARPNESS * (closeness + offsets), axis=1) * weights[:, None]
        offsets -= np.log(shares.sum(axis=0) / weights.sum() * len(offsets) + 1e-6) / SHARPNESS
        offsets = (offsets - offsets.mean()).clip(-_MOST_OFFSET, _MOST_OFFSET)
    return shares, offsets


def _expected(frame: Frame, words: Words, classes: Words) -> Array:
    """Aroused and intense emotions move more, pleasant and dominant ones lift the head, dominant ones take room."""
    if words.affect is None or classes.affect is None:
        return np.zeros((len(words.names), len(frame.variances)))

    def cues(affect: Array) -> Array:
        valence, arousal, dominance = affect.T
        return np.column_stack([arousal + length(affect) / 2, (valence + dominance) / 2, dominance])

    return _CUE_STRENGTH * (cues(words.affect) - cues(classes.affect).mean(axis=0)) @ frame.cue_shifts


def _covariance(words: Words, classes: Words) -> Array:
    """Between the prototypes of words and of classes. Distances count in units of the classes' own spread."""

    def distances(own: Array, theirs: Array) -> Array:
        return cdist(own, theirs, "sqeuclidean") / max(theirs.var(axis=0).sum(), 1e-12)

    apart = distances(words.vectors, classes.vectors)
    if words.affect is not None and classes.affect is not None:
        apart = 0.2 * apart + 0.8 * distances(words.affect, classes.affect)
    return 1.25 * np.exp(-0.4 * apart) + _OFFSET_VARIANCE
