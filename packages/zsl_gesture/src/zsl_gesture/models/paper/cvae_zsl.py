"""CVAE-ZSL (Mishra et al. 2018): a VAE conditioned on the word, whose decoder makes samples of every class."""

import torch
from torch import Tensor

from zsl_gesture.models.paper.heads import Examples, GenerativeHead, HeadTraining
from zsl_gesture.models.paper.layers import FEATURE_SIZE, divergence_from_normal, draw, perceptron
from zsl_gesture.settings import TrainSettings

_LATENT_SIZE = 16


class CvaeZsl(GenerativeHead):
    def __init__(self, word_size: int, latent_size: int) -> None:
        super().__init__(word_size, latent_size)
        self.encoder = perceptron(FEATURE_SIZE + word_size, 200, 200, 2 * _LATENT_SIZE)
        self.decoder = perceptron(_LATENT_SIZE + word_size, 200, FEATURE_SIZE)

    def learn(self, examples: Examples, settings: TrainSettings) -> HeadTraining:
        return _Training(self, examples, settings)

    def generate(self, words: Tensor) -> Tensor:
        return self.decoder(torch.cat([torch.randn(len(words), _LATENT_SIZE), words], dim=1))


class _Training(HeadTraining[CvaeZsl]):
    def step(self, features: Tensor, targets: Tensor, weights: Tensor) -> None:
        features, words = self.network.scale(features), self.words[targets]
        posterior = self.network.encoder(torch.cat([features, words], dim=1)).chunk(2, dim=1)
        decoded = self.network.decoder(torch.cat([draw(*posterior), words], dim=1))
        losses = (decoded - features).square().sum(dim=1) + divergence_from_normal(*posterior)
        self.descend(0, (losses * weights).mean())
