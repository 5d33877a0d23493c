import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eeg_intent import ExtractSettings, extract, load_connectivity, load_features
from eeg_intent.cli import app
from eeg_intent.features import computing
from eeg_intent.features.timeline import Timeline
from eeg_intent.recordings.channels import CAP
from eeg_intent.settings import BANDS
from eeg_intent.synthesis import PLANTED
from hidden_state_tools.errors import UserError

QUICK = {"event": ["a", "b"], "band": "alpha", "null_graphs": 1}


@pytest.fixture
def computed(monkeypatch):
    """The subjects whose features get computed."""
    names, compute = [], computing.subject_features
    monkeypatch.setattr(computing, "subject_features", lambda name, *rest: names.append(name) or compute(name, *rest))
    return names


@pytest.mark.parametrize("estimator", ["wpli", "dwpli"])
def test_the_planted_coupling_shows_in_its_band_and_time(planted, estimator):
    metrics = load_features(planted / "features")["global"]
    density = metrics.sel(metric="density", estimator=estimator).groupby("condition").mean()
    for condition, (_, start, end) in PLANTED.items():
        alpha, beta = (density.sel(condition=condition, band=band) for band in ("alpha", "beta"))
        assert start < alpha.idxmax("window") < end
        inside = (density["window"] > start) & (density["window"] < end)
        alpha_rise, beta_rise = (own[inside].mean() - own[~inside].mean() for own in (alpha, beta))
        assert alpha_rise > 5 * abs(beta_rise)


def test_features_have_named_axes_and_a_tidy_table(planted):
    features = load_features(planted / "features")
    metrics = features["global"]
    assert dict(metrics.sizes) == {"sample": 21, "estimator": 3, "band": 2, "window": 63, "metric": 9}
    assert metrics["window"].values[[0, -1]] == pytest.approx([-0.625, 2.475])
    assert features["period_end"].values.tolist() == [0, 0.5, 1, 1.5, 2, 2.5]
    table = pd.read_csv(planted / "features/features.csv")
    row = table.query("subject == 'sub-02' and condition == 'move' and estimator == 'pli' and band == 'beta'")
    np.testing.assert_allclose(
        row["clustering"], metrics[4].sel(estimator="pli", band="beta", metric="clustering"), atol=1e-6
    )
    late = metrics.sel(metric="global_efficiency", window=slice(2, None)).mean("window")
    np.testing.assert_allclose(features["node"].sel(measure="efficiency").isel(period=-1).mean("site"), late, rtol=1e-4)


def test_power_covariance_and_evoked_response_of_a_known_wave(make_raw, tmp_path):
    raw = make_raw(["C3", "C4", "Cz"], sfreq=160)
    wave = 20e-6 * np.sin(2 * np.pi * 10 * raw.times)
    raw[:] = np.array([wave, -wave, 1e-3 * raw.get_data(2)[0]]) + [[0], [0], [0.5e-6]] * np.sin(30 * raw.times)
    raw.save(tmp_path / "S01_raw.fif")
    features = extract(tmp_path, tmp_path / ".out", ExtractSettings(**QUICK, space="sensor", ocular=False))
    np.testing.assert_allclose(10 ** (features["power"].sel(site="C3") / 10), 200, rtol=0.02)
    np.testing.assert_allclose(features["covariance"][0, 0, 2, :2, :2], [[200, -200], [-200, 200]], rtol=0.02)
    half_cycle = 20 * np.sin(np.pi * np.arange(8) / 8).mean()
    np.testing.assert_allclose(
        features["evoked"].sel(site="C3", time=slice(0, 0.1))[0], [half_cycle, -half_cycle], rtol=0.03
    )


@given(st.floats(-3, 1), st.floats(0.6, 20), st.sampled_from(["condition", "trial"]), st.sampled_from(list(BANDS)))
def test_every_axis_of_time_fills_the_trial_and_respects_the_event(tmin, seconds, unit, band):
    timeline = Timeline(ExtractSettings(tmin=tmin, tmax=tmin + seconds, unit=unit))
    for spans in (timeline.windows, timeline.periods, timeline.steps):
        assert spans[:, 0].tolist() == [0, *spans[:-1, 1]]
        assert spans[-1, 1] == timeline.length > spans[-1, 0]
    np.testing.assert_allclose(timeline.windows_to_periods().sum(axis=1), 1)
    widened = timeline.network_windows(*BANDS[band]) if unit == "trial" else timeline.periods
    assert 0 <= widened.min() < widened.max() <= timeline.length
    if tmin < -0.06 < 0.12 < tmin + seconds:
        assert (timeline.seconds(widened).prod(axis=1) >= 0).all()


def test_single_trials_have_windows_long_enough_for_a_phase_lag_to_change(make_raw, tmp_path):
    make_raw().save(tmp_path / "S01_raw.fif")
    features = extract(
        tmp_path, tmp_path / ".out", ExtractSettings(**QUICK | {"band": ["delta", "alpha"]}, unit="trial")
    )
    assert features["onset"].values.tolist() == list(range(2, 34, 4))
    assert "".join(features["condition"].values) == "abababab"
    after_the_cue = load_connectivity(tmp_path / ".out", "S01", "a", "pli").get_data()[..., 1:]
    assert (after_the_cue == 1).mean(axis=(0, 1, 3)).max() < 0.15


