import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eeg_intent.findings.contrasts import half_height_run, standing_out
from eeg_intent.findings.localisation import fit_dipoles, peaks


def test_a_class_stands_out_only_from_all_others():
    labels, noise = np.repeat([0, 1, 2], 2), np.tile([-1.0, 1], 3)
    values = np.c_[np.repeat([5, 0, 2], 2) + noise, noise]
    effects, null = standing_out(values - values.mean(axis=0), np.c_[labels, labels[::-1]])
    np.testing.assert_allclose(effects, [[3, 0], [-2, 0], [0, 0]], atol=1e-4)
    assert null == pytest.approx([3], abs=1e-4)


def test_a_map_of_noise_seldom_passes_the_largest_of_its_shuffles():
    generator, passed = np.random.default_rng(0), 0
    for _ in range(100):
        values = generator.normal(size=(24, 200))
        labellings = generator.permuted(np.tile(np.arange(24) % 3, (60, 1)).T, axis=0)
        effects, null = standing_out(values - values.mean(axis=0), labellings)
        passed += (null >= np.abs(effects).max()).sum() < 3
    assert 1 <= passed <= 10


def test_the_run_around_a_peak():
    assert half_height_run(np.array([3, 1, 2, 4, 2.5, 0, 3])) == slice(2, 5)
    assert half_height_run(np.array([4, 3])) == slice(0, 2)


def test_peaks_keep_their_distance():
    positions = np.outer([0, 20, 60, 200, np.nan], [1, 0, 0])
    assert peaks(np.array([2, 3, 1, 0, 0.5]), positions) == [1, 2, 4]


@given(st.integers(0, 10**6), st.integers(2, 3))
def test_the_fit_finds_sources_that_share_one_rhythm(seed, count):
    generator = np.random.default_rng(seed)
    gains, sources = generator.normal(size=(60, 24, 3)), generator.choice(60, count, replace=False)
    patterns = np.einsum("smd,sd->sm", gains[sources], generator.normal(size=(count, 3)))
    pattern = np.exp(1j * np.pi * np.arange(count) / count) @ (patterns / np.linalg.norm(patterns, axis=1)[:, None])
    found, explained = fit_dipoles(np.outer(pattern, pattern.conj()).imag, gains)
    assert (set(found), explained) == (set(sources), pytest.approx(1))
