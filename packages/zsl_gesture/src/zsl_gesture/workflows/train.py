"""The train command."""

from pathlib import Path

from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import digest
from hidden_state_tools.hardware import resolve_precision
from zsl_gesture.datasets.clips import load_clips
from zsl_gesture.datasets.manifest import VECTORS_NAME, list_clips
from zsl_gesture.datasets.splits import hold_out, resolve_split
from zsl_gesture.evaluation.scores import Scores
from zsl_gesture.semantics.classes import choose_classes
from zsl_gesture.semantics.word_vectors import read_word_vectors
from zsl_gesture.settings import TrainSettings
from zsl_gesture.store import MODEL_FILE, TRAINING_FORMAT, write_model, write_split
from zsl_gesture.workflows.evaluate import evaluate


def train(data: Path | str, out: Path | str, settings: TrainSettings | None = None) -> Scores:
    """Train on four fifths of `data` with the unseen classes' labels withheld, and evaluate on the rest."""
    data, out, settings = Path(data), Path(out), settings or TrainSettings()
    entries = list_clips(data)
    classes = choose_classes([entry.label for entry in entries], settings.unseen, settings.seed)
    words = read_word_vectors(settings.vectors or _vectors_beside(data), classes.all)
    clips = load_clips(entries)
    split = resolve_split(clips, settings.split)
    training, test = hold_out(clips, classes, split, settings.seed)
    if settings.inductive:
        training = [clip for clip in training if clip.label in classes.seen]
    log.info("Seen: %s. Unseen: %s.", ", ".join(classes.seen), ", ".join(classes.unseen))
    if unlabelled := sum(not clip.label for clip in training):
        log.warning("%d training clips have an empty label, and count as clips of the unseen classes", unlabelled)
    log.info("%d training and %d test clips, split by %s", len(training), len(test), split)

    fixed = settings.model_dump() | {
        "unseen": classes.unseen,
        "split": split,
        "precision": resolve_precision(settings.precision),
        "vectors": digest(words.tolist()),
        "clips": digest([(clip.fingerprint, clip.label, clip.actor, clip.recording) for clip in clips]),
    }
    inputs = {str(entry.path): clip.fingerprint for entry, clip in zip(entries, clips, strict=True)}
    with TRAINING_FORMAT.open(out, fixed, inputs=inputs):
        if not (out / MODEL_FILE).exists():
            from zsl_gesture.models.training import train_recogniser  # Lightning takes seconds to import.

            checkpoint = out / "extractor.ckpt"
            # The model gets targets, in which all unseen classes are one: it cannot read their labels.
            targets = [classes.target(clip.label) for clip in training]
            model = train_recogniser([clip.poses for clip in training], targets, classes, words, settings, checkpoint)
            write_split(out, training, test, split)
            write_model(out, model)
            checkpoint.unlink(missing_ok=True)
    return evaluate(out)


def _vectors_beside(data: Path) -> Path:
    path = (data if data.is_dir() else data.parent) / VECTORS_NAME
    if not path.exists():
        raise UserError(
            "The labels need word vectors. Give a word2vec file, such as GoogleNews-vectors-negative300.bin.gz, "
            f"with --vectors, or put one at {path}."
        )
    return path
