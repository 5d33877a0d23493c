import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from hidden_state_tools.errors import UserError
from zsl_gesture import PredictSettings, TrainSettings, evaluate, predict, train
from zsl_gesture.cli import app
from zsl_gesture.motion.synthesis import TRAITS, simulate_gesture

STORED = Path(__file__).with_name("stored")


def gesture(label, seed=0):
    return simulate_gesture(np.array(TRAITS[label]), 175, np.random.default_rng(seed)).astype(float)


@pytest.fixture
def answer(trained, tmp_path):
    def predict_one(positions, **settings):
        np.save(tmp_path / "clip.npy", positions)
        return predict(trained, tmp_path / "clip.npy", PredictSettings(**settings))[0]

    return predict_one


def test_the_command_prints_each_clips_label_and_scores(run_command, gestures, trained):
    files = [gestures.parent / f"clips/{label}-0001.npy" for label in ("anger", "sadness", "anger")]
    answers = json.loads(run_command(app, "predict", trained, *files, "--labels", "Fury, gloom,calm", "--json").stdout)
    assert [(own["file"], own["label"]) for own in answers] == list(
        zip(map(str, files), ["fury", "gloom", "fury"], strict=True)
    )
    assert list(answers[0]["scores"]) == ["fury", "gloom", "calm"]
    assert sum(answers[0]["scores"].values()) == pytest.approx(1)
    assert "anger" in run_command(app, "predict", trained, files[0]).stdout.split()
    assert "Did you mean 'gloom'" in run_command(app, "predict", trained, *files, "--labels", "glom", code=2).stderr


def test_predictions_equal_the_evaluations_whatever_else_is_asked(gestures, trained, read_rows):
    evaluate(trained)
    answers = {Path(own.file).name: own for own in predict(trained, gestures)}
    assert all(answers[row["file"]].label == row["predicted"] for row in read_rows(trained / "results.csv"))
    among_all = answers["pride-0003.npy"]
    (alone,) = predict(trained, among_all.file, PredictSettings(labels="awe,angry,proud"))
    odds = among_all.scores["anger"] / among_all.scores["pride"]
    assert alone.scores["angry"] / alone.scores["proud"] == pytest.approx(odds, rel=0.01)


@pytest.mark.parametrize("label", ["anger", "contentment", "shame"])
def test_units_axes_heading_and_frame_rate_change_nothing(answer, label):
    positions = gesture(label)
    expected = answer(positions)
    turned = positions @ Rotation.from_euler("yx", [77, 90], degrees=True).as_matrix().T / 100 + 3
    assert answer(turned).scores == pytest.approx(expected.scores, abs=1e-3)
    assert answer(positions[..., [0, 2, 1]]).scores == pytest.approx(expected.scores, abs=1e-3)
    for fps in (24, 50, 120):
        frames = np.arange(0, len(positions) - 0.999, 30 / fps)
        assert (
            answer(CubicSpline(np.arange(len(positions)), positions)(frames), fps=fps).label == expected.label == label
        )


def test_units_change_nothing_on_a_rig_with_a_rigid_trunk(answer):
    positions = gesture("shame")
    positions[:, [0, 1, 2, 3, 4, 7]] = positions[0, [0, 1, 2, 3, 4, 7]]
    positions = positions + np.linspace(0, 90, len(positions))[:, None, None]
    assert answer(np.float32(positions / 2.54)).scores == pytest.approx(answer(np.float32(positions)).scores, abs=2e-3)


def test_video_layouts_and_a_joint_map_give_the_same_label(answer):
    positions = gesture("anger")
    h36m, mediapipe = np.zeros((len(positions), 17, 3)), np.ones((len(positions), 33, 4))
    h36m[:, [0, 7, 8, 10, 11, 12, 13, 14, 15, 16]] = positions
    mediapipe[:, [23, 24, 7, 8, 11, 13, 15, 12, 14, 16], :3] = positions[:, [0, 0, 3, 3, *range(4, 10)]] * [1, -1, -1]
    assert answer(h36m).scores == answer(h36m, skeleton="VideoPose3D").scores == answer(positions).scores
    assert answer(mediapipe).label == "anger"
    arms = "left_shoulder=5,left_elbow=4,left_wrist=3,right_shoulder=2,right_elbow=1"
    mapped = answer(positions[:, ::-1], joint_map=["pelvis=9,spine=8,neck=7,head=6", arms, "right_wrist=0"])
    assert mapped.scores == answer(positions).scores
    with pytest.raises(UserError, match="no joint for the head, right wrist"):
        answer(positions, joint_map=["pelvis=9", arms])
    with pytest.raises(UserError, match=r"it has 8 joints.*--joint-map"):
        answer(positions[:, :8])


