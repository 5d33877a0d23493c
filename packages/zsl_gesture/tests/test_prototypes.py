import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge as Reference
from sklearn.metrics.pairwise import rbf_kernel

from zsl_gesture.datasets.clips import load_clips
from zsl_gesture.datasets.listing import list_clips
from zsl_gesture.evaluation.scores import accuracies
from zsl_gesture.models.decision import Stakes, best_bias, equal_error_threshold, seen_share_of_pool, stakes, trade_off
from zsl_gesture.models.prototypes.kernels import Gaussian, KernelRidge, Scaler, choose_landmarks
from zsl_gesture.models.prototypes.space import Style, View
from zsl_gesture.models.prototypes.training import fit_blend
from zsl_gesture.models.prototypes.word_model import Frame, WordModel
from zsl_gesture.motion import descriptors
from zsl_gesture.motion.descriptors import describe
from zsl_gesture.motion.poses import normalise
from zsl_gesture.motion.skeleton import Joint
from zsl_gesture.motion.synthesis import simulate_gesture
from zsl_gesture.semantics.classes import Classes, Words

SEEDS = st.integers(0, 10**6)


def gesture(traits, seed=0):
    return normalise(simulate_gesture(np.array(traits), 175, np.random.default_rng(seed)))


@given(SEEDS)
def test_kernel_ridge_and_its_left_out_answers_agree_with_scikit_learn(seed):
    generator = np.random.default_rng(seed)
    samples, targets, weights = (
        generator.normal(size=(12, 6)),
        generator.normal(size=(9, 2)),
        generator.uniform(0.5, 2, 9),
    )
    gaussian = Gaussian.fit(samples, np.arange(12))
    kernel = gaussian(samples)
    np.testing.assert_allclose(kernel, rbf_kernel(samples, gamma=1 / gaussian.width))
    coefficients, answers = KernelRidge(kernel, np.arange(12)).fit(targets, weights, 0.4, np.arange(9))

    def reference(first):
        fitted = Reference(alpha=0.4, kernel="precomputed").fit(
            kernel[first:9, first:9], targets[first:], weights[first:]
        )
        return fitted.predict(kernel[:, first:9])

    np.testing.assert_allclose(kernel @ coefficients, reference(0), atol=0.01)
    np.testing.assert_allclose(answers[[0, 9]], [reference(1)[0], reference(0)[9]], atol=0.01)


def test_few_landmarks_still_fit_a_smooth_function():
    samples, landmarks = np.linspace(-3, 3, 3000)[:, None], choose_landmarks(3000, 40)
    kernel = Gaussian.fit(samples, landmarks, sharpness=4)(samples)
    assert kernel.shape == (3000, 40)
    answers = KernelRidge(kernel, landmarks).fit(np.sin(samples), np.ones(3000), 0.01)[1]
    np.testing.assert_allclose(answers, np.sin(samples), atol=0.03)


def test_standard_scores_pass_over_missing_constant_and_wild_values():
    scaler = Scaler.fit(np.float32([[0, 5, np.nan], [2, 5, np.nan], [np.nan, 5, np.nan]]))
    assert scaler(np.float32([[3, 9, 1], [np.nan, 5, 1], [100, 5, np.nan]])).tolist() == [
        [2, 0, 0],
        [0, 0, 0],
        [4, 0, 0],
    ]


def test_an_actors_style_is_found_from_the_build_and_a_stranger_gets_none():
    generator, actor = np.random.default_rng(0), np.arange(400) % 2
    builds = actor[:, None] + generator.normal(0, 0.01, (400, 9))
    style, styles = Style.fit(builds, generator.normal(4.0 * actor - 2)[:, None])
    np.testing.assert_allclose(styles[:, 0], 4 * actor - 2, atol=0.25)
    assert style(np.full((1, 9), 3.0)) == pytest.approx(0, abs=0.01)


