"""The trained default method: from gestures to a score for any word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, logsumexp

from hidden_state_tools.arrays import Arrays
from zsl_gesture.models.arrays import flatten
from zsl_gesture.models.prototypes.space import Space
from zsl_gesture.models.prototypes.word_model import WordModel
from zsl_gesture.motion.clip import Array
from zsl_gesture.motion.descriptors import Gesture
from zsl_gesture.semantics.classes import Classes, Words

_SELF_TRAINED_WEIGHT = 4.0


@dataclass(frozen=True)
class Blend:
    """Weighs the kernel classifier against the prototypes, for the seen classes and, if there is one, the pool."""

    weights: Array
    offsets: Array

    def __call__(self, answers: Array, closeness: Array, seen: int) -> Array:
        """Scores of the classes. Without a pool, the unseen ones keep their closeness, on the same scale.

        `answers` has the seen classes and, with a pool, the pool as a whole and then each unseen class.
        """
        evidence = blend_inputs(answers, closeness, seen)
        shares = log_softmax(np.tensordot(self.weights, evidence, axes=1) + self.offsets, axis=1)
        scores = shares + logsumexp(evidence[1], axis=1, keepdims=True)
        if answers.shape[1] == seen:
            return np.hstack([scores, closeness[:, seen:]])
        among_unseen = log_softmax(closeness[:, seen:] / 2 + _SELF_TRAINED_WEIGHT * answers[:, seen + 1 :], axis=1)
        return np.hstack([scores[:, :seen], scores[:, seen:] + among_unseen])


def blend_inputs(answers: Array, closeness: Array, seen: int) -> Array:
    """2 x clips x targets: the kernel classifier's answers and the prototypes' closeness."""
    pool = [logsumexp(closeness[:, seen:], axis=1)] if answers.shape[1] > seen else []
    return np.array([answers[:, : seen + 1], np.column_stack([closeness[:, :seen], *pool])])


@dataclass(frozen=True)
class Learnt:
    space: Space
    word_model: WordModel
    classifier: Array  # Coefficients of the space's kernel.
    blend: Blend
    unseen_bias: float
    new_word_bias: float


@dataclass(frozen=True)
class PrototypeRecogniser:
    classes: Classes
    words: Words  # Of `classes.all`.
    learnt: Learnt

    def scores(self, gestures: Sequence[Gesture], words: Words) -> Array:
        learnt, seen = self.learnt, len(self.classes.seen)
        view, model = learnt.space(gestures), learnt.word_model
        points = model.frame(view)
        of_classes = learnt.blend(view.kernel @ learnt.classifier, model.class_closeness(points), seen)
        of_classes[:, seen:] += learnt.unseen_bias
        of_words = model.closeness(points, model.predict(words, self.words)) + learnt.new_word_bias
        return self._prefer_classes(words, of_words.T, of_classes.T).T

    def embed(self, gestures: Sequence[Gesture], words: Words) -> tuple[Array, Array]:
        model = self.learnt.word_model
        prototypes = self._prefer_classes(words, model.predict(words, self.words), model.prototypes)
        scale = np.sqrt(model.frame.emphasis)
        return model.frame(self.learnt.space(gestures)) * scale, prototypes * scale

    def state(self) -> Arrays:
        return flatten(self.learnt)

    def _prefer_classes(self, words: Words, of_words: Array, of_classes: Array) -> Array:
        """A row for each word: that of its class, if it is one."""
        rows = map(self.words.index, words.names, words.vectors)
        return np.array([own if row is None else of_classes[row] for own, row in zip(of_words, rows, strict=True)])
