import csv

import gymnasium as gym
import pytest
from gymnasium.envs.registration import EnvSpec
from hypothesis import given
from hypothesis import strategies as st

from hidden_state_tools.errors import UserError
from nstep_pomdp import SweepSettings, TrainSettings, plan_sweep, sweep, train
from nstep_pomdp.agents.options import SACOptions, expand_agent, parse_agent
from nstep_pomdp.cli import app
from nstep_pomdp.reports.tables import amount
from nstep_pomdp.study.grid import expand_grid

SMALL = "hidden=32x32,batch=32,random_steps=200,update_after=100"
TD3, SAC, PPO = f"td3:{SMALL}", f"sac:{SMALL},alpha=0.02", "ppo:epoch_steps=200,lr=0.003,value_updates=20"


def run_sweep(folder, **settings):
    return sweep(folder, SweepSettings(**{"workers": 1, "seeds": 1, "eval_episodes": 2, "eval_every": 200} | settings))


def rows(folder):
    with (folder / "results.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("agent", "steps"), [(f"{TD3},gamma=0", 1000), (f"{SAC},gamma=0", 1000), (f"{PPO},gamma=0", 3000)]
)
def test_each_agent_learns_to_follow_a_goal(tmp_path, agent, steps):
    # Ignoring the goal earns about -4.
    results = run_sweep(tmp_path, env="Reach-v0", agent=agent, steps=steps, seeds=2, eval_episodes=10)
    assert min(result.final_return for result in results) > -1


@pytest.mark.parametrize("agent", [TD3, SAC])
def test_n_step_targets_carry_a_reward_that_the_observation_hides(tmp_path, agent):
    """The state does not show the first action, so one-step targets cannot credit it."""
    results = run_sweep(tmp_path, env="Delayed-v0", agent=[agent, f"{agent},n=3"], steps=600, seeds=4)
    one_step, three_step = ([result.final_return for result in half] for half in (results[:4], results[4:]))
    assert min(three_step) > 0.9
    assert sum(one_step) / 4 < 0.8


@pytest.mark.parametrize(
    "agent",
    [TD3, f"{SAC},n=3,history=2,entropy=all,accumulate=3", f"{PPO},n=2", f"lstm-{TD3},memory=8", f"robust:{SMALL}"],
)
def test_a_grown_budget_ends_as_an_unbroken_run(tmp_path, agent):
    settings = {"env": "Hopper-v5", "variant": "rn", "agent": agent}
    unbroken = run_sweep(tmp_path / "unbroken", steps=600, **settings)
    run_sweep(tmp_path / "grown", steps=333, **settings)
    assert run_sweep(tmp_path / "grown", steps=600, **settings) == unbroken
    assert [step for step, _ in unbroken[0].curve] == [200, 400, 600]


@pytest.mark.parametrize("agent", [TD3, SAC])
def test_a_run_does_not_depend_on_its_neighbours_in_a_stack(tmp_path, agent):
    settings = {"env": "Hopper-v5", "steps": 400}
    alone = run_sweep(tmp_path / "alone", agent=agent, **settings)
    stacked = run_sweep(tmp_path / "stacked", agent=[f"{agent},n=5,lr=0.01,gamma=0.9", agent], seeds=2, **settings)
    assert [value for _, value in stacked[2].curve] == pytest.approx([value for _, value in alone[0].curve], rel=1e-3)
    assert len({result.final_return for result in stacked}) == 4


def test_a_grown_grid_trains_only_what_is_new(tmp_path):
    first = train(tmp_path, TrainSettings(env="Reach-v0", agent=TD3, steps=200, eval_every=200, eval_episodes=2))
    (checkpoint,) = tmp_path.glob("runs/*/checkpoint.safetensors")
    written = checkpoint.stat().st_mtime_ns
    assert run_sweep(tmp_path, env="Reach-v0", agent=f"{TD3},n=1", steps=200, seeds=2)[0] == first
    run_sweep(tmp_path, env="Reach-v0", agent=PPO, steps=100)
    assert {row["agent"] for row in rows(tmp_path)} == {TD3, PPO}
    assert checkpoint.stat().st_mtime_ns == written
    assert [(row["seed"], row["steps"]) for row in rows(tmp_path)] == [("0", "100"), ("0", "200"), ("1", "200")]
    with pytest.raises(UserError, match="eval_episodes was 2 and is now 3"):
        run_sweep(tmp_path, env="Reach-v0", eval_episodes=3)


