"""The space in which gestures are compared, learnt from the training clips without their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from zsl_gesture.models.prototypes.kernels import Gaussian, KernelRidge, Scaler, choose_landmarks
from zsl_gesture.motion.clip import Array
from zsl_gesture.motion.descriptors import Descriptors, Gesture, describe_all
from zsl_gesture.motion.poses import unit

COMPONENTS = 64
CUES = 3
_MOST_LANDMARKS = 2000
_MOST_STYLE_LANDMARKS = 300


class View(NamedTuple):
    components: Array  # Principal components of the statistics, with the actor's style removed.
    cues: Array  # With the style removed too.
    kernel: Array  # Likeness to each landmark clip.


@dataclass(frozen=True)
class Style:
    """What clips of a like build, and so mostly of the same actor, have in common. A new build gets none."""

    scaler: Scaler
    kernel: Gaussian
    coefficients: Array

    @classmethod
    def fit(cls, builds: Array, values: Array) -> tuple[Self, Array]:
        """Also returns each clip's style as the other clips give it."""
        scaler, landmarks = Scaler.fit(builds), choose_landmarks(len(builds), _MOST_STYLE_LANDMARKS)
        scaled = scaler(builds).astype(float)
        kernel = Gaussian.fit(scaled, landmarks, sharpness=10)
        coefficients, styles = KernelRidge(kernel(scaled), landmarks).fit(values, np.ones(len(values)), penalty=5)
        return cls(scaler, kernel, coefficients.astype(np.float32)), styles.astype(np.float32)

    def __call__(self, builds: Array) -> Array:
        return self.kernel(self.scaler(builds).astype(float)).astype(np.float32) @ self.coefficients


@dataclass(frozen=True)
class Space:
    value_scaler: Scaler
    posture_scaler: Scaler
    style: Style
    axes: Array
    value_kernel: Gaussian
    unstyled_kernel: Gaussian
    posture_kernel: Gaussian

    @classmethod
    def fit(cls, gestures: Sequence[Gesture]) -> tuple[Self, View, KernelRidge]:
        """The space, the training clips in it, and the regression on their kernel."""
        from sklearn.utils.extmath import randomized_svd  # Predicting does without its second of import.

        values, postures, builds = _stack(gestures)
        value_scaler, posture_scaler = Scaler.fit(values), Scaler.fit(postures)
        values, postures = value_scaler(values), posture_scaler(postures)
        style, styles = Style.fit(builds, values)
        unstyled = values - styles
        axes = randomized_svd(unit(unstyled[:, CUES:]), min(COMPONENTS, len(values) - 1), random_state=0)[2].T
        landmarks = choose_landmarks(len(values), _MOST_LANDMARKS)
        kernels = (Gaussian.fit(samples, landmarks) for samples in (values, unstyled, postures))
        space = cls(value_scaler, posture_scaler, style, axes, *kernels)
        view = space._view(values, unstyled, postures)
        return space, view, KernelRidge(view.kernel, landmarks)

    def __call__(self, gestures: Sequence[Gesture]) -> View:
        values, postures, builds = _stack(gestures)
        values = self.value_scaler(values)
        return self._view(values, values - self.style(builds), self.posture_scaler(postures))

    def _view(self, values: Array, unstyled: Array, postures: Array) -> View:
        in_posture = self.posture_kernel(postures)
        kernel = (
            self.value_kernel(values) + 0.5 * in_posture + self.unstyled_kernel(unstyled) * (0.3 + 1.5 * in_posture)
        )
        # At unit length, the few very lively clips cannot claim the leading components for themselves.
        components = unit(unstyled[:, CUES:]) @ self.axes
        return View(components.astype(float), unstyled[:, :CUES].astype(float), kernel.astype(float) + 1)


def _stack(gestures: Sequence[Gesture]) -> tuple[Array, Array, Array]:
    """Cues and statistics side by side, postures, and builds."""
    stacked = Descriptors(*map(np.array, zip(*describe_all(gestures), strict=True)))
    return np.hstack([stacked.cues, stacked.statistics]), stacked.postures, stacked.build
