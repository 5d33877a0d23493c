"""Collects trajectories from a task."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from hidden_state_tools.errors import UserError
from nstep_pomdp.diagnosis.transitions import Transitions, require_modest_width
from nstep_pomdp.tasks.episodes import Episode, task_seed

_SHORTEST_CUT = 100
# What is drawn once an episode, such as a goal, shows only across many episodes.
_FEWEST_EPISODES = 160


def explore(
    task: gym.Env, steps: int, seed: int, act: Callable[[NDArray[Any]], NDArray[Any]], history: int = 0
) -> Transitions:
    """`act` maps a window of `history` steps to an action, which the task receives clipped to [-1, 1]."""
    episode, longest = Episode(task, history), max(_SHORTEST_CUT, steps // _FEWEST_EPISODES)
    require_modest_width(*episode.sizes)
    size = episode.sizes.observation
    episodes, observations = np.zeros(steps, int), np.zeros((steps, size))
    actions, outcomes = np.zeros((steps, episode.sizes.action)), np.zeros((steps, size + 1))
    number = -1
    try:
        for step in range(steps):
            if step == 0 or episode.ended or len(episode.rewards) == longest:
                number += 1
                episode.reset(task_seed("diagnosis", seed, number))
            episodes[step], observations[step] = number, episode.observation
            episode.step(act(episode.window).astype(np.float32))
            actions[step] = episode.actions[-1]
            outcomes[step, :size], outcomes[step, size] = episode.observation, episode.rewards[-1]
    except Exception as error:  # A user's task may raise anything.
        raise UserError(f"The task raised {type(error).__name__} at step {step:,}: {error}") from error
    if not np.isfinite(observations).all() or not np.isfinite(outcomes).all():
        raise UserError(
            "The task gave an observation or a reward that is not finite. Mend it, or diagnose a log of it."
        )
    return Transitions(
        episodes, observations, actions, outcomes, [*(f"obs_{index}" for index in range(size)), "reward"]
    )
