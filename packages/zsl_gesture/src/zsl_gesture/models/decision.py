"""Seen or unseen: the trade-off, and the bias that settles it."""

from typing import NamedTuple

import numpy as np
from scipy.stats import mannwhitneyu

from hidden_state_tools.metrics import harmonic_mean
from zsl_gesture.motion.clip import Array

_SIGNIFICANCE = 0.05
_MOST_SEEN_IN_POOL = 0.8
_LOOK_ALIKES = 0.25  # Emotions overlap, so a pool without any seen class still gives about this ratio.


class Stakes(NamedTuple):
    """Each clip's lead of the best unseen word over the best seen one, and what it adds to an accuracy.

    A clip earns its `seen` stake while it is called seen, and its `unseen` stake while it is called unseen.
    """

    margins: Array
    seen: Array
    unseen: Array


def stakes(scores: Array, truth: Array, seen: int) -> Stakes:
    """For clips x classes scores, the seen classes first, and accuracies that are means over the classes present."""
    among_seen, among_unseen = scores[:, :seen], scores[:, seen:]
    counts = np.bincount(truth, minlength=scores.shape[1])
    present = np.maximum([np.count_nonzero(counts[:seen]), np.count_nonzero(counts[seen:])], 1)
    return Stakes(
        among_unseen.max(axis=1) - among_seen.max(axis=1),
        (among_seen.argmax(axis=1) == truth) / counts[truth] / present[0],
        (seen + among_unseen.argmax(axis=1) == truth) / counts[truth] / present[1],
    )


def trade_off(at_stake: Stakes) -> tuple[Array, Array, Array]:
    """Rising biases for the unseen words, one in each gap between margins, with the seen and unseen accuracies."""
    order = np.argsort(-at_stake.margins, kind="stable")
    edges = -at_stake.margins[order]
    biases = np.concatenate([[edges[0] - 1], (edges[:-1] + edges[1:]) / 2, [edges[-1] + 1]])
    lost, won = (np.append(0, stake[order].cumsum()) for stake in (at_stake.seen, at_stake.unseen))
    return biases, lost[-1] - lost, won


def best_bias(at_stake: Stakes) -> float:
    """The middle of the biases whose harmonic mean is within 3% of the best: the very peak is mostly noise."""
    biases, seen, unseen = trade_off(at_stake)
    means = harmonic_mean(np.maximum(seen, 0), np.maximum(unseen, 0))
    near_best = biases[means >= 0.97 * means.max()]
    return float(near_best[0] + near_best[-1]) / 2


def pool_stands_out(labelled: Array, pool: Array) -> bool:
    """Whether held-out scores are clearly higher in the pool. If not, it shows nothing of any unseen class."""
    return bool(mannwhitneyu(pool, labelled, alternative="greater").pvalue < _SIGNIFICANCE)


def seen_share_of_pool(labelled: Array, pool: Array) -> float:
    """How much of the pool is of seen classes, from held-out scores that are high for pool-like clips.

    Below a low score nearly all clips are of seen classes, so the two sets' shares there give the ratio.
    """
    shares = np.linspace(0.1, 0.9, 17)
    ratios = (pool[:, None] <= np.quantile(labelled, shares)).mean(axis=0) / shares
    # A margin for sampling error keeps the smallest shares, which are the noisiest, from always winning.
    ratio = ratios[np.argmin(ratios + 0.5 / np.sqrt(len(pool)) / shares)]
    return float(np.clip((ratio - _LOOK_ALIKES) / (1 - _LOOK_ALIKES), 0, _MOST_SEEN_IN_POOL))


def equal_error_threshold(lower: Array, higher: Array) -> float:
    """The value with as large a share of `lower` above it as of `higher` below it. In a gap, its middle."""
    shares = np.linspace(0, 1, 1001)
    from_lower, from_higher = np.quantile(lower, 1 - shares), np.quantile(higher, shares)
    crossing = min((from_lower > from_higher).sum(), len(shares) - 1)
    return float(from_lower[crossing] + from_higher[crossing]) / 2
