import numpy as np
import pytest

from eeg_intent import ClassifySettings, ExtractSettings, classify, extract
from eeg_intent.networks.analytic import AnalyticBands
from eeg_intent.recordings.cleaning import clean
from eeg_intent.recordings.events import condition_onsets
from eeg_intent.recordings.reading import read_header
from eeg_intent.recordings.trials import find_trials
from eeg_intent.sources.head import head_model
from eeg_intent.sources.regions import region_names
from eeg_intent.sources.sloreta import region_operator
from hidden_state_tools.errors import UserError

EVENTS = ["T0=rest", "T1=left", "T2=right"]


def test_all_sixteen_subjects_go_from_edf_to_a_calibrated_result(real_data, tmp_path):
    features = extract(real_data / "eegmmidb", tmp_path / "features", ExtractSettings(event=EVENTS, null_graphs=2))
    assert features["global"].shape == (48, 2, 5, 63, 9)
    assert np.isfinite(features["global"]).all()
    assert set(features["trials_found"].values.reshape(16, 3).sum(axis=1)) == {90}
    assert features["trials_used"].min() >= 12
    decoding = classify(tmp_path / "features", tmp_path / "result", ClassifySettings(classifier=()))
    assert decoding.shuffled_accuracies.mean() == pytest.approx(1 / 3, abs=0.02)


def test_moving_a_fist_lowers_beta_power_in_the_opposite_motor_cortex(real_data):
    """Known physiology, which fails if channels, events, hemispheres or the inverse are mixed up."""
    settings, motor = ExtractSettings(event=EVENTS), [region_names().index(f"{side}-BA4") for side in "LR"]
    powers = []
    for path in sorted(real_data.glob("eegmmidb/*/*R03.edf")):
        header = read_header(path, "source")
        raw = clean(header, "source", ocular=True)
        assert len(raw.ch_names) == 64
        trials = find_trials(raw, condition_onsets(header, settings), 80, 400)
        beta = region_operator(*head_model(raw.ch_names))[motor] @ AnalyticBands(raw.get_data(), 160)(13, 30)
        each = np.log((np.abs(beta[:, trials.starts[:, None] + np.arange(400)]) ** 2).mean(axis=-1))
        powers.append([each[:, trials.conditions == condition].mean(axis=1) for condition in range(3)])
    left_fist, rest, right_fist = np.mean(powers, axis=0)
    assert (np.maximum(left_fist, right_fist) < rest).all()
    assert right_fist[0] - right_fist[1] < left_fist[0] - left_fist[1]


@pytest.mark.parametrize("name", ["brainvision/test.vhdr", "bdf/test.bdf", "eeglab/eeglab_data.set"])
def test_other_amplifiers_files_give_scalp_amplitudes(real_data, name):
    raw = clean(read_header(real_data / "eeg-formats" / name, "source"), "source", ocular=True)
    assert len(raw.ch_names) >= 19
    assert 1e-7 < np.median(raw.get_data().std(axis=1)) < 1e-4


def test_a_file_without_eeg_is_refused(real_data):
    with pytest.raises(UserError, match="has 0 EEG channels"):
        read_header(real_data / "eeg-formats/gdf/test_1ch.gdf", "sensor")
