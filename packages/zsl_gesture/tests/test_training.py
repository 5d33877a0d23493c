import json
import shutil

import numpy as np
import pytest

from hidden_state_tools.errors import UserError
from hidden_state_tools.tables import write_table
from zsl_gesture import PredictSettings, SimulateSettings, TrainSettings, evaluate, predict, simulate, train
from zsl_gesture.cli import app
from zsl_gesture.datasets.listing import list_clips
from zsl_gesture.models.paper.lightning import Resumable

UNSEEN = ("fear", "joy", "sadness")
QUICK = {"unseen": UNSEEN, "epochs": 2, "aae_epochs": 2}


def weights(run):
    return (run / "model.safetensors").read_bytes()


@pytest.mark.parametrize(("options", "least"), [([], 0.85), (["--method", "sc-aae", "--epochs", 10], 0.55)])
def test_unseen_emotions_are_recognised_in_simulated_gestures(run_command, gestures, tmp_path, options, least):
    data, run = shutil.copytree(gestures.parent, tmp_path / "data"), tmp_path / "run"
    run_command(app, "train", data, "--unseen", "Fear, joy", "--unseen", "sadness", *options, "--out", run)
    after_training = json.loads((run / "metrics.json").read_text())
    shutil.rmtree(data)
    printed = run_command(app, "eval", run).stdout
    metrics = json.loads((run / "metrics.json").read_text())
    assert metrics == after_training
    assert metrics["unseen"] == list(UNSEEN)
    assert min(metrics[name] for name in metrics["interval"]) > least
    assert f"{metrics['harmonic_mean']:.1%}" in printed
    assert "simulated gestures" in (run / "report.html").read_text()
    assert {path.stem for path in run.glob("figures/*")} == {"confusion", "trade-off", "embedding", "strips"}


def test_without_any_unseen_clip_the_words_still_carry_over(trained, read_rows):
    labels = {row["label"] for row in read_rows(trained / "split.csv") if row["side"] == "training"}
    assert len(labels - set(UNSEEN)) == len(labels) == 7
    scores = evaluate(trained)
    assert scores.zsl_accuracy > 0.7
    assert scores.harmonic_mean > 0.5


def test_really_unlabelled_clips_of_mixed_classes_teach_words_that_no_clip_has(gestures, read_rows, tmp_path):
    rows = [row | {"file": gestures.parent / row["file"]} for row in read_rows(gestures)]
    blank = [row["label"] in UNSEEN or number // 10 % 2 for number, row in enumerate(rows)]
    write_table(
        tmp_path / "clips.csv", [row | {"label": ""} if own else row for row, own in zip(rows, blank, strict=True)]
    )
    scores = train(tmp_path / "clips.csv", tmp_path / "run", TrainSettings(unseen=UNSEEN, split="clip"))
    assert (scores.unseen_accuracy, scores.harmonic_mean) == (None, None)
    fresh = evaluate(tmp_path / "run", simulate(tmp_path / "fresh", SimulateSettings(clips=10, seed=9)))
    assert "transductive" in fresh.validation
    assert min(fresh.seen_accuracy, fresh.unseen_accuracy) > 0.7


@pytest.mark.parametrize("blanks", [3, 60])
def test_a_few_forgotten_labels_or_a_pool_of_seen_classes_do_no_harm(gestures, read_rows, tmp_path, blanks):
    rows = [row | {"file": gestures.parent / row["file"]} for row in read_rows(gestures) if row["label"] not in UNSEEN]
    for index in np.random.default_rng(0).permutation(len(rows))[:blanks]:
        rows[index]["label"] = ""
    write_table(tmp_path / "clips.csv", rows)
    for inductive in (True, False):
        train(tmp_path / "clips.csv", tmp_path / str(inductive), TrainSettings(unseen=UNSEEN, inductive=inductive))
    assert weights(tmp_path / "False") == weights(tmp_path / "True")


def test_a_supervised_model_scores_all_classes_and_takes_new_words(gestures, tmp_path):
    scores = train(gestures, tmp_path, TrainSettings(supervised=True, semantics="vad"))
    assert (scores.unseen, scores.harmonic_mean) == ([], None)
    assert scores.seen_accuracy > 0.85
    assert (
        predict(tmp_path, gestures.parent / "clips/anger-0001.npy", PredictSettings(labels="calm,fury"))[0].label
        == "fury"
    )


@pytest.mark.parametrize("method", ["prototypes", "sc-aae"])
def test_gestures_that_ignore_their_label_stay_at_chance(tmp_path, method):
    data = simulate(tmp_path / "data", SimulateSettings(clips=20, effect=0))
    train(data, tmp_path / "run", TrainSettings(unseen=UNSEEN, method=method, epochs=4))
    scores = evaluate(tmp_path / "run", simulate(tmp_path / "fresh", SimulateSettings(clips=60, effect=0, seed=1)))
    assert scores.zsl_accuracy == pytest.approx(1 / 3, abs=0.1)
    assert np.trace(scores.confusion) / 600 == pytest.approx(0.1, abs=0.04)


@pytest.mark.parametrize(
    "own",
    [
        {},
        {"inductive": True},
        {"hide_labels": 0.3, "split": "clip"},
        {"method": "sc-aae", "choose_epoch": True},
        {"method": "linear"},
        *({"method": method, "features": "statistics"} for method in ("cada-vae", "f-clswgan", "cvae-zsl")),
    ],
    ids=str,
)
def test_unseen_labels_and_test_clips_do_not_touch_the_model(small, read_rows, tmp_path, own):
    data, settings = shutil.copytree(small.parent, tmp_path / "data"), TrainSettings(**QUICK, **own)
    before = train(data, tmp_path / "before", settings)
    held_out = {row["file"] for row in read_rows(tmp_path / "before" / "split.csv") if row["side"] == "test"}
    rows, generator = read_rows(small), np.random.default_rng(0)
    for row in rows:
        if row["label"] in UNSEEN:
            row["label"] = generator.choice(UNSEEN)
        if row["file"].removeprefix("clips/") in held_out:
            np.save(data / row["file"], np.load(data / row["file"])[:9:-1])
    write_table(data / "clips.csv", rows)
    assert train(data, tmp_path / "after", settings).confusion != before.confusion
    assert weights(tmp_path / "after") == weights(tmp_path / "before")


def test_an_interrupted_training_ends_as_an_unbroken_one(small, tmp_path, monkeypatch):
    settings, run = TrainSettings(**QUICK, method="sc-aae"), tmp_path / "run"
    train(small, tmp_path / "unbroken", settings)
    epochs, start = [], Resumable.on_train_epoch_start

    def interrupted_once_in_each_stage(self):
        epochs.append(self.current_epoch)
        if len(epochs) in (2, 5):
            raise RuntimeError("power cut")
        start(self)

    monkeypatch.setattr(Resumable, "on_train_epoch_start", interrupted_once_in_each_stage)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="power cut"):
            train(small, run, settings)
    with pytest.raises(UserError, match="has not finished"):
        evaluate(run)
    train(small, run, settings)
    train(small, run, settings)
    assert epochs == [0, 1, 1, 0, 1, 1]
    assert weights(run) == weights(tmp_path / "unbroken")
    assert not list(run.glob("*.ckpt"))
    with pytest.raises(UserError, match="seed was 0 and is now 1"):
        train(small, run, TrainSettings(**QUICK, method="sc-aae", seed=1))


