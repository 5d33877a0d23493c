"""classify and predict, on simulated studies."""

import json
import shutil
from itertools import product
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from eeg_intent import (
    ClassifySettings,
    ExtractSettings,
    PredictSettings,
    SimulateSettings,
    classify,
    extract,
    load_features,
    predict,
    simulate,
)
from eeg_intent.cli import app
from eeg_intent.decoding.analysis import analyse
from eeg_intent.decoding.design import make_design
from eeg_intent.decoding.labels import sample_info
from eeg_intent.sources.regions import region_names, region_positions
from eeg_intent.synthesis import PLANTED
from hidden_state_tools.errors import UserError

QUICK = {"event": list(PLANTED), "band": "alpha", "null_graphs": 1}
RIDGE_ONLY = ClassifySettings(classifier="none")
STORED = Path(__file__).parent / "stored"


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


def new_recording(planted):
    return mne.io.read_raw(next((planted / "new").iterdir()))


@pytest.fixture(scope="module")
def result(planted, run_command):
    printed = run_command(app, "classify", planted / "features", "--out", planted / "result").stdout
    assert f"{metrics_of(planted / 'result')['accuracy']:.1%}" in printed
    return planted / "result"


@pytest.fixture(scope="module")
def trial_result(planted):
    extract(planted / "study", planted / "trials", ExtractSettings(**QUICK, unit="trial", matrices=False))
    classify(planted / "trials", planted / "trial-result")
    return planted / "trial-result"


def test_the_planted_conditions_are_decoded_and_the_controls_are_not(result):
    metrics, page = metrics_of(result), (result / "report.html").read_text()
    assert metrics["interval"][0] < metrics["accuracy"] > 0.9
    assert (metrics["chance"], metrics["validation"], metrics["features"]) == (1 / 3, "subject", "all")
    assert max(metrics["p_value"], metrics["families"]["graph"]["p_value"]) < 0.02
    assert list(metrics["controls"]) == ["density", "eyes", "before_cue", "uncentred"]
    assert min(metrics["controls"][name]["p_value"] for name in ("eyes", "before_cue")) > 0.05
    assert list(metrics["models"]) == ["ridge", "svm", "mlp", "lda"]
    assert "simulated EEG" in page
    assert {"circles", "maps", "metrics", "curves", "band-confusions"} < {own.stem for own in result.glob("figures/*")}
    table = pd.read_csv(result / "predictions.csv")
    assert (table["label"] == table["predicted"]).mean() == pytest.approx(metrics["accuracy"])
    assert (table.groupby("subject")["fold"].nunique() == 1).all()


def test_the_report_names_the_planted_band_time_and_regions(result):
    page = (result / "report.html").read_text()
    for label, (regions, start, end) in PLANTED.items():
        found = max(
            (own for own in metrics_of(result)["findings"] if own["label"] == label), key=lambda own: own["effect"]
        )
        assert (found["measure"], found["direction"], found["band"]) == ("coupling", "higher", "alpha")
        assert start - 0.1 < found["start"] < found["end"] < end + 0.1
        named, true = (region_positions()[np.isin(region_names(), own)] for own in (found["regions"], regions))
        assert max(cdist(named, true).min(axis=axis).max() for axis in (0, 1)) < 0.02
        assert f"alpha coupling from {found['start']:.2f} to {found['end']:.2f} s, at {found['regions'][0]}" in page


def test_the_papers_scheme_stands_beside_its_meaningless_labels(planted, run_command, tmp_path):
    options = "--preset", "paper", "--classifier", "lda", "--permutations", 3
    printed = run_command(app, "classify", planted / "features", *options, "--out", tmp_path).stdout
    metrics = metrics_of(tmp_path)
    assert (metrics["validation"], metrics["features"], metrics["centred"]) == ("paper", "graph", False)
    assert metrics["accuracy"] > metrics["shuffled_accuracy"] > 0.6
    assert np.sum(metrics["confusion"]) == 42
    assert f"Meaningless labels score {metrics['shuffled_accuracy']:.1%}" in printed
    assert metrics["families"]["graph"]["shuffled_accuracy"] == pytest.approx(1 / 3, abs=0.03)


def test_trial_labels_shuffled_before_extraction_with_unequal_counts_stay_at_chance(tmp_path):
    files = simulate(tmp_path / "study", SimulateSettings(subjects=12, trials=8, sfreq=100))
    accuracies = {"equalised": [], "regressed": [], "neither": []}
    for seed, equalise in product(range(4), (True, False)):
        generator, table = np.random.default_rng(seed), tmp_path / "events.csv"
        rows = [
            f"{file.name},{onset},{event}"
            for file in files
            for onset, event in zip(
                mne.read_annotations(file).onset, generator.permutation(["many"] * 18 + ["few"] * 6), strict=True
            )
        ]
        table.write_text("\n".join(["file,onset,event", *rows]))
        settings = ExtractSettings(**QUICK | {"event": ["many", "few"]}, events_table=table, equalise=equalise)
        features = extract(files, tmp_path / f"{seed}-{equalise}", settings)
        assert features["trials_found"].values[:2].tolist() == [6, 18]
        samples = sample_info(features)
        unaware = samples._replace(trials=np.ones(24, int))
        for name, own in ({"equalised": samples} if equalise else {"regressed": samples, "neither": unaware}).items():
            design = make_design(own, features["condition"].values, "subject", True, 5, 1, seed)
            decoding = analyse(features, design, RIDGE_ONLY, single_trials=False)
            accuracies[name] += [decoding.accuracy, decoding.families["graph"].accuracy]
    assert np.mean(accuracies.pop("neither")) > 0.95
    assert [np.mean(own) for own in accuracies.values()] == pytest.approx([0.5, 0.5], abs=0.15)


