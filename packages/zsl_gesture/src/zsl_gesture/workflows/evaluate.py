"""The eval command."""

from pathlib import Path

import numpy as np

from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError, unknown_name
from hidden_state_tools.runs import locked
from zsl_gesture.datasets.clips import Clip, load_clips
from zsl_gesture.datasets.manifest import list_clips
from zsl_gesture.datasets.splits import unit_name, units
from zsl_gesture.evaluation.report import write_evaluation
from zsl_gesture.evaluation.scores import Scores, score
from zsl_gesture.semantics.classes import Classes
from zsl_gesture.store import MODEL_FILE, TRAINING_FORMAT, read_model, read_split

_FEWEST_UNITS_TO_RESAMPLE = 5


def evaluate(run: Path | str, data: Path | str | None = None) -> Scores:
    """Score a trained model on its held-out clips, or on those clips of `data` that training did not touch."""
    run = Path(run)
    settings = TRAINING_FORMAT.read(run)["settings"]
    if not (run / MODEL_FILE).exists():
        raise UserError(f"The training in {run} has not finished. Run the same train command again to resume it.")
    model, split = read_model(run), settings["split"]
    classes = model.classes
    clips, trained_on = read_split(run)
    if data is not None:
        clips = _fresh_clips(Path(data), classes, trained_on, split)
    if missing := sorted(set(classes.all) - {clip.label for clip in clips}):
        log.warning("No test clip is labelled %s, so the means leave that out", " or ".join(missing))

    named = all(unit_name(clip, split) for clip in clips)
    resampled = split if named and max(units(clips, split)) + 1 >= _FEWEST_UNITS_TO_RESAMPLE else "clip"
    validation = (
        f"{len(clips)} clips{f' of {data}' if data else ''}, held out by {split}; "
        f"{'inductive' if settings['inductive'] else 'transductive'}; intervals resample {resampled}s"
    )
    class_scores = model.class_scores([clip.poses for clip in clips]).numpy()
    truth = np.array([classes.all.index(clip.label) for clip in clips])
    scores = score(truth, class_scores, classes, units(clips, resampled), validation)
    with locked(run):
        write_evaluation(run, scores, clips, [classes.all[best] for best in class_scores.argmax(axis=1)], settings)
    return scores


def _fresh_clips(data: Path, classes: Classes, trained_on: set[str], split: str) -> list[Clip]:
    entries = [entry for entry in list_clips(data) if entry.label]
    for entry in entries:
        if entry.label not in classes.all:
            raise unknown_name("label", entry.label, classes.all, where=f"in {data}: the model has no such class")
    clips = [clip for clip in load_clips(entries) if not {clip.fingerprint, unit_name(clip, split)} & trained_on]
    if not clips:
        raise UserError(f"{data} has no labelled clip whose {split} training did not use. Give other clips.")
    if len(clips) < len(entries):
        log.info("%d clips are left out, because training used their %s", len(entries) - len(clips), split)
    return clips
