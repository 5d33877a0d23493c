"""Recordings that are empty, cut short, of another kind, full of NaN, flat, or that claim to be huge."""

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat, savemat

from eeg_intent import ExtractSettings, extract, inspect
from eeg_intent.cli import app
from eeg_intent.recordings.bad_channels import bridge_gaps

EVENTS = ["--event", "a", "--event", "b"]
QUICK = ExtractSettings(event=["a", "b"], band="alpha", null_graphs=1, unit="trial")
DAMAGES = {
    "empty": lambda content: b"",
    "header": lambda content: content[:100],
    "half": lambda content: content[: len(content) // 2 + 1],
    "picture": lambda content: b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 30,
}


@pytest.fixture
def recording(make_raw, tmp_path):
    def save(ending):
        raw, path = make_raw(), tmp_path / f"S01_raw.{ending}"
        raw.save(path) if ending == "fif" else mne.export.export_raw(path, raw)
        return path

    return save


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("ending", ["edf", "bdf", "fif", "set", "vhdr"])
def test_a_damaged_recording_is_named_on_one_line(recording, run_command, tmp_path, ending, damage):
    path = recording(ending)
    path.write_bytes(DAMAGES[damage](path.read_bytes()))
    said = run_command(app, "extract", path, *EVENTS, "--out", tmp_path / "out", code=2).stderr.partition("Error:")[2]
    assert (path.name in said, "cut short" in said, said.count("\n")) == (True, True, 1)
    assert not (tmp_path / "out/features.nc").exists()


def test_an_edf_whose_recorder_was_not_stopped_is_read(recording):
    path = recording("edf")
    content = path.read_bytes()
    path.write_bytes(content[:236] + b"-1      " + content[244:])
    assert inspect(path)[0].seconds == 36


@pytest.mark.parametrize(
    ("ending", "place", "claim", "message"),
    [
        ("edf", slice(236, 244), b"99999999", "promises 99,999,999 s"),
        ("edf", slice(244, 252), b"0.000001", "limits are 64 and 100,000 Hz"),
        ("vhdr", b"NumberOfChannels=60", b"NumberOfChannels=900000000", "900,000,000 channels, over the limit"),
    ],
)
def test_a_header_that_claims_too_much_is_refused(recording, refusal, ending, place, claim, message):
    path = recording(ending)
    content = path.read_bytes()
    path.write_bytes(
        content.replace(place, claim) if ending == "vhdr" else content[: place.start] + claim + content[place.stop :]
    )
    assert message in refusal(app, "extract", path, *EVENTS)


def test_a_recording_that_claims_to_last_years_is_refused(recording, refusal):
    path = recording("set")
    content = {name: own for name, own in loadmat(path).items() if not name.startswith("_")}
    content["data"].T.astype("<f4").tofile(path.with_suffix(".fdt"))
    savemat(path, content | {"data": path.with_suffix(".fdt").name, "pnts": 4e10})
    assert "over the limit of 72 hours" in refusal(app, "extract", path, *EVENTS)


def test_too_many_channels_are_refused(make_raw, refusal, tmp_path):
    make_raw([f"E{number}" for number in range(1025)], trials=2, sfreq=64).save(tmp_path / "S01_raw.fif")
    assert "1,025 EEG channels, over the limit" in refusal(app, "extract", tmp_path / "S01_raw.fif", *EVENTS)


@pytest.mark.parametrize("value", [np.nan, np.inf, 0, 1e-3])
def test_a_recording_without_any_signal_is_refused(make_raw, run_command, tmp_path, value):
    raw = make_raw()
    raw[:] = value
    raw.save(tmp_path / "S01_raw.fif")
    assert (
        "flat or hold NaN" in run_command(app, "extract", tmp_path, *EVENTS, "--out", tmp_path / ".out", code=2).stderr
    )


def test_a_gap_costs_only_its_trials_and_a_flat_or_nan_channel_only_itself(make_raw, tmp_path):
    raw = make_raw()
    raw[:, 2100:2200], raw["Cz"], raw["Pz", 50:51] = np.nan, 0, np.inf
    raw.save(tmp_path / "S01_raw.fif")
    features = extract(tmp_path, tmp_path / ".out", QUICK)
    assert features["onset"].values.tolist() == [2, 6, 14, 18, 22, 26, 30]
    assert all(np.isfinite(family).all() for family in features.values())
    page = (tmp_path / ".out/report.html").read_text()
    assert all(note in page for note in ("Cz (flat), Pz (NaN)", "no values for 0.5 s"))
    assert inspect(tmp_path)[0].median_std_uv == pytest.approx(20, rel=0.05)


@given(st.lists(st.booleans(), min_size=1, max_size=30).filter(lambda lost: not all(lost)))
def test_gaps_are_found_and_bridged_and_nothing_else_changes(lost):
    whole = np.random.default_rng(0).normal(size=(3, len(lost)))
    signals = np.where(lost, np.nan, whole)
    found = [sample for start, length in bridge_gaps(signals) for sample in range(start, start + length)]
    assert found == np.flatnonzero(lost).tolist()
    assert np.isfinite(signals).all()
    np.testing.assert_array_equal(np.delete(signals, found, 1), np.delete(whole, found, 1))
