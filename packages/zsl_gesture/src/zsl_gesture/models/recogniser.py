"""The trained model: from poses to a score for every class, seen or unseen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from zsl_gesture.models.fs_ger import FsGer
from zsl_gesture.models.sc_aae import ScAae
from zsl_gesture.motion.poses import Poses
from zsl_gesture.semantics.classes import Classes


@dataclass(frozen=True)
class Design:
    latent: int
    transductive: bool  # Whether the extractor has a dummy class for the unlabelled clips.
    decision: Literal["calibrated", "nearest"]


class Recogniser(nn.Module):
    """`words` has a word vector for each of `classes.all`."""

    words: Tensor
    threshold: Tensor

    def __init__(self, classes: Classes, words: Tensor, design: Design) -> None:
        super().__init__()
        self.classes, self.design = classes, design
        self.extractor = FsGer(len(classes.seen) + design.transductive)
        self.autoencoder = ScAae(words.shape[1], design.latent)
        self.register_buffer("words", words)
        self.register_buffer("threshold", torch.zeros(()))

    def word_directions(self) -> Tensor:
        """Unit vectors from the words' mean: emotion words share a large part that tells none of them apart."""
        unit = nn.functional.normalize(self.words)
        return nn.functional.normalize(unit - unit.mean(dim=0))

    @torch.no_grad()
    def class_scores(self, clips: Sequence[Poses]) -> Tensor:
        """Clips x classes. The highest score is the prediction.

        The nearest word is nearly always a seen one, since the encoder was trained towards those. So the
        calibrated decision first settles seen or unseen by novelty, and takes the nearest word of that group.
        """
        cosines, novelty = self._evidence(*self.extractor.describe(clips))
        if self.design.decision == "nearest":
            return cosines
        groups = cosines.tensor_split([len(self.classes.seen)], dim=1)
        seen, unseen = (group - group.amax(dim=1, keepdim=True) for group in groups)
        return torch.cat([seen, unseen + (novelty - self.threshold)[:, None]], dim=1)

    @torch.no_grad()
    def calibrate(self, features: Tensor, logits: Tensor, unlabelled: Tensor) -> None:
        """Set the novelty threshold from the training clips alone."""
        novelty = self._evidence(features, logits)[1]
        if self.design.transductive:
            self.threshold = equal_error_threshold(novelty[~unlabelled], novelty[unlabelled])
        else:
            # With no example of novelty, the unseen classes get their share of the least typical clips.
            self.threshold = novelty.quantile(len(self.classes.seen) / len(self.classes.all))

    def _evidence(self, features: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Each clip's cosine to each word, and its novelty."""
        seen = len(self.classes.seen)
        cosines = self.autoencoder(features)[1] @ self.word_directions().T
        if self.design.transductive:
            return cosines, logits[:, seen] - logits[:, :seen].logsumexp(dim=1)
        return cosines, -cosines[:, :seen].amax(dim=1)


def equal_error_threshold(lower: Tensor, higher: Tensor) -> Tensor:
    """The value with as large a share of `lower` above it as of `higher` below it. In a gap, its middle."""
    shares = torch.linspace(0, 1, 1001)
    from_lower, from_higher = lower.quantile(1 - shares), higher.quantile(shares)
    crossing = (from_lower > from_higher).sum().clamp(max=len(shares) - 1)
    return (from_lower[crossing] + from_higher[crossing]) / 2
