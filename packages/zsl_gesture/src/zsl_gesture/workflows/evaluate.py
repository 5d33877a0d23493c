"""The eval command."""

from pathlib import Path

from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError, unknown_name
from hidden_state_tools.runs import locked
from zsl_gesture.datasets.clips import Clip, count_repairs, load_clips
from zsl_gesture.datasets.listing import list_clips
from zsl_gesture.datasets.splits import are_copies, unit_name, units
from zsl_gesture.evaluation.report import Evaluation, write_evaluation
from zsl_gesture.evaluation.scores import Scores, score
from zsl_gesture.semantics.classes import Classes
from zsl_gesture.settings import READING, DataSettings
from zsl_gesture.store import TRAINING_FORMAT, HeldOut, read_held_out, read_model

_FEWEST_UNITS_TO_RESAMPLE = 5


def evaluate(run: Path | str, data: Path | str | None = None, settings: DataSettings | None = None) -> Scores:
    """Score a trained model on its held-out clips, or on those clips of `data` that training did not touch.

    `data` is read as the training's clips were, except for what `settings` sets.
    """
    TRAINING_FORMAT.read(run := Path(run))
    with locked(run):
        return evaluate_in(run, data, settings)


def evaluate_in(run: Path, data: Path | str | None = None, settings: DataSettings | None = None) -> Scores:
    """For a caller that holds the folder's lock."""
    (recogniser, semantics), held_out = read_model(run), read_held_out(run)
    trained = TRAINING_FORMAT.read(run)["settings"]
    classes, split, clips, repairs = recogniser.classes, trained["split"], held_out.clips, held_out.repairs
    if data is not None:
        reading = {name: trained[name] for name in READING}
        reading |= settings.model_dump(exclude_unset=True) if settings else {}
        clips = _fresh_clips(Path(data), DataSettings(**reading), classes, held_out, split)
        repairs = count_repairs(clips)
    if missing := sorted(set(classes.all) - {clip.label for clip in clips}):
        log.warning("No test clip is labelled %s, so the means leave that out", " or ".join(missing))

    named = all(unit_name(clip, split) for clip in clips)
    resampled = split if named and max(units(clips, split)) + 1 >= _FEWEST_UNITS_TO_RESAMPLE else "clip"
    regime = "supervised" if not classes.unseen else "inductive" if trained["inductive"] else "transductive"
    validation = (
        f"{len(clips)} clips{f' of {data}' if data else ''}, held out by {split}; "
        f"{regime}; intervals resample {resampled}s"
    )
    words = semantics.words(classes.all)
    class_scores, truth = recogniser.scores(clips, words), classes.indices([clip.label for clip in clips])
    scores = score(truth, class_scores, classes, units(clips, resampled), validation)
    evaluation = Evaluation(scores, clips, truth, class_scores, *recogniser.embed(clips, words))
    write_evaluation(run, evaluation, repairs, trained)
    return scores


def _fresh_clips(data: Path, settings: DataSettings, classes: Classes, held_out: HeldOut, split: str) -> list[Clip]:
    entries = [entry for entry in list_clips(data, settings.emotions) if entry.label]
    for entry in entries:
        if entry.label not in classes.all:
            raise unknown_name("label", entry.label, classes.all, where=f"in {data}: the model has no such class")
    clips = load_clips(entries, settings)
    clips = [clip for clip in clips if not {clip.fingerprint, unit_name(clip, split)} & held_out.trained_on]
    if clips and held_out.signatures is not None:
        clips = [clip for clip, copy in zip(clips, are_copies(clips, held_out.signatures), strict=True) if not copy]
    if not clips:
        raise UserError(f"{data} has no labelled clip whose {split} training did not use. Give other clips.")
    if len(clips) < len(entries):
        log.info("%d clips are left out, because training used their %s", len(entries) - len(clips), split)
    return clips
