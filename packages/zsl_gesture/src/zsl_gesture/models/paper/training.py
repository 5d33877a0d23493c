"""Trains a head on an extractor's features, and sets the seen/unseen threshold from the training clips."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, TensorDataset

from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import derive_seed
from hidden_state_tools.hardware import resolve_device
from zsl_gesture.models.decision import equal_error_threshold, stakes
from zsl_gesture.models.interface import Lesson, balancing_weights
from zsl_gesture.models.paper.batching import ShuffledBatches
from zsl_gesture.models.paper.extractors import Described, Extractor
from zsl_gesture.models.paper.heads import Examples, Head
from zsl_gesture.models.paper.lightning import fit
from zsl_gesture.models.paper.recogniser import HEADS, HeadRecogniser, directions
from zsl_gesture.settings import TrainSettings

_FEWEST_CLASSES_TO_CHOOSE = 4


def train_head(
    lesson: Lesson, extractor: Extractor, described: Described, settings: TrainSettings, checkpoint: Path
) -> HeadRecogniser:
    """`described` is what the extractor makes of the lesson's clips. Goes on from `checkpoint`."""
    words = directions(lesson.words.vectors, lesson.words)
    examples = Examples(torch.from_numpy(described.features), torch.from_numpy(lesson.targets), words, lesson.seen)
    chooses = settings.choose_epoch and settings.method != "linear"
    head = _fit(examples, settings, _best_epoch(examples, settings) if chooses else settings.aae_epochs, checkpoint)
    recogniser = HeadRecogniser(lesson.classes, lesson.words, extractor, head, None)
    if settings.decision == "nearest":
        return recogniser
    novelty, pool = recogniser.evidence(described, words)[1], lesson.pool
    if pool.any():
        return replace(recogniser, threshold=equal_error_threshold(novelty[~pool], novelty[pool]))
    # With no example of novelty, the unseen classes get their share of the least typical clips.
    return replace(recogniser, threshold=float(np.quantile(novelty, lesson.seen / len(words))))


@torch.random.fork_rng(devices=[])
def _fit(
    examples: Examples,
    settings: TrainSettings,
    epochs: int,
    checkpoint: Path | None = None,
    after_epoch: Callable[[Head], None] = lambda head: None,
) -> Head:
    torch.manual_seed(derive_seed("head", settings.seed))
    features, targets, words, seen = examples
    head = HEADS[settings.method](words.shape[1], settings.latent)
    head.scale.fit(features)
    if training := head.learn(examples, settings):
        if not training.uses_pool:
            features, targets = features[targets < seen], targets[targets < seen]
        weights = torch.from_numpy(balancing_weights(targets.numpy(), seen, len(words) - seen)).float()[targets]
        batches = ShuffledBatches(len(targets), settings.aae_batch, settings.seed)
        # With a generator of its own, the loader leaves the training's random stream alone.
        loader = DataLoader(
            TensorDataset(features, targets, weights), None, sampler=batches, generator=torch.Generator()
        )
        # In float32: these layers are too small to gain from bfloat16.
        title = f"{settings.method.upper()} epochs"
        device = resolve_device(settings.device)
        fit(training, loader, epochs, title, device, checkpoint=checkpoint, after_epoch=lambda: after_epoch(head))
    return head


def _best_epoch(examples: Examples, settings: TrainSettings) -> int:
    """Train without the labels of a third of the seen classes, and see when their words tell them apart best."""
    features, targets, words, seen = examples
    if seen < _FEWEST_CLASSES_TO_CHOOSE:
        raise UserError(f"--choose-epoch needs {_FEWEST_CLASSES_TO_CHOOSE} seen classes, and there are {seen}.")
    order = torch.from_numpy(np.random.default_rng(derive_seed("epoch", settings.seed)).permutation(seen))
    kept, labelled = seen - max(2, seen // 3), targets < seen
    features, targets, words = features[labelled], order.argsort()[targets[labelled]], words[order]
    accuracies = []

    @torch.no_grad()
    def measure(head: Head) -> None:
        evidence = deepcopy(head).cpu().evidence(features, words)
        accuracies.append(stakes(evidence.numpy(), targets.numpy(), kept).unseen.sum())

    # The held-out classes form a pool only if the real task has one.
    rows = (targets < kept) | (not labelled.all())
    _fit(
        Examples(features[rows], targets[rows].clamp(max=kept), words, kept),
        settings,
        settings.aae_epochs,
        None,
        measure,
    )
    best = len(accuracies) - int(np.argmax(accuracies[::-1]))
    log.info("Epoch %d of %d was best on held-out seen classes", best, len(accuracies))
    return best
