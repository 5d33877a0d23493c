"""The states that policies visit, laid out in a plane."""

from contextlib import closing
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from hidden_state_tools.errors import UserError
from nstep_pomdp.policies.policy import Policy
from nstep_pomdp.tasks.episodes import Episode, task_seed
from nstep_pomdp.tasks.factory import make_task

_FEWEST_FOR_TRIMAP = 100


def visited_states(policy: Policy, episodes: int, seed: int) -> NDArray[Any]:
    """The task's own observations while the policy acts on those of its variant, so that variants can be compared."""
    states = []

    def note(state: NDArray[Any]) -> NDArray[Any]:
        states.append(state.copy())
        return state

    task = make_task(policy.result.env)
    noting = gym.wrappers.TransformObservation(task, note, task.observation_space)
    with closing(policy.observing(noting, policy.result.variant)) as seen:
        episode = Episode(seen, policy.history)
        for number in range(episodes):
            episode.total_reward(policy, task_seed("embedding", seed, number))
    return np.array(states, np.float32)


def in_a_plane(states: NDArray[Any], method: Literal["pca", "trimap"], seed: int) -> NDArray[Any]:
    """(states, 2). Entries are standardised first: velocities would otherwise drown positions."""
    spread = states.std(axis=0)
    standard = (states - states.mean(axis=0)) / np.where(spread > 0, spread, 1)
    if method == "trimap":
        from trimap import TorchTRIMAP

        if len(states) < _FEWEST_FOR_TRIMAP:
            raise UserError(f"TriMap needs {_FEWEST_FOR_TRIMAP} states, and got {len(states)}. Raise --episodes.")
        return TorchTRIMAP(device="cpu", random_state=seed).fit_transform(standard).numpy()
    leading = standard @ np.linalg.svd(standard, full_matrices=False).Vh[:2].T
    return np.pad(leading, [(0, 0), (0, 2 - leading.shape[1])])