def test_patients_are_told_from_controls_at_rest(make_raw, tmp_path):
    rows = ["file,subject,condition"]
    for number in range(14):
        raw, group = make_raw(trials=8 + 2 * (number % 3), sfreq=100, seed=number), ["control", "patient"][number % 2]
        raw["Oz"] = raw.get_data("Oz") + number % 2 * 30e-6 * np.sin(2 * np.pi * 10.3 * raw.times)
        raw.set_annotations(None).save(tmp_path / f"P{number}_raw.fif")
        rows.append(f"P{number}_raw.fif,P{number},{group}")
    (tmp_path / "list.csv").write_text("\n".join(rows[:-2]))
    extract(tmp_path / "list.csv", tmp_path / "features", ExtractSettings(segments=True, band="alpha", null_graphs=1))
    decoding = classify(tmp_path / "features", tmp_path / "result", RIDGE_ONLY)
    assert (decoding.classes, decoding.accuracy > 0.9, decoding.p_value < 0.02) == (["control", "patient"], True, True)
    assert decoding.scheme.endswith("not centred")
    for number, group in ((12, "control"), (13, "patient")):
        assert predict(tmp_path / "result", tmp_path / f"P{number}_raw.fif")[0].predicted == group


def test_groups_come_from_a_table_of_participants(planted, tmp_path):
    table = tmp_path / "participants.tsv"
    table.write_text(
        "Participant_ID\tSex\n" + "".join(f"S00{n}\t{'FmfMFM'[n - 1]}\n" for n in range(1, 7)) + "S007\tn/a\n"
    )
    decoding = classify(
        planted / "features", tmp_path / "out", ClassifySettings(groups=table, group_column="sex", classifier="none")
    )
    assert (decoding.classes, decoding.result.confusion.sum(axis=1).tolist()) == (["F", "M"], [9, 9])
    assert decoding.interval[1] - decoding.interval[0] > 0.38
    assert "sub-07 has no label" in (tmp_path / "out/report.html").read_text()
    with pytest.raises(UserError, match="Unknown --group-column 'group'"):
        classify(planted / "features", tmp_path / "other", ClassifySettings(groups=table))


def test_subjects_who_lack_conditions_are_used_as_far_as_they_can_be(planted, tmp_path):
    for name, kept in (("sub-08", ["drink", "move"]), ("sub-09", ["touch"])):
        raw = new_recording(planted).crop(len(kept))
        raw.annotations.delete(np.flatnonzero(~np.isin(raw.annotations.description, kept)))
        raw.save(tmp_path / f"{name}_eeg.fif")
    extract([planted / "study", tmp_path], tmp_path / ".features", ExtractSettings(**QUICK))
    decoding = classify(tmp_path / ".features", tmp_path / ".result", RIDGE_ONLY)
    assert (decoding.result.confusion.sum(axis=1).tolist(), decoding.accuracy > 0.9) == ([8, 8, 7], True)
    assert "sub-09 has only one condition" in (tmp_path / ".result/report.html").read_text()


@pytest.mark.parametrize("runs", [2, 3])
def test_one_subject_is_validated_by_runs(make_raw, tmp_path, runs):
    for run in range(runs):
        raw = make_raw(trials=20, sfreq=100, seed=run)
        raw["C3"] = raw.get_data("C3") + 20e-6 * np.sin(2 * np.pi * 10 * raw.times) * ((raw.times - 2) % 8 < 3)
        raw.save(tmp_path / f"sub-08_run-{run}_eeg.fif")
    extract(tmp_path, tmp_path / ".features", ExtractSettings(**QUICK | {"event": ["a", "b"]}, unit="trial"))
    decoding = classify(tmp_path / ".features", tmp_path / ".result", ClassifySettings(validation="run"))
    assert (decoding.accuracy > 0.75, decoding.p_value < 0.02) == (True, True)
    assert (pd.read_csv(tmp_path / ".result/predictions.csv").groupby("run")["fold"].nunique() == 1).all()


