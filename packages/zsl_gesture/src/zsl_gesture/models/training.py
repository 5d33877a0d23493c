"""Trains the extractor, then the autoencoder on its features, then sets the seen/unseen threshold."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import BatchSampler, DataLoader, RandomSampler, TensorDataset

from hidden_state_tools.files import derive_seed
from hidden_state_tools.hardware import resolve_precision
from zsl_gesture.models.batching import like_length_loader
from zsl_gesture.models.fs_ger import FsGerTraining, affect_inputs
from zsl_gesture.models.lightning import fit
from zsl_gesture.models.recogniser import Design, Recogniser
from zsl_gesture.models.sc_aae import ScAaeTraining
from zsl_gesture.motion.poses import Poses
from zsl_gesture.semantics.classes import Classes
from zsl_gesture.settings import TrainSettings


@torch.random.fork_rng(devices=[])
def train_recogniser(
    clips: Sequence[Poses],
    targets: Sequence[int],
    classes: Classes,
    words: NDArray[np.float32],
    settings: TrainSettings,
    checkpoint: Path,
) -> Recogniser:
    """`targets` come from `Classes.target`. The extractor resumes from `checkpoint`."""
    torch.manual_seed(derive_seed("weights", settings.seed))
    design = Design(settings.latent, not settings.inductive, settings.decision)
    model = Recogniser(classes, torch.from_numpy(words), design)
    labels, seen = torch.tensor(targets), len(classes.seen)
    # Accuracies are means over classes, so each class weighs the same, and the dummy as many as it holds.
    counts = labels.bincount()
    shares = torch.tensor([1.0] * seen + [len(classes.unseen)])[: len(counts)]
    class_weights = shares / shares.sum() * len(labels) / counts

    affect = affect_inputs(clips)
    model.extractor.affect_scale.fit(affect)
    model.extractor.pose_scale.fit(torch.from_numpy(np.concatenate(clips)))
    fit(
        FsGerTraining(model.extractor, class_weights, settings.seed),
        like_length_loader(clips, affect, labels, settings.batch, settings.seed),
        settings.epochs,
        "FS-GER epochs",
        mixed_precision=resolve_precision(settings.precision) == "bfloat16",
        checkpoint=checkpoint,
    )

    features, logits = model.extractor.describe(clips)
    model.autoencoder.scale.fit(features)
    torch.manual_seed(derive_seed("autoencoder", settings.seed))
    batches = BatchSampler(RandomSampler(range(len(clips))), settings.aae_batch, drop_last=False)
    # In float32: its layers are too small to gain from bfloat16.
    fit(
        ScAaeTraining(model.autoencoder, model.word_directions(), seen, class_weights, settings.gamma, settings.delta),
        DataLoader(TensorDataset(features, labels), batch_size=None, sampler=batches),
        settings.aae_epochs,
        "SC-AAE epochs",
    )
    model.calibrate(features, logits, labels == seen)
    return model
