"""Final returns on HalfCheetah beside those of Stable-Baselines3, with the same settings and evaluation episodes.

Usage: accuracy.py WORK. It trains what WORK does not hold yet: the sweeps `halfcheetah` and `ppo`, and `peer`.
"""

import sys
from pathlib import Path

import joblib
import numpy as np
import stable_baselines3
from peer import ENV, make_peer

from hidden_state_tools.commands import print_table
from hidden_state_tools.files import atomic
from nstep_pomdp import SweepSettings, make_task, sweep
from nstep_pomdp.analysis.statistics import contrast
from nstep_pomdp.reports.tables import with_interval
from nstep_pomdp.tasks.episodes import Episode, evaluation_seed

STUDIES = Path(__file__).parents[1] / "studies"
# For each agent, the folder and the study file of our runs.
SWEEPS = {"td3": ("halfcheetah", "halfcheetah"), "sac": ("halfcheetah", "halfcheetah"), "ppo": ("ppo", "hypothesis-1")}


def peer_return(work: Path, algorithm: str, seed: int, settings: SweepSettings) -> float:
    path = work / "peer" / f"{algorithm}-{seed}.zip"
    if not path.exists():
        with atomic(path) as partial:
            model = make_peer("Stable-Baselines3", algorithm, seed).learn(settings.steps)
            model.save(partial, exclude=["_sample_action"])
    model, episode = getattr(stable_baselines3, algorithm.upper()).load(path), Episode(make_task(ENV), history=0)
    seeds = (evaluation_seed(seed, settings.steps, number) for number in range(settings.eval_episodes))
    return np.mean(
        [episode.total_reward(lambda seen: model.predict(seen, deterministic=True)[0], own) for own in seeds]
    )


def main(work: Path) -> None:
    rows = []
    for algorithm, (folder, study) in SWEEPS.items():
        settings = SweepSettings.load(STUDIES / f"{study}.toml", env=ENV, variant="mdp", agent=algorithm)
        ours = np.array([result.final_return for result in sweep(work / folder, settings)])
        jobs = (joblib.delayed(peer_return)(work, algorithm, seed, settings) for seed in range(settings.seeds))
        theirs = np.array(joblib.Parallel(-1)(jobs))
        row = {"Agent": algorithm, "Steps": f"{settings.steps:,}"}
        for name, returns in (("nstep-pomdp", ours), ("Stable-Baselines3", theirs)):
            row[name] = f"{returns.mean():,.0f} ({'; '.join(f'{own:,.0f}' for own in returns)})"
        rows.append(row | {"Difference (95% interval)": with_interval(contrast([ours, theirs], [1, -1]), 0)})
    print_table(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
