"""Files that are empty, cut short, of another kind, or that claim to be huge."""

import io
import json
import shutil

import numpy as np
import pytest

from zsl_gesture import predict
from zsl_gesture.cli import app
from zsl_gesture.motion.bvh import parse_bvh
from zsl_gesture.motion.synthesis import simulate_gesture

GESTURE = simulate_gesture(np.zeros(3), 175, np.random.default_rng(0))
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 3
BVH = "HIERARCHY\nROOT Hips\n{\nOFFSET 0.5 0 0\nCHANNELS 1 Yposition\n}\nMOTION\nFrames: 2\nFrame Time: 0.04\n1.5\n2\n"


def saved(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def claiming(shape):
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), {"descr": "<f4", "fortran_order": False, "shape": shape})
    return file.getvalue() + GESTURE.tobytes()


BAD_CLIPS = {
    "empty.npy": (b"", "not a NumPy array"),
    "cut.npy": (saved(GESTURE)[:999], "cut short"),
    "picture.npy": (PICTURE, "not a NumPy array"),
    "one-frame.npy": (saved(GESTURE[:1]), "too short: 1 frame,"),
    "no-frame.npy": (saved(GESTURE[:0]), "too short: 0 frames"),
    "nan.npy": (saved(GESTURE * np.nan), "missing (NaN)"),
    "flat.npy": (saved(GESTURE * 0), "no length"),
    "claims.npy": (claiming((10**30, 10, 3)), "cut short"),
    "joints.npy": (saved(np.ones((9, 1001, 3), np.uint8)), "over the limit"),
    "empty.bvh": (b"", "not BVH"),
    "blank.bvh": (b"\n" * 10**6, "not BVH"),
    "cut.bvh": (BVH[:-2].encode(), "promises 2 frames"),
    "picture.bvh": (PICTURE, "not a text file"),
    "claims.bvh": (BVH.replace("Frames: 2", "Frames: 99999999999").encode(), "over the limit"),
    "endless.bvh": (BVH.replace("0.04", "inf").encode(), "Frame Time is inf"),
}


@pytest.mark.parametrize("name", BAD_CLIPS)
def test_a_bad_clip_is_named_with_its_cause(run_command, trained, tmp_path, name):
    content, cause = BAD_CLIPS[name]
    (tmp_path / name).write_bytes(content)
    said = run_command(app, "predict", trained, tmp_path / name, code=2).stderr.partition("Error:")[2]
    assert name in said
    assert cause in said


def test_all_bad_clips_are_named_at_once_and_can_be_skipped(run_command, refusal, small, tmp_path):
    data = shutil.copytree(small.parent, tmp_path / "data")
    (data / "clips/joy-0001.npy").write_bytes(b"")
    np.save(data / "clips/fear-0010.npy", GESTURE[:1])
    said = refusal(app, "train", data)
    assert all(part in said for part in ("joy-0001.npy", "fear-0010.npy", "2 of 100 clips", "--skip-broken"))
    assert "joy-0001.npy" in run_command(app, "train", data, "--skip-broken", "--out", tmp_path / "run").stderr
    assert len(json.loads((tmp_path / "run/run.json").read_text())["inputs"]) == 98
    assert len(json.loads(run_command(app, "predict", tmp_path / "run", data, "--skip-broken", "--json").stdout)) == 98


def test_a_lost_marker_that_is_written_as_a_huge_number_is_a_gap(trained, tmp_path):
    for name, value in (("nan", np.nan), ("huge", 1e30)):
        np.save(tmp_path / f"{name}.npy", np.where(np.arange(len(GESTURE))[:, None, None] == 9, value, GESTURE))
    huge, nan = predict(trained, tmp_path)
    assert (huge.scores, huge.repairs) == (pytest.approx(nan.scores), ["missing values interpolated"])


@pytest.mark.parametrize("text", [BVH.replace(".", ","), BVH.replace("\n", "\r"), BVH.replace("\n", "\r\n")])
def test_bvh_of_other_systems_gives_the_same_motion(text):
    motion = parse_bvh(text)
    assert (motion.positions[:, 0].tolist(), motion.fps) == ([[0.5, 1.5, 0], [0.5, 2, 0]], 25)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("v.txt", b"", "is empty"),
        ("v.txt", b"10 300\njoy 0.1 0.2", "not a whole word2vec file"),
        ("v.txt", b"999999999999 300\n", "over the limit"),
        ("v.bin", b"100 999999999\n", "over the limit"),
        ("v.bin.gz", PICTURE, "not a whole word2vec file"),
        ("v.kv", PICTURE, "not a whole word2vec file"),
    ],
)
def test_bad_word_vectors_are_named(refusal, small, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert cause in refusal(app, "train", small, "--vectors", tmp_path / name)


def test_a_grid_past_the_limit_is_refused(refusal, small):
    swept = [part for name in ("--gamma", "--delta") for value in range(11) for part in (name, value)]
    assert "121,000 fits, over the limit" in refusal(app, "benchmark", small, "--splits", 1000, *swept)


def test_a_damaged_checkpoint_or_test_set_is_named_and_deleting_it_helps(run_command, small, tmp_path, monkeypatch):
    command = "train", small, "--method", "cvae-zsl", "--features", "statistics", "--aae-epochs", 1, "--out", tmp_path
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.unlink", lambda *_, **__: None)
        run_command(app, *command)
    model = (tmp_path / "model.safetensors").read_bytes()
    (checkpoint,) = tmp_path.glob("*.ckpt")
    for damaged in (tmp_path / "held-out.safetensors", checkpoint):
        damaged.write_bytes(model[:500])
        assert f"{damaged}. It is missing or damaged" in run_command(app, *command, code=2).stderr
        damaged.unlink()
    run_command(app, *command)
    assert (tmp_path / "model.safetensors").read_bytes() == model
