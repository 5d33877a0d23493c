import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from hidden_state_tools.errors import UserError
from nstep_pomdp import Flicker, RandomNoise, RandomSensorMissing, RemoveVelocity, UnitActions, make_task
from nstep_pomdp.tasks.variants import VARIANTS, parse_variant, variant_name

POSITIONS = {"Ant": 13, "HalfCheetah": 8, "Hopper": 5, "Walker2d": 8}


def observations(task, steps, seed=0):
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, *task.action_space.shape)).astype(np.float32)
    return np.array([task.reset(seed=seed)[0], *(task.step(action)[0] for action in actions)])


@pytest.mark.parametrize("version", ["v4", "v5"])
@pytest.mark.parametrize("robot", POSITIONS)
def test_rv_keeps_exactly_the_simulators_positions(robot, version):
    task = make_task(f"{robot}-{version}", "rv")
    seen = observations(task, 3)[-1]
    np.testing.assert_array_equal(seen, task.unwrapped.data.qpos[-POSITIONS[robot] :])


def test_ant_has_no_contact_forces():
    assert make_task("Ant-v5").observation_space.shape == (27,)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("robot", POSITIONS)
def test_all_twenty_tasks_pass_gymnasiums_checker(robot, variant):
    task = make_task(f"{robot}-v5", variant)
    check_env(task, skip_render_check=True)
    assert task.action_space == gym.spaces.Box(-1, 1, task.action_space.shape)


@pytest.fixture(scope="module")
def clean():
    return observations(make_task("HalfCheetah-v5"), 900)


def test_flk_blanks_a_fifth_of_the_observations_whole(clean):
    seen = observations(make_task("HalfCheetah-v5", "flk"), 900)
    blank = ~seen.any(axis=1)
    assert blank.mean() == pytest.approx(0.2, abs=0.04)
    np.testing.assert_array_equal(seen[~blank], clean[~blank])


def test_rsm_blanks_a_tenth_of_the_entries(clean):
    seen = observations(make_task("HalfCheetah-v5", "rsm"), 900)
    assert (seen == 0).mean() == pytest.approx(0.1, abs=0.01)
    assert seen.any(axis=1).all()
    np.testing.assert_array_equal(seen[seen != 0], clean[seen != 0])


def test_rn_adds_seeded_noise_from_the_reset_on(clean):
    task = make_task("HalfCheetah-v5", "rn")
    noise = observations(task, 900) - clean
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.1), abs=0.003)
    assert noise.all()
    np.testing.assert_array_equal(observations(task, 5) - clean[:6], noise[:6])
    other = observations(task, 0, seed=1) - observations(make_task("HalfCheetah-v5"), 0, seed=1)
    assert not np.allclose(other, noise[:1])


def test_unit_actions_reach_both_ends_of_asymmetric_bounds():
    task = make_task("Reach-v0")
    for unit, true in ((-1, 2), (0, 4), (1, 6)):
        goal = task.reset(seed=0)[0][0]
        assert task.step(np.float32([unit]))[1] == pytest.approx(-abs(true - 4 - 2 * goal))


def test_a_users_task_names_its_own_velocities():
    full, reduced = (make_task("Pendulum-v1", variant, [2]).reset(seed=0)[0] for variant in ("mdp", "rv"))
    np.testing.assert_array_equal(reduced, full[:2])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "wrap", [Flicker, RandomNoise, RandomSensorMissing, UnitActions, lambda env: RemoveVelocity(env, [2])]
)
def test_each_public_wrapper_passes_the_checker_and_is_remade_from_its_spec(wrap):
    task = wrap(gym.make("Pendulum-v1"))
    check_env(task, skip_render_check=True)
    np.testing.assert_array_equal(observations(gym.make(task.spec), 20), observations(task, 20))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("variant", ["mdp", "rn:0.3"])
def test_a_task_with_dict_observations_and_asymmetric_bounds_passes_the_checker(variant):
    check_env(make_task("Reach-v0", variant), skip_render_check=True)


def test_each_corruption_takes_a_strength(clean):
    flk, rn, rsm = (observations(make_task("HalfCheetah-v5", f"{name}:0.6"), 900) for name in ("flk", "rn", "rsm"))
    assert [(~flk.any(axis=1)).mean(), (rn - clean).std(), (rsm == 0).mean()] == pytest.approx([0.6] * 3, abs=0.04)


@given(st.sampled_from(["flk", "rn", "rsm"]), st.floats(0, 1))
def test_a_variant_keeps_its_meaning_in_its_one_spelling(name, strength):
    assert parse_variant(variant_name(f" {name.upper()} : {strength!r}")) == (name, strength)
    assert variant_name(f"{name}:{parse_variant(name)[1]}0") == name


@pytest.mark.parametrize("variant", ["flk:1.5", "rn:-1", "rsm:nan", "rn:much", "rv:0.5"])
def test_a_wrong_strength_is_refused(variant):
    with pytest.raises(UserError, match="strength"):
        make_task("Hopper-v5", variant)
