import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from hidden_state_tools.errors import UserError
from hidden_state_tools.tables import write_table
from zsl_gesture import SimulateSettings, TrainSettings, evaluate, simulate, train
from zsl_gesture.cli import app
from zsl_gesture.datasets.clips import load_clips
from zsl_gesture.datasets.manifest import list_clips
from zsl_gesture.models.fs_ger import FsGerTraining
from zsl_gesture.models.recogniser import equal_error_threshold
from zsl_gesture.models.st_gcn import StGcnBlock, partitioned_adjacency
from zsl_gesture.store import read_model

UNSEEN = ("fear", "joy", "sadness")
QUICK = {"unseen": UNSEEN, "epochs": 2, "aae_epochs": 2}


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def weights(run):
    return (run / "model.safetensors").read_bytes()


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("small"), SimulateSettings(clips=10))


@pytest.fixture(scope="module")
def small_run(small, tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    train(small, run, TrainSettings(**QUICK))
    return run


def test_a_block_equals_the_published_form_of_st_gcn():
    torch.manual_seed(0)
    block, joints = StGcnBlock(4, 6, stride=2).eval(), torch.randn(2, 11, 10, 4)
    adjacency, kernels = partitioned_adjacency(), block.spatial.weight.view(6, 3, 4)
    spatial = torch.einsum("ntwc,okc,vkw->notv", joints, kernels, adjacency)
    expected = (block.temporal(spatial).permute(0, 2, 3, 1) + block.shortcut(joints[:, ::2])).relu()
    torch.testing.assert_close(block(joints), expected)
    # The neck reads itself, the spine, and the head and both shoulders.
    assert [partition.nonzero().flatten().tolist() for partition in adjacency[2]] == [[2], [1], [3, 4, 7]]


def test_the_threshold_makes_equal_errors_or_halves_a_gap():
    lower = torch.arange(101.0)
    assert equal_error_threshold(lower, 60 + 3 * lower).item() == pytest.approx(90, abs=0.2)
    assert equal_error_threshold(lower, 120 + lower).item() == 110


def test_unseen_emotions_are_recognised_in_simulated_gestures(run_command, tmp_path):
    data, run = tmp_path / "data", tmp_path / "run"
    run_command(app, "simulate", "--seed", 5, "--out", data)
    run_command(app, "train", data, "--unseen", "Fear, joy", "--unseen", "sadness", "--epochs", 10, "--out", run)
    after_training = json.loads((run / "metrics.json").read_text())
    shutil.rmtree(data)
    printed = run_command(app, "eval", run).stdout
    metrics = json.loads((run / "metrics.json").read_text())
    assert metrics == after_training
    assert metrics["unseen"] == list(UNSEEN)
    assert metrics["zsl_accuracy"] > 0.6
    assert min(metrics["seen_accuracy"], metrics["unseen_accuracy"], metrics["harmonic_mean"]) > 0.55
    assert f"{metrics['harmonic_mean']:.1%}" in printed
    assert "simulated gestures" in (run / "report.html").read_text()


def test_without_any_unseen_clip_the_words_still_carry_over(tmp_path):
    data = simulate(tmp_path / "data", SimulateSettings(seed=6))
    scores = train(data, tmp_path / "run", TrainSettings(unseen=UNSEEN, epochs=8, inductive=True))
    assert not {row["label"] for row in read_rows(tmp_path / "run" / "split.csv") if row["side"] == "training"} & set(
        UNSEEN
    )
    assert scores.zsl_accuracy > 0.6
    assert scores.harmonic_mean > 0.25


def test_gestures_that_ignore_their_label_stay_at_chance(tmp_path):
    run = tmp_path / "run"
    train(
        simulate(tmp_path / "data", SimulateSettings(clips=20, effect=0)), run, TrainSettings(unseen=UNSEEN, epochs=6)
    )
    scores = evaluate(run, simulate(tmp_path / "fresh", SimulateSettings(clips=60, effect=0, seed=1)))
    assert scores.zsl_accuracy == pytest.approx(1 / 3, abs=0.1)
    assert np.trace(scores.confusion) / 600 == pytest.approx(0.1, abs=0.04)


def test_unseen_labels_and_test_clips_do_not_touch_the_model(small, small_run, tmp_path):
    data = shutil.copytree(small.parent, tmp_path / "data")
    held_out = {row["file"] for row in read_rows(small_run / "split.csv") if row["side"] == "test"}
    rows, generator = read_rows(small), np.random.default_rng(0)
    for row in rows:
        if row["label"] in UNSEEN:
            row["label"] = generator.choice(UNSEEN)
        if row["file"].removeprefix("clips/") in held_out:
            np.save(data / row["file"], np.load(data / row["file"])[:9:-1])
    write_table(data / "clips.csv", rows)
    train(data, tmp_path / "run", TrainSettings(**QUICK))
    assert weights(tmp_path / "run") == weights(small_run)


def test_an_interrupted_training_ends_as_an_unbroken_one(small, small_run, tmp_path, monkeypatch):
    epochs, start = [], FsGerTraining.on_train_epoch_start

    def interrupted_once(self):
        epochs.append(self.current_epoch)
        if len(epochs) == 2:
            raise RuntimeError("power cut")
        start(self)

    monkeypatch.setattr(FsGerTraining, "on_train_epoch_start", interrupted_once)
    with pytest.raises(RuntimeError, match="power cut"):
        train(small, tmp_path, TrainSettings(**QUICK))
    with pytest.raises(UserError, match="has not finished"):
        evaluate(tmp_path)
    train(small, tmp_path, TrainSettings(**QUICK))
    train(small, tmp_path, TrainSettings(**QUICK))
    assert epochs == [0, 1, 1]
    assert weights(tmp_path) == weights(small_run)
    with pytest.raises(UserError, match="seed was 0 and is now 1"):
        train(small, tmp_path, TrainSettings(**QUICK, seed=1))


def test_evaluating_the_training_data_counts_only_its_held_out_part(small, small_run):
    assert evaluate(small_run, small).confusion == evaluate(small_run).confusion


def test_a_clips_scores_do_not_depend_on_the_other_clips(small, small_run):
    poses, model = [clip.poses for clip in load_clips(list_clips(small)[:6])], read_model(small_run)
    torch.testing.assert_close(model.class_scores(poses)[2], model.class_scores(poses[2:3])[0])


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
        ([data, "--unseen", "amusement,anger,contentment,disgust,fear,joy,pride,sadness,shame"], "two seen classes"),
        ([data, "--vectors", small], "not a whole word2vec file"),
        ([with_row("gone.npy")], "line 102: the file"),
        ([with_row("flat.npy", "joyy")], "Unknown word 'joyy'"),
        ([with_row("flat.npy")], "not frames x joints x 3"),
        ([with_row("shuffled.npy")], "arms do not fit"),
        ([with_row("shuffled.npy", skeleton="xsens23")], "xsens23 has 23"),
        ([with_row("shuffled.npy", fps="")], "'fps' is empty"),
        ([with_row("objects.npy")], "not a whole NumPy array"),
        ([with_row("empty.npy")], "not a whole NumPy array"),
    ]:
        assert message in refusal(app, "train", *arguments)


def test_help_imports_nothing_heavy():
    check = "import sys, zsl_gesture.cli; print({'torch', 'numpy', 'gensim'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
