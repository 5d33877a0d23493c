"""Folders that a released version wrote from simulated data. Earlier formats lie in the packages' own tests."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from eeg_intent import load_features, load_graph
from nstep_pomdp import load_policy
from zsl_gesture.models.paper.lightning import Resumable

MADE_IN = "/tmp/stored"  # Some folders name the one that they were made from.
AGENTS = "--agent robust:hidden=8,{0} --agent lstm-td3:hidden=8,memory=8,{0}".format("random_steps=20,update_after=50")
SWEEP = f"nstep-pomdp sweep --env Pendulum-v1 {AGENTS} --seeds 1 --steps 100 --workers 1 --precision float32"
# The commands that made them, by their folders.
MADE_BY = {
    "gestures": "zsl-gesture simulate --clips 6",
    "benchmark": "zsl-gesture benchmark gestures --method prototypes --splits 2 --precision float32",
    "eeg": "eeg-intent simulate --subjects 5 --trials 16 --sfreq 100",
    "features": "eeg-intent extract eeg --event drink --event move --band alpha --tmin 0.3 --tmax 0.8 --window 0.5 "
    "--no-debiased --null-graphs 1",
    "decoder": "eeg-intent classify features --classifier none",
    "predictions": "eeg-intent predict decoder eeg/sub-01_simulated_eeg.fif",
    "tables": "eeg-intent export features --family global",
    "sweep": SWEEP,
    "evaluation": "nstep-pomdp eval sweep --pick robust:hidden=8,random_steps=20,update_after=50 --episodes 2",
    "embedding": "nstep-pomdp embed sweep --states 20",
    "stopped-sweep": f"{SWEEP} --steps 120",
    "stopped-training": "zsl-gesture train gestures --method sc-aae --features statistics --semantics vad "
    "--aae-epochs 3",
    "diagnosis": "nstep-pomdp diagnose --env Pendulum-v1 --steps 500",
}


@pytest.fixture
def stored(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("stored") / "formats-1.tar.xz", tmp_path, filter="data")
    for record in tmp_path.glob("*/run.json"):
        record.write_text(record.read_text().replace(MADE_IN, tmp_path.resolve().as_posix()))
    monkeypatch.chdir(tmp_path)


pytestmark = pytest.mark.usefixtures("stored")


def column(table, name):
    return [float(row[name]) for row in csv.DictReader(Path(table).read_text().splitlines())]


def test_every_command_goes_on_in_its_stored_folder_and_keeps_its_finished_work(shell):
    def finished():
        patterns = "benchmark/splits/*/*", "sweep/runs/*/*"
        return {path: path.stat().st_mtime_ns for pattern in patterns for path in Path().glob(pattern)}

    before = finished()
    for folder, line in MADE_BY.items():
        assert Path(folder, "run.json").exists()
        shell(line, "--out", folder)
    assert finished() == before
    assert len(before) == 10


def test_a_stopped_training_goes_on_from_its_stored_epoch(shell, monkeypatch):
    shell(MADE_BY["gestures"], "--out", "gestures")
    epochs = []
    monkeypatch.setattr(Resumable, "on_train_epoch_start", lambda module: epochs.append(module.current_epoch))
    shell(MADE_BY["stopped-training"], "--out", "stopped-training")
    assert epochs == [1, 2]


def test_stored_features_and_models_give_what_they_gave(shell):
    metrics = load_features("features")["global"]
    assert metrics.sel(metric="density").values.ravel() == pytest.approx(column("tables/global.csv", "density"))
    graph = load_graph("features", "sub-01", "drink", "alpha")
    assert graph.size("weight") / (84 * 83 / 2) == pytest.approx(column("tables/global.csv", "density")[1], rel=1e-3)
    shell(MADE_BY["eeg"].replace("--subjects 5", "--subjects 1"), "--out", "eeg")
    shell(MADE_BY["predictions"], "--out", "again")
    stored = column("predictions/results.csv", "p(drink)")
    assert stored[0] > 0.5 > stored[1]
    assert column("again/results.csv", "p(drink)") == pytest.approx(stored, abs=0.02)
    shell(MADE_BY["decoder"], "--out", "anew")
    assert Path("anew/predictions.csv").read_text() == Path("decoder/predictions.csv").read_text()


def test_stored_policies_act_as_they_did_and_train_further(shell):
    returns = json.loads(shell(MADE_BY["evaluation"], "--json").stdout)["returns"]
    assert returns == pytest.approx(column("evaluation/results.csv", "return"), rel=1e-3)
    policy, exported = load_policy("sweep", [AGENTS.split()[-1]]), onnxruntime.InferenceSession("policy.onnx")
    window = np.random.default_rng(0).normal(size=(1, policy.sizes.window(policy.history))).astype(np.float32)
    action = exported.run(None, {"history": window[:, :-3], "observation": window[:, -3:]})[0]
    assert action[0] == pytest.approx(2 * policy(window[0]), abs=1e-5)
    for folder in ("sweep", "unbroken"):
        shell(MADE_BY["sweep"], "--steps", 150, "--out", folder)
    assert column("sweep/results.csv", "final_return") == pytest.approx(
        column("unbroken/results.csv", "final_return"), rel=1e-2
    )
