"""What every method learns from, and what it then offers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hidden_state_tools.arrays import Arrays
from zsl_gesture.motion.clip import Array
from zsl_gesture.motion.descriptors import Gesture
from zsl_gesture.semantics.classes import Classes, Words


@dataclass(frozen=True)
class Lesson:
    """Training clips. A target is a seen class's index or, for every unlabelled clip alike, the next number."""

    gestures: Sequence[Gesture]
    targets: NDArray[np.int64]
    classes: Classes
    words: Words  # Of `classes.all`.

    @property
    def seen(self) -> int:
        return len(self.classes.seen)

    @property
    def pool(self) -> NDArray[np.bool_]:
        return self.targets == self.seen

    def without_pool(self) -> "Lesson":
        return replace(self, gestures=list(compress(self.gestures, ~self.pool)), targets=self.targets[~self.pool])

    @property
    def target_weights(self) -> Array:
        return balancing_weights(self.targets, self.seen, len(self.classes.unseen))


class Recogniser(Protocol):
    @property
    def classes(self) -> Classes: ...

    def scores(self, gestures: Sequence[Gesture], words: Words) -> Array:
        """Gestures x words, any words. The highest is the answer, and a softmax gives shares of belief."""

    def embed(self, gestures: Sequence[Gesture], words: Words) -> tuple[Array, Array]:
        """The gestures and the words as points of one space."""

    def state(self) -> Arrays:
        """Everything learnt."""


def balancing_weights(targets: Array, seen: int, unseen: int) -> Array:
    """A weight for each target. Accuracies are means over classes, so the pool weighs as many as it holds."""
    counts = np.bincount(targets)
    shares = np.array([1.0] * seen + [unseen])[: len(counts)]
    return shares / shares.sum() * len(targets) / counts
