"""Training batches of clips of like length, with no padding."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, Sampler

from hidden_state_tools.files import derive_seed
from zsl_gesture.motion.poses import FEWEST_POSE_FRAMES, Poses

# (clip, first frame, frames)
Crop = tuple[int, int, int]


class LikeLengthCrops(Sampler[list[Crop]]):
    """Groups clips by length, and crops each at a random place to the shortest of its batch.

    Padding would waste time and enter the batch statistics. Lightning calls `set_epoch`.
    """

    def __init__(self, lengths: Sequence[int], batch: int, seed: int) -> None:
        self._lengths, self._seed, self._epoch = np.array(lengths), seed, 0
        self._batches = math.ceil(len(lengths) / batch)

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __len__(self) -> int:
        return self._batches

    def __iter__(self) -> Iterator[list[Crop]]:
        generator = np.random.default_rng(derive_seed("batches", self._seed, self._epoch))
        # The jitter gives a clip other companions in every epoch.
        order = np.argsort(self._lengths * generator.uniform(0.85, 1.15, len(self._lengths)))
        batches = np.array_split(order, self._batches)
        for number in generator.permutation(self._batches):
            lengths = self._lengths[batches[number]]
            # Few distinct lengths, because convolution kernels are compiled for each shape.
            frames = int(lengths.min()) // FEWEST_POSE_FRAMES * FEWEST_POSE_FRAMES
            starts = generator.integers(lengths - frames + 1)
            yield [(clip, start, frames) for clip, start in zip(batches[number], starts, strict=True)]


class _CroppedClips(Dataset[tuple[Tensor, Tensor, Tensor]]):
    def __init__(self, clips: Sequence[Poses], affect: Tensor, targets: Tensor) -> None:
        self._clips, self._affect, self._targets = clips, affect, targets

    def __getitem__(self, crops: list[Crop]) -> tuple[Tensor, Tensor, Tensor]:
        poses = np.stack([self._clips[clip][start : start + frames] for clip, start, frames in crops])
        members = [int(clip) for clip, _, _ in crops]
        return torch.from_numpy(poses), self._affect[members], self._targets[members]


def like_length_loader(
    clips: Sequence[Poses], affect: Tensor, targets: Tensor, batch: int, seed: int
) -> DataLoader[tuple[Tensor, Tensor, Tensor]]:
    sampler = LikeLengthCrops([len(poses) for poses in clips], batch, seed)
    # With a generator of its own, the loader leaves dropout's random stream alone.
    return DataLoader(_CroppedClips(clips, affect, targets), None, sampler=sampler, generator=torch.Generator())
