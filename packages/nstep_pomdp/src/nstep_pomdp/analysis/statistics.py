"""Statistics of scores in strata: one array of seeds for each task, with the seeds on the last axis.

The interquartile mean, the probability of improvement and their bootstrap follow Agarwal et al. 2021.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import stats

Scores = NDArray[np.float64]
Strata = Sequence[Scores]
_RESAMPLES = 2000
_TAIL = 0.025


class Estimate(NamedTuple):
    """With its 95% interval, if every stratum has a second seed."""

    value: float
    low: float | None = None
    high: float | None = None


def interquartile_mean(strata: Strata) -> Scores:
    """The mean of the middle half of all scores. Tasks weigh alike, whatever their numbers of seeds."""
    scores = np.concatenate(strata, -1)
    weights = np.concatenate([np.full(own.shape[-1], 1 / own.shape[-1]) for own in strata]) / len(strata)
    order = scores.argsort(-1)
    in_middle = np.diff(weights[order].cumsum(-1).clip(0.25, 0.75), prepend=0.25)
    return 2 * (np.take_along_axis(scores, order, -1) * in_middle).sum(-1)


def probability_of_improvement(first: Strata, second: Strata) -> Scores:
    """The chance that a run of the first beats one of the second on a random task. A tie counts half."""
    shares = []
    for ours, theirs in zip(first, second, strict=True):
        count, rivals = ours.shape[-1], theirs.shape[-1]
        rank_sum = stats.rankdata(np.concatenate([ours, theirs], -1), axis=-1)[..., :count].sum(-1)
        shares.append((rank_sum - count * (count + 1) / 2) / (count * rivals))
    return np.mean(shares, axis=0)


def resampled(strata: Strata, generator: Generator) -> Strata:
    """A stratified bootstrap: each task's seeds drawn anew, along a new first axis whose first row is the original."""
    return [np.vstack([own, generator.choice(own, (_RESAMPLES, len(own)))]) for own in strata]


def bootstrap_estimate(values: Scores, fewest_seeds: int) -> Estimate:
    """From a statistic of `resampled` strata."""
    bounds = np.quantile(values[1:], [_TAIL, 1 - _TAIL]).tolist() if fewest_seeds > 1 else ()
    return Estimate(float(values[0]), *bounds)


def contrast(samples: Strata, weights: Sequence[float]) -> Estimate:
    """sum_i weight_i mean_i of independent samples, with Welch and Satterthwaite's t interval.

    A bootstrap of three seeds is far too narrow to base a verdict on.
    """
    value = float(np.dot(weights, [sample.mean() for sample in samples]))
    counts = np.array([len(sample) for sample in samples])
    if counts.min() < 2:
        return Estimate(value)
    variances = np.square(weights) * [sample.var(ddof=1) for sample in samples] / counts
    if not variances.any():
        return Estimate(value, value, value)
    freedom = 1 / np.sum((variances / variances.sum()) ** 2 / (counts - 1))
    reach = float(stats.t.ppf(1 - _TAIL, freedom) * np.sqrt(variances.sum()))
    return Estimate(value, value - reach, value + reach)