def test_failing_runs_are_reported_and_spare_their_stack(tmp_path):
    (alone,) = run_sweep(tmp_path / "alone", env="Reach-v0", agent=TD3, steps=400)
    raised, diverged, spared = run_sweep(
        tmp_path / "all", env=["ReachRaises-v0", "ReachNan-v0", "Reach-v0"], agent=TD3, steps=400
    )
    assert spared.final_return == pytest.approx(alone.final_return, rel=1e-3)
    assert "motor burnt out" in raised.error
    assert "diverged" in diverged.error
    assert [(row["status"], row["final_return"]) for row in rows(tmp_path / "all")][1:] == [("failed", "")] * 2
    assert "2 of 3 runs failed" in (tmp_path / "all" / "report.html").read_text()


@pytest.mark.parametrize("agent", [TD3, "ppo:epoch_steps=100"])
def test_a_learner_that_diverges_fails_alone(tmp_path, agent):
    diverged, spared = run_sweep(tmp_path, env="Reach-v0", agent=f"{agent},lr=1e30/1e-3", steps=300)
    assert (diverged.status, diverged.error[:8], spared.status) == ("failed", "diverged", "done")


def test_the_command_runs_a_study_file_on_two_workers(run_command, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(f'env = "Hopper-v5"\nvariant = ["mdp", "rv"]\nagent = ["{TD3}", "{PPO}"]\nseeds = 5\n')
    result = run_command(app, "sweep", study, "--seeds", 1, "--steps", 250, "--workers", 2, "--out", tmp_path / "out")
    table = rows(tmp_path / "out")
    assert list(table[0]) == ["env", "variant", "agent", "seed", "steps", "final_return", "best_return", "status"]
    assert [(row["variant"], row["status"], row["steps"]) for row in table] == [
        (variant, "done", "250") for variant in ("mdp", "mdp", "rv", "rv")
    ]
    assert amount(float(table[0]["final_return"])) in result.stdout
    assert (tmp_path / "out" / "figures" / "curves-1.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--env", "HalfCheeta-v5"], "Did you mean 'HalfCheetah-v5'"),
        (["--env", "Hopper-v9"], "Hopper-v9"),
        (["--env", "no_such_module:Robot-v0"], "no_such_module"),
        (["--env", "CartPole-v1"], "continuous"),
        (["--env", "Unbounded-v0"], "unbounded actions"),
        (["--agent", "ppo:n=3,lam=0.5"], "n or lam"),
        (["--agent", "sac:accumulate=3,average=3"], "not both"),
        (["--agent", "td3:n=1/x"], "'n' cannot be 'x'"),
        (["--memory", 0.1], "One run needs about"),
        (["--sbatch", "partition=gpu"], "without --cluster"),
        (["--cluster", "local", "--sbatch", "mem=1\nrm x"], "'sbatch' cannot be"),
        (["--variant", "flick"], "Unknown variant 'flick'"),
        (["--env", "Pendulum-v1", "--variant", "rv"], "--velocity"),
        (["--env", "Pendulum-v1", "--variant", "rv", "--velocity", 3], "from 0 to 2"),
        (["--agent", "td4"], "Unknown agent 'td4'"),
        (["--agent", "td3:gama=0.9"], "Did you mean 'gamma'"),
        (["--agent", "td3:n=0"], "'n' cannot be '0'"),
        (["--agent", "td3:5"], "option=value"),
        (["--agent", "td3:n=1000,batch=10000"], "over the limit"),
        (["--env", "Ant"], "Unknown task 'Ant'"),
        (["--seeds", 10**9], "over the limit"),
        (["missing.toml"], "missing.toml does not exist"),
    ],
)
def test_a_mistake_is_refused_before_training(refusal, arguments, message):
    assert message in refusal(app, "sweep", *arguments)


@given(st.integers(1, 1000), st.floats(1e-9, 1), st.lists(st.integers(1, 512), min_size=1, max_size=4))
def test_agent_options_survive_being_written_out(n, lr, hidden):
    text = f" SAC : N={n}, lr={lr!r} ,hidden={'x'.join(map(str, hidden))}"
    assert parse_agent(text) == SACOptions(n=n, lr=lr, hidden=hidden)


