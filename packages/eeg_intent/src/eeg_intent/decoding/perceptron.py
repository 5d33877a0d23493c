"""The grid's MLP: scikit-learn's model and loss, compiled.

The grid fits thousands of tiny networks, on which scikit-learn spends most of its time in SciPy's L-BFGS-B.
"""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

Floats = NDArray[np.float32]

HIDDEN, PENALTY, ITERATIONS = 64, 1.0, 50
_REMEMBERED = 10
_MOST_HALVINGS = 20
_compiled = numba.njit(cache=True, fastmath={"reassoc", "nsz", "contract"}, error_model="numpy")


def mlp_probabilities(training: NDArray[Any], labels: NDArray[Any], test: NDArray[Any], seed: int) -> Floats:
    """Test samples x classes, for `labels` that count the classes from 0."""
    generator, classes = np.random.default_rng(seed), int(labels.max()) + 1
    shapes = (training.shape[1], HIDDEN), (HIDDEN, classes)
    # Glorot's bounds. A layer's last row is its bias.
    start = [generator.uniform(-1, 1, (ins + 1) * outs) * np.sqrt(6 / (ins + outs)) for ins, outs in shapes]
    known, unknown = (np.column_stack([own, np.ones(len(own))]).astype(np.float32, "C") for own in (training, test))
    weights = _minimise(np.concatenate(start, dtype=np.float32), known, labels.astype(np.int64))
    return softmax(_forward(weights, unknown)[1], axis=1)


@_compiled
def _layers(weights: Floats, inputs: int) -> tuple[Floats, Floats]:
    return weights[: inputs * HIDDEN].reshape(inputs, HIDDEN), weights[inputs * HIDDEN :].reshape(HIDDEN + 1, -1)


@_compiled
def _forward(weights: Floats, samples: Floats) -> tuple[Floats, Floats]:
    first, second = _layers(weights, samples.shape[1])
    hidden = np.maximum(samples @ first, np.float32(0))
    return hidden, hidden @ second[:-1] + second[-1]


@_compiled
def loss_and_gradient(weights: Floats, samples: Floats, labels: NDArray[np.int64]) -> tuple[float, Floats]:
    """The mean cross-entropy, plus `PENALTY` / 2n times the squared weights without the biases."""
    hidden, errors = _forward(weights, samples)
    loss = 0.0
    for row, label in zip(errors, labels):  # noqa: B905
        highest, own, total = row.max(), row[label], np.float32(0)
        for column in range(len(row)):
            row[column] = np.exp(row[column] - highest)
            total += row[column]
        loss += np.log(total) + highest - own
        for column in range(len(row)):
            row[column] = row[column] / total - (column == label)
    gradient = np.empty_like(weights)
    (first, second), (of_first, of_second) = _layers(weights, samples.shape[1]), _layers(gradient, samples.shape[1])
    np.dot(hidden.T, errors, of_second[:-1])
    of_second[-1] = errors.sum(axis=0)
    np.dot(samples.T, (errors @ second[:-1].T) * (hidden > 0), of_first)
    for layer, slopes in ((first[:-1].ravel(), of_first[:-1].ravel()), (second[:-1].ravel(), of_second[:-1].ravel())):
        loss += PENALTY / 2 * (layer @ layer)
        _add(slopes, PENALTY, layer)
    return loss / len(labels), gradient * np.float32(1 / len(labels))


@_compiled
def _add(target: Floats, factor: float, values: Floats) -> None:
    single = np.float32(factor)
    for at in range(len(target)):
        target[at] += single * values[at]


@_compiled
def _minimise(weights: Floats, samples: Floats, labels: NDArray[np.int64]) -> Floats:
    """L-BFGS (Nocedal 1980) with Armijo's backtracking. It skips a step whose curvature is not positive."""
    moves, changes = (
        np.empty((_REMEMBERED, len(weights)), np.float32),
        np.empty((_REMEMBERED, len(weights)), np.float32),
    )
    curvatures, shares = np.empty(_REMEMBERED), np.empty(_REMEMBERED)
    loss, gradient = loss_and_gradient(weights, samples, labels)
    scale, pairs = 1 / np.sqrt(gradient @ gradient + 1e-30), 0
    for _ in range(ITERATIONS):
        direction, places = -gradient, np.arange(max(0, pairs - _REMEMBERED), pairs) % _REMEMBERED
        for place in places[::-1]:
            shares[place] = moves[place] @ direction / curvatures[place]
            _add(direction, -shares[place], changes[place])
        direction *= np.float32(scale)
        for place in places:
            _add(direction, shares[place] - changes[place] @ direction / curvatures[place], moves[place])
        for _ in range(_MOST_HALVINGS):
            moved = weights + direction
            next_loss, next_gradient = loss_and_gradient(moved, samples, labels)
            if next_loss <= loss + 1e-4 * (gradient @ direction):
                break
            direction *= np.float32(0.5)
        else:
            break
        change = next_gradient - gradient
        curvature = direction @ change
        if curvature > 1e-10:
            place, pairs, scale = pairs % _REMEMBERED, pairs + 1, curvature / (change @ change)
            curvatures[place] = curvature
            for at in range(len(weights)):
                moves[place, at], changes[place, at] = direction[at], change[at]
        weights, loss, gradient = moved, next_loss, next_gradient
    return weights
