"""CADA-VAE (Schonfeld et al. 2019): a VAE of features and one of words, aligned in one latent space."""

import torch
from torch import Tensor

from zsl_gesture.models.paper.heads import Examples, GenerativeHead, HeadTraining
from zsl_gesture.models.paper.layers import FEATURE_SIZE, divergence_from_normal, draw, perceptron
from zsl_gesture.settings import TrainSettings

_LATENT_SIZE = 16
# The published weights go with errors that are summed over far longer vectors.
_FEATURE_WEIGHT, _WORD_WEIGHT = 10.0, 30.0
# Each loss's final weight, and the shares of the training between which it rises to that.
_WARM_UP = {"divergence": (0.25, 0.0, 0.93), "cross": (2.37, 0.21, 0.75), "distance": (8.13, 0.06, 0.22)}


class CadaVae(GenerativeHead):
    def __init__(self, word_size: int, latent_size: int) -> None:
        super().__init__(word_size, latent_size)
        self.feature_encoder = perceptron(FEATURE_SIZE, 200, 2 * _LATENT_SIZE)
        self.word_encoder = perceptron(word_size, 200, 2 * _LATENT_SIZE)
        self.feature_decoder = perceptron(_LATENT_SIZE, 200, FEATURE_SIZE)
        self.word_decoder = perceptron(_LATENT_SIZE, 200, word_size)

    def learn(self, examples: Examples, settings: TrainSettings) -> HeadTraining:
        self.keep_real(examples)
        return _Training(self, examples, settings)

    def generate(self, words: Tensor) -> Tensor:
        return draw(*self.word_encoder(words).chunk(2, dim=1))

    def encode(self, features: Tensor, noisy: bool = False) -> Tensor:
        mean, log_variance = self.feature_encoder(self.scale(features)).chunk(2, dim=1)
        return draw(mean, log_variance) if noisy else mean


class _Training(HeadTraining[CadaVae]):
    """Each modality is decoded from both latents (L1), and their Gaussians are drawn together (Wasserstein)."""

    loss_weights: Tensor

    def __init__(self, network: CadaVae, examples: Examples, settings: TrainSettings) -> None:
        super().__init__(network, examples, settings)
        self._epochs = settings.aae_epochs
        self.register_buffer("loss_weights", torch.zeros(len(_WARM_UP)), persistent=False)

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        done = (self.current_epoch + 1) / self._epochs
        shares = [weight * min(max((done - start) / (end - start), 0), 1) for weight, start, end in _WARM_UP.values()]
        self.loss_weights.copy_(torch.tensor(shares))

    def step(self, features: Tensor, targets: Tensor, weights: Tensor) -> None:
        network, words = self.network, self.words[targets]
        features = network.scale(features)
        of_clip, of_word = network.feature_encoder(features).chunk(2, 1), network.word_encoder(words).chunk(2, 1)
        from_clip, from_word = draw(*of_clip), draw(*of_word)

        def error(for_features: Tensor, for_words: Tensor) -> Tensor:
            feature_error = (network.feature_decoder(for_features) - features).abs().sum(dim=1)
            word_error = (network.word_decoder(for_words) - words).abs().sum(dim=1) / words.shape[1] ** 0.5
            return _FEATURE_WEIGHT * feature_error + _WORD_WEIGHT * word_error

        losses = {
            "divergence": divergence_from_normal(*of_clip) + divergence_from_normal(*of_word),
            "cross": error(from_word, from_clip),
            "distance": wasserstein_distance(of_clip, of_word),
        }
        total = error(from_clip, from_word)
        for name, weight in zip(_WARM_UP, self.loss_weights, strict=True):
            total = total + weight * losses[name]
        self.descend(0, (total * weights).mean())


def wasserstein_distance(first: tuple[Tensor, Tensor], second: tuple[Tensor, Tensor]) -> Tensor:
    """The 2-Wasserstein distance of diagonal Gaussians, each given as rows of means and of log-variances."""
    spreads = (first[1] / 2).exp() - (second[1] / 2).exp()
    return ((first[0] - second[0]).square() + spreads.square()).sum(dim=1).sqrt()
