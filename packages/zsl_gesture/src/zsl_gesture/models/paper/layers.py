"""Small parts that the networks and the heads share."""

from itertools import pairwise

import torch
from torch import Tensor, nn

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


def perceptron(*sizes: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def draw(mean: Tensor, log_variance: Tensor) -> Tensor:
    return mean + torch.randn_like(mean) * (log_variance / 2).exp()


def divergence_from_normal(mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL(N(mean, variance) || N(0, 1)) of each row."""
    return (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=1) / 2
