"""An extractor and a head, trained: from gestures to a score for any word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hidden_state_tools.arrays import Arrays
from zsl_gesture.models.arrays import restore, under
from zsl_gesture.models.paper.cada_vae import CadaVae
from zsl_gesture.models.paper.cvae_zsl import CvaeZsl
from zsl_gesture.models.paper.extractors import (
    Described,
    Extractor,
    NetworkExtractor,
    StatisticsExtractor,
    load_state,
    module_state,
)
from zsl_gesture.models.paper.f_clswgan import FClsWgan
from zsl_gesture.models.paper.heads import Head, LinearHead
from zsl_gesture.models.paper.sc_aae import ScAae
from zsl_gesture.motion.clip import Array
from zsl_gesture.motion.descriptors import Gesture
from zsl_gesture.motion.poses import unit
from zsl_gesture.semantics.classes import Classes, Words
from zsl_gesture.settings import TrainSettings

HEADS: dict[str, type[Head]] = {
    "linear": LinearHead,
    "sc-aae": ScAae,
    "cada-vae": CadaVae,
    "f-clswgan": FClsWgan,
    "cvae-zsl": CvaeZsl,
}


def directions(vectors: Array, classes: Words) -> Tensor:
    """Unit vectors from the classes' mean: emotion words share a large part that tells none of them apart."""
    return torch.from_numpy(unit(vectors - classes.vectors.mean(axis=0)))


@dataclass(frozen=True)
class HeadRecogniser:
    classes: Classes
    words: Words  # Of `classes.all`.
    extractor: Extractor
    head: Head
    threshold: float | None  # Of novelty, above which a clip is unseen. None is the plain choice of the best word.

    def scores(self, gestures: Sequence[Gesture], words: Words) -> Array:
        """The best word is nearly always a seen one, since the head was trained towards those.

        So the calibrated decision first settles seen or unseen by novelty, and takes the best word of that group.
        """
        offered, columns = self._beside_classes(words)
        evidence, novelty = self.evidence(self.extractor.describe(gestures), offered)
        logits, unseen = self.head.sharpness * evidence[:, columns], columns >= len(self.classes.seen)
        if self.threshold is not None and 0 < unseen.sum() < len(unseen):
            for group in (unseen, ~unseen):
                logits[:, group] -= logits[:, group].max(axis=1, keepdims=True)
            logits[:, unseen] += (novelty - self.threshold)[:, None]
        return logits

    @torch.no_grad()
    def evidence(self, described: Described, offered: Tensor) -> tuple[Array, Array]:
        """Each clip's evidence for each direction, and its novelty: without a pool, its distance from seen words."""
        seen = len(self.classes.seen)
        evidence = self.head.evidence(torch.from_numpy(described.features), offered).numpy()
        novelty = described.novelty(seen)
        return evidence, -evidence[:, :seen].max(axis=1) if novelty is None else novelty

    @torch.no_grad()
    def embed(self, gestures: Sequence[Gesture], words: Words) -> tuple[Array, Array]:
        offered, columns = self._beside_classes(words)
        clips, points = self.head.embed(torch.from_numpy(self.extractor.describe(gestures).features), offered)
        return clips.numpy(), points.numpy()[columns]

    def state(self) -> Arrays:
        parts = {"extractor": self.extractor.state(), "head": module_state(self.head)}
        arrays = {f"{part}.{name}": array for part, own in parts.items() for name, array in own.items()}
        return arrays | {"threshold": np.array(self.threshold or 0.0)}

    @classmethod
    def restore(cls, classes: Classes, words: Words, settings: TrainSettings, arrays: Arrays) -> "HeadRecogniser":
        stored = under("extractor.", arrays)
        extractor: Extractor = (
            NetworkExtractor.restore(stored) if settings.extractor == "fs-ger" else restore(StatisticsExtractor, stored)
        )
        head = HEADS[settings.method](words.vectors.shape[1], settings.latent)
        load_state(head, under("head.", arrays))
        threshold = float(arrays["threshold"]) if settings.decision == "calibrated" else None
        return cls(classes, words, extractor, head, threshold)

    def _beside_classes(self, words: Words) -> tuple[Tensor, Array]:
        """The directions of the classes and then of the other words, and each word's place among them."""
        rows = list(map(self.words.index, words.names, words.vectors))
        new = np.array([row is None for row in rows])
        columns = np.where(new, len(self.words.names) + new.cumsum() - 1, [row or 0 for row in rows])
        return directions(np.vstack([self.words.vectors, words.vectors[new]]), self.words), columns
