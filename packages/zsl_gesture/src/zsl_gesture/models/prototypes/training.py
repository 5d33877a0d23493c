"""Fits the default method. Every weight and bias is set on answers for clips that were left out of the fit."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from zsl_gesture.models.decision import Stakes, best_bias, pool_stands_out, seen_share_of_pool, stakes
from zsl_gesture.models.interface import Lesson, balancing_weights
from zsl_gesture.models.prototypes.recogniser import Blend, Learnt, PrototypeRecogniser, blend_inputs
from zsl_gesture.models.prototypes.space import Space
from zsl_gesture.models.prototypes.word_model import SHARPNESS, Frame, WordModel
from zsl_gesture.motion.clip import Array
from zsl_gesture.semantics.classes import Words

_PENALTY = 0.4
_MOST_REHEARSALS = 6
_FEWEST_IN_POOL = 5  # For each unseen class.


class PrototypeTraining:
    """Holds all that does not depend on the words, so that the shuffled control and the other methods share it."""

    def __init__(self, lesson: Lesson) -> None:
        self._lesson, targets, seen = lesson, lesson.targets, lesson.seen
        self.space, self.view, self._ridge = Space.fit(lesson.gestures)
        self._frame = Frame.fit(self.view, targets, seen)
        self._points = self._frame(self.view)
        self._weights = lesson.target_weights[targets]
        self.classifier, self.answers = self._ridge.fit(np.eye(targets.max() + 1)[targets], self._weights, _PENALTY)
        self._rehearsed: dict[int, Array] = {}

    @property
    def pool_misleads(self) -> bool:
        """Whether the pool is too small, or too like the seen classes, to be taken for the unseen ones."""
        pool, novelty = self._lesson.pool, self.answers[:, -1]
        large = pool.sum() >= _FEWEST_IN_POOL * len(self._lesson.classes.unseen)
        return bool(pool.any() and not (large and pool_stands_out(novelty[~pool], novelty[pool])))

    def fit(self, words: Words, calibrated: bool, for_new_words: bool = True) -> PrototypeRecogniser:
        lesson, seen, pool = self._lesson, self._lesson.seen, self._lesson.pool
        seen_share = seen_share_of_pool(self.answers[~pool, seen], self.answers[pool, seen]) if pool.any() else 0.0
        labels = np.eye(len(words.names) + 1)[np.where(pool, -1, lesson.targets), :-1]
        chances = self._unseen_chances(seen_share)
        model = WordModel.fit(self._frame, self._points, labels, chances, words, seen)
        closeness = model.left_out_closeness(self._points, labels)
        blend = fit_blend(blend_inputs(self.answers, closeness, seen), lesson.targets, self._weights)
        classifier, answers = self.classifier, self.answers
        if pool.any():
            # Self-training: the kernel spreads the prototypes' guesses among clips that look alike.
            guesses = softmax(SHARPNESS * closeness[pool, seen:], axis=1)
            own_classifier, own_answers = self._ridge.fit(guesses, chances[pool], _PENALTY, np.flatnonzero(pool))
            classifier, answers = np.hstack([classifier, own_classifier]), np.hstack([answers, own_answers])
        rehearses = calibrated and (for_new_words or (lesson.classes.unseen and not pool.any()))
        unseen_bias = new_word_bias = self._bias_from_held_out_classes(words) if rehearses else 0.0
        if calibrated and pool.any():
            unseen_bias = self._bias_from_pool(blend(answers, closeness, seen), seen_share)
        learnt = Learnt(self.space, model, classifier, blend, unseen_bias, new_word_bias)
        return PrototypeRecogniser(lesson.classes, words, learnt)

    def _unseen_chances(self, seen_share: float) -> Array:
        """For each clip, its chance to be of an unseen class. The pool's least pool-like clips lose the most."""
        pool = self._lesson.pool
        if not pool.any():
            return np.zeros(len(pool))
        ranks = (self.answers[pool, -1].argsort().argsort() + 0.5) / pool.sum()
        chances = np.zeros(len(pool))
        chances[pool] = 1 / (1 + np.exp((seen_share - ranks) / (0.01 + 0.4 * seen_share)))
        return chances

    def _bias_from_pool(self, scores: Array, seen_share: float) -> float:
        """The pool's labels are unknown, so an unseen clip that is called unseen counts as often right as a seen."""
        pool, targets, seen = self._lesson.pool, self._lesson.targets, self._lesson.seen
        at_stake = stakes(scores, targets, seen)
        # The labelled clips stand for the pool's seen part, which is taken out.
        called = np.where(pool, 1 / pool.sum(), -seen_share / (~pool).sum()) / (1 - seen_share)
        return best_bias(at_stake._replace(unseen=called * at_stake.seen.sum()))

    def _bias_from_held_out_classes(self, words: Words) -> float:
        """Rehearse the task: fit without some seen classes, and offer their words as unseen ones."""
        labelled, seen = ~self._lesson.pool, self._lesson.seen
        rounds, points = [], self._points[labelled]
        for fold in range(min(seen, _MOST_REHEARSALS)):
            held = np.arange(len(words.names)) % _MOST_REHEARSALS == fold
            order = np.argsort(held | (np.arange(len(held)) >= seen), kind="stable")
            targets, kept = np.argsort(order)[self._lesson.targets[labelled]], seen - held[:seen].sum()
            fitted = targets < kept
            weights = balancing_weights(targets[fitted], kept, 0)[targets[fitted]]
            if fold not in self._rehearsed:
                rows = np.flatnonzero(labelled)[fitted]
                self._rehearsed[fold] = self._ridge.fit(np.eye(kept)[targets[fitted]], weights, _PENALTY, rows)[1]
            answers = self._rehearsed[fold][labelled]
            labels = np.eye(len(held))[targets] * fitted[:, None]
            model = WordModel.fit(self._frame, points, labels, np.zeros(len(points)), words.take(order), kept)
            closeness = model.left_out_closeness(points, labels)
            blend = fit_blend(blend_inputs(answers, closeness, kept)[:, fitted], targets[fitted], weights)
            rounds.append(stakes(blend(answers, closeness, kept), targets, kept))
        return best_bias(Stakes(*map(np.concatenate, zip(*rounds, strict=True))))


def fit_blend(evidence: Array, targets: Array, weights: Array) -> Blend:
    """Multinomial logistic regression with one weight for each kind of evidence and an offset for each target."""
    kinds, _, count = evidence.shape
    truth = np.eye(count)[targets]
    # With few clips, or classes that never mix, the weights stay near these.
    start = np.append([4.0, 0.5], np.zeros(count))
    stiffness = np.append([0.1, 5.0], np.ones(count))

    def loss(values: Array) -> tuple[float, Array]:
        log_shares = log_softmax(np.tensordot(values[:kinds], evidence, axes=1) + values[kinds:], axis=1)
        errors, pull = (np.exp(log_shares) - truth) * weights[:, None], stiffness * (values - start)
        gradient = np.append(np.tensordot(evidence, errors), errors.sum(axis=0))
        return pull @ (values - start) / 2 - weights @ (log_shares * truth).sum(axis=1), gradient + pull

    return Blend(*np.split(minimize(loss, start, jac=True, method="L-BFGS-B").x, [kinds]))
