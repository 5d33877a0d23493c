import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

from eeg_intent.decoding.perceptron import HIDDEN, ITERATIONS, PENALTY, loss_and_gradient, mlp_probabilities

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def problem(seed, samples, features, classes=3):
    generator, labels = np.random.default_rng(seed), np.arange(samples) % classes
    return generator.normal(size=(samples, features)) + generator.normal(0, 0.5, (classes, features))[labels], labels


@given(st.integers(0, 10**6), st.integers(5, 40), st.integers(1, 30), st.integers(3, 5))
def test_the_loss_and_its_gradient_are_scikit_learns(seed, samples, features, classes):
    values, labels = problem(seed, samples, features, classes)
    model = MLPClassifier((HIDDEN,), solver="lbfgs", alpha=PENALTY, max_iter=1, random_state=seed).fit(values, labels)
    slopes, offsets = [own.copy() for own in model.coefs_], [own.copy() for own in model.intercepts_]
    expected = model._backprop(values, np.eye(classes)[labels], None, [values, None, None], [None] * 2, slopes, offsets)

    def flat(layers, biases):
        return np.concatenate([np.vstack(pair).ravel() for pair in zip(layers, biases, strict=True)], dtype=np.float32)

    with_ones = np.float32(np.c_[values, np.ones(samples)])
    loss, gradient = loss_and_gradient(flat(model.coefs_, model.intercepts_), with_ones, labels)
    assert loss == pytest.approx(expected[0], rel=1e-4)
    assert gradient == pytest.approx(flat(*expected[1:]), abs=1e-4)


@pytest.mark.parametrize(("features", "classes"), [(10, 3), (100, 3), (30, 2)])
def test_it_predicts_as_scikit_learns_does(features, classes):
    values, labels = problem(0, 600, features, classes)
    model = MLPClassifier((HIDDEN,), solver="lbfgs", alpha=PENALTY, max_iter=ITERATIONS, random_state=0)
    theirs = model.fit(values[:120], labels[:120]).predict_proba(values[120:])
    ours = mlp_probabilities(values[:120], labels[:120], values[120:], seed=0)
    assert (ours.argmax(axis=1) == theirs.argmax(axis=1)).mean() > 0.9
    assert log_loss(labels[120:], ours) < 1.1 * log_loss(labels[120:], theirs)
