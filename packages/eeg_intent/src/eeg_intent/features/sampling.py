"""Groups a subject's clean trials into samples."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eeg_intent.recordings.trials import Trials, draw_trials, rejection_threshold
from eeg_intent.settings import ANALYSIS_RATE, ExtractSettings
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import derive_seed

FEWEST_TRIALS = 2


class Samples(NamedTuple):
    starts: list[list[NDArray[np.int64]]]  # Of each sample's trials, in each recording.
    coordinates: dict[str, Any]  # A value for each sample, or one for all.
    notes: list[str]


def draw_samples(subject: str, runs: Sequence[str], trials: Sequence[Trials], settings: ExtractSettings) -> Samples:
    """`runs` and `trials` have an entry for each recording."""
    starts, conditions, peaks = map(np.concatenate, zip(*trials, strict=True))
    recording_of = np.repeat(np.arange(len(trials)), [len(own.starts) for own in trials])
    run_of = np.array(runs)[recording_of] if settings.unit != "condition" else np.full(len(starts), "all")
    threshold = settings.reject_uv or rejection_threshold(peaks)
    found = defaultdict(list)
    for trial, key in enumerate(zip(run_of.tolist(), conditions.tolist(), strict=True)):
        found[key].append(trial)
    clean = {key: np.array(own)[peaks[own] <= threshold] for key, own in sorted(found.items())}

    fewest = 1 if settings.unit == "trial" else settings.trials or FEWEST_TRIALS
    short = {
        key: f"{len(own)} of {len(found[key])} '{key[1]}' trials" for key, own in clean.items() if len(own) < fewest
    }
    members = [own for key, own in clean.items() if key not in short]
    if not members:
        raise UserError(
            f"{subject} keeps {', '.join(short.values())}, and a sample needs {fewest}. The rest pass {threshold:.0f} "
            "microvolts, or do not lie whole in good signal. Change --reject-uv, --tmin or --tmax, or leave them out."
        )
    if settings.unit == "trial":
        members = list(np.sort(np.concatenate(members))[:, None])
    else:
        limits = settings.trials, settings.most_trials, min(map(len, members)) if settings.equalise else len(starts)
        generator = np.random.default_rng(derive_seed(subject, settings.seed))
        members = draw_trials(members, min(filter(None, limits)), generator)

    firsts = [own[0] for own in members]
    keys = list(zip(run_of[firsts], conditions[firsts], strict=True))
    coordinates = {
        "subject": subject,
        "run": run_of[firsts],
        "condition": conditions[firsts],
        "trials_found": [len(found[key]) for key in keys],
        "trials_clean": [len(clean[key]) for key in keys],
        "trials_used": list(map(len, members)),
        "reject_uv": threshold,
    }
    if settings.unit == "trial":
        coordinates["onset"] = (starts[firsts] - round(settings.tmin * ANALYSIS_RATE)) / ANALYSIS_RATE
    return Samples(
        [[starts[own[recording_of[own] == recording]] for recording in range(len(trials))] for own in members],
        coordinates,
        [
            f"keeps {count}{'' if run == 'all' else f' in {run}'} and needs {fewest}, so that sample is missing"
            for (run, _), count in short.items()
        ],
    )
