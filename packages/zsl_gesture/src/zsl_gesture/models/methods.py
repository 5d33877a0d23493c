"""Fits any method. Within a lesson, the methods share their extractors."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hidden_state_tools.console import log
from hidden_state_tools.files import digest
from zsl_gesture.models.interface import Lesson, Recogniser
from zsl_gesture.models.prototypes.training import PrototypeTraining
from zsl_gesture.semantics.classes import Words
from zsl_gesture.settings import DEFAULT_METHOD, StudySettings, TrainSettings

# The default method needs no torch, and Lightning takes seconds to import: the others are imported on use.
if TYPE_CHECKING:
    from zsl_gesture.models.paper.extractors import NetworkExtractor


class Methods:
    """Checkpoints go to `folder`, and a later fit goes on from them."""

    def __init__(self, lesson: Lesson, folder: Path) -> None:
        self.lesson, self._folder = lesson, folder
        self._networks: dict[str, NetworkExtractor] = {}

    def fit(self, settings: TrainSettings, words: Words | None = None, for_new_words: bool = True) -> Recogniser:
        """`words` replaces the lesson's meanings. A model that is only scored need not be ready `for_new_words`."""
        lesson = replace(self.lesson, words=words or self.lesson.words)
        if settings.method == DEFAULT_METHOD:
            return self._prototypes.fit(lesson.words, settings.decision == "calibrated", for_new_words)
        from zsl_gesture.models.paper.extractors import StatisticsExtractor, described_view
        from zsl_gesture.models.paper.training import train_head

        checkpoint = self.checkpoint(f"{settings.method}-{digest(settings.extractor, *settings.swept.values())}")
        if settings.extractor == "fs-ger":
            network = self.network("fs-ger", settings)
            model = train_head(lesson, network, network.describe(lesson.gestures), settings, checkpoint)
        else:
            shared = self._statistics
            extractor = StatisticsExtractor(shared.space, shared.classifier)
            model = train_head(lesson, extractor, described_view(shared.view, shared.answers), settings, checkpoint)
        checkpoint.unlink(missing_ok=True)
        return model

    def network(self, name: str, settings: StudySettings) -> "NetworkExtractor":
        from zsl_gesture.models.paper.extractors import NetworkExtractor
        from zsl_gesture.models.paper.networks import train_network

        if name not in self._networks:
            self._networks[name] = NetworkExtractor(train_network(name, self.lesson, settings, self.checkpoint(name)))
        return self._networks[name]

    def checkpoint(self, name: str) -> Path:
        """Named after the lesson, so that what was learnt from another split is never taken up."""
        lesson = [len(gesture.poses) for gesture in self.lesson.gestures], self.lesson.targets.tolist()
        return self._folder / f"{name}-{digest(lesson)}.ckpt"

    @cached_property
    def _statistics(self) -> PrototypeTraining:
        return PrototypeTraining(self.lesson)

    @cached_property
    def _prototypes(self) -> PrototypeTraining:
        if not self._statistics.pool_misleads:
            return self._statistics
        log.warning("The unlabelled clips are too few, or too like the seen classes, to learn from. They go unused.")
        return PrototypeTraining(self.lesson.without_pool())
