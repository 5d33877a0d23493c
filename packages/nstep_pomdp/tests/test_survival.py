"""Kills, pre-emptions, second sweeps and stored folders."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hidden_state_tools.errors import UserError
from nstep_pomdp import SweepSettings, evaluate, report, sweep
from nstep_pomdp.study import worker
from nstep_pomdp.study.store import RunStore, all_results

TD3 = "td3:hidden=32x32,batch=32,random_steps=200,update_after=100,buffer=1000"
GRID = {"env": "Hopper-v5", "agent": TD3, "seeds": 3, "steps": 1400, "eval_every": 300, "eval_episodes": 2}
# A task that checkpoints often, and holds its process at a known step while the file `hold` exists.
HELD_TASK = """
import os, pathlib, time
import gymnasium as gym
from nstep_pomdp.study import worker

worker.SECONDS_BETWEEN_CHECKPOINTS = worker.TRAINING_PER_WRITING = 0

class Held(gym.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        if self.steps == 700 and os.path.exists("hold"):
            pathlib.Path(f"held-{os.getpid()}").touch()
            while os.path.exists("hold"):
                time.sleep(0.02)
        return super().step(action)

gym.register("Held-v0", lambda: Held(gym.make("Pendulum-v1", max_episode_steps=30)))
"""
HELD = GRID | {"env": "held_task:Held-v0", "workers": 2}


def outcome(folder):
    """The results, and every number of the checkpoints."""
    arrays = {path.parent.name: load_file(path) for path in folder.glob("runs/*/checkpoint.safetensors")}
    return all_results(folder), {key: {name: own[name].tobytes() for name in own} for key, own in arrays.items()}


def logged(folder, tag):
    (run,) = folder.glob("tensorboard/*/*/*/seed-0-*")
    return [(event.step, event.value) for event in EventAccumulator(str(run)).Reload().Scalars(tag)]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    sweep(folder, SweepSettings(**GRID, workers=1))
    return folder


@pytest.mark.parametrize(
    ("write", "count"), [("write_checkpoint", 8), ("write_checkpoint", 21), ("write_result", 4), ("write_result", 23)]
)
def test_a_stop_between_any_two_writes_ends_as_an_unbroken_sweep(tmp_path, monkeypatch, unbroken, write, count):
    """Each of these leaves the three runs of the stack at different points."""
    original, calls = getattr(RunStore, write), []

    def stopping_once(self, content):
        calls.append(content)
        if len(calls) == count:
            raise KeyboardInterrupt
        original(self, content)

    monkeypatch.setattr(worker, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(worker, "TRAINING_PER_WRITING", 0)
    monkeypatch.setattr(RunStore, write, stopping_once)
    with pytest.raises(KeyboardInterrupt):
        sweep(tmp_path, SweepSettings(**GRID, workers=1))
    assert "unfinished" in {result.status for result in report(tmp_path).results}
    sweep(tmp_path, SweepSettings(**GRID, workers=1))
    assert outcome(tmp_path) == outcome(unbroken)
    assert len(calls) <= 3 * 9 + 1, "of nine checkpoints a run, no more than the interrupted write is repeated"
    assert logged(tmp_path, "evaluation/return") == logged(unbroken, "evaluation/return")


def test_tensorboard_has_the_curve_and_the_figures_of_training(unbroken):
    first = next(iter(all_results(unbroken).values()))
    assert logged(unbroken, "evaluation/return") == [(step, pytest.approx(value)) for step, value in first.curve]
    for name in ("return", "episode_length", "value_loss"):
        assert [value > 0 for _, value in logged(unbroken, f"training/{name}")] == [True] * 5


def start_sweep(home, out, *flags):
    grid = [part for name, value in HELD.items() for part in (f"--{name.replace('_', '-')}", str(value))]
    command = [sys.executable, "-c", "from nstep_pomdp.cli import app; app()", "sweep", *grid, "--out", out, *flags]
    return subprocess.Popen(command, cwd=home, env=os.environ | {"OMP_NUM_THREADS": "1"})


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def held_workers(home):
    wait_for(lambda: len(list(home.glob("held-*"))) == 2)
    return [psutil.Process(int(path.name.partition("-")[2])) for path in home.glob("held-*")]


def have_ended(processes):
    return not any(own.is_running() and own.status() != psutil.STATUS_ZOMBIE for own in processes)


@pytest.fixture(scope="module")
def unbroken_held(tmp_path_factory):
    home = tmp_path_factory.mktemp("held")
    (home / "held_task.py").write_text(HELD_TASK)
    assert start_sweep(home, "out").wait() == 0
    return outcome(home / "out")


@pytest.fixture
def home(tmp_path):
    (tmp_path / "held_task.py").write_text(HELD_TASK)
    (tmp_path / "hold").touch()
    yield tmp_path
    (tmp_path / "hold").unlink(missing_ok=True)


def test_a_killed_command_leaves_no_worker_and_the_same_command_ends_it(home, unbroken_held):
    process = start_sweep(home, "out")
    workers = held_workers(home)
    with pytest.raises(UserError, match="Another command is writing"):
        sweep(home / "out", SweepSettings(**GRID))
    assert [result.status for result in report(home / "out").results] == ["unfinished"] * 3
    process.kill()
    process.wait()
    before = outcome(home / "out")
    wait_for(lambda: have_ended(workers))
    (home / "hold").unlink()
    assert outcome(home / "out") == before
    assert min(result.steps for result in before[0].values()) > 0
    assert start_sweep(home, "out").wait() == 0
    assert outcome(home / "out") == unbroken_held


@pytest.mark.parametrize("cluster", ["local", "slurm"])
def test_preempted_jobs_are_requeued_and_end_as_a_local_sweep(home, unbroken_held, cluster):
    if cluster == "slurm" and not os.environ.get("HIDDEN_STATE_TEST_SLURM"):
        pytest.skip("HIDDEN_STATE_TEST_SLURM does not say that this machine is a one-node Slurm for tests")
    process = start_sweep(home, "out", "--cluster", cluster, "--sbatch", "comment=a test")
    workers = held_workers(home)
    for job in workers:
        job.send_signal(signal.SIGUSR2)
    wait_for(lambda: have_ended(workers))
    (home / "hold").unlink()
    assert process.wait() == 0
    assert outcome(home / "out") == unbroken_held
    assert sum("this job is preempted" in log.read_text() for log in home.glob("out/jobs/*.err")) == 2


def test_jobs_outlive_their_command_until_another_sweep_claims_the_folder(home):
    process = start_sweep(home, "out", "--cluster", "local")
    workers = held_workers(home)
    process.kill()
    process.wait()
    sweep(home / "out", SweepSettings(**GRID | {"seeds": 1, "steps": 10}))
    assert not have_ended(workers)
    before = outcome(home / "out")
    (home / "hold").unlink()
    wait_for(lambda: have_ended(workers))
    assert outcome(home / "out") == before


def test_a_folder_of_format_version_1_is_reported_played_and_trained_further(tmp_path):
    stored = Path(__file__).parent / "stored" / "sweep-v1"
    folder = Path(shutil.copytree(stored, tmp_path / "sweep"))
    curves = {
        key: json.loads((folder / "runs" / key / "result.json").read_text())["curve"] for key in all_results(folder)
    }
    assert [result.final_return for result in report(folder).results] == [curve[-1][1] for curve in curves.values()]
    assert evaluate(next(folder.glob("runs/*"))).steps == 230

    record = json.loads((folder / "run.json").read_text())
    settings = SweepSettings(**record["settings"], **record["grid"] | {"steps": 400}, workers=1)
    for grown, fresh in zip(sweep(folder, settings), sweep(tmp_path / "fresh", settings), strict=True):
        # Another processor may round otherwise than the one that stored the folder.
        assert dict(grown.curve) == pytest.approx(dict(fresh.curve), rel=1e-2)


def test_a_checkpoint_is_refused_if_its_task_has_changed_size(tmp_path):
    folder = Path(shutil.copytree(Path(__file__).parent / "stored" / "sweep-v1", tmp_path / "sweep"))
    store = RunStore(folder, next(iter(all_results(folder))))
    checkpoint = store.checkpoint()
    checkpoint.arrays["buffer.observation"] = checkpoint.arrays["buffer.observation"][..., :2].copy()
    store.write_checkpoint(checkpoint)
    record = json.loads((folder / "run.json").read_text())
    with pytest.raises(UserError, match="trained on 2 observations and 1 actions, and its task now has 3"):
        sweep(folder, SweepSettings(**record["settings"], **record["grid"] | {"steps": 400}))
