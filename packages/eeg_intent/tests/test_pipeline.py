import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from eeg_intent import ClassifySettings, ExtractSettings, SimulateSettings, classify, extract, load_features, simulate
from eeg_intent.cli import app
from eeg_intent.recordings.synthesis import CAP, PLANTED
from eeg_intent.workflows import extract as extract_workflow
from hidden_state_tools.errors import UserError

QUICK = {"event": ["a", "b"], "band": "alpha", "null_graphs": 1}


@pytest.fixture(scope="module")
def planted(tmp_path_factory, run_command):
    folder = tmp_path_factory.mktemp("planted")
    run_command(app, "simulate", "--subjects", 6, "--seed", 7, "--out", folder / "study")
    events = ["--event", "drink", "--event", "MOVE=move", "--event", "touch=touch"]
    run_command(app, "extract", folder / "study", *events, "--band", "beta,alpha", "--out", folder / "features")
    return folder / "features"


def test_the_planted_coupling_shows_in_its_band_and_time(planted):
    density = load_features(planted)["global"].sel(metric="density", estimator="wpli").groupby("condition").mean()
    for condition, (_, start, end) in PLANTED.items():
        alpha, beta = (density.sel(condition=condition, band=band) for band in ("alpha", "beta"))
        assert start < alpha.idxmax("window") < end
        inside = (density["window"] > start) & (density["window"] < end)
        alpha_rise, beta_rise = (own[inside].mean() - own[~inside].mean() for own in (alpha, beta))
        assert alpha_rise > 5 * abs(beta_rise)


def test_features_have_named_axes_and_a_tidy_table(planted):
    features = load_features(planted)["global"]
    assert dict(features.sizes) == {"sample": 18, "estimator": 2, "band": 2, "window": 63, "metric": 9}
    assert features["window"].values[[0, -1]] == pytest.approx([-0.625, 2.475])
    table = pd.read_csv(planted / "features.csv")
    row = table.query("subject == 'sub-02' and condition == 'move' and estimator == 'pli' and band == 'beta'")
    np.testing.assert_allclose(
        row["clustering"], features[4].sel(estimator="pli", band="beta", metric="clustering"), atol=1e-6
    )


@pytest.mark.parametrize("options", [[], ["--per-density", "--ranking", "raw", "--classifier", "lda"]])
def test_the_planted_conditions_are_decoded(planted, run_command, tmp_path, options):
    result = run_command(
        app, "classify", planted, "--features", "graph", "--validation", "subject", *options, "--out", tmp_path
    )
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["interval"][0] < metrics["accuracy"] > 0.8
    assert (metrics["chance"], metrics["validation"]) == (1 / 3, "subject")
    assert metrics["p_value"] < 0.02
    assert f"{metrics['accuracy']:.1%}" in result.stdout
    assert "simulated EEG" in (tmp_path / "report.html").read_text()


def test_without_coupling_even_unequal_trial_counts_stay_at_chance(tmp_path):
    files = simulate(tmp_path / "study", SimulateSettings(subjects=12, trials=10, sfreq=160, effect=0))
    settings = ExtractSettings(**QUICK | {"event": ["drink=many", "move=many", "touch=few"]})
    features = extract(files, tmp_path / "features", settings)
    assert features["trials_found"].values[:2].tolist() == [10, 20]
    decoding = classify(tmp_path / "features", tmp_path / "result", ClassifySettings(classifier=()))
    assert decoding.interval[0] < 0.5 < decoding.interval[1]
    assert decoding.p_value > 0.05


def test_a_second_run_computes_only_what_is_missing(make_raw, tmp_path, monkeypatch):
    for number in (1, 2, 3):
        make_raw(seed=number).save(tmp_path / f"S0{number}_raw.fif")
    make_raw().apply_function(lambda volts: volts * 1e6).save(tmp_path / "S00_raw.fif")
    files, settings = sorted(tmp_path.glob("*.fif")), ExtractSettings(**QUICK)
    with pytest.raises(UserError, match=r"S00_raw\.fif.*no scalp"):
        extract(files[:3], tmp_path / "out", settings)

    computed, compute = [], extract_workflow.subject_features
    monkeypatch.setattr(
        extract_workflow, "subject_features", lambda name, *rest: computed.append(name) or compute(name, *rest)
    )
    grown = extract(files[1:], tmp_path / "out", settings)
    assert computed == ["S03"]
    assert grown.identical(extract(files[:0:-1], tmp_path / "fresh", ExtractSettings(**QUICK, jobs=1)))
    with pytest.raises(UserError, match="space was 'source' and is now 'sensor'"):
        extract(files[1:], tmp_path / "out", ExtractSettings(**QUICK, space="sensor"))
    with pytest.raises(UserError, match=r"3 subjects.*at least 4"):
        classify(tmp_path / "out", tmp_path / "result")


def test_a_split_fif_gives_the_features_of_the_whole_recording(make_raw, tmp_path):
    features = {}
    for name, size in (("whole", "2GB"), ("split", "3MB")):
        (tmp_path / name).mkdir()
        raw = make_raw(trials=24)
        raw.annotations.append(50, 0.1, "BAD_movement")
        raw.crop(3).save(tmp_path / name / "S01_raw.fif", split_size=size)
        features[name] = extract(tmp_path / name, tmp_path / f"{name}-features", ExtractSettings(**QUICK))
    assert len(list((tmp_path / "split").iterdir())) > 1
    assert features["split"].identical(features["whole"])


def test_mistakes_are_refused_before_any_work(make_raw, refusal, tmp_path):
    good = tmp_path / "S01_raw.fif"
    make_raw().save(good)
    shutil.copy(good, tmp_path / "S02_raw.fif")
    make_raw(seed=1).crop(0, 9).save(tmp_path / "S03_raw.fif")
    make_raw([f"E{number}" for number in range(30)]).save(tmp_path / "S04_raw.fif")
    make_raw(CAP[1:]).save(tmp_path / "S05_raw.fif")
    (tmp_path / "S06.edf").write_text("not EEG")
    events = ["--event", "a", "--event", "b"]
    for arguments, message in [
        ([tmp_path / "S09.edf", *events], "S09.edf does not exist"),
        ([good], "The recordings have a (4), b (4)"),
        ([good, "--event", "c=left"], "Unknown event 'c'"),
        ([good, "--event", "a=x", "--event", "A=y"], "twice"),
        ([good, *events, "--band", "alfa"], "Did you mean 'alpha'"),
        ([good, *events, "--tmin", 3], "--tmax must lie"),
        ([good, tmp_path / "S02_raw.fif", *events], "is a copy of"),
        ([good, tmp_path / "S03_raw.fif", *events], "S03 has 1 'a' events"),
        ([tmp_path / "S04_raw.fif", *events], "--space sensor"),
        ([good, tmp_path / "S05_raw.fif", *events, "--space", "sensor"], "differ in the channels Fp1"),
        ([tmp_path / "S06.edf", *events], "Cannot read"),
    ]:
        assert message in refusal(app, "extract", *arguments)
    assert "eeg-intent extract" in refusal(app, "classify", tmp_path)


def test_help_imports_nothing_heavy_and_nothing_imports_torch():
    check = (
        "import sys, eeg_intent.cli; print({'numpy', 'mne'} & set(sys.modules));"
        "eeg_intent.extract, eeg_intent.classify, eeg_intent.simulate; print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True).split() == ["set()", "False"]
