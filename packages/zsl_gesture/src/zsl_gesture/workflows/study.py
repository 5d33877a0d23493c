"""What train and benchmark share: the clips and their words, and the lesson that a seed makes of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import digest
from hidden_state_tools.hardware import resolve_device, resolve_precision
from zsl_gesture.datasets.clips import Clip, load_clips
from zsl_gesture.datasets.listing import list_clips, vectors_beside
from zsl_gesture.datasets.splits import hold_out, resolve_split, training_targets
from zsl_gesture.models.interface import Lesson
from zsl_gesture.semantics.classes import Classes, choose_classes
from zsl_gesture.semantics.meanings import SOURCE_OPTIONS, open_semantics
from zsl_gesture.settings import MOST_WORDS, StudySettings


class Split(NamedTuple):
    lesson: Lesson
    training: list[Clip]  # The lesson's clips.
    test: list[Clip]


class Study:
    def __init__(self, data: Path, settings: StudySettings) -> None:
        self._settings, self.device = settings, resolve_device(settings.device)
        entries = list_clips(data, settings.emotions)
        self._labels = sorted({entry.label for entry in entries} - {""})
        if not 2 <= len(self._labels) <= MOST_WORDS:
            raise UserError(
                f"Training needs from 2 to {MOST_WORDS} labels, and {data} has {len(self._labels)}. Labels come from a "
                "manifest, from the names of subfolders, or from EBEDB's file names, metadata table or tags."
            )
        clipless = [word for word in settings.unseen if word not in self._labels]
        self.semantics = open_semantics(settings, vectors_beside(data), [*self._labels, *clipless])
        self.semantics.words([*self._labels, *clipless])  # Refuses an unknown word before any clip is read.
        if clipless:
            labels = ", ".join(self._labels)
            log.warning("No clip is labelled %s, so no score covers it. The labels: %s", " or ".join(clipless), labels)
        self.clips = load_clips(entries, settings)
        if lost := sorted(set(self._labels) - {clip.label for clip in self.clips}):
            raise UserError(f"No clip labelled {' or '.join(lost)} can be used. Mend one, or leave that label out.")
        self.split_by = resolve_split(self.clips, settings.split)
        self.inputs = {str(clip.path): clip.fingerprint for clip in self.clips}

    def split(self, seed: int, supervised: bool = False) -> Split:
        classes = choose_classes(self._labels, self._settings.unseen, seed, supervised)
        training, test = hold_out(self.clips, classes, self.split_by, seed)
        return Split(*self.lesson(training, classes, seed), test)

    def lesson(self, clips: Sequence[Clip], classes: Classes, seed: int) -> tuple[Lesson, list[Clip]]:
        """A method gets targets, in which all unlabelled clips are one. The clips that it may use come with it."""
        targets = training_targets(clips, classes, self._settings.hide_labels, seed)
        kept = (targets < len(classes.seen)) | (bool(classes.unseen) and not self._settings.inductive)
        used = [clip for clip, keep in zip(clips, kept, strict=True) if keep]
        return Lesson(used, targets[kept], classes, self.semantics.words(classes.all)), used

    def fixed_settings(self, words: Sequence[str], uses_network: bool) -> dict[str, Any]:
        """What a folder is bound to: files by their content, and each "auto" by what it came to."""
        settings = self._settings
        return settings.model_dump(exclude={*SOURCE_OPTIONS.values(), "device", "jobs", "skip_broken"}) | {
            "semantics": self.semantics.kind,
            "split": self.split_by,
            "precision": resolve_precision(settings.precision, self.device) if uses_network else "float32",
            "vectors": digest([self.semantics.known[word].tolist() for word in words]),
            "clips": digest([(clip.fingerprint, clip.label, clip.actor, clip.recording) for clip in self.clips]),
        }
