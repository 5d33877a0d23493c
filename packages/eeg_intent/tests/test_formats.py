"""One simulated recording, saved as labs save theirs, must give one result."""

import mne
import mne_bids
import numpy as np
import pytest
from scipy.io import loadmat, savemat

from eeg_intent import ExtractSettings, extract, inspect
from eeg_intent.recordings.channels import CAP
from eeg_intent.synthesis import simulate_recording
from hidden_state_tools.errors import UserError

QUICK = {"event": ["drink", "move", "touch"], "band": "alpha", "null_graphs": 1, "reject_uv": 500}


@pytest.fixture(scope="module")
def raw():
    recording = simulate_recording(5, 250, 1.0, np.random.default_rng(0))
    recording.annotations.onset[:] = (recording.annotations.onset * 10).round() / 10
    return recording.crop(0, 65, include_tmax=False)


@pytest.fixture(scope="module")
def reference(raw, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    raw.save(folder / "S01_raw.fif")
    return extract(folder / "S01_raw.fif", folder / "out", ExtractSettings(**QUICK))


def agreement(features, reference):
    """The least correlation with the reference, of the differences between conditions."""
    pairs = ((features[name].values, reference[name].values) for name in ("strength", "power", "evoked"))
    return min(np.corrcoef(*((own - own.mean(axis=0)).ravel() for own in pair))[0, 1] for pair in pairs)


@pytest.mark.parametrize("suffix", ["edf", "bdf", "set", "vhdr"])
def test_every_continuous_format_gives_the_same_features(raw, reference, tmp_path, suffix):
    settings = QUICK | ({"event": ["Comment/drink=drink", "move", "touch"]} if suffix == "vhdr" else {})
    raw.copy().rename_channels(str.upper).export(tmp_path / f"S01.{suffix}")
    assert agreement(extract(tmp_path, tmp_path / ".out", ExtractSettings(**settings)), reference) > 0.999


@pytest.mark.parametrize("sfreq", [100, 512, 1000.2])
def test_the_sampling_rate_hardly_matters(raw, reference, tmp_path, sfreq):
    raw.copy().resample(sfreq, npad=0).save(tmp_path / "S01_raw.fif")
    assert agreement(extract(tmp_path, tmp_path / ".out", ExtractSettings(**QUICK)), reference) > 0.995


def test_bids_sidecars_supply_events_and_bad_channels(raw, reference, tmp_path):
    path = mne_bids.BIDSPath("01", "a", "watch", root=tmp_path / "bids")
    codes = {"drink": 1, "move": 2, "touch": 3}
    path = mne_bids.write_raw_bids(raw, path, event_id=codes, allow_preload=True, format="EDF")
    assert agreement(extract(path.root, tmp_path / "out", ExtractSettings(**QUICK)), reference) > 0.999

    events = next(path.root.rglob("*_events.tsv"))
    events.write_bytes(events.read_bytes().replace(b"touch", b"poke"))
    mne_bids.mark_channels(path, ch_names="Cz", status="bad")
    (found,) = inspect(path.root)
    assert (found.subject, found.bad_channels, found.events) == ("sub-01", ["Cz"], {"drink": 5, "move": 5, "poke": 5})


def test_a_changed_sidecar_is_computed_anew(raw, tmp_path):
    path = mne_bids.write_raw_bids(
        raw,
        mne_bids.BIDSPath("01", task="a", root=tmp_path / "bids"),
        event_id={"drink": 1, "move": 2, "touch": 3},
        allow_preload=True,
        format="BrainVision",
    )
    before = extract(path.root, tmp_path / "out", ExtractSettings(**QUICK))
    mne_bids.mark_channels(path, ch_names="Cz", status="bad")
    assert not np.allclose(extract(path.root, tmp_path / "out", ExtractSettings(**QUICK))["power"], before["power"])
    events = next(path.root.rglob("*_events.tsv"))
    events.write_bytes(events.read_bytes().rstrip() + b"\n20.0\t0.1\tBAD_cough\t9\t5000\n")
    assert extract(path.root, tmp_path / "out", ExtractSettings(**QUICK))["trials_clean"].sum() == 14


@pytest.mark.parametrize("suffix", ["-epo.fif", ".set"])
def test_epoched_files_give_nearly_the_features_of_the_continuous_one(raw, reference, tmp_path, suffix):
    epochs = mne.Epochs(raw, tmin=-0.65, tmax=2.5, baseline=None, preload=True)
    (epochs.export if suffix == ".set" else epochs.save)(tmp_path / f"S01{suffix}")
    features = extract(tmp_path, tmp_path / ".out", ExtractSettings(**QUICK))
    assert features["trials_used"].values.tolist() == [5, 5, 5]
    assert agreement(features, reference) > 0.85
    with pytest.raises(UserError, match=r"epochs from -0\.648 to 2\.5 s. Set --tmin"):
        extract(tmp_path, tmp_path / ".other", ExtractSettings(**QUICK, tmax=3))


def test_an_eeglab_epoch_belongs_to_its_event_at_time_zero(raw, tmp_path):
    mne.Epochs(raw, tmin=-1, tmax=2, baseline=None, preload=True)[:2].export(tmp_path / "S01.set")
    content = {name: value for name, value in loadmat(tmp_path / "S01.set").items() if not name.startswith("__")}

    def cells(*values):
        return np.array(values, object)

    fields = [(name, object) for name in ("event", "eventlatency", "eventtype")]
    content["epoch"] = np.array(
        [(cells(1, 2), cells(-800.0, 0.0), cells("stop", "go")), (cells(3, 4), cells(0.0, 400.0), cells(7.0, "press"))],
        fields,
    )
    events = [("stop", 51, 1), ("go", 251, 1), (7.0, 1002, 2), ("press", 1102, 2)]
    content["event"] = np.array(events, [(name, object) for name in ("type", "latency", "epoch")])
    savemat(tmp_path / "S01.set", content)
    assert inspect(tmp_path)[0].events == {"7": 1, "go": 1}


def test_a_split_fif_gives_the_features_of_the_whole_recording(make_raw, tmp_path):
    features = {}
    for name, size in (("whole", "2GB"), ("split", "3MB")):
        (tmp_path / name).mkdir()
        raw = make_raw(trials=24)
        raw.annotations.append(50, 0.1, "BAD_movement")
        raw.crop(3).save(tmp_path / name / "S01_raw.fif", split_size=size)
        settings = ExtractSettings(**QUICK | {"event": ["a", "b"]})
        features[name] = extract(tmp_path / name, tmp_path / f"{name}-features", settings).drop_vars("stored_as")
    assert len(list((tmp_path / "split").iterdir())) > 1
    assert features["split"].identical(features["whole"])


def test_a_neuroscan_cap_with_old_names_gives_the_features_of_its_sixty_channels(raw, reference, tmp_path):
    extra = mne.io.RawArray(raw.get_data([0, 9, 20, 30]), mne.create_info(["M1", "M2", "CB1", "CB2"], 250, "eeg"))
    neuroscan = raw.copy().add_channels([extra], force_update_info=True).rename_channels({"T7": "T3", "P8": "T6"})
    neuroscan.rename_channels(lambda name: f"EEG {name.upper()}-REF").save(tmp_path / "S01_raw.fif")
    assert agreement(extract(tmp_path, tmp_path / ".out", ExtractSettings(**QUICK)), reference) > 0.9999


def test_numbered_channels_get_their_positions_from_the_file_or_a_montage(raw, reference, tmp_path):
    numbered = raw.copy().set_montage("fsaverage_1005").rename_channels({name: f"E{n}" for n, name in enumerate(CAP)})
    numbered.get_montage().save(tmp_path / "cap-dig.fif")
    numbered.save(tmp_path / "S01_raw.fif")
    numbered.set_montage(None).save(tmp_path / "S02_raw.fif")
    for name, montage in (("S01", None), ("S02", tmp_path / "cap-dig.fif")):
        features = extract(tmp_path / f"{name}_raw.fif", tmp_path / name, ExtractSettings(**QUICK, montage=montage))
        assert agreement(features, reference) > 0.9


def test_a_cap_of_256_channels_reaches_source_space(make_raw, tmp_path):
    make_raw([f"E{number}" for number in range(1, 257)], trials=4).save(tmp_path / "S01_raw.fif")
    settings = ExtractSettings(**QUICK | {"event": ["a", "b"]}, montage="GSN-HydroCel-256")
    features = extract(tmp_path, tmp_path / ".out", settings)
    assert 200 < inspect(tmp_path, settings)[0].placed_channels < 256
    assert features.sizes["site"] == 84
    assert all(np.isfinite(own).all() for own in features.values())
