"""95% intervals and permutation p-values."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

_TAIL = 0.025


def mean_interval(values: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Student's t interval for the mean over the first axis. NaN when there is only one value."""
    samples = np.asarray(values, dtype=float)
    count, mean = len(samples), samples.mean(axis=0)
    if count < 2:
        return mean * np.nan, mean * np.nan
    margin = stats.t.ppf(1 - _TAIL, count - 1) * samples.std(axis=0, ddof=1) / np.sqrt(count)
    return mean - margin, mean + margin


def proportion_interval(share: float, trials: int) -> tuple[float, float]:
    """Wilson's interval for the share of hits among independent trials."""
    low, high = stats.binomtest(round(share * trials), trials).proportion_ci(1 - 2 * _TAIL, "wilson")
    return float(low), float(high)


def bootstrap_interval(
    unit_counts: NDArray[Any],
    statistic: Callable[[NDArray[np.float64]], NDArray[np.float64]],
    seed: int,
    resamples: int = 2000,
    at_least: tuple[float, ...] = (),
) -> tuple[float, float]:
    """Percentile interval of a statistic of summed counts, from resampling whole units.

    `unit_counts` has a leading axis of independent units, such as one confusion matrix for each subject.
    `statistic` takes sums of shape (resamples, ...) and returns one value for each.
    The interval also spans `at_least`, such as Wilson's: resampling sees no doubt when all units score alike.
    """
    units = len(unit_counts)
    draws = np.random.default_rng(seed).multinomial(units, np.full(units, 1 / units), size=resamples)
    values = statistic(np.tensordot(draws.astype(float), unit_counts, axes=1))
    bounds = (*np.nanquantile(values, [_TAIL, 1 - _TAIL]), *at_least)
    return float(min(bounds)), float(max(bounds))


def permutation_p_value(observed: float, permuted: NDArray[Any]) -> float:
    """The share of scores at least as high as the observed one, which counts itself: p is never 0."""
    return float((1 + np.sum(permuted >= observed - 1e-12)) / (1 + len(permuted)))
