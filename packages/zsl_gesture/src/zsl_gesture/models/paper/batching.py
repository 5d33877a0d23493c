"""Training batches that depend only on the seed and the epoch: of features, and of clips of like length."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, Sampler

from hidden_state_tools.files import derive_seed
from zsl_gesture.motion.poses import FEWEST_POSE_FRAMES, Poses

# (clip, first frame, frames)
Crop = tuple[int, int, int]


class _EpochSampler(Sampler[Any]):
    """Lightning calls `set_epoch`, on a resume only after `__iter__`, which must therefore be a generator."""

    def __init__(self, items: int, batch: int, seed: int) -> None:
        self._items, self._batches, self._seed, self._epoch = items, math.ceil(items / batch), seed, 0

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __len__(self) -> int:
        return self._batches

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(derive_seed("batches", self._seed, self._epoch))


class ShuffledBatches(_EpochSampler):
    def __iter__(self) -> Iterator[Tensor]:
        yield from torch.from_numpy(self._generator().permutation(self._items)).tensor_split(self._batches)


class LikeLengthCrops(_EpochSampler):
    """Groups clips by length, and crops each at a random place to the shortest of its batch.

    Padding would waste time and enter the batch statistics.
    """

    def __init__(self, lengths: Sequence[int], batch: int, seed: int) -> None:
        super().__init__(len(lengths), batch, seed)
        self._lengths = np.array(lengths)

    def __iter__(self) -> Iterator[list[Crop]]:
        generator = self._generator()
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