def test_the_pool_moves_prototypes_from_where_the_words_put_them_to_where_their_clips_are():
    generator, truth = np.random.default_rng(0), np.arange(800) % 8
    vectors = np.float32([[0, 0], [2, 0], [0, 2], [2, 2], [1, 0], [1, 2], [0, 1], [2, 1]])
    places = 3 * vectors + np.outer(np.arange(8) >= 6, [0, 1.0])
    view = View(generator.normal(places[truth], 0.7), generator.normal(size=(800, 3)), None)
    frame = Frame.fit(view, np.minimum(truth, 6), 6)
    points, labels, words = (
        frame(view),
        np.eye(8)[truth] * (truth < 6)[:, None],
        Words(tuple("abcdefgh"), vectors, None),
    )
    real = [points[truth == own].mean(axis=0) for own in (6, 7)]
    alone, pooled = (WordModel.fit(frame, points, labels, pool * (truth >= 6), words, 6) for pool in (0.0, 1.0))
    errors = [np.linalg.norm(model.prototypes[6:] - real, axis=1).max() for model in (alone, pooled)]
    assert errors[1] < 0.3 < 1 < errors[0] < 3
    # A word without clips lies in the same place whether it is a class or is asked for later.
    twin = Words(("twin",), vectors[6:7], None)
    np.testing.assert_allclose(alone.predict(twin, words)[0], alone.prototypes[6], atol=1e-6)


def test_the_blend_recovers_planted_weights():
    generator = np.random.default_rng(0)
    evidence = generator.normal(size=(2, 5000, 3))
    targets = generator.multinomial(1, softmax(2 * evidence[0] + [0.5, 0, -0.5], axis=1)).argmax(axis=1)
    blend = fit_blend(evidence, targets, np.ones(5000))
    assert [*blend.weights, *blend.offsets] == pytest.approx([2, 0, 0.5, 0, -0.5], abs=0.1)


@given(SEEDS)
def test_every_point_of_the_trade_off_is_the_score_of_its_bias(seed):
    scores, truth = np.random.default_rng(seed).normal(size=(23, 5)), np.arange(23) % 5
    for bias, seen, unseen in zip(*trade_off(stakes(scores, truth, 3)), strict=True):
        own = accuracies(truth, scores + bias * (np.arange(5) >= 3), Classes(tuple("abc"), tuple("de")))
        assert (own["seen_accuracy"], own["unseen_accuracy"]) == pytest.approx((seen, unseen))


def test_the_bias_and_the_threshold_halve_a_gap_or_even_out_errors():
    halves = np.array([0.5, 0.5, 0, 0])
    assert best_bias(Stakes(np.array([-9.0, -7, -3, -1]), halves, halves[::-1])) == 5
    lower = np.arange(101.0)
    assert equal_error_threshold(lower, 60 + 3 * lower) == pytest.approx(90, abs=0.2)
    assert equal_error_threshold(lower, 120 + lower) == 110


def test_the_pools_seen_share_rises_with_its_seen_clips():
    generator = np.random.default_rng(0)
    shares = [
        seen_share_of_pool(generator.normal(size=2000), generator.normal(3 * (np.arange(2000) >= count)))
        for count in (0, 1000, 2000)
    ]
    assert shares == pytest.approx([0, 1 / 3, 0.8], abs=0.05)


@pytest.mark.parametrize(("trait", "cue"), [(1, 0), (0, 1), (2, 2)])
def test_each_cue_follows_its_trait(trait, cue):
    low, high = (describe(gesture(sign * np.eye(3)[trait])).cues for sign in (-1, 1))
    assert high[cue] - low[cue] > 0.2


def test_jitter_is_not_taken_for_movement():
    poses = gesture([0, -1, 0])
    clean = describe(poses).statistics
    jittered = describe(np.float32(np.random.default_rng(0).normal(poses, 0.01))).statistics
    assert 0.1 < np.isnan(jittered).mean() - np.isnan(clean).mean() < 0.6
    assert np.nanquantile(np.abs(jittered - clean), 0.9) < 0.7


def test_a_joint_that_was_placed_between_others_is_not_read():
    poses = gesture([0, 0, 0])
    placed = poses.copy()
    placed[:, Joint.NECK] = poses[:, [Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER]].mean(axis=1)
    placed[:, Joint.SPINE] = placed[:, Joint.NECK] / 2
    own, whole = describe(placed).statistics, describe(poses).statistics
    assert np.isnan(own).sum() > np.isnan(whole).sum() + 100
    assert np.nanmax(np.abs(own - whole)) < 1e-3


def test_descriptors_from_other_processes_are_the_same_and_are_kept(small, monkeypatch):
    monkeypatch.setattr(descriptors, "CLIPS_WORTH_A_PROCESS", 10)
    monkeypatch.setattr(descriptors, "_CLIPS_IN_A_TASK", 7)
    clips = load_clips(list_clips(small))[:30]
    described = descriptors.describe_all(clips)
    alone = [descriptors.describe(clip.poses) for clip in clips]
    np.testing.assert_allclose(list(map(np.concatenate, described)), list(map(np.concatenate, alone)), atol=1e-5)
    assert described[-1] is clips[-1].descriptors
