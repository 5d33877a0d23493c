"""Logs as people save them give the same transitions, or a message that names the cause."""

import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hidden_state_tools.errors import UserError
from nstep_pomdp.cli import app
from nstep_pomdp.diagnosis.logs import read_log

CLEAN = (
    "episode,obs_0,obs_1,action_0,reward\n1,0,0.5,10,20\n1,1,1.5,11,21\n1,2,2.5,12,22\n2,3,3.5,13,23\n2,4,4.5,14,24\n"
)
EXPECTED = [[0, 0, 0.5, 10, 1, 1.5, 20], [1, 1, 1.5, 11, 2, 2.5, 21], [0, 3, 3.5, 13, 4, 4.5, 23]]
OBSERVATIONS = np.arange(5)[:, None] + [0, 0.5]
ARRAYS = {"observations": OBSERVATIONS, "actions": np.arange(10, 15), "rewards": np.arange(20, 25)}


def rows_of(path, **names):
    """Each step's age, observation, action and outcomes."""
    data = read_log(path, **names)
    return np.c_[data.ages, data.observations, data.actions, data.outcomes].tolist()


def saved(tmp_path, content):
    if isinstance(content, dict):
        np.savez(tmp_path / "log.npz", **content)
        return tmp_path / "log.npz"
    (tmp_path / "log.csv").write_text(content, encoding="utf-8")
    return tmp_path / "log.csv"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeffRobot 7\n\n" + CLEAN.upper().replace(",", "; ").replace(".", ","),
        CLEAN.replace("12,22", ",").replace("14,24", "NaN,NA"),
        "reward,obs_10,obs_9,action_0,episode\n20,.5,0,10,1\n21,1.5,1,11,1\n,2.5,2,,1\n23,3.5,3,13,2\n,4.5,4,,2\n",
        # Episodes by name, interleaved and out of order, with columns that are not used.
        "note,step,Episode,s0,s1,next_s0,a,rew\nx,20,b,2,2.5,9,12,22\nx,0,a,3,3.5,9,13,23\nx,0,b,0,0.5,9,10,20\n"
        "x,10,a,4,4.5,9,14,24\nx,10,b,1,1.5,9,11,21\n",
        # Each action and reward beside the observation that it led to.
        "episode,obs_0,obs_1,action_0,reward\n1,0,0.5,,\n1,1,1.5,10,20\n1,2,2.5,11,21\n2,3,3.5,,\n2,4,4.5,13,23\n",
        ARRAYS | {"episode": [7, 7, 7, 2, 2]},
        ARRAYS | {"terminals": [0, 0, 1, 0, 0], "timeouts": [0, 0, 0, 0, 1], "next_observations": OBSERVATIONS},
        {
            "Obs": [OBSERVATIONS[:3], [*OBSERVATIONS[3:], [np.nan] * 2]],
            "Action": [[[10], [11]], [[13], [np.nan]]],
            "Reward": [[20, 21], [23, np.nan]],
        },
    ],
)
def test_forms_of_one_log(tmp_path, content):
    assert rows_of(saved(tmp_path, content)) == EXPECTED


def test_own_names_and_no_reward(tmp_path):
    path = saved(tmp_path, CLEAN.replace("obs_0,obs_1,action_0,reward", "Hip Angle,hip speed,torque[0],volts"))
    assert rows_of(path, observation=["Hip *"], action=["torque[0]"]) == [row[:-1] for row in EXPECTED]
    assert read_log(path, ["hip*"], ["torque*"]).names == ["hip_angle", "hip_speed"]
    with pytest.raises(UserError, match="Did you mean 'hip_angle'"):
        read_log(path, ["hip_angel"], ["torque*"])
    with pytest.raises(UserError, match="both name"):
        read_log(path, ["*"], ["torque*"])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.permutations(range(24)), st.sets(st.integers(0, 23), max_size=3), st.sets(st.integers(0, 23), max_size=3))
def test_no_step_crosses_an_episode_or_a_gap(tmp_path_factory, order, dropped, blank):
    lines = [f"{row // 12},{row % 12},{'' if row in blank else row},0" for row in order if row not in dropped]
    data = read_log(saved(tmp_path_factory.mktemp("log"), "\n".join(["episode,step,obs,action", *lines])))
    whole = [row for row in range(23) if row != 11 and not {row, row + 1} & (dropped | blank)]
    assert sorted(data.observations[:, 0]) == whole
    assert (data.outcomes == data.observations + 1).all()
    continued = data.ages[1:] > 0
    assert (data.observations[1:][continued] == data.outcomes[:-1][continued]).all()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("episode", "part"), "no header row with the columns episode"),
        (CLEAN.replace("action_0", "torque"), "--action"),
        (CLEAN.replace("2.5", "high"), "line 4: obs_1 'high' is not a number"),
        ("episode,step,obs,action\n1,0,1,1\n1,0,2,2\n", "occurs twice"),
        ("episode,obs_0,obs_1,action\n1,0,,1\n1,1,,2\n", "'obs_1' has no values"),
        (ARRAYS, "where episodes end"),
        (ARRAYS | {"episode": [1] * 5, "actions": [1] * 4}, r"'actions' has the shape \(4,\)"),
        (ARRAYS | {"episode": [1] * 5, "actions": np.array([{}] * 5)}, "not an .npz of arrays of numbers"),
    ],
)
def test_bad_logs_are_refused(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read_log(saved(tmp_path, content))


def test_an_array_that_only_claims_to_be_huge_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "log.npz", "w") as archive:
        for name in ("episode", "obs", "action"):
            with archive.open(f"{name}.npy", "w") as file:
                np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**17,)})
    with pytest.raises(UserError, match=r"log\.npz: it is too large"):
        read_log(tmp_path / "log.npz")


def test_episodes_that_differ_in_case_are_two_unless_they_follow_each_other(tmp_path):
    (tmp_path / "log.csv").write_text("episode,obs,action\na,0,0\na,1,0\nb,2,0\nB,3,0\nA,4,0\nA,5,0\n")
    assert read_log(tmp_path / "log.csv").observations.ravel().tolist() == [0, 2, 4]


def test_a_cut_or_too_wide_file_is_refused(refusal, tmp_path):
    path = saved(tmp_path, ARRAYS | {"episode": [1] * 5, "observations": np.zeros((5, 2000))})
    assert "over the limit of 1,000" in refusal(app, "diagnose", "--data", path)
    path.write_bytes(path.read_bytes()[:200])
    assert "not an .npz" in refusal(app, "diagnose", "--data", path)


def test_the_command_on_a_simulated_log(run_command, tmp_path):
    actions = np.random.default_rng(0).normal(size=3000)
    lines = [f"{step // 50},{actions[step - 3]},{action}" for step, action in enumerate(actions)]
    path, out = saved(tmp_path, "\n".join(["episode,=<b>$x$,action", *lines])), tmp_path / "out"
    command = "diagnose", "--data", path, "--observation", "=*", "--out", out, "--json"
    found = json.loads(run_command(app, *command).stdout)
    assert (found["verdict"], found["dimensions"], found["history"]) == ("partial", ["=<b>$x$"], 2)
    assert "<b>" not in (out / "report.html").read_text()
    assert "'=<b>" in (out / "results.csv").read_text()
    path.write_text(path.read_text() + "\n60,0,0")
    assert "data_checksum" in run_command(app, *command, code=2).output
    path.write_text(CLEAN)
    assert json.loads(run_command(app, "diagnose", "--data", path, "--json").stdout)["verdict"] == "inconclusive"