def test_evaluating_the_training_data_counts_only_its_held_out_part_even_in_other_units(small, tmp_path):
    held_out = train(small, tmp_path / "run", TrainSettings(split="clip"))
    for file in shutil.copytree(small.parent, tmp_path / "metres").glob("clips/*.npy"):
        np.save(file, np.load(file) / 100)
    assert evaluate(tmp_path / "run", tmp_path / "metres").confusion == held_out.confusion


def test_three_clips_of_two_classes_are_enough_to_run(small, read_rows, tmp_path):
    rows = [row for row in read_rows(small)[:30] if row["label"] in ("anger", "sadness")]
    write_table(tmp_path / "few.csv", [{"file": small.parent / row["file"], "label": row["label"]} for row in rows])
    assert train(tmp_path / "few.csv", tmp_path / "run", TrainSettings(unseen="joy")).seen_accuracy > 0


def test_the_papers_preset_runs_on_label_folders(small, run_command, tmp_path):
    for entry in list_clips(small)[:50]:
        (tmp_path / "data" / entry.label.title()).mkdir(parents=True, exist_ok=True)
        shutil.copy(entry.path, tmp_path / "data" / entry.label.title())
    options = ["--preset", "paper", "--epochs", 1, "--aae-epochs", 1, "--precision", "float32"]
    run_command(
        app,
        "train",
        tmp_path / "data",
        "--vectors",
        small.with_name("vectors.txt"),
        *options,
        "--out",
        tmp_path / "run",
    )
    settings = json.loads((tmp_path / "run" / "run.json").read_text())["settings"]
    assert (settings["split"], settings["aae_batch"], settings["decision"], len(settings["unseen"])) == (
        "clip",
        6,
        "nearest",
        4,
    )


def test_mistakes_are_refused_before_training(small, refusal, tmp_path):
    data = shutil.copytree(small.parent, tmp_path / "data")
    np.save(data / "flat.npy", np.zeros((30, 30)))
    np.save(data / "shuffled.npy", np.load(data / "clips/joy-0001.npy")[:, [0, 1, 2, 3, 6, 4, 5, 7, 8, 9]])
    np.save(data / "objects.npy", np.array([{}]))
    (data / "empty.npy").touch()
    (tmp_path / "folders" / "joy").mkdir(parents=True)

    def with_row(file, label="joy", skeleton="", fps="30"):
        path = data / f"{len(list(data.iterdir()))}.csv"
        path.write_text(f"{small.read_text()}{file},{label},a,b,{skeleton},{fps}\n")
        return path

    for arguments, message in [
        ([tmp_path / "none.csv"], "none.csv does not exist"),
        ([tmp_path / "folders"], "joy holds no .bvh or .npy clip"),
        ([data, "--unseen", "feer"], "Did you mean 'fear'"),
        ([data, "--supervised", "--unseen", "fear"], "without --unseen"),
        ([data, "--features", "fs-ger"], "choose another --method"),
        ([data, "--vectors", small, "--lexicon", small], "two kinds of semantics"),
        ([data, "--emotions", "perceived"], "one label a clip"),
        ([data, "--skeleton", "mediapipe3"], "Did you mean"),
        ([data, "--unseen", "amusement,anger,contentment,disgust,fear,joy,pride,sadness,shame"], "two seen classes"),
        ([data, "--vectors", small], "not a whole word2vec file"),
        ([with_row("gone.npy")], "line 102: the file"),
        ([with_row("flat.npy", "joyy")], "Unknown word 'joyy'"),
        ([with_row("flat.npy")], "not frames x joints x 3"),
        ([with_row("shuffled.npy")], "arms do not fit"),
        ([with_row("shuffled.npy", skeleton="xsens23")], "xsens23 has 23"),
        ([with_row("shuffled.npy", fps="")], "'fps' is empty"),
        ([with_row("objects.npy")], "not a NumPy array"),
        ([with_row("empty.npy")], "not a NumPy array"),
    ]:
        assert message in refusal(app, "train", *arguments)
