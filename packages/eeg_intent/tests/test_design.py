import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eeg_intent.decoding.design import SampleInfo, make_design
from eeg_intent.decoding.nuisance import Nuisance, centre_within, nuisance_terms
from hidden_state_tools.errors import UserError

seeds = st.integers(0, 10**6)


def design_of(labels, held_out="subject", seed=0, folds=5, trials=1):
    """`labels` is subjects x runs x samples."""
    subjects, runs, _ = np.indices(np.shape(labels)).reshape(3, -1).astype(str)
    samples = SampleInfo(subjects, runs, np.broadcast_to(trials, np.shape(labels)).ravel())
    return make_design(samples, np.ravel(labels), held_out, True, folds, 30, seed)


@given(seeds, st.integers(3, 12))
def test_subjects_never_straddle_a_split_and_shuffles_stay_within_runs(seed, folds):
    labels = np.random.default_rng(seed).permuted(np.tile([0, 0, 0, 1, 2], (12, 2, 1)), axis=2)
    design = design_of(labels, seed=seed, folds=folds)
    for split in design.splits.values():
        assert not set(design.samples.subjects[split.test]) & set(design.samples.subjects[~split.test])
    assert len(design.splits) == folds * (folds + 1) // 2
    assert (np.sort(design.labellings.T.reshape(31, 12, 2, 5)) == [0, 0, 0, 1, 2]).all()
    assert len(np.unique(design.labellings, axis=1).T) == 31


@given(seeds)
def test_labels_of_subjects_are_shuffled_among_subjects_and_never_centred_away(seed):
    design = design_of(np.broadcast_to(np.repeat([0, 1], [5, 10])[:, None, None], (15, 2, 3)), seed=seed)
    by_subject = design.labellings.reshape(15, 6, 31)
    assert (design.between_subjects, design.centring) == (True, "none")
    assert (by_subject == by_subject[:, :1]).all()
    assert (by_subject[:, 0].sum(axis=0) == 10).all()
    assert by_subject[0, 0].any()
    assert np.bincount(design.fold_of[design.labels == 0]).tolist() == [6] * 5


def test_a_run_of_one_class_is_shuffled_and_held_out_whole():
    design = design_of(np.broadcast_to(np.array([0, 0, 0, 1, 1, 1])[:, None], (2, 6, 4)), "run")
    by_run = design.labellings.reshape(2, 6, 4, 31)
    assert (by_run == by_run[:, :, :1]).all()
    assert (by_run[:, :, 0].sum(axis=1) == 3).all()
    assert design.fold_of.reshape(2, 6, 4)[0, :, 0].tolist() == [0, 1, 2, 0, 1, 2]
    assert design.centring == "none"


@pytest.mark.parametrize("runs", [2, 3, 7])
def test_a_held_out_run_takes_no_part_in_its_choices(runs):
    design = design_of(np.tile([0, 1], (1, runs, 4)), "run")
    assert (design.centring, len(design.folds)) == ("run", min(runs, 5))
    for fold in design.folds:
        test = design.splits[fold].test
        assert not set(design.samples.runs[test]) & set(design.samples.runs[~test])
        assert all(split.test[test].all() and not split.test.all() for _, split in design.inner_splits(fold))


@pytest.mark.parametrize(
    ("labels", "held_out", "message"),
    [
        (np.tile([0, 1], (3, 1, 1)), "subject", "3 subjects.*at least 4"),
        (np.tile([0, 1], (6, 1, 1)), "run", "two runs or more"),
        (np.repeat([0, 1], 12).reshape(6, 2, 2), "run", "would test who it is"),
        (np.repeat([0, 1], [2, 8]).reshape(10, 1, 1), "subject", "'0' occurs in 2 subjects"),
    ],
)
def test_designs_that_cannot_be_validated_are_refused(labels, held_out, message):
    with pytest.raises(UserError, match=message):
        design_of(labels, held_out)


def test_trial_counts_matter_only_between_samples_that_are_compared():
    conditions, groups = np.tile([0, 1], (6, 1, 1)), np.repeat([0, 1], 3).reshape(6, 1, 1)
    by_subject = np.arange(10, 16).reshape(6, 1, 1)
    assert not design_of(conditions, trials=by_subject).counts_could_tell
    assert design_of(conditions, trials=10 + conditions).counts_could_tell
    assert design_of(groups, trials=by_subject).counts_could_tell
    assert not design_of(groups, trials=by_subject % 3 + 10).counts_could_tell
    assert not design_of(groups, trials=10).counts_could_tell


@given(seeds)
def test_the_bias_of_few_trials_is_removed_with_the_slopes_of_training(seed):
    generator = np.random.default_rng(seed)
    trials, training = np.r_[10, 60, 30, generator.integers(10, 60, 17)], np.arange(20) < 12
    values, weights = np.c_[3 + trials**-0.5, trials**0.5], generator.normal(size=(2, 3))
    values[-1] += 5
    terms = nuisance_terms(trials, (10, 60), None)
    nuisance = Nuisance(terms, training)
    np.testing.assert_allclose(nuisance.remove(values), np.outer(np.arange(20) == 19, [5, 5]), atol=1e-3)
    scores = values @ weights
    np.testing.assert_allclose(scores + terms @ nuisance.offsets(scores), nuisance.remove(scores), atol=1e-3)


def test_centring_by_hand():
    values, groups = np.array([[1.0], [10], [3], [30]]), np.array([1, 0, 1, 0])
    assert centre_within(values, groups).ravel().tolist() == [-1, -10, 1, 10]
    assert centre_within(values, groups, rescale=True).ravel().tolist() == [-1, -1, 1, 1]
