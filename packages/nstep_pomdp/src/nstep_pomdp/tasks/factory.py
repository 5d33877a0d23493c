"""Builds a task in the form that every agent expects."""

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from gymnasium import wrappers

from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError, unknown_name
from nstep_pomdp.layout import Sizes
from nstep_pomdp.tasks.actions import UnitActions
from nstep_pomdp.tasks.variants import CORRUPTIONS, RemoveVelocity, parse_variant

# Robots that observe their positions and then every velocity of their model, and nothing else.
_ROBOTS = {f"{name}-v{version}" for name in ("Ant", "HalfCheetah", "Hopper", "Walker2d") for version in (4, 5)}
_DEFAULT_TIME_LIMIT = 1000


def make_task(env_id: str, variant: str = "mdp", velocities: Sequence[int] = (), render: bool = False) -> gym.Env:
    """A Gymnasium task with flat observations, flat actions in [-1, 1] and a time limit.

    `variant` may carry a strength, as in `flk:0.5`. `velocities` are the indices that `rv` removes from a task
    other than the four robots.
    """
    env = _with_flat_observations(_with_unit_actions(_make(env_id, render), env_id))
    return with_variant(env, env_id, variant, velocities)


def with_variant(env: gym.Env, env_id: str, variant: str, velocities: Sequence[int] = ()) -> gym.Env:
    name, strength = parse_variant(variant)
    if name == "rv":
        return RemoveVelocity(env, velocity_indices(env, env_id, velocities))
    return env if strength is None else CORRUPTIONS[name](env, strength)


def task_sizes(task: gym.Env) -> Sizes:
    return Sizes(gym.spaces.flatdim(task.observation_space), gym.spaces.flatdim(task.action_space))


def _make(env_id: str, render: bool) -> gym.Env:
    if ":" not in env_id and env_id not in gym.registry:
        raise unknown_name("task", env_id, gym.registry)
    # An installed command, unlike `python`, does not look for a user's module in the working folder.
    if ":" in env_id and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    # Left alone, MuJoCo writes its warnings to a MUJOCO_LOG.TXT in the working folder.
    mujoco.set_mju_user_warning(_log_mujoco_warning)
    # The study's Ant is v4's, without the 78 contact forces that v5 observes.
    options: dict[str, Any] = {"include_cfrc_ext_in_observation": False} if env_id == "Ant-v5" else {}
    if render:
        options["render_mode"] = "rgb_array"
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=".*is out of date")
            env = gym.make(env_id, disable_env_checker=True, **options)
    except Exception as error:  # A user's module and task may raise anything.
        raise UserError(f"Cannot make the task '{env_id}': {error} ({type(error).__name__})") from error
    return env if env.spec and env.spec.max_episode_steps else wrappers.TimeLimit(env, _DEFAULT_TIME_LIMIT)


def _log_mujoco_warning(message: str) -> None:
    # Gymnasium's own models use attributes that MuJoCo has deprecated, which a user cannot change.
    (log.debug if "deprecated" in message else log.warning)("MuJoCo: %s", message)


def _with_unit_actions(env: gym.Env, env_id: str) -> gym.Env:
    space = env.action_space
    if not isinstance(space, gym.spaces.Box) or not np.issubdtype(space.dtype, np.floating):
        raise UserError(f"The task '{env_id}' has the actions {space}. Choose one with continuous (Box) actions.")
    if not space.is_bounded():
        raise UserError(f"The task '{env_id}' has unbounded actions. Give its action space finite bounds.")
    return env if space == gym.spaces.Box(-1, 1, (space.low.size,), np.float32) else UnitActions(env)


def _with_flat_observations(env: gym.Env) -> gym.Env:
    space = env.observation_space
    if not space.is_np_flattenable:
        raise UserError(f"Observations of the kind {space} have no fixed size, which the agents need.")
    if not isinstance(space, gym.spaces.Box) or len(space.shape) != 1:
        env = wrappers.FlattenObservation(env)
    if not np.issubdtype(env.observation_space.dtype, np.floating):
        env = wrappers.DtypeObservation(env, np.float32)
    return env


def velocity_indices(env: gym.Env, env_id: str, named: Sequence[int]) -> Sequence[int]:
    size = gym.spaces.flatdim(env.observation_space)
    if env_id in _ROBOTS:
        return range(size - env.unwrapped.model.nv, size)  # type: ignore[attr-defined]
    if not named:
        raise UserError(
            f"The variant rv needs to know the velocities in the observation of '{env_id}'. "
            "Give each index with --velocity."
        )
    if max(named) >= size or len(set(named)) == size:
        raise UserError(f"--velocity takes indices from 0 to {size - 1} for '{env_id}', and must leave one.")
    return named
