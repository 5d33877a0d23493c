import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import recall_score

from hidden_state_tools.intervals import bootstrap_interval, mean_interval, permutation_p_value, proportion_interval
from hidden_state_tools.metrics import confusion_counts, harmonic_mean, per_class_accuracy


def test_harmonic_mean_by_hand():
    assert harmonic_mean([0.6, 0, 0.9], [0.2, 0, 0]).tolist() == pytest.approx([0.3, 0, 0])


@given(st.floats(0.01, 1), st.floats(0.01, 1))
def test_harmonic_mean_agrees_with_scipy(first, second):
    assert harmonic_mean(first, second) == pytest.approx(stats.hmean([first, second]))


def test_confusion_has_true_classes_as_rows_and_nan_for_an_absent_class():
    counts = confusion_counts(list("aaab"), list("abcb"), list("bac"))
    assert counts.tolist() == [[1, 0, 0], [1, 1, 1], [0, 0, 0]]
    np.testing.assert_allclose(per_class_accuracy(counts), [1, 1 / 3, np.nan])


def test_per_class_accuracy_is_recall():
    truth, predicted = np.random.default_rng(0).integers(4, size=(2, 100))
    accuracy = per_class_accuracy(confusion_counts(truth, predicted, range(4)))
    np.testing.assert_allclose(accuracy, recall_score(truth, predicted, average=None))


def test_mean_interval_by_hand():
    # t(0.975, 2) = 4.3027, and the standard error is 1 / sqrt(3).
    assert mean_interval([1, 2, 3]) == pytest.approx((2 - 2.4841, 2 + 2.4841), abs=1e-3)
    assert np.isnan(mean_interval([5])).all()


def test_a_perfect_score_still_has_an_interval():
    assert proportion_interval(1.0, 30) == pytest.approx((30 / (30 + 1.96**2), 1), abs=1e-4)


def test_bootstrap_covers_the_truth_when_samples_of_a_unit_agree():
    generator = np.random.default_rng(0)
    covered = 0
    for seed in range(200):
        hits = generator.binomial(20, generator.beta(1.5, 1, size=40))
        counts = np.column_stack([hits, np.full(40, 20)])
        low, high = bootstrap_interval(counts, lambda sums: sums[:, 0] / sums[:, 1], seed, resamples=400)
        covered += low <= 0.6 <= high
    assert 180 <= covered <= 198


def test_p_value_counts_ties_and_the_observation():
    assert permutation_p_value(0.5, np.array([0.1, 0.5, 0.7, 0.2])) == 3 / 5
    assert permutation_p_value(0.9, np.zeros(99)) == 0.01
