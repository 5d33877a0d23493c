"""The two regressions of the diagnosis. Each returns predictions for all rows, and stops by its validation rows.

Each output stops by itself: where one overfits, others may still be learning. Predicting zero is always a candidate.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import huber_loss

from nstep_pomdp.agents.adam import Adam
from nstep_pomdp.agents.layers import Perceptron
from nstep_pomdp.agents.networks import Architecture, Networks

_PENALTIES = (1e-7, 1e-4, 1e-2, 1e-1, 1)
_HIDDEN, _BATCH, _LEARNING_RATE = (128, 128), 256, 3e-3
_UPDATES_BETWEEN_LOOKS, _PATIENCE, _LEAST_PROGRESS = 200, 2, 0.003
_AVERAGED_UPDATES = 100
_MOST_DEVIATIONS, _HUBER_DELTA = 20, 3.0


class Split(NamedTuple):
    training: Tensor
    validation: Tensor


def standardised(values: Tensor, rows: Tensor) -> Tensor:
    """By the statistics of `rows`, as float32. Far outliers are clipped, so that one glitch cannot decide a fit."""
    spread, mean = torch.std_mean(values[rows], 0, correction=0)
    return ((values - mean) / spread.where(spread > 0, torch.inf)).clamp_(-_MOST_DEVIATIONS, _MOST_DEVIATIONS).float()


class Ridge:
    """Linear regression on standardised `inputs`, or on only their first `columns`."""

    def __init__(self, inputs: Tensor, split: Split) -> None:
        self._inputs, self._split = inputs, split
        self._training, self._validation = inputs[split.training].double(), inputs[split.validation]
        self._gram = self._training.T @ self._training / len(self._training)

    def __call__(self, targets: Tensor, columns: int | None = None) -> Tensor:
        known = targets[self._split.training].double()
        moments = self._training[:, :columns].T @ known / len(known)
        gram, identity = self._gram[:columns, :columns], torch.eye(len(moments))
        solved = [torch.cholesky_solve(moments, torch.linalg.cholesky(gram + own * identity)) for own in _PENALTIES]
        weights = torch.stack([torch.zeros_like(moments), *solved]).float()
        misses = self._validation[:, :columns] @ weights - targets[self._split.validation]
        best = weights.take_along_dim(misses.square().sum(1).argmin(0)[None, None], 0)[0]
        return self._inputs[:, :columns] @ best


def network_predictions(
    inputs: Tensor, targets: Tensor, splits: Sequence[Split], updates: int, generator: Generator, dtype: torch.dtype
) -> Tensor:
    """(splits, rows, outputs), from one small network for each split, with its latest weights averaged."""
    members = len(splits)
    ins, outs = ([np.ones(own.shape[1], bool)] * members for own in (inputs, targets))
    networks = Networks([generator] * members, ins, outs, Architecture(Perceptron(_HIDDEN), dtype))
    averaged, optimiser = networks.clone(), Adam(networks, [_LEARNING_RATE] * members)
    spread = targets[splits[0].training].square().mean(0).sqrt()
    inputs, targets = inputs.to(dtype), targets / spread.where(spread > 0, 1)

    def errors(predictions: Tensor) -> Tensor:
        losses = (
            huber_loss(own[split.validation], targets[split.validation], reduction="none", delta=_HUBER_DELTA)
            for own, split in zip(predictions, splits, strict=True)
        )
        return torch.stack([own.mean(0, keepdim=True) for own in losses])

    best = torch.zeros(members, *targets.shape)
    least, idle = errors(best), 0
    for _ in range(updates // _UPDATES_BETWEEN_LOOKS):
        draws = [generator.choice(split.training.numpy(), (_UPDATES_BETWEEN_LOOKS, _BATCH)) for split in splits]
        for rows in torch.from_numpy(np.stack(draws, 1)):
            outputs, trace = networks.forward(torch.embedding(inputs, rows))
            misses = outputs.sub_(torch.embedding(targets, rows))
            networks.backward(trace, misses.clamp_(-_HUBER_DELTA, _HUBER_DELTA).div_(_BATCH))
            optimiser.step()
            averaged.master.lerp_(networks.master, 1 / _AVERAGED_UPDATES)
        averaged.refresh()
        predictions = torch.cat([averaged(part.expand(members, -1, -1).contiguous()) for part in inputs.split(1024)], 1)
        latest = errors(predictions)
        idle = 0 if (1 - latest / least).nan_to_num().clamp(min=0).mean(0).max() > _LEAST_PROGRESS else idle + 1
        best, least = predictions.where(latest < least, best), latest.fmin(least)
        if idle == _PATIENCE:
            break
    return best * spread
