"""The models, on made-up features in which subjects differ far more than conditions do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.tangentspace import tangent_space
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC

from eeg_intent import ClassifySettings
from eeg_intent.decoding.blocks import BlockKey
from eeg_intent.decoding.classifiers import RIDGE_PENALTIES, paper_scores, ridge_fit
from eeg_intent.decoding.design import SampleInfo, make_design
from eeg_intent.decoding.fusion import fuse, ridge_map
from eeg_intent.decoding.graph_grid import search_grid
from eeg_intent.decoding.nuisance import Nuisance, centre_within
from eeg_intent.decoding.paper_scheme import paper_scheme
from eeg_intent.decoding.ranking import rank_features, rotations_by_share
from eeg_intent.decoding.scores import best_class, labelling_accuracies, pairwise_accuracies
from eeg_intent.decoding.tangent import lagged_vectors, shrunk, tangent_vectors

SUBJECTS, CONDITIONS = np.repeat(np.arange(15), 3), np.tile(list("abc"), 15)
seeds = st.integers(0, 10**6)


def study(seed, effect=0.0):
    """By band, samples x estimators x windows x metrics. The effect lies in the second band."""
    generator = np.random.default_rng(seed)
    values = generator.normal(size=(45, 2, 2, 10, 3)) + 5 * generator.normal(size=(15, 2, 2, 10, 3))[SUBJECTS]
    for window, condition in enumerate("abc"):
        values[condition == CONDITIONS, :, 1, window] += effect
    return {"first": values[:, :, 0], "second": values[:, :, 1]}


def design_of(labels=CONDITIONS, subjects=SUBJECTS, trials=1, seed=0, permutations=99):
    samples = SampleInfo(subjects.astype(str), np.full(len(labels), "all"), np.broadcast_to(trials, len(labels)))
    return make_design(samples, labels, "subject", True, 5, permutations, seed)


def fusion_of(by_band, design):
    keys = [BlockKey("made up", band, period) for band in by_band for period in range(5)]

    def values_of(key):
        values = by_band[key.band][:, :, 2 * key.period : 2 * key.period + 2].reshape(len(design.labels), -1)
        return centre_within(values, design.groups).astype(np.float32)

    return fuse(keys, values_of, design, jobs=2)


MODELS = {
    "fusion": lambda by_band, design: fusion_of(by_band, design).score(),
    "grid": lambda by_band, design: search_grid(by_band, design, raw_ranking=False).models["ridge"],
}
either_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def test_every_classifier_finds_a_planted_effect_in_its_band():
    models = search_grid(study(0, effect=2.5), design_of(), False, ["svm", "mlp", "lda"]).models
    assert list(models) == ["ridge", "svm", "mlp", "lda"]
    for score in models.values():
        assert score.interval[0] < score.accuracy > 0.9
        assert {band for band, _ in score.choices} == {"second"}
        assert score.curves[0].mean() < 0.55
        assert np.trace(score.band_confusions[0]) < 25 < np.trace(score.band_confusions[1])
    assert models["ridge"].p_value == 0.01


def test_the_fusion_leans_on_the_blocks_that_hold_the_effect():
    fusion = fusion_of(study(0, effect=2.5), design_of())
    assert (fusion.score().accuracy > 0.9, fusion.score().p_value) == (True, 0.01)
    heaviest = sorted(fusion.terms, key=lambda term: -np.abs(term.weights).sum())[:2]
    assert {term.key[1:] for term in heaviest} == {("second", 0), ("second", 1)}


@either_model
@pytest.mark.parametrize("labels", [CONDITIONS, np.repeat(list("aaaaaabbbbbbbbb"), 3)], ids=["within", "between"])
def test_a_null_stays_at_chance_and_p_values_are_honest(model, labels):
    nulls = [model(study(seed), design_of(labels, seed=seed)) for seed in range(40)]
    assert np.mean([null.accuracy for null in nulls]) == pytest.approx(1 / len(set(labels)), abs=0.06)
    assert sum(null.p_value <= 0.05 for null in nulls) <= 5
    assert 0.4 < np.mean([null.p_value for null in nulls]) < 0.7


@either_model
def test_a_folds_own_labels_never_reach_its_predictions(model):
    values, design = study(1, effect=0.8), design_of(permutations=1)
    tested = design.fold_of == 0
    scrambled = design_of(np.where(tested, np.roll(CONDITIONS, 1), CONDITIONS), permutations=1)
    honest, altered = model(values, design).held_out, model(values, scrambled).held_out
    np.testing.assert_array_equal(honest[tested], altered[tested])
    assert not np.allclose(honest[~tested], altered[~tested])


@either_model
def test_a_held_out_subjects_features_never_reach_another_ones_prediction(model):
    values, design = study(1, effect=0.8), design_of(permutations=1)
    first, second = np.unique(SUBJECTS[design.fold_of == 0])[:2]
    changed = {band: own * np.where(first == SUBJECTS, 1e3, 1)[:, None, None, None] for band, own in values.items()}
    honest, altered = (model(own, design).held_out[second == SUBJECTS] for own in (values, changed))
    np.testing.assert_array_equal(honest, altered)


@either_model
def test_a_shuffles_accuracy_is_that_of_the_whole_analysis_on_its_labels(model):
    values, design = study(2, effect=0.5), design_of(permutations=4)
    repeated = [model(values, design_of(np.array(list("abc"))[own])).accuracy for own in design.labellings.T[1:]]
    assert model(values, design).shuffled == pytest.approx(repeated)


@either_model
def test_a_rare_class_is_not_sacrificed(model):
    labels, generator = np.tile([0] * 36 + [1] * 4, 10), np.random.default_rng(0)
    values = generator.normal(size=(400, 1, 10, 2))
    values[:, 0, 0, 0] = 3 * (values[:, 0, 0, 0] + 1.5 * labels)
    score = model({"only": values}, design_of(labels, np.arange(400) // 40))
    assert (score.confusion.diagonal() / [360, 40] > 0.6).all()


@either_model
def test_groups_that_differ_only_in_their_number_of_trials_stay_at_chance(model):
    labels, accuracies = np.repeat([0, 1], 10), {"blind": [], "told": []}
    for seed in range(8):
        generator = np.random.default_rng(seed)
        trials = np.where(labels, 15, 40) + generator.integers(0, 8, 20)
        values = {"only": trials[:, None, None, None] ** -0.5 * (1 + 0.1 * generator.normal(size=(20, 2, 10, 3)))}
        for name, known in (("blind", 1), ("told", trials)):
            accuracies[name].append(model(values, design_of(labels, np.arange(20), known, seed)).accuracy)
    assert np.mean(accuracies["blind"]) > 0.95
    assert np.mean(accuracies["told"]) == pytest.approx(0.5, abs=0.12)


def test_a_class_that_its_number_of_trials_gives_away_is_not_learnt_from_rounding():
    labels = np.tile([0, 1], 15)
    values = {"only": np.random.default_rng(0).normal(size=(30, 2, 10, 30)) + labels[:, None, None, None]}
    design = design_of(labels, np.arange(30) // 2, np.where(labels, 8, 22))
    scores = [fusion_of(values, design).score(), *search_grid(values, design, False, ["lda"]).models.values()]
    assert not any(score.held_out.any() for score in scores)


def test_the_papers_scheme_decodes_meaningless_labels_from_near_copies():
    generator = np.random.default_rng(0)
    twins = {"only": generator.normal(size=(45, 1, 10, 9)) + 0.2 * generator.normal(size=(45, 2, 10, 9))}
    design = design_of(permutations=3)
    paper = paper_scheme(twins, design, ["svm"], ClassifySettings(validation="paper", permutations=3), jobs=1)
    assert min(paper.best.accuracy, *paper.best.shuffled) > 0.75
    assert paper.best.accuracy == pytest.approx(paper.models["svm"].curves.mean(axis=-1).max())
    assert MODELS["grid"](twins, design).accuracy < 0.55


def test_ranking_uses_training_samples_only_and_raw_ranking_follows_units():
    # Two windows of two metrics, with standard deviations 100, 1 and 200, 3. The last sample is held out.
    values = np.array([[[100.0, 1], [200, 3]], [[-100, -1], [-200, -3]], [[1e6, 1], [200, 3]]])[:, None]
    nuisance, large, small = Nuisance(np.ones((3, 1)), np.array([True, True, False])), 25000**0.5, 5**0.5
    raw, scaled = (rank_features(values, nuisance, raw_ranking).values[0] for raw_ranking in (True, False))
    assert raw == pytest.approx([200 / large, 100 / large, 3 / small, 1 / small])
    assert scaled == pytest.approx([3 / small, 200 / large, 100 / large, 1 / small])


def test_rotated_models_predict_as_scikit_learn_does_on_the_top_features():
    training, labels = np.arange(45) < 24, np.arange(24) % 3
    ranked = rank_features(study(0)["first"], Nuisance(np.ones((45, 1)), training), False).values
    for rotation in rotations_by_share(ranked[training]):
        top, rotated = ranked[:, : len(rotation)], ranked[:, : len(rotation)] @ rotation
        top = top * np.linalg.norm(rotated[training]) / np.linalg.norm(top[training])
        by_penalty = ridge_fit(rotated[training], np.eye(3)[labels, :, None], np.full((24, 1), 1 / 24))[0][..., 0]
        for penalty, weights in zip(RIDGE_PENALTIES, by_penalty, strict=True):
            ridge = Ridge(penalty * 24).fit(top[training], np.eye(3)[labels])
            np.testing.assert_allclose(rotated[~training] @ weights + 1 / 3, ridge.predict(top[~training]), atol=1e-4)
        svm = SVC(kernel="linear").fit(top[training], labels).decision_function(top[~training])
        np.testing.assert_allclose(
            paper_scores("svm", rotated[training], labels, rotated[~training], 3, 0), svm, atol=0.01
        )


@given(seeds, st.integers(2, 30), st.integers(1, 30))
def test_the_ridge_map_agrees_with_scikit_learn_in_both_its_forms(seed, samples, features):
    generator = np.random.default_rng(seed)
    values, targets = generator.normal(size=(samples, features)).astype(np.float32), generator.normal(size=samples)
    expected = Ridge(3 * features, fit_intercept=False).fit(values, targets).coef_
    np.testing.assert_allclose(ridge_map(values) @ targets, expected, atol=1e-5)


@given(seeds, st.integers(2, 6))
def test_decisions_and_accuracies_agree_with_numpy_and_scikit_learn(seed, classes):
    generator = np.random.default_rng(seed)
    scores = generator.integers(-2, 3, (30, classes, 4)).astype(np.float32)
    labellings = generator.permuted(np.tile(np.arange(30) ** 2 // 7 % classes, (4, 1)).T, axis=0)
    labellings[:classes] = np.arange(classes)[:, None]
    np.testing.assert_array_equal(best_class(scores), scores.argmax(axis=1))
    expected = list(map(balanced_accuracy_score, labellings.T, scores.argmax(axis=1).T))
    assert labelling_accuracies(best_class(scores), labellings) == pytest.approx(expected)


def test_pairs_by_hand():
    scores = np.array([[2, 1, 3], [1, 2, 0], [0, 2, 1]])
    assert pairwise_accuracies(np.arange(3), scores) == {(0, 1): 1, (0, 2): 0.5, (1, 2): 0.5}


@given(seeds)
def test_tangent_vectors_measure_riemannian_distance_and_ignore_a_subjects_gain(seed):
    signals = np.random.default_rng(seed).normal(size=(6, 4, 40)).view(complex)
    spectra, groups = signals @ signals.conj().swapaxes(1, 2), np.repeat([0, 1], 3)
    matrices, gains = shrunk(spectra.real), np.repeat([1, 50], 3)[:, None, None]
    distances = [distance_riemann(own, matrices[3:].mean(axis=0)) for own in matrices[3:]]
    assert np.linalg.norm(tangent_vectors(spectra.real, groups)[3:], axis=1) == pytest.approx(distances)
    assert tangent_vectors(spectra.real, groups)[3:] == pytest.approx(tangent_space(matrices[3:], matrices[3:].mean(0)))
    assert tangent_vectors(gains * spectra.real, groups) == pytest.approx(tangent_vectors(spectra.real, groups))
    lagged = lagged_vectors(spectra.real, spectra.imag, groups)
    assert lagged_vectors(gains * spectra.real, -gains * spectra.imag, groups) == pytest.approx(-lagged)
