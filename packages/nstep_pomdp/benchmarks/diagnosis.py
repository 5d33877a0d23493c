"""How often `diagnose` is right, on simulated tasks whose truth is known.

Usage: diagnosis.py WORK. WORK keeps each verdict, so the same command goes on. The seeds 100 and up served development.
"""

import sys
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import joblib
import numpy as np
from hidden_states import CASES

from hidden_state_tools.commands import print_table
from hidden_state_tools.files import read_json, write_json
from nstep_pomdp import DiagnoseSettings
from nstep_pomdp.diagnosis.exploration import explore
from nstep_pomdp.workflows.diagnose import diagnose_transitions

SEEDS = (0, 1, 2)
STEPS = DiagnoseSettings.model_fields["steps"].default


def trial(work: Path, number: int, seed: int) -> dict:
    case = CASES[number]
    path = work / f"{case.name} {seed}.json"
    if not path.exists():
        started, generator, task = time.process_time(), np.random.default_rng(seed), case.task()
        diagnosis = diagnose_transitions(explore(task, STEPS, seed, case.policy(task, generator)), STEPS, generator)
        write_json(path, asdict(diagnosis) | {"seconds": time.process_time() - started})
    return read_json(path)


def main(work: Path) -> None:
    jobs = [(number, seed) for seed in SEEDS for number in range(len(CASES))]
    results = dict(zip(jobs, joblib.Parallel(-1)(joblib.delayed(trial)(work, *job) for job in jobs), strict=True))
    rows, groups = [], {case.group: Counter() for case in CASES}
    for number, case in enumerate(CASES):
        own = [results[number, seed] for seed in SEEDS]
        groups[case.group].update(result["verdict"] for result in own)
        rows.append(
            {
                "Case": case.name,
                "Verdicts": " ".join(result["verdict"] for result in own),
                "Effect": " ".join(f"{result['effect']['value']:.2f}" for result in own),
                "Allowance": " ".join(f"{result['effect']['allowance']:.2f}" for result in own),
                "History": " ".join(str(result["history"]) for result in own),
                "Seconds": f"{max(result['seconds'] for result in own):.0f}",
            }
        )
    print_table(rows)
    verdicts = ("partial", "inconclusive", "markov")
    print_table([{"Group": group} | {name: counts[name] for name in verdicts} for group, counts in groups.items()])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
