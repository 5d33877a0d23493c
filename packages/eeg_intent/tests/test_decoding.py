import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from eeg_intent import ClassifySettings
from eeg_intent.decoding.models import RIDGE_PENALTIES, paper_predictions, ridge_predictions
from eeg_intent.decoding.nesting import held_out_sets, nested_predictions, shuffles_within, subject_folds
from eeg_intent.decoding.ranking import SHARES, coordinates_by_share, ranked_features
from eeg_intent.decoding.validation import decode

SUBJECTS, CONDITIONS = np.repeat(np.arange(15), 3), np.tile(list("abc"), 15)


def study(seed, effect=0.0):
    """Subjects differ far more than conditions do. The effect lies in the second band."""
    generator = np.random.default_rng(seed)
    values = generator.normal(size=(45, 2, 2, 10, 3)) + 5 * generator.normal(size=(15, 2, 2, 10, 3))[SUBJECTS]
    for window, condition in enumerate("abc"):
        values[condition == CONDITIONS, :, 1, window] += effect
    return values


def run(values, conditions=CONDITIONS, **settings):
    settings = ClassifySettings(**{"classifier": (), "permutations": 99, "jobs": 1} | settings)
    return decode(values, conditions, SUBJECTS, ["first", "second"], settings)


def test_every_classifier_finds_a_planted_effect_in_its_band():
    decoding = run(study(0, effect=2.5), classifier=["svm", "mlp", "lda"])
    assert list(decoding.models) == ["ridge", "svm", "mlp", "lda"]
    for score in decoding.models.values():
        assert score.accuracy > 0.9
        assert score.interval[0] < score.accuracy <= score.interval[1]
        assert {band for band, _ in score.choices} == {"second"}
        assert score.curves[0].mean() < 0.55
    assert decoding.p_value == 0.01


def test_a_null_stays_at_chance_and_p_values_are_honest():
    nulls = [run(study(seed), seed=seed) for seed in range(40)]
    assert np.mean([null.accuracy for null in nulls]) == pytest.approx(1 / 3, abs=0.04)
    assert sum(null.p_value <= 0.05 for null in nulls) <= 5
    assert 0.4 < np.mean([null.p_value for null in nulls]) < 0.7
    # Reading the best point off the curves would not stay at chance.
    assert np.mean([null.models["ridge"].curves.mean(axis=-1).max() for null in nulls]) > 0.42


def test_a_folds_own_labels_never_reach_its_choice():
    values, settings = study(1, effect=0.8), {"seed": 3, "permutations": 1}
    tested = subject_folds(SUBJECTS, 5, np.random.default_rng(3)) == 0
    scrambled = np.where(tested, np.roll(CONDITIONS, 1), CONDITIONS)
    honest, altered = (run(values, labels, **settings).models["ridge"] for labels in (CONDITIONS, scrambled))
    assert honest.choices[0] == altered.choices[0]
    assert honest.choices[1:] != altered.choices[1:]


def test_the_choice_follows_the_inner_folds_even_against_the_test_fold():
    labels, fold_of = np.array([[0, 1, 0, 1, 0, 1]]), np.repeat(np.arange(3), 2)
    predictions = {}
    for held in held_out_sets(3):
        right = labels[:, np.isin(fold_of, held)]
        predictions[held] = np.array([right, 1 - right] if len(held) == 1 else [1 - right, right])
    predicted, choices = nested_predictions(predictions, labels, fold_of)
    assert (predicted != labels).all()
    assert choices.tolist() == [[1], [1], [1]]


@given(st.integers(0, 10**6), st.integers(3, 15))
def test_folds_and_shuffles_respect_subjects(seed, folds):
    generator = np.random.default_rng(seed)
    fold_of = subject_folds(SUBJECTS, folds, generator).reshape(15, 3)
    assert (fold_of == fold_of[:, :1]).all()
    assert set(fold_of.ravel()) == set(range(folds))
    shuffled = shuffles_within(np.tile(np.arange(3), 15), SUBJECTS, 4, generator)
    assert (np.sort(shuffled.reshape(4, 15, 3)) == np.arange(3)).all()
    assert len(np.unique(shuffled, axis=0)) == 4


def test_ranking_uses_training_samples_only_and_raw_ranking_follows_units():
    # Two windows of two metrics, with standard deviations 100, 1 and 200, 3. The last sample is held out.
    values = np.array([[[100.0, 1], [200, 3]], [[-100, -1], [-200, -3]], [[1e6, 1], [200, 3]]])[:, None]
    training, large, small = np.array([True, True, False]), 25000**0.5, 5**0.5
    assert ranked_features(values, training, True)[0] == pytest.approx([200 / large, 100 / large, 3 / small, 1 / small])
    assert ranked_features(values, training, False)[0] == pytest.approx(
        [3 / small, 200 / large, 100 / large, 1 / small]
    )


def test_rotated_models_predict_as_scikit_learn_does_on_the_top_features():
    training = np.arange(45) < 24
    labels = np.random.default_rng(0).integers(3, size=(2, 24))
    ranked = ranked_features(study(0)[:, :, 0], training, False)
    for share, rotated in zip(SHARES, coordinates_by_share(ranked, training), strict=True):
        top = ranked[:, : round(share * 60)]
        top = top * np.linalg.norm(rotated[training]) / np.linalg.norm(top[training])
        ours = ridge_predictions(rotated[training], labels, rotated[~training])
        for penalty, labelling in np.ndindex(ours.shape[:2]):
            ridge = Ridge(RIDGE_PENALTIES[penalty] * 24).fit(top[training], np.eye(3)[labels[labelling]])
            np.testing.assert_array_equal(ours[penalty, labelling], ridge.predict(top[~training]).argmax(axis=1))
        svm = SVC(kernel="linear").fit(top[training], labels[0]).predict(top[~training])
        np.testing.assert_array_equal(
            paper_predictions("svm", rotated[training], labels[0], rotated[~training], 0), svm
        )
