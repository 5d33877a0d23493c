import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eeg_intent.recordings.channels import CAP
from eeg_intent.recordings.resampling import to_analysis_rate
from eeg_intent.recordings.trials import draw_trials, find_trials, rejection_threshold
from hidden_state_tools.errors import UserError


@pytest.fixture
def clean_raw(cleaned, tmp_path):
    def run(raw, **settings):
        raw.save(tmp_path / "a_raw.fif", overwrite=True)
        return cleaned(tmp_path / "a_raw.fif", **settings)

    return run


@pytest.mark.parametrize("eyes", ["EOG", "names", "positions"])
def test_blinks_are_removed_and_a_posterior_rhythm_is_kept(make_raw, clean_raw, eyes):
    raw = make_raw([*CAP, "VEO"], trials=20)
    blinks = np.exp(-0.5 * ((raw.times % 2.3 - 1) / 0.1) ** 2) * 400e-6
    reach = np.array([0.8 if name[:2] == "Fp" else 0.3 if name[0] in "AF" else 0 for name in CAP] + [1])
    raw[:] = raw.get_data() * 0.3 + reach[:, None] * blinks
    raw["Oz"] = raw.get_data("Oz") + 20e-6 * np.sin(2 * np.pi * 10 * raw.times)
    raw, watched = raw if eyes == "EOG" else raw.drop_channels("VEO"), ["Fpz", "Oz"]
    if eyes == "positions":
        raw.set_montage("fsaverage_1005").rename_channels(lambda name: f"x{name}")
        watched = ["xFpz", "xOz"]
    before, after = (clean_raw(raw, ocular=ocular) for ocular in (False, True))
    assert not after.notes
    assert after.raw.get_data(watched[0]).std() < 0.1 * before.raw.get_data(watched[0]).std()
    assert after.raw.get_data(watched[1]).std() == pytest.approx(20e-6 / 2**0.5, rel=0.1)
    assert max(signal.max() for signal in after.eyes.values()) > 100e-6


@given(st.sampled_from([64, 100, 250, 500, 512, 600.614990234375, 1000.5, 2048]), st.floats(6, 60))
def test_resampling_shifts_no_moment(sfreq, seconds):
    def wave(times):
        return 0.02 + 1e-5 * np.sin(2 * np.pi * 25 * times)

    resampled = to_analysis_rate(wave(np.arange(round(seconds * sfreq)) / sfreq)[None], sfreq)[0]
    assert len(resampled) == pytest.approx(seconds * 160, abs=2)
    np.testing.assert_allclose(resampled[160:-160], wave(np.arange(len(resampled)) / 160)[160:-160], rtol=0, atol=2e-7)


def test_cleaning_keeps_the_pass_band_at_any_rate(make_raw, clean_raw):
    raw = make_raw(sfreq=512)
    raw[:] = raw.get_data() * 0.05
    raw["Cz"] = 1e-3 + sum(50e-6 * np.sin(2 * np.pi * hertz * raw.times) for hertz in (10, 50, 150))
    result = clean_raw(raw, ocular=False, find_noisy=False).raw
    expected = 50e-6 * 59 / 60 * np.sin(2 * np.pi * 10 * result.times)
    np.testing.assert_allclose(result.get_data("Cz")[0, 800:-800], expected[800:-800], atol=1e-6)


@pytest.mark.parametrize(("mastoids", "share"), [(["M1", "M2"], 1), (["M2"], 0.5), (["EEG A1-REF", "EEG A2-REF"], 1)])
def test_the_mastoid_reference_is_the_midpoint_of_both(make_raw, clean_raw, mastoids, share):
    raw = make_raw([*CAP, *mastoids])
    raw[:] = raw.get_data() * 0.05
    raw[mastoids] = np.tile(3e-6 * np.sin(2 * np.pi * 10 * raw.times), (len(mastoids), 1))
    result = clean_raw(raw, reference="mastoid", ocular=False).raw
    expected = -share * 3e-6 * np.sin(2 * np.pi * 10 * result.times)
    assert result.ch_names == sorted(CAP)
    np.testing.assert_allclose(result.get_data().mean(axis=0)[800:-800], expected[800:-800], atol=4e-7)


def test_a_jump_where_recordings_were_joined_does_not_ring(make_raw, clean_raw):
    first, second = make_raw(sfreq=160), make_raw(sfreq=160, seed=1)
    second["Cz"] = second.get_data("Cz") + 5e-3
    result = clean_raw(mne.concatenate_raws([first, second]), find_noisy=False).raw
    assert np.abs(result.get_data("Cz")).max() < 100e-6


def test_without_mastoids_the_notes_say_so(make_raw, clean_raw):
    result = clean_raw(make_raw(), reference="mastoid")
    assert result.notes == ["no good mastoids, so the reference is the average"]
    assert np.abs(result.raw.get_data().mean(axis=0)).max() < 1e-12


def test_bad_channels_are_dropped_for_sources_and_filled_in_for_sensors(make_raw, clean_raw):
    raw = make_raw([*CAP, "M1", "CB1", "ECG"])
    raw["Cz"], raw["Pz", 5], raw["C3"], raw["CB1"] = 0, np.nan, raw.get_data("C3") * 8, 0
    raw.info["bads"] = ["Oz"]
    sources = clean_raw(raw, drop_channel="t3")
    assert set(sources.raw.ch_names) == set(CAP) - {"Cz", "Pz", "Oz", "C3", "T7"}
    assert sources.notes == ["bad channels: C3 (noisy), Cz (flat), Oz (marked), Pz (NaN)"]
    sensors = clean_raw(raw, space="sensor").raw
    assert set(sensors.ch_names) == {*CAP, "M1", "CB1"}
    assert ((sensors.get_data().std(axis=1) > 1e-6) & (sensors.get_data().std(axis=1) < 30e-6)).all()


def test_a_clinical_cap_survives_a_bad_channel(make_raw, clean_raw):
    raw = make_raw(CAP[::3][:19])
    raw[4] = 0
    assert len(clean_raw(raw).raw.ch_names) == 18


def test_impossible_amplitudes_are_refused(make_raw, clean_raw):
    with pytest.raises(UserError, match="no scalp produces"):
        clean_raw(make_raw().apply_function(lambda volts: volts * 1e6))


def test_trials_are_judged_by_absolute_amplitude_and_avoid_bad_and_flat_stretches_ends_and_clashes():
    signals = np.zeros((1, 3200))
    signals[0, [490, 500, 1000]] = 60e-6, -70e-6, 5e-6
    raw = mne.io.RawArray(signals, mne.create_info(1, 160, "eeg"), first_samp=50)
    raw.set_annotations(mne.Annotations([9.5], 0, "BAD_cut"))
    trials = find_trials(raw, {"a": [0.1, 3, 9, 15], "b": [6, 12, 15, 19.5]}, -80, 240)
    whole = np.isfinite(trials.peaks_uv)
    assert (trials.starts[whole].tolist(), trials.conditions[whole].tolist()) == ([400, 880], ["a", "b"])
    assert trials.peaks_uv[whole] == pytest.approx([70, 5])


def test_the_threshold_follows_the_subject_but_not_their_outliers():
    peaks = np.array([90, 100, 110, 900, 2000, np.inf])
    assert rejection_threshold(peaks) == 220
    assert rejection_threshold(peaks / 10) == 75


def test_equal_counts_are_drawn_from_the_whole_session():
    many, few = draw_trials([np.arange(40), np.arange(40, 56)], 16, np.random.default_rng(0))
    assert (len(set(many)), few.tolist()) == (16, list(range(40, 56)))
    assert many.min() < 10 < 30 < many.max()
