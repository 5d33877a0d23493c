import json
import struct

import mne
import numpy as np
import pytest

from eeg_intent import ClassifySettings, ExtractSettings, classify, extract, inspect, load_features
from eeg_intent.cli import app
from eeg_intent.decoding.analysis import analyse
from eeg_intent.decoding.design import make_design
from eeg_intent.decoding.labels import sample_info
from eeg_intent.recordings.formats import open_recording
from hidden_state_tools.errors import UserError

EVENTS = ["T0=rest", "T1=left", "T2=right"]


@pytest.fixture(scope="module")
def features(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("eegmmidb")
    extract(real_data / "eegmmidb", folder, ExtractSettings(event=EVENTS, null_graphs=2, matrices=False))
    return folder


def test_all_sixteen_subjects_go_from_edf_to_a_result(features, tmp_path):
    stored = load_features(features)
    assert stored["global"].shape == (48, 3, 5, 63, 9)
    assert all(np.isfinite(own).all() for own in stored.values())
    assert set(stored["trials_found"].values.reshape(16, 3).sum(axis=1)) == {90}
    assert stored["trials_used"].min() >= 12
    decoding = classify(features, tmp_path, ClassifySettings(classifier="none"))
    assert decoding.accuracy >= 0.85
    assert decoding.shuffled_accuracies.mean() == pytest.approx(1 / 3, abs=0.02)
    assert "The eye signals alone tell the classes apart" in (tmp_path / "report.html").read_text()


def test_twenty_draws_of_meaningless_labels_stay_at_chance(features):
    stored, settings, nulls = load_features(features), ClassifySettings(classifier="none"), []
    for seed in range(20):
        labels = np.random.default_rng(100 + seed).permuted(stored["condition"].values.reshape(16, 3), axis=1).ravel()
        design = make_design(sample_info(stored), labels, "subject", True, 5, 39, seed)
        nulls.append(analyse(stored, design, settings, single_trials=False))
    assert np.mean([null.accuracy for null in nulls]) == pytest.approx(1 / 3, abs=0.06)
    assert sum(null.p_value <= 0.05 for null in nulls) <= 3


def test_moving_a_fist_lowers_beta_power_in_the_opposite_motor_cortex(features):
    """Known physiology, which fails if channels, events, hemispheres or the inverse are mixed up."""
    power = load_features(features)["power"].sel(band="beta", site=["L-BA4", "R-BA4"], period=slice(0.5, None))
    left_fist, rest, right_fist = power.mean("period").groupby("condition").mean().values
    assert (np.maximum(left_fist, right_fist) < rest).all()
    assert right_fist[0] - right_fist[1] < left_fist[0] - left_fist[1]


def test_inspect_reads_every_amplifiers_file(real_data, run_command):
    listed = json.loads(run_command(app, "inspect", real_data / "eeg-formats", "--json").stdout)
    found = {own["file"].replace("\\", "/").split("eeg-formats/")[1].split("/")[0]: own for own in listed}
    assert {name: (own["sfreq"], own["channels"], own["source_space"]) for name, own in found.items()} == {
        "bdf": (2048, 66, True),
        "bids": (5000, 64, True),
        "brainvision": (1000, 26, True),
        "cnt": (400, 125, False),
        "eeglab": (128, 30, True),
        "fif": (1000, 32, False),
        "gdf": (None, 0, False),
    }
    assert all(20 < own["median_std_uv"] < 40 for name, own in found.items() if name not in ("bids", "gdf"))
    assert found["bids"]["events"] == {"show_stimulus": 1, "start_experiment": 1}
    assert "no EEG channels, only ECG" in run_command(app, "inspect", real_data / "eeg-formats/gdf", code=2).stderr


@pytest.mark.parametrize(
    ("folder", "event", "space"),
    [
        ("bdf", "128", "source"),
        ("bids", "show_stimulus", "source"),
        ("brainvision", "S255", "source"),
        ("cnt", "7", "sensor"),
        ("eeglab", "square", "source"),
        ("fif", "255", "sensor"),
    ],
)
def test_every_amplifiers_file_gives_features(real_data, tmp_path, folder, event, space):
    settings = {"event": event, "band": "beta", "unit": "trial", "tmin": 0, "tmax": 0.5, "null_graphs": 1}
    features = extract(real_data / "eeg-formats" / folder, tmp_path / "a", ExtractSettings(**settings, space=space))
    assert all(np.isfinite(own).all() for own in features.values())
    assert 0 < features["global"].sel(metric="density").mean() < 1
    if space == "sensor":
        with pytest.raises(UserError, match="0 EEG channels with known positions"):
            extract(real_data / "eeg-formats" / folder, tmp_path / "b", ExtractSettings(**settings))


@pytest.mark.parametrize("header_fits", ["int16", "int32"])
def test_a_neuroscan_file_is_read_at_its_true_width_whatever_its_header_says(real_data, tmp_path, header_fits):
    narrow = real_data / "eeg-formats/cnt/scan41_short.cnt"
    content, expected = narrow.read_bytes(), mne.io.read_raw_cnt(narrow, data_format="int16")
    first, table = 900 + 75 * 128, struct.unpack_from("<i", content, 886)[0]
    for width in ("int16", "int32"):
        samples = np.frombuffer(content[first:table], "<i2").astype(width).tobytes()
        header = bytearray(content[:first])
        struct.pack_into("<i", header, 864, len(samples) // 128 // np.dtype(header_fits).itemsize)
        struct.pack_into("<i", header, 886, first + len(samples))
        (tmp_path / f"{width}.cnt").write_bytes(header + samples + content[table:])
        np.testing.assert_array_equal(open_recording(tmp_path / f"{width}.cnt").raw.get_data(), expected.get_data())
    assert inspect(narrow)[0].events == {"0": 1, "109": 2, "7": 3}
