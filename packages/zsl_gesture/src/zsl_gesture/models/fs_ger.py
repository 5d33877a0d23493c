"""FS-GER, the supervised feature extractor, and its Lightning training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from hidden_state_tools.files import derive_seed
from zsl_gesture.models.st_gcn import StGcnBlock
from zsl_gesture.motion.affect import AFFECTIVE_FEATURES, POSTURE_FEATURES, affective_features
from zsl_gesture.motion.poses import Poses
from zsl_gesture.motion.skeleton import Joint

FEATURE_SIZE = 64


class Standardise(nn.Module):
    """Subtracts a mean and divides by a spread that `fit` takes from training data."""

    mean: Tensor
    spread: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("spread", torch.ones(shape))

    def fit(self, samples: Tensor) -> None:
        spread, self.mean = torch.std_mean(samples, dim=0, correction=0)
        # The floor keeps an entry that hardly moves in training from being blown up.
        self.spread = spread.clamp(min=0.01)

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.spread


def affect_inputs(clips: Sequence[Poses]) -> Tensor:
    """The affective features as the network reads them: those of motion span decades, so in logarithms."""
    features = torch.from_numpy(np.array([affective_features(poses) for poses in clips]))
    features[:, len(POSTURE_FEATURES) :].add_(0.01).log_()
    return features


class FsGer(nn.Module):
    """ST-GCN 64/128/256, a 1x1 convolution to 128, the affective features, two layers to 64 and a softmax."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.pose_scale = Standardise(len(Joint), 3)
        self.affect_scale = Standardise(len(AFFECTIVE_FEATURES))
        self.blocks = nn.Sequential(StGcnBlock(3, 64, 1), StGcnBlock(64, 128, 2), StGcnBlock(128, 256, 2))
        self.pointwise = nn.Linear(256, 128)
        self.dense = nn.Sequential(
            nn.Dropout(0.3),
            nn.Linear(128 + len(AFFECTIVE_FEATURES), 128),
            nn.ReLU(),
            nn.Dropout(0.3),
            nn.Linear(128, FEATURE_SIZE),
            nn.ReLU(),
        )
        self.classifier = nn.Linear(FEATURE_SIZE, classes)

    def forward(self, poses: Tensor, affect: Tensor) -> tuple[Tensor, Tensor]:
        """Features and class logits of clips of one length: poses are (clips, frames, joints, 3)."""
        # The 1x1 convolution is linear, so it can follow the mean over frames and joints, at no cost.
        pooled = self.pointwise(self.blocks(self.pose_scale(poses)).mean((1, 2)))
        features = self.dense(torch.cat([pooled, self.affect_scale(affect)], dim=1))
        return features, self.classifier(features)

    @torch.no_grad()
    def describe(self, clips: Sequence[Poses]) -> tuple[Tensor, Tensor]:
        """Features and logits of whole clips, one at a time and in float32: no clip affects another."""
        self.eval()
        outputs = [
            self(torch.from_numpy(poses)[None], affect[None])
            for poses, affect in zip(clips, affect_inputs(clips), strict=True)
        ]
        features, logits = map(torch.cat, zip(*outputs, strict=True))
        return features, logits


class FsGerTraining(LightningModule):
    def __init__(self, network: FsGer, class_weights: Tensor, seed: int) -> None:
        super().__init__()
        self.network = network
        self.loss = nn.CrossEntropyLoss(class_weights)
        self._seed = seed

    def on_train_epoch_start(self) -> None:
        # Dropout then draws the same after a resume as in an unbroken run.
        torch.manual_seed(derive_seed("dropout", self._seed, self.current_epoch))

    def training_step(self, batch: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        poses, affect, targets = batch
        return self.loss(self.network(poses, affect)[1].float(), targets)

    def configure_optimizers(self) -> Any:
        optimiser = torch.optim.AdamW(self.parameters(), weight_decay=0.05, fused=True)
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=max(steps, 10))
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
