"""Kernel ridge regression that also gives each training sample's leave-one-out answer."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from zsl_gesture.motion.clip import Array


@dataclass(frozen=True)
class Scaler:
    """Standard scores, limited so that one wild value cannot decide. A missing value counts as average."""

    mean: Array
    spread: Array

    @classmethod
    def fit(cls, samples: Array) -> Self:
        known = np.isfinite(samples)
        counts = np.maximum(known.sum(axis=0, dtype=np.float32), 1)
        mean = np.where(known, samples, 0).sum(axis=0) / counts
        spread = np.sqrt(np.square(np.where(known, samples - mean, 0)).sum(axis=0) / counts)
        # What varies only by rounding, or never, says nothing.
        return cls(mean, np.where(spread > 1e-4, spread, np.inf))

    def __call__(self, samples: Array) -> Array:
        return np.nan_to_num((samples - self.mean) / self.spread, copy=False).clip(-4, 4)


@dataclass(frozen=True)
class Gaussian:
    """exp(-|x - landmark|^2 / width) for some of the training samples as landmarks."""

    landmarks: Array
    width: float

    @classmethod
    def fit(cls, samples: Array, landmarks: Array, sharpness: float = 1) -> Self:
        """The width is the mean squared distance between samples, divided by `sharpness`."""
        return cls(samples[landmarks], max(2 * float(samples.var(axis=0).sum()), 1e-6) / sharpness)

    def __call__(self, samples: Array) -> Array:
        own, theirs = (np.einsum("ij,ij->i", rows, rows) for rows in (samples, self.landmarks))
        return np.exp(np.minimum(2 * samples @ self.landmarks.T - own[:, None] - theirs, 0) / self.width)


def choose_landmarks(samples: int, most: int) -> Array:
    """All samples up to `most`. Beyond that a fixed number, so that time and memory grow only linearly."""
    return np.sort(np.random.default_rng(0).permutation(samples)[:most])


class KernelRidge:
    """On Nystrom features of the samples x landmarks kernel. With every sample a landmark, it is exact."""

    def __init__(self, kernel: Array, landmarks: Array) -> None:
        self._root = linalg.cholesky(kernel[landmarks] + 1e-3 * np.eye(len(landmarks)), lower=True)
        self._features = linalg.solve_triangular(self._root, kernel.T, lower=True).T

    def fit(
        self, targets: Array, weights: Array, penalty: float, rows: Array | slice = slice(None)
    ) -> tuple[Array, Array]:
        """Coefficients of the kernel's columns, and every sample's answer: for the `rows` fitted, leave-one-out."""
        features = self._features[rows] * np.sqrt(weights)[:, None]
        root = linalg.cholesky(features.T @ features + penalty * np.eye(features.shape[1]), lower=True)
        solution = linalg.cho_solve((root, True), features.T @ (targets * np.sqrt(weights)[:, None]))
        leverage = np.square(linalg.solve_triangular(root, features.T, lower=True)).sum(axis=0)
        answers = self._features @ solution
        answers[rows] = targets - (targets - answers[rows]) / (1 - leverage[:, None])
        return linalg.solve_triangular(self._root.T, solution), answers
