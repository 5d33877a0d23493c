"""The train command."""

from pathlib import Path

from hidden_state_tools.console import log
from hidden_state_tools.tables import write_table
from zsl_gesture.datasets.clips import count_repairs
from zsl_gesture.datasets.splits import signatures, unit_name
from zsl_gesture.evaluation.scores import Scores
from zsl_gesture.models.methods import Methods
from zsl_gesture.settings import DEFAULT_METHOD, NETWORK_SETTINGS, TrainSettings
from zsl_gesture.store import HELD_OUT_FILE, MODEL_FILE, TRAINING_FORMAT, HeldOut, Model, write_held_out, write_model
from zsl_gesture.workflows.evaluate import evaluate_in
from zsl_gesture.workflows.study import Split, Study


def train(data: Path | str, out: Path | str, settings: TrainSettings | None = None) -> Scores:
    """Train on four fifths of `data` with the unseen classes' labels withheld, and evaluate on the rest."""
    data, out, settings = Path(data), Path(out), settings or TrainSettings()
    if settings.method == DEFAULT_METHOD and (idle := sorted(settings.model_fields_set & NETWORK_SETTINGS)):
        log.warning("The default method does not use %s. For the paper's, add --method sc-aae.", ", ".join(idle))
    study = Study(data, settings)
    split = study.split(settings.seed, settings.supervised)
    lesson, classes = split.lesson, split.lesson.classes
    log.info("Seen: %s. Unseen: %s.", ", ".join(classes.seen), ", ".join(classes.unseen) or "none")
    log.info(
        "%d labelled and %d unlabelled training clips, and %d test clips, split by %s",
        (~lesson.pool).sum(),
        lesson.pool.sum(),
        len(split.test),
        study.split_by,
    )
    resolved = {"unseen": classes.unseen, "features": settings.extractor, "inductive": not lesson.pool.any()}
    fixed = study.fixed_settings(classes.all, settings.extractor == "fs-ger") | resolved
    with TRAINING_FORMAT.open(out, fixed, inputs=study.inputs):
        # Always both, since test clips of another release's split could have trained this model.
        if not ((out / MODEL_FILE).exists() and (out / HELD_OUT_FILE).exists()):
            model = Model(Methods(lesson, out).fit(settings), study.semantics)
            _write_split(out, study, split)
            write_model(out, model, settings)
        for checkpoint in out.glob("*.ckpt"):
            checkpoint.unlink()
        return evaluate_in(out)


def _write_split(out: Path, study: Study, split: Split) -> None:
    trained_on = {name for clip in split.training for name in (clip.fingerprint, unit_name(clip, study.split_by))}
    write_held_out(out, HeldOut(split.test, trained_on, signatures(split.training), count_repairs(study.clips)))
    write_table(
        out / "split.csv",
        (
            {"file": clip.name, "label": clip.label, "actor": clip.actor, "recording": clip.recording, "side": side}
            for side, clips in {"training": split.training, "test": split.test}.items()
            for clip in clips
        ),
    )