def test_a_long_recording_is_labelled_over_time(answer, run_command, trained, tmp_path):
    def back_and_forth(label):
        positions = gesture(label)
        return np.concatenate([positions, positions[::-1]] * 5)[:310]

    prediction = answer(np.concatenate([back_and_forth("anger"), back_and_forth("contentment")]))
    assert [(own.start, own.end) for own in prediction.timeline[::16]] == [(0, 4), (16, 20)]
    assert prediction.timeline[-1].end == 620 / 30
    assert {own.label for own in prediction.timeline[:7]} == {"anger"}
    assert {own.label for own in prediction.timeline[-7:]} == {"contentment"}
    assert prediction.scores["anger"] == pytest.approx(np.mean([own.scores["anger"] for own in prediction.timeline]))
    assert "to 20.7" in run_command(app, "predict", trained, tmp_path / "clip.npy").stdout
    assert answer(gesture("anger")).timeline == []
    assert len(answer(gesture("anger")[:60], window=1, step=0.5).timeline) == 3


@pytest.mark.parametrize("method", ["prototypes", "sc-aae", "cada-vae"])
def test_new_words_come_from_the_trainings_vector_file_also_after_it_has_moved(gestures, tmp_path, method):
    _, *lines = gestures.with_name("vectors.txt").read_text().splitlines()
    *values, last = next(line for line in lines if line.startswith("joy")).split()[1:]
    (tmp_path / "a.txt").write_text("\n".join(["11 300", *lines, " ".join(["glee", *values, str(float(last) + 0.01)])]))
    own = {} if method == "prototypes" else {"features": "statistics"}
    train(
        gestures, tmp_path / "run", TrainSettings(unseen="fear,joy", vectors=tmp_path / "a.txt", method=method, **own)
    )
    moved, clip = (tmp_path / "a.txt").rename(tmp_path / "b.txt"), gestures.parent / "clips/joy-0001.npy"
    assert len(predict(tmp_path / "run", clip)[0].scores) == 10
    with pytest.raises(UserError, match=r"a\.txt does not exist"):
        predict(tmp_path / "run", clip, PredictSettings(labels="glee,sadness"))
    assert predict(tmp_path / "run", clip, PredictSettings(labels="glee,sadness", vectors=moved))[0].label == "glee"
    moved.write_text("2 2\namusement 1 2\nglee 2 1\n")
    with pytest.raises(UserError, match="other vectors"):
        predict(tmp_path / "run", clip, PredictSettings(labels="glee", vectors=moved))


@pytest.mark.parametrize("version", ["version-1", "version-2"])
def test_a_stored_run_gives_the_answers_that_it_gave(version, read_rows, small, tmp_path):
    shutil.unpack_archive(STORED / f"{version}.tar.xz", tmp_path, filter="data")
    stored, results = json.loads((tmp_path / "metrics.json").read_text()), read_rows(tmp_path / "results.csv")
    assert evaluate(tmp_path).confusion == stored["confusion"]
    assert read_rows(tmp_path / "results.csv") == results
    (prediction,) = predict(tmp_path, small.parent / "clips/anger-0001.npy")
    assert list(prediction.scores) == stored["seen"] + stored["unseen"]


def test_a_stored_default_model_reads_a_clip_as_it_did(tmp_path):
    shutil.unpack_archive(STORED / "version-2.tar.xz", tmp_path, filter="data")
    expected = json.loads((tmp_path / "predicted.json").read_text())
    (prediction,) = predict(tmp_path, tmp_path / "simulated-clip.npy", PredictSettings(labels=list(expected)))
    assert prediction.scores == pytest.approx(expected, rel=1e-3)


def test_the_default_model_predicts_without_torch(small, trained):
    check = "import sys, zsl_gesture as z; z.predict(*sys.argv[1:]); print({'torch', 'sklearn'} & set(sys.modules))"
    arguments = [sys.executable, "-c", check, trained, small.parent / "clips/joy-0001.npy"]
    assert subprocess.check_output(arguments, text=True).strip() == "set()"
