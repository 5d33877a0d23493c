"""eval, export and embed, on the policies of one small sweep."""

import json
import os
import subprocess
import sys

import gymnasium as gym
import imageio.v3 as imageio
import numpy as np
import onnxruntime
import pytest

from nstep_pomdp import (
    EmbedSettings,
    EvalSettings,
    SweepSettings,
    embed,
    evaluate,
    export,
    load_policy,
    make_task,
    sweep,
)
from nstep_pomdp.cli import app
from nstep_pomdp.policies.visits import in_a_plane, visited_states
from nstep_pomdp.study.floors import floor
from nstep_pomdp.tasks.episodes import Episode, evaluation_seed

SMALL = "hidden=16x16,batch=16,random_steps=100,update_after=50"
TD3 = f"td3:{SMALL}"
AGENTS = [
    TD3,
    f"sac:{SMALL},history=1",
    f"lstm-td3:{SMALL},memory=8,history=3",
    "ppo:epoch_steps=100,value_updates=5",
    f"robust:{SMALL}",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    shared = {"seeds": 1, "steps": 200, "eval_episodes": 2, "precision": "float32", "workers": 1}
    sweep(folder, SweepSettings(env="Reach-v0", agent=AGENTS, **shared))
    sweep(folder, SweepSettings(env="Hopper-v5", variant=["mdp", "rv", "rn"], agent=TD3, **shared))
    return folder


@pytest.mark.parametrize("agent", AGENTS)
def test_a_saved_policy_earns_its_final_return_and_its_export_acts_alike(folder, tmp_path, agent):
    policy = load_policy(folder, ["Reach-v0", agent])
    episode = Episode(make_task("Reach-v0"), policy.history)
    seeds = [evaluation_seed(0, 200, number) for number in range(2)]
    assert np.mean([episode.total_reward(policy, seed) for seed in seeds]) == pytest.approx(
        policy.result.final_return, rel=1e-5
    )

    # From here on nothing of this package: the plain task, with its bounds of 2 to 6.
    model = onnxruntime.InferenceSession(export(policy.folder, tmp_path))
    assert model.get_modelmeta().custom_metadata_map["agent"] == agent
    task, total = gym.wrappers.FlattenObservation(gym.make("Reach-v0")), 0
    for seed in seeds:
        inputs = {own.name: np.zeros((1, own.shape[1]), np.float32) for own in model.get_inputs()}
        observation, over = task.reset(seed=seed)[0], False
        while not over:
            action, *history = model.run(None, inputs | {"observation": np.float32([observation])})
            inputs |= zip(["history"], history, strict=False)
            observation, reward, _, over, _ = task.step(action[0])
            total += reward
    assert total / 2 == pytest.approx(policy.result.final_return, rel=1e-4)
    assert b"site-packages" not in (tmp_path / "policy.onnx").read_bytes()


def test_eval_plays_another_variant_and_writes_its_folder(folder, run_command, tmp_path):
    def played(trained_on, *flags):
        picks = "--pick", "hopper-v5", "--pick", trained_on
        return json.loads(run_command(app, "eval", folder, *picks, "--episodes", 3, "--json", *flags).stdout)

    own = played("mdp", "--out", tmp_path / "out")
    assert own == played("mdp", "--variant", "rn:0") | {"variant": "mdp"}
    assert own == json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert own["mean_return"] == pytest.approx(np.mean(own["returns"]))
    others = [played("mdp", "--variant", "rv"), played("mdp", "--variant", "flk:0.9"), played("mdp", "--seed", 1)]
    assert len({result["mean_return"] for result in (own, *others)}) == 4
    assert played("rv")["returns"] == played("rv", "--variant", "mdp")["returns"]


def test_rv_shows_a_policy_that_knows_velocities_zeros_in_their_place(folder):
    seen = load_policy(folder, ["Hopper-v5", "mdp"]).observing(make_task("Hopper-v5"), "rv").reset(seed=0)[0]
    np.testing.assert_array_equal(seen, [*make_task("Hopper-v5", "rv").reset(seed=0)[0], *[0] * 6])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["eval"], "8 runs in"),
        (["eval", "--pick", "Hoper-v5"], "Did you mean 'Hopper-v5'"),
        (["eval", "--pick", "Reach-v0", "--pick", "rv"], "No run in"),
        (["eval", "--pick", "rv", "--variant", "flicker"], "Unknown variant"),
        (["eval", "--pick", "rv", "--video", "film.avi"], ".mp4 or .gif"),
        (["export", "--pick", "seed=0"], "Choose one with --pick"),
        (["embed", "--pick", "seed=4"], "Unknown word 'seed=4'"),
    ],
)
def test_a_mistake_is_named(folder, refusal, arguments, message):
    assert message in refusal(app, arguments[0], folder, *arguments[1:])


@pytest.mark.parametrize("ending", ["mp4", "gif"])
def test_a_video_shows_the_first_episode(folder, tmp_path, ending):
    path = tmp_path / f"episode.{ending}"
    evaluation = evaluate(folder, EvalSettings(pick=["Reach-v0", TD3], episodes=1), video=path)
    frames = list(imageio.imiter(path))
    assert (evaluation.video, len(frames), frames[0].shape[:2]) == (str(path), 6, (32, 32))
    assert len({round(frame.mean()) for frame in frames}) > 3


def test_without_graphics_eval_still_answers_and_says_why_there_is_no_video(folder, tmp_path):
    flags = "--pick", "rv", "--episodes", "1", "--json", "--video", tmp_path / "episode.gif"
    command = [sys.executable, "-c", "from nstep_pomdp.cli import app; app()", "eval", folder, *flags]
    done = subprocess.run(
        command, env=os.environ | {"MUJOCO_GL": "disable"}, capture_output=True, text=True, check=True
    )
    assert (json.loads(done.stdout)["video"], list(tmp_path.iterdir())) == (None, [])
    assert "No video" in done.stderr
    assert "Traceback" not in done.stderr


def test_visited_states_are_uncorrupted_and_share_one_plane(folder, tmp_path):
    for variant in ("rv", "rn"):
        # Hopper starts upright and still, within 0.005.
        first = visited_states(load_policy(folder, [variant]), episodes=1, seed=0)[0]
        np.testing.assert_allclose(first, [1.25, *[0] * 10], atol=0.0051)
    visits = embed(folder, tmp_path, EmbedSettings(pick=["Hopper-v5"], states=45))
    assert [(own.run.variant, own.points.shape) for own in visits] == [(name, (15, 2)) for name in ("mdp", "rn", "rv")]
    assert len((tmp_path / "results.csv").read_text().splitlines()) == 46
    assert (tmp_path / "figures" / "states-1.png").exists()


@pytest.mark.parametrize("method", ["pca", "trimap"])
def test_an_embedding_keeps_two_gaits_apart_whatever_the_units(method):
    states = np.random.default_rng(0).normal(size=(200, 8))
    states[:100, :4] += 6
    states[:, 7] *= 1000
    points = in_a_plane(states.astype(np.float32), method, seed=0)
    first, second = (np.linalg.norm(points - half.mean(axis=0), axis=1) for half in np.split(points, 2))
    assert (first < second).tolist() == [True] * 100 + [False] * 100


def test_the_floor_is_the_better_of_doing_nothing_and_acting_at_random():
    assert floor("Counter-v0") == 10
    assert floor("HalfCheetah-v5") == pytest.approx(0, abs=2)  # Random actions cost about 280.
