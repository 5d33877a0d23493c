"""Finding recordings, and their channels and events."""

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eeg_intent import InputSettings, inspect
from eeg_intent.recordings.channels import CAP, standard_name, template_montage
from eeg_intent.recordings.discovery import Recording, find_recordings, plain_subject
from eeg_intent.recordings.events import condition_onsets, other_spellings, recorded_spelling
from eeg_intent.recordings.reading import read_header, read_headers
from hidden_state_tools.errors import UserError


def subjects_of(folder, *names, pattern=None):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return {subject: len(own) for subject, own in find_recordings([folder], pattern).items()}


@given(
    st.sampled_from([*template_montage().ch_names, "M1", "CB2"]),
    st.sampled_from(["{}", "{}..", "EEG {}-REF", " {}-A1"]),
    st.sampled_from([str.upper, str.lower]),
)
def test_a_decorated_name_is_still_its_electrode(name, form, case):
    assert standard_name(case(form.format(name))) == name


def test_old_names_are_translated_and_bipolar_ones_are_not_taken_for_electrodes():
    assert [standard_name(name) for name in ("T3", "T6", "Fp1-F7", "EEG 001")] == ["T7", "P8", "Fp1-F7", "EEG 001"]


def test_subjects_come_from_tokens_or_a_pattern(tmp_path):
    files = "S001/S001R03.edf", "S001/s001r07.EDF", "x_S002.bdf", "S002-fwd.fif"
    assert subjects_of(tmp_path / "s1234" / "a", *files) == {"S001": 2, "S002": 1}
    files = "sub-01/ses-S02/sub-01_eeg.vhdr", "derivatives/sub-01/sub-01_eeg.fif"
    assert subjects_of(tmp_path / "b", *files) == {"sub-01": 1}
    files = "ann/S1.edf", "ann/S2.edf", "bo/S1.edf"
    assert subjects_of(tmp_path / "c", *files, pattern=r"(\w+)/S") == {"ann": 2, "bo": 1}
    assert subjects_of(tmp_path / "d", "pilot.edf") == {"pilot": 1}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["ann/S1.edf", "ann/S2.edf"], "no S001 or sub-01"),
        (["S001/S002.edf", "S003.edf"], "S001 or S002"),
        (["S01.edf", "S001.edf"], "one person"),
        (["S001.edf", "sub-01.edf"], "one person"),
    ],
)
def test_an_unclear_subject_is_never_guessed(tmp_path, names, message):
    with pytest.raises(UserError, match=message):
        subjects_of(tmp_path, *names)


@given(
    st.integers(0, 2000), st.integers(0, 2000), st.sampled_from(["S{:03}", "sub-{:02}", "{}", "sub-s{:04}", "Sub {}."])
)
def test_spellings_of_a_subject_meet_only_for_the_same_number(first, second, form):
    assert (plain_subject(form.format(first)) == plain_subject(f"S{second}")) == (first == second)


def test_a_manifest_names_subjects_runs_and_bad_channels(make_raw, tmp_path):
    for name in "ab":
        make_raw().save(tmp_path / f"{name}_raw.fif")
    (tmp_path / "list.csv").write_text(
        'Pilot\nSubject;File;Run;Bad channels\nann;a_raw.fif;1;"cz, T3"\nann;b_raw.fif\n'
    )
    first, second = find_recordings([tmp_path / "list.csv"], None)["ann"]
    assert (first.run, second.run) == ("1", "b_raw")
    assert (read_header(first).bad, read_header(second).bad) == (["Cz", "T7"], [])
    with pytest.raises(UserError, match="Unknown bad channel 'Czz'"):
        read_header(Recording(first.path, bad_channels=("Czz",)))


def test_events_match_loosely_only_where_that_leaves_no_choice():
    recorded = ["Stimulus/S  1", "Stimulus/2", "Response/2", "go", "GO"]
    assert [recorded_spelling(name, recorded) for name in ("stimulus/s1", "S1", "GO")] == [recorded[0]] * 2 + ["GO"]
    for name, message in (("Go", "could be 'GO' or 'go'"), ("2", "could be 'Response/2' or 'Stimulus/2'")):
        with pytest.raises(UserError, match=message):
            recorded_spelling(name, recorded)


