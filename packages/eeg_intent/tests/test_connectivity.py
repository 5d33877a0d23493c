import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mne_connectivity import spectral_connectivity_epochs

from eeg_intent.networks import connectivity
from eeg_intent.networks.analytic import AnalyticBands
from eeg_intent.settings import BANDS


def phase_lag_indices(signals, debiased=False):
    """Of complex windows x nodes x samples x trials."""
    in_a_row, samples = np.concatenate(signals, axis=1), signals.shape[2]
    spans = samples * (np.arange(len(signals))[:, None] + [0, 1])
    return connectivity.phase_lag_indices(np.stack([in_a_row.real, in_a_row.imag], axis=1), spans, debiased)


def indices(signals):
    return phase_lag_indices(signals[..., None])


def test_by_hand():
    # Im(z0 conj(z1)) = 3, 1, -2, 0
    signals = np.array([[[3j, 1j, -2j, 5], [1, 1, 1, 1]]])
    assert indices(signals).ravel() == pytest.approx([1 / 4, 2 / 6])


def test_debiased_wpli_by_hand():
    # Three trials of two samples, whose lags average 2, 1 and -1/2: (2 - 1 - 1/2) / (2 + 1 + 1/2).
    lags = np.array([[3, 1, 1], [1, 1, -2]])
    assert phase_lag_indices(np.array([[1j * lags, np.ones((2, 3))]]), debiased=True)[2].item() == pytest.approx(1 / 7)


@given(st.integers(0, 10**6), st.integers(1, 11), st.integers(2, 40))
def test_debiased_wpli_is_the_mean_over_pairs_of_different_trials(seed, samples, trials):
    signals = np.random.default_rng(seed).normal(size=(1, 2, samples, 2 * trials)).view(complex)
    lags = (signals[0, 0] * signals[0, 1].conj()).imag.mean(axis=0)
    products = np.outer(lags, lags)[np.triu_indices(trials, 1)]
    expected = max(products.sum() / np.abs(products).sum(), 0)
    assert phase_lag_indices(signals, debiased=True)[2].item() == pytest.approx(expected, abs=1e-3)


def test_debiasing_is_not_fooled_by_the_likeness_of_a_trials_samples():
    steady = np.random.default_rng(0).normal(size=(1, 40, 1, 60)).view(complex).repeat(8, axis=2)
    _, wpli, debiased = phase_lag_indices(steady, debiased=True).mean(axis=(1, 2))
    assert debiased < 0.04 < 0.15 < wpli


def test_a_copy_or_a_silent_node_has_no_lag():
    signal = np.random.default_rng(0).normal(size=(500, 2)).view(complex)[:, 0]
    assert not indices(np.array([[signal, signal, 0 * signal]])).any()


@given(st.integers(0, 10**6), st.integers(2, 9), st.integers(1, 70))
def test_gains_signs_and_the_order_of_observations_change_nothing(seed, nodes, observations):
    generator = np.random.default_rng(seed)
    signals = generator.normal(size=(2, nodes, 2 * observations)).view(complex)
    changed = generator.permutation(signals, axis=2) * generator.choice([-4, 0.5, 1024], (nodes, 1))
    np.testing.assert_allclose(indices(changed), indices(signals), atol=1e-5)
    assert ((indices(signals) >= 0) & (indices(signals) <= 1 + 1e-6)).all()


def test_agrees_with_mne_connectivity():
    trials = np.random.default_rng(0).normal(size=(30, 6, 200))
    trials[:, 1] += np.roll(trials[:, 0], 3, axis=-1)
    expected = spectral_connectivity_epochs(
        trials,
        method=["pli", "wpli", "wpli2_debiased"],
        sfreq=100,
        mode="cwt_morlet",
        cwt_freqs=np.array([10.0]),
        cwt_n_cycles=5,
    )
    analytic = mne.time_frequency.tfr_array_morlet(trials, 100, [10.0], n_cycles=5, zero_mean=True)[:, :, 0]
    first, second = np.triu_indices(6, 1)
    for ours, theirs in zip(phase_lag_indices(analytic.transpose(2, 1, 0)[:, :, None], True), expected, strict=True):
        np.testing.assert_allclose(ours, theirs.get_data("dense")[second, first, 0].T.clip(0), atol=1e-5)


@pytest.mark.parametrize("band", BANDS)
def test_analytic_signal_agrees_with_mnes_filter_and_hilbert(band):
    # Silent ends, since the two pad differently.
    signals = np.pad(np.random.default_rng(0).normal(size=(2, 8000)), [(0, 0), (800, 800)])
    raw = mne.io.RawArray(signals, mne.create_info(2, 160, "eeg"))
    ours = AnalyticBands(raw.get_data(), 160)(*BANDS[band])
    theirs = raw.filter(*BANDS[band]).apply_hilbert().get_data()
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_planted_coupling_is_high_in_its_band_and_low_outside():
    generator = np.random.default_rng(0)
    signals = generator.normal(size=(3, 32000))
    rhythm = mne.filter.filter_data(generator.normal(0, 4, 32000), 160, 9, 12)
    signals[0] += rhythm
    signals[1] += np.roll(rhythm, 4)
    bands = AnalyticBands(signals, 160)
    alpha, beta = (indices(bands(*band)[None])[:, 0] for band in ((8, 13), (20, 30)))
    assert alpha[:, 0].min() > 0.8
    assert max(alpha[:, 1:].max(), beta.max()) < 0.1
