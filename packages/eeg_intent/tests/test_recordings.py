from types import SimpleNamespace

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eeg_intent import ExtractSettings
from eeg_intent.recordings.channels import standard_name, template_montage
from eeg_intent.recordings.cleaning import clean
from eeg_intent.recordings.discovery import find_recordings
from eeg_intent.recordings.events import condition_onsets, with_recorded_events
from eeg_intent.recordings.reading import read_header
from eeg_intent.recordings.synthesis import CAP
from eeg_intent.recordings.trials import equalise, find_trials, rejection_threshold
from hidden_state_tools.errors import UserError


def cleaned(raw, folder, space="source", ocular=True):
    raw.save(folder / "a_raw.fif", overwrite=True)
    return clean(read_header(folder / "a_raw.fif", space), space, ocular)


def subjects_of(folder, *names, pattern=None):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return {subject: len(own) for subject, own in find_recordings([folder], pattern).items()}


@given(
    st.sampled_from(template_montage().ch_names),
    st.sampled_from(["{}", "{}..", "EEG {}-REF", " {}-A1"]),
    st.sampled_from([str.upper, str.lower]),
)
def test_a_decorated_name_is_still_its_electrode(name, form, case):
    assert standard_name(case(form.format(name))) == name


def test_old_names_are_translated_and_bipolar_ones_are_not_taken_for_electrodes():
    assert [standard_name(name) for name in ("T3", "T6", "Fp1-F7", "EEG 001")] == ["T7", "P8", None, None]


def test_subjects_come_from_tokens_or_a_pattern(tmp_path):
    assert subjects_of(tmp_path / "s1234" / "a", "S001/S001R03.edf", "S001/s001r07.EDF", "x_S002.bdf") == {
        "S001": 2,
        "S002": 1,
    }
    assert subjects_of(tmp_path / "b", "sub-01/ses-S02/sub-01_eeg.vhdr", "derivatives/sub-01/sub-01_eeg.fif") == {
        "sub-01": 1
    }
    assert subjects_of(tmp_path / "c", "ann/S1.edf", "ann/S2.edf", "bo/S1.edf", pattern=r"(\w+)/S") == {
        "ann": 2,
        "bo": 1,
    }


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["ann/S1.edf"], "no S001 or sub-01"),
        (["S001/S002.edf"], "S001 or S002"),
        (["S01.edf", "S001.edf"], "one person"),
        (["S001.edf", "sub-01.edf"], "one person"),
    ],
)
def test_an_unclear_subject_is_never_guessed(tmp_path, names, message):
    with pytest.raises(UserError, match=message):
        subjects_of(tmp_path, *names)


def test_a_manifest_names_the_subjects(tmp_path):
    subjects_of(tmp_path, "S001.edf", "S002.edf")
    (tmp_path / "list.csv").write_text("Pilot\nSubject;File\nann;S001.edf\nann;S002.edf\n")
    assert {subject: len(own) for subject, own in find_recordings([tmp_path / "list.csv"], None).items()} == {"ann": 2}


def test_events_match_loosely_only_where_that_leaves_no_choice():
    header = SimpleNamespace(onsets={"Stimulus/S  1": [1], "go": [2], "GO": [3]})
    settings = with_recorded_events(ExtractSettings(event=["stimulus/s1=cue", "GO=move"]), [header])
    assert condition_onsets(header, settings) == [[1], [3]]
    with pytest.raises(UserError, match="could be 'go' or 'GO'"):
        with_recorded_events(ExtractSettings(event="Go"), [header])


def test_event_times_count_from_the_first_sample_of_a_cropped_recording(make_raw, tmp_path):
    raw = make_raw([*CAP, "STI"]).set_channel_types({"STI": "stim"})
    raw[-1, :] = 0
    raw[-1, 2000:2010] = 7
    raw[0, 1200] = 5e-3
    signals = cleaned(raw.crop(3), tmp_path, ocular=False)
    onsets = read_header(tmp_path / "a_raw.fif", "source").onsets
    assert (onsets["b"][0], onsets["7"]) == (3, [7])
    trials = find_trials(signals, [onsets["b"]], -16, 64)
    assert np.abs(signals.get_data(CAP[0])[0, trials.starts[0] :][:64]).argmax() == 16