def test_a_word_typed_in_two_ways_is_one_event_unless_an_amplifier_wrote_both():
    named, recorded = {"left": "a", "x": "b"}, ["left", "Left.", "LEFT", "X"]
    assert other_spellings(named, recorded, [{"left": [1], "LEFT": [2]}]) == {"Left.": "a"}


def test_a_trial_type_covers_its_values_unless_it_is_an_event_itself():
    assert condition_onsets({"left/1": [3], "left/2": [1], "right": [2]}, {"left": "a"}) == {"a": [1, 3]}
    assert condition_onsets({"left/1": [3], "left/2": [1]}, {"left": "a", "left/2": "b"}) == {"a": [3], "b": [1]}
    assert condition_onsets({"left": [1], "left/late": [3]}, {"left": "a"}) == {"a": [1]}


def test_event_times_count_from_the_first_sample_of_a_cropped_recording(make_raw, tmp_path):
    raw = make_raw([*CAP, "STI"]).set_channel_types({"STI": "stim"})
    raw[-1, :] = 0
    raw[-1, 2000:2010] = 7
    raw.crop(3).save(tmp_path / "a_raw.fif")
    onsets = read_header(Recording(tmp_path / "a_raw.fif")).onsets
    assert (onsets["b"][0], onsets["7"]) == (3, [7])


@pytest.fixture
def two_files(make_raw, tmp_path):
    for seed, name in enumerate(("S01_raw.fif", "S02_raw.fif")):
        make_raw(seed=seed).save(tmp_path / name)
    return [Recording(path) for path in sorted(tmp_path.glob("*.fif"))]


def test_a_table_replaces_the_files_events(two_files, tmp_path):
    table = tmp_path / "events.csv"
    table.write_text(
        "Log\n\nFile;Onset;Trial type\nS01_raw.fif;1,5;go\ns02_RAW;4;stop\nS01_raw.fif;7;n/a\nx.fif;1;go\n"
    )
    headers = read_headers(two_files, InputSettings(events_table=table)).values()
    assert [header.onsets for header in headers] == [{"go": [1.5]}, {"stop": [4]}]
    table.write_text("onset\tvalue\n2\t7\n")
    assert read_header(Recording(two_files[0].path, events_table=table)).onsets == {"7": [2]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("onset,event\n1,go\n", "needs a column file"),
        ("file,onset,what\nS01_raw.fif,1,go\n", "no column that names the events"),
        ("file,onset,event\nS01_raw.fif,1500,go\n", "line 2: onset 1500 is past the recording's 36 s"),
    ],
)
def test_a_table_that_cannot_be_meant_is_refused(two_files, tmp_path, text, message):
    (tmp_path / "events.csv").write_text(text)
    try:
        problem = inspect(tmp_path, InputSettings(events_table=tmp_path / "events.csv"))[0].problem
    except UserError as error:
        problem = str(error)
    assert message in problem


def test_biosemis_banks_are_not_taken_for_10_05_names(make_raw, tmp_path):
    make_raw(mne.channels.make_standard_montage("biosemi256").ch_names, trials=2).save(tmp_path / "a_raw.fif")
    assert not read_header(Recording(tmp_path / "a_raw.fif")).directions
    directions = read_header(Recording(tmp_path / "a_raw.fif"), "BioSemi256").directions
    assert len(directions) == 256
    assert directions["A1"] == pytest.approx([0, 0, 1], abs=0.02)
    with pytest.raises(UserError, match="Did you mean 'biosemi256'"):
        inspect(tmp_path, InputSettings(montage="biosemi265"))


def test_inspect_measures_amplitude_across_its_pieces(make_raw, tmp_path, monkeypatch):
    monkeypatch.setattr("eeg_intent.workflows.inspect._CHUNK_VALUES", 70_000)
    raw = make_raw()
    raw.apply_function(lambda volts: volts + 1e-5 * raw.times).save(tmp_path / "S01_raw.fif")
    (found,) = inspect(tmp_path)
    assert found.median_std_uv == pytest.approx(1e6 * np.median(raw.get_data().std(axis=1)))
    assert (found.subject, found.sfreq, found.channels, found.events) == ("S01", 200, 60, {"a": 4, "b": 4})
