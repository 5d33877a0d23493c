"""How well the next observation and the reward are predicted without history, and with more and more of it.

Memoryless models come first. What they miss on episodes that they have not seen is then predicted from the past.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from nstep_pomdp.diagnosis.regression import Ridge, Split, network_predictions, standardised
from nstep_pomdp.diagnosis.transitions import Matrix, Transitions

_WINDOWS = (0, 1, 2, 3, 4, 6, 8, 12, 16)
_WINDOWS_WITH_A_NETWORK = (0, 1, 2, 4)
_MOST_INPUTS = 1200
_FOLDS, _TESTED_EVERY, _MOST_GROUPS = 4, 4, 40
_MEMORYLESS_UPDATES, _HISTORY_UPDATES = 6000, 1200


@dataclass(frozen=True)
class Errors:
    """Sums of squares over groups of held-out episodes. The last two axes are (groups, outcomes)."""

    windows: list[int | None]  # Steps of history, from 0. None is the whole episode.
    by_window: Matrix  # Of the prediction's error.
    disagreement: Matrix  # Of the memoryless models about their mean.
    persistence: Matrix  # For each outcome, how that disagreement correlates from one step to the next.
    by_actions: Matrix  # Of a linear prediction's error, from the past actions alone.
    steps: Matrix  # A column. Outcomes are scaled so that their change in one step has a variance of 1.


def probe(data: Transitions, generator: Generator, dtype: torch.dtype = torch.float32) -> Errors:
    """`data` has its episodes numbered from 0 in a random order. Every fourth is held out from all fits and choices."""
    episodes, ages = torch.from_numpy(data.episodes), torch.from_numpy(data.ages)
    tested = episodes % _TESTED_EVERY == _TESTED_EVERY - 1
    folds = torch.where(tested, -1, (episodes - episodes // _TESTED_EVERY) % _FOLDS)
    splits = [Split(_rows(~tested & (folds != fold)), _rows(folds == fold)) for fold in range(_FOLDS)]
    split, known, groups = splits[0], _rows(~tested), episodes[tested] // _TESTED_EVERY % _MOST_GROUPS

    def by_group(squares: Tensor) -> Matrix:
        sums = torch.zeros(int(groups.max()) + 1, squares.shape[1], dtype=torch.float64)
        return sums.index_add_(0, groups, squares[tested].double()).numpy()

    observations, actions, outcomes = map(torch.from_numpy, (data.observations, data.actions, data.outcomes))
    # The change, taken in float64, keeps the digits of a reading that moves little around a large value.
    change = outcomes.clone()
    change[:, : observations.shape[1]] -= observations
    observations, actions, change = (standardised(own, known) for own in (observations, actions, change))
    present = torch.cat([torch.ones(len(data), 1), observations, actions], 1)

    missed = change - Ridge(present, split)(change)
    members = network_predictions(present, missed, splits, _MEMORYLESS_UPDATES, generator, dtype)
    unseen = members.take_along_dim(folds.clamp(min=0)[None, :, None], 0)[0]
    missed -= members.mean(0).where(tested[:, None], unseen)

    step = torch.cat([standardised(missed, known), change, actions], 1)
    longest = min(int(ages.max()), max(2, (_MOST_INPUTS - present.shape[1]) // step.shape[1]))
    windows = [window for window in _WINDOWS if window <= longest]
    by_actions = missed - Ridge(_with_past(present, actions, windows[-1], ages), split)(missed)
    by_window = []
    for ridge, inputs, with_network in _stages(present, step, windows, ages, split):
        missed -= ridge(missed, inputs.shape[1])
        if with_network:
            missed -= network_predictions(inputs, missed, [split], _HISTORY_UPDATES, generator, dtype)[0]
        by_window.append(by_group(missed.square()))
    return Errors(
        [*windows, None],
        np.array(by_window),
        by_group(members.var(0)),
        _persistence(members, _rows(tested & (ages > 0))),
        by_group(by_actions.square()),
        by_group(present[:, :1]),
    )


def _stages(
    present: Tensor, step: Tensor, windows: Sequence[int], ages: Tensor, split: Split
) -> Iterator[tuple[Ridge, Tensor, bool]]:
    """For each window and then the whole episode: its regression, its inputs, and whether a network follows."""
    recent = _with_past(present, step, windows[-1], ages)
    ridge = Ridge(recent, split)
    for window in windows:
        yield ridge, recent[:, : present.shape[1] + window * step.shape[1]], window in _WINDOWS_WITH_A_NETWORK
    # The first step may have shown a cue, and the means reveal what is constant or slow.
    first = present[torch.arange(len(ages)) - ages, 1:] * (ages > 0)[:, None]
    whole = torch.cat([_with_past(present, step, 1, ages), first, _mean_so_far(step, ages)], 1)
    yield Ridge(whole, split), whole, True


def _persistence(members: Tensor, rows: Tensor) -> Matrix:
    deviations = members - members.mean(0)
    return torch.cosine_similarity(deviations[:, rows].flatten(0, 1), deviations[:, rows - 1].flatten(0, 1), 0).numpy()


def _rows(chosen: Tensor) -> Tensor:
    return chosen.nonzero()[:, 0]


def _with_past(present: Tensor, values: Tensor, window: int, ages: Tensor) -> Tensor:
    """`present`, and then each row's `values` of 1 to `window` steps before: zero before its episode's start."""
    return torch.cat([present, *(values.roll(lag, 0) * (ages >= lag)[:, None] for lag in range(1, window + 1))], 1)


def _mean_so_far(values: Tensor, ages: Tensor) -> Tensor:
    """Over the earlier steps of each row's episode."""
    before = values.double().cumsum(0) - values
    return ((before - before[torch.arange(len(ages)) - ages]) / ages.clamp(min=1)[:, None]).float()