def test_counts_are_equal_by_default_and_a_missing_condition_costs_only_its_sample(make_raw, tmp_path):
    for number, names in enumerate(("aaaaabbc", "aabbbbcc", "aaaaaabb"), start=1):
        raw = make_raw(seed=number)
        raw.annotations.description[:] = list(names)
        raw.save(tmp_path / f"S0{number}_raw.fif")
    settings = QUICK | {"event": list("abc")}
    features = extract(tmp_path, tmp_path / ".out", ExtractSettings(**settings))
    assert ("".join(features["condition"].values), set(features["trials_used"].values)) == ("ababcab", {2})
    assert "keeps 1 of 1 &#39;c&#39; trials" in (tmp_path / ".out/report.html").read_text()
    paper = extract(tmp_path, tmp_path / ".paper", ExtractSettings.load(preset="paper", **settings))
    assert paper["trials_used"].values.tolist() == [5, 2, 2, 4, 2, 6, 2]
    assert (paper["estimator"].values.tolist(), set(paper["reject_uv"].values)) == (["pli", "wpli"], {75})
    four = extract(tmp_path, tmp_path / ".four", ExtractSettings(**settings, trials=4))
    assert ("".join(four["condition"].values), set(four["trials_used"].values)) == ("aba", {4})


def test_broken_recordings_are_named_and_a_second_run_computes_only_what_is_missing(make_raw, tmp_path, computed):
    for seed, name in enumerate(("S01_a", "S02_a", "S03_a")):
        make_raw(seed=seed).save(tmp_path / f"{name}_raw.fif")
    make_raw(seed=7).apply_function(lambda volts: volts * 1e6).save(tmp_path / "S02_b_raw.fif")
    (tmp_path / "S00.edf").write_text("not EEG")
    (tmp_path / "S04_raw.fif").write_bytes((tmp_path / "S01_a_raw.fif").read_bytes()[:3000])
    out, settings = tmp_path / ".out", ExtractSettings(**QUICK)
    with pytest.raises(UserError, match=r"(?s)S00\.edf.*S04_raw\.fif.*S02_b_raw\.fif.*no scalp.*ready for classify"):
        extract(tmp_path, out, settings)
    assert computed == ["S01", "S02", "S03"]
    assert "S00.edf" in (out / "report.html").read_text()
    assert load_features(out).drop_attrs().identical(extract(tmp_path, out, ExtractSettings(**QUICK, skip_broken=True)))

    make_raw(seed=7).save(tmp_path / "S02_b_raw.fif", overwrite=True)
    files = sorted(tmp_path.glob("S0[123]*"))
    mended = extract(files, out, settings)
    assert computed == ["S01", "S02", "S03", "S02"]
    assert mended.identical(extract(files[::-1], tmp_path / ".fresh", ExtractSettings(**QUICK, jobs=1)))
    with pytest.raises(UserError, match="space was 'source' and is now 'sensor'"):
        extract(files, out, ExtractSettings(**QUICK, space="sensor"))


def test_mistakes_are_refused_before_any_work(make_raw, refusal, tmp_path):
    good = tmp_path / "S01_raw.fif"
    make_raw().save(good)
    shutil.copy(good, tmp_path / "S02_raw.fif")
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
        ([good, *events, "--drop-channel", "Cx"], "Unknown EEG channel 'Cx'"),
        ([good, *events, "--labels", "x"], "needs --forward"),
        ([good, tmp_path / "S02_raw.fif", *events], "is a copy of"),
        ([tmp_path / "S04_raw.fif", *events], "--space sensor"),
        ([good, tmp_path / "S05_raw.fif", *events, "--space", "sensor"], "differ in the channels Fp1"),
        ([tmp_path / "S06.edf", *events], "Cannot read"),
    ]:
        assert message in refusal(app, "extract", *arguments)
    assert "eeg-intent extract" in refusal(app, "classify", tmp_path)


def test_subjects_with_different_eye_channels_share_one_array(make_raw, tmp_path):
    make_raw([*CAP, "VEOG"]).save(tmp_path / "S01_raw.fif")
    make_raw(seed=1).save(tmp_path / "S02_raw.fif")
    eyes = extract(tmp_path, tmp_path / ".out", ExtractSettings(**QUICK))["eyes"]
    assert eyes["eye"].values.tolist() == ["VEOG", "blink", "glance"]
    assert (eyes != 0).any("time").values[::2].tolist() == [[True, False, False], [False, True, True]]


def test_a_later_subjects_longer_name_is_stored_whole(make_raw, tmp_path):
    for seed, name in enumerate(("S10", "S100")):
        make_raw(seed=seed).save(tmp_path / f"{name}_raw.fif")
    extract(tmp_path, tmp_path / ".out", ExtractSettings(**QUICK))
    assert load_features(tmp_path / ".out")["subject"].values.tolist() == ["S10", "S10", "S100", "S100"]