@pytest.mark.parametrize("options", [{}, {"features": "graph", "per_density": True}])
def test_a_new_subject_is_predicted_whatever_the_events_are_called(planted, run_command, tmp_path, options):
    classify(planted / "features", tmp_path / "model", ClassifySettings(classifier="none", **options))
    run_command(app, "predict", tmp_path / "model", planted / "new", "--out", tmp_path / "out")
    table = pd.read_csv(tmp_path / "out/results.csv")
    assert table["predicted"].tolist() == table["event"].tolist() == list(PLANTED)
    assert 0.5 < table["p(drink)"][0] < 0.99
    assert "simulated EEG" in (tmp_path / "out/report.html").read_text()

    swapped = PredictSettings(event=["drink=move", "move=drink", "touch"])
    assert [own.predicted for own in predict(tmp_path / "model", planted / "new", settings=swapped)] == [
        "move",
        "drink",
        "touch",
    ]
    blind = ["--event", "drink=z", "--event", "move=y", "--event", "touch=x", "--all-conditions", "--json"]
    rows = json.loads(run_command(app, "predict", tmp_path / "model", planted / "new", *blind).stdout)
    assert [(row["predicted"], row["centred"]) for row in rows] == [(name, True) for name in ("touch", "move", "drink")]


def test_single_trials_are_predicted_as_well_as_validation_promised(planted, trial_result):
    predictions = predict(trial_result, planted / "new")
    hits = np.mean([own.predicted == own.event for own in predictions])
    assert len(predictions) == 90
    assert hits == pytest.approx(metrics_of(trial_result)["accuracy"], abs=0.15)
    assert hits == pytest.approx(np.mean([max(own.probabilities.values()) for own in predictions]), abs=0.12)
    assert metrics_of(trial_result)["accuracy"] > 0.55


def test_a_recording_of_one_condition_is_never_centred(planted, result, trial_result, run_command):
    for model in (result, trial_result):
        printed = run_command(app, "predict", model, planted / "new", "--event", "move", "--all-conditions", "--json")
        rows = json.loads(printed.stdout)
        assert "the model without centring is used" in printed.stderr
        assert not any(row["centred"] for row in rows)
        assert np.mean([row["predicted"] == "move" for row in rows]) > 0.6


def test_without_centring_too_few_trials_get_no_answer(planted, result, tmp_path):
    new_recording(planted).crop(0, 120).save(tmp_path / "short_raw.fif")
    (alone,) = predict(result, tmp_path, settings=PredictSettings(event="move"))
    assert (alone.predicted, set(alone.probabilities.values())) == ("undecided", {1 / 3})
    assert [own.predicted for own in predict(result, tmp_path)] == list(PLANTED)


def test_a_model_that_learnt_nothing_decides_nothing(tmp_path):
    files = simulate(tmp_path / "study", SimulateSettings(subjects=6, trials=5, sfreq=100, effect=0))
    extract(files[1:], tmp_path / "features", ExtractSettings(**QUICK, space="sensor"))
    assert classify(tmp_path / "features", tmp_path / "result", RIDGE_ONLY).p_value > 0.05
    assert not metrics_of(tmp_path / "result")["findings"]
    assert {own.predicted for own in predict(tmp_path / "result", files[0])} == {"undecided"}
    mne.io.read_raw(files[0]).drop_channels("Cz").save(tmp_path / "other_raw.fif")
    with pytest.raises(UserError, match="They differ in Cz"):
        predict(tmp_path / "result", tmp_path / "other_raw.fif")


def test_analyses_that_the_features_do_not_allow_are_refused(planted, trial_result, refusal):
    for arguments, message in [
        (["features", "--validation", "run"], "--unit run or --unit trial"),
        (["features", "--validation", "paper", "--features", "all"], "needs --features graph"),
        (["features", "--start", 3], "--start 3 is too late"),
        (["trials", "--validation", "paper"], "--unit condition"),
    ]:
        assert message in refusal(app, "classify", planted / arguments[0], *arguments[1:])


def test_folders_of_version_1_still_open_and_are_upgraded_in_place(tmp_path):
    shutil.copytree(STORED / "version-1", tmp_path, dirs_exist_ok=True)
    old, before = load_features(tmp_path / "features"), metrics_of(tmp_path / "result")
    with pytest.raises(UserError, match="earlier release"):
        predict(tmp_path / "result", tmp_path)
    classify(tmp_path / "features", tmp_path / "result")
    after = metrics_of(tmp_path / "result")
    assert set(after) > set(before)
    assert all(after[name] == before[name] for name in ("accuracy", "chance", "classes", "validation"))

    files = simulate(tmp_path / "study", SimulateSettings(subjects=5, trials=12, sfreq=160, seed=3))
    settings = {"event": ["drink", "move"], "band": "alpha", "tmin": 0.2, "tmax": 1.4, "window": 0.2}
    with pytest.raises(UserError, match="reference was 'average' and is now 'mastoid'"):
        extract(files, tmp_path / "features", ExtractSettings(**settings, reference="mastoid"))
    new = extract(files, tmp_path / "features", ExtractSettings(**settings))
    np.testing.assert_allclose(new["global"].sel(estimator=old["estimator"]), old["global"], rtol=0.02)
