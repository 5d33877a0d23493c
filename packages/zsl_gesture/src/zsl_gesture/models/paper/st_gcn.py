"""Spatial-temporal graph convolutions (Yan et al. 2018) on the ten joints."""

import torch
from torch import Tensor, nn

from zsl_gesture.motion.skeleton import BONES, Joint

_TEMPORAL_KERNEL = 9


def partitioned_adjacency() -> Tensor:
    """(joints, 3, joints): weights with which a joint reads itself, its parent and its children."""
    towards_pelvis = torch.zeros(len(Joint), len(Joint))
    for parent, child in BONES:
        towards_pelvis[child, parent] = 1
    partitions = torch.stack([torch.eye(len(Joint)), towards_pelvis, towards_pelvis.T], dim=1)
    return partitions / partitions.sum((1, 2), keepdim=True)


class StGcnBlock(nn.Module):
    """A graph convolution, a temporal one and a shortcut, on (clips, frames, joints, channels).

    That order is torch's channels-last, so the permutations below move no memory.
    """

    adjacency: Tensor

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.register_buffer("adjacency", partitioned_adjacency().flatten(0, 1), persistent=False)
        self.stride = stride
        self.spatial = nn.Linear(3 * inputs, outputs, bias=False)
        self.temporal = nn.Sequential(
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, (_TEMPORAL_KERNEL, 1), (stride, 1), (_TEMPORAL_KERNEL // 2, 0), bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut = nn.Linear(inputs, outputs)

    def forward(self, joints: Tensor) -> Tensor:
        neighbours = (self.adjacency @ joints).view(*joints.shape[:3], -1)
        convolved = self.temporal(self.spatial(neighbours).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return (convolved + self.shortcut(joints[:, :: self.stride].contiguous())).relu_()
