"""What a task pays without learning: the zero of its scores."""

import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from hidden_state_tools.console import log
from hidden_state_tools.files import read_json, stored_file, write_json
from nstep_pomdp.study.store import SWEEP_FORMAT
from nstep_pomdp.tasks.episodes import Episode, task_seed
from nstep_pomdp.tasks.factory import make_task

_EPISODES = 5


def floor(env: str) -> float:
    """The better mean return of actions in the middle of their bounds, and of uniformly random ones."""
    with closing(make_task(env)) as task:
        episode, generator = Episode(task, history=0), np.random.default_rng(0)

        def mean_return(reach: int) -> float:
            def act(_: object) -> np.ndarray:
                return generator.uniform(-reach, reach, episode.sizes.action).astype(np.float32)

            return float(np.mean([episode.total_reward(act, task_seed("floor", own)) for own in range(_EPISODES)]))

        return float(np.asarray_chkfinite([mean_return(0), mean_return(1)]).max())


def stored_floors(sweep_folder: Path, envs: Sequence[str]) -> dict[str, float]:
    """Measured once and kept in the folder. An env that cannot be played here is left out."""
    path = sweep_folder / "floors.json"
    with stored_file(path):
        floors = read_json(path)["floors"] if path.exists() else {}
    for env in envs:
        if env in floors:
            continue
        try:
            # A name in a stored file must not make a report import a module.
            if ":" in env and env.partition(":")[0] not in sys.modules:
                raise ImportError("only a sweep imports a task's module")
            floors[env] = floor(env)
        except Exception as error:  # A user's task may raise anything.
            log.warning("The floor of %s is not measured (%s). Its lowest evaluation stands in.", env, error)
        else:
            write_json(path, {"format_version": SWEEP_FORMAT.version, "floors": floors})
    return {env: floors[env] for env in envs if env in floors}