@pytest.mark.parametrize("with_eog", [True, False])
def test_blinks_are_removed_and_a_posterior_rhythm_is_kept(make_raw, tmp_path, with_eog):
    raw = make_raw([*CAP, "VEO"], trials=20)
    blinks = np.exp(-0.5 * ((raw.times % 2.3 - 1) / 0.1) ** 2) * 400e-6
    reach = np.array([0.8 if name[:2] == "Fp" else 0.3 if name[0] in "AF" else 0 for name in CAP] + [1])
    raw[:] = raw.get_data() * 0.3 + reach[:, None] * blinks
    raw["Oz"] = raw.get_data("Oz") + 20e-6 * np.sin(2 * np.pi * 10 * raw.times)
    raw = raw if with_eog else raw.drop_channels("VEO")
    before, after = (
        cleaned(raw, tmp_path, ocular=ocular).get_data(["Fpz", "Oz"]).std(axis=1) for ocular in (False, True)
    )
    assert after[0] < 0.1 * before[0]
    assert after[1] == pytest.approx(20e-6 / 2**0.5, rel=0.1)


def test_cleaning_keeps_the_pass_band_at_any_rate(make_raw, tmp_path):
    raw = make_raw(sfreq=512)
    raw[:] = raw.get_data() * 0.05
    raw["Cz"] = 1e-3 + sum(50e-6 * np.sin(2 * np.pi * hertz * raw.times) for hertz in (10, 50, 150))
    result = cleaned(raw, tmp_path, ocular=False)
    expected = 50e-6 * 59 / 60 * np.sin(2 * np.pi * 10 * result.times)
    np.testing.assert_allclose(result.get_data("Cz")[0, 800:-800], expected[800:-800], atol=1e-6)


def test_bad_channels_are_dropped_for_sources_and_interpolated_for_sensors(make_raw, tmp_path):
    raw = make_raw([*CAP, "M1", "CB1", "ECG"])
    raw["Cz"], raw["Pz", 5] = 0, np.nan
    raw.info["bads"] = ["Oz"]
    assert set(cleaned(raw, tmp_path).ch_names) == set(CAP) - {"Cz", "Pz", "Oz"}
    sensors = cleaned(raw, tmp_path, "sensor")
    assert set(sensors.ch_names) == {*CAP, "M1", "CB1"}
    assert (sensors.get_data().std(axis=1) > 1e-6).all()


def test_impossible_amplitudes_are_refused(make_raw, tmp_path):
    with pytest.raises(UserError, match="no scalp produces"):
        cleaned(make_raw().apply_function(lambda volts: volts * 1e6), tmp_path)


def test_trials_are_judged_by_absolute_amplitude_and_avoid_bad_stretches_and_ends():
    signals = np.zeros((1, 3200))
    signals[0, [490, 500]] = 60e-6, -70e-6
    raw = mne.io.RawArray(signals, mne.create_info(1, 160, "eeg")).set_annotations(mne.Annotations([9.5], 0, "BAD_cut"))
    trials = find_trials(raw, [[0.1, 3, 9], [6, 19.5]], -80, 240)
    assert (trials.starts.tolist(), trials.conditions.tolist()) == ([400, 880], [0, 1])
    assert trials.peaks_uv == pytest.approx([70, 0])


def test_the_threshold_follows_the_subject_but_not_their_outliers():
    peaks = np.array([90, 100, 110, 900, 2000])
    assert rejection_threshold(peaks) == 220
    assert rejection_threshold(peaks / 10) == 75


def test_counts_are_equalised_among_usable_trials():
    conditions, usable = np.repeat([0, 1, 2], [40, 20, 22]), np.arange(82) % 5 > 0
    kept = equalise(conditions, usable, np.random.default_rng(0))
    assert np.bincount(conditions[kept]).tolist() == [16, 16, 16]
    assert usable[kept].all()
    assert kept[20:40].any()
