"""The supervised networks of the paper's Table 1: FS-GER, and ST-GCN and STEP to compare it with."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hidden_state_tools.files import derive_seed
from hidden_state_tools.hardware import resolve_device, resolve_precision
from zsl_gesture.models.interface import Lesson
from zsl_gesture.models.paper.batching import like_length_loader
from zsl_gesture.models.paper.layers import FEATURE_SIZE, Standardise
from zsl_gesture.models.paper.lightning import Resumable, fit
from zsl_gesture.models.paper.st_gcn import StGcnBlock
from zsl_gesture.motion.affect import AFFECTIVE_FEATURES, POSTURE_FEATURES, affective_features
from zsl_gesture.motion.poses import Poses
from zsl_gesture.motion.skeleton import Joint
from zsl_gesture.settings import StudySettings


class Architecture(NamedTuple):
    channels: tuple[int, ...]  # Of the ST-GCN blocks. One that widens also halves the frames, except the first.
    pointwise: int | None  # Channels of a 1x1 convolution after them.
    dense: tuple[int, ...]  # Layers before the softmax. If there are any, they also read the affective features.


ARCHITECTURES = {
    "st-gcn": Architecture((64, 64, 64, 128, 128, 128, 256, 256, 256), None, ()),
    "step": Architecture((32, 64, 64), None, (128,)),
    "fs-ger": Architecture((64, 128, 256), 128, (128, FEATURE_SIZE)),
}


def affect_inputs(clips: Sequence[Poses]) -> Tensor:
    """The affective features as a network reads them: those of motion span decades, so in logarithms."""
    features = torch.from_numpy(np.array([affective_features(poses) for poses in clips]))
    features[:, len(POSTURE_FEATURES) :].add_(0.01).log_()
    return features


class GestureNetwork(nn.Module):
    def __init__(self, name: str, classes: int) -> None:
        super().__init__()
        channels, pointwise, dense = ARCHITECTURES[name]
        self.pose_scale = Standardise(len(Joint), 3)
        self.affect_scale = Standardise(len(AFFECTIVE_FEATURES))
        self.blocks = nn.Sequential(
            StGcnBlock(3, channels[0], 1),
            *(StGcnBlock(inputs, outputs, 1 + (outputs > inputs)) for inputs, outputs in pairwise(channels)),
        )
        self.pointwise = nn.Linear(channels[-1], pointwise) if pointwise else nn.Identity()
        sizes = ((pointwise or channels[-1]) + (len(AFFECTIVE_FEATURES) if dense else 0), *dense)
        self.dense = nn.Sequential(
            *(layer for pair in pairwise(sizes) for layer in (nn.Dropout(0.3), nn.Linear(*pair), nn.ReLU()))
        )
        self.classifier = nn.Linear(sizes[-1], classes)

    def forward(self, poses: Tensor, affect: Tensor) -> tuple[Tensor, Tensor]:
        """Features and class logits of clips of one length: poses are (clips, frames, joints, 3)."""
        # The 1x1 convolution is linear, so it can follow the mean over frames and joints, at no cost.
        features = self.pointwise(self.blocks(self.pose_scale(poses)).mean((1, 2)))
        if self.dense:
            features = self.dense(torch.cat([features, self.affect_scale(affect)], dim=1))
        return features, self.classifier(features)

    @torch.no_grad()
    def describe(self, poses: Poses) -> tuple[Tensor, Tensor]:
        """Features and logits of one whole clip, in float32: no clip affects another."""
        device = self.classifier.bias.device
        # cuDNN would plan anew for each length, and round to fewer bits than the processor that predicts later.
        with torch.backends.cudnn.flags(enabled=False):
            features, logits = self(torch.from_numpy(poses)[None].to(device), affect_inputs([poses]).to(device))
        return features[0].cpu(), logits[0].cpu()


class NetworkTraining(Resumable):
    def __init__(self, network: GestureNetwork, class_weights: Tensor, seed: int) -> None:
        super().__init__("dropout", seed)
        self.network = network
        self.loss = nn.CrossEntropyLoss(class_weights)

    def training_step(self, batch: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        poses, affect, targets = batch
        return self.loss(self.network(poses, affect)[1].float(), targets)

    def configure_optimizers(self) -> Any:
        optimiser = torch.optim.AdamW(self.parameters(), weight_decay=0.05, fused=True)
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=max(steps, 10))
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


@torch.random.fork_rng(devices=[])
def train_network(name: str, lesson: Lesson, settings: StudySettings, checkpoint: Path) -> GestureNetwork:
    """On the seen classes and, if there is a pool, one dummy class for it. Goes on from `checkpoint`."""
    torch.manual_seed(derive_seed("weights", settings.seed))
    class_weights = torch.from_numpy(lesson.target_weights).float()
    network, clips = GestureNetwork(name, len(class_weights)), [gesture.poses for gesture in lesson.gestures]
    affect, device = affect_inputs(clips), resolve_device(settings.device)
    network.affect_scale.fit(affect)
    network.pose_scale.fit(torch.from_numpy(np.concatenate(clips)))
    fit(
        NetworkTraining(network, class_weights, settings.seed),
        like_length_loader(clips, affect, torch.from_numpy(lesson.targets), settings.batch, settings.seed),
        settings.epochs,
        f"{name.upper()} epochs",
        device,
        resolve_precision(settings.precision, device) == "bfloat16",
        checkpoint,
    )
    return network.to(device)