@given(st.lists(st.integers(1, 99), min_size=1, max_size=4), st.lists(st.floats(0, 1), min_size=1, max_size=3))
def test_slashes_give_every_combination_of_options(ns, alphas):
    text = f"sac:n={'/'.join(map(str, ns))}, hidden=8x8, alpha={' / '.join(map(repr, alphas))}"
    agents = [parse_agent(name) for name in expand_agent(text)]
    assert agents == [SACOptions(n=n, alpha=alpha, hidden=(8, 8)) for n in ns for alpha in alphas]
    assert [parse_agent(options.spelling()) for options in agents] == agents


def test_a_dry_run_writes_nothing_and_foresees_the_disk_that_is_used(run_command, tmp_path):
    settings = {"env": "Hopper-v5", "agent": ["td3:update_after=9999", "ppo"], "seeds": 1, "steps": 3000}
    flags = ["--env", "Hopper-v5", "--agent", "td3", "--agent", "ppo", "--dry-run", "--out", tmp_path / "out"]
    printed = run_command(app, "sweep", *flags).stdout
    assert all(word in printed for word in ("600,000", "Memory", "Disk"))
    foreseen = plan_sweep(tmp_path / "out", SweepSettings(**settings)).disk
    assert not (tmp_path / "out").exists()
    sweep(tmp_path / "out", SweepSettings(**settings, workers=1))
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.safetensors")) == pytest.approx(foreseen, rel=0.1)
    grown = plan_sweep(tmp_path / "out", SweepSettings(**settings | {"seeds": 3}))
    assert (len(grown.sizes), grown.runs_to_train, grown.steps) == (6, 4, 12_000)


@pytest.mark.parametrize(("memory", "workers", "largest"), [(20, 2, 3), (3.8, 2, 2), (1.5, 1, 1)])
def test_stacks_and_workers_are_cut_to_fit_the_memory(memory, workers, largest):
    plan = plan_sweep(None, SweepSettings(env="Ant-v5", seeds=6, steps=10**6, workers=2, memory=memory))
    assert (plan.at_once, max(map(len, plan.stacks)), plan.runs_to_train) == (workers, largest, 6)
    assert plan.memory <= memory * 1e9


def test_spellings_of_one_agent_are_one_run_and_like_runs_share_stacks():
    grid = {"agent": ["mtd3", "td3:n=5", "td3:n=1", "td3", "sac"], "variant": ["mdp", "rn", "RN:0.10"], "seeds": 2}
    runs = expand_grid(SweepSettings(**grid))
    assert {run.agent for run in runs} == {"mtd3", "td3:n=1", "sac"}
    stacks = plan_sweep(None, SweepSettings(**grid, workers=2)).stacks
    assert [[run.options.algorithm for run in own] for own in stacks] == [["sac"] * 2] * 2 + [["td3"] * 2] * 4
    assert sorted(run.key for own in stacks for run in own) == sorted(run.key for run in runs)


def test_workers_find_a_task_from_a_notebook_and_one_from_the_working_folder(tmp_path, monkeypatch):
    pendulum = "gymnasium.envs.classic_control:PendulumEnv"
    monkeypatch.setitem(gym.registry, "Notebook-v0", EnvSpec("Notebook-v0", pendulum, max_episode_steps=10))
    (tmp_path / "my_robot.py").write_text(f"import gymnasium\ngymnasium.register('Mine-v0', '{pendulum}')\n")
    monkeypatch.chdir(tmp_path)
    results = run_sweep("out", env=["Notebook-v0", "my_robot:Mine-v0"], agent=TD3, steps=100, workers=2)
    assert [result.status for result in results] == ["done", "done"]


def test_lstm_td3_remembers_a_goal_that_is_no_longer_shown(tmp_path):
    # Without memory the best is about -0.4.
    agents = [f"{TD3},gamma=0", f"lstm-{TD3},gamma=0,memory=64,history=2"]
    results = run_sweep(tmp_path, env="Recall-v0", agent=agents, steps=1400, seeds=3, eval_episodes=30, eval_every=1400)
    blind, remembering = (sorted(result.final_return for result in half)[1] for half in (results[:3], results[3:]))
    assert blind < -0.3
    assert remembering > -0.15


def test_td3_learns_on_a_real_robot(tmp_path):
    # Random actions keep the pole up for about 6 steps.
    agent = "td3:n=5,hidden=64x64,random_steps=1000"
    results = run_sweep(tmp_path, env="InvertedPendulum-v5", agent=agent, steps=6000, seeds=2, eval_every=3000)
    assert min(result.final_return for result in results) > 50
