"""SC-AAE, the paper's semantically conditioned adversarial autoencoder."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from zsl_gesture.models.paper.heads import Examples, Head, HeadTraining, adversaries
from zsl_gesture.models.paper.layers import FEATURE_SIZE, perceptron
from zsl_gesture.settings import TrainSettings

_AUTOENCODER, _CRITICS = range(2)


class ScAae(Head):
    """Encodes a clip's features as a latent vector and a unit-length semantic vector, and decodes them."""

    sharpness = 10

    def __init__(self, word_size: int, latent_size: int) -> None:
        super().__init__(word_size, latent_size)
        self.sizes = latent_size, word_size
        self.encoder = perceptron(FEATURE_SIZE, 100, 100, latent_size + word_size)
        self.decoder = perceptron(latent_size + word_size, 100, 100, FEATURE_SIZE)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        latent, semantic = self.encoder(self.scale(features)).split(self.sizes, dim=1)
        return latent, functional.normalize(semantic)

    def reconstruction_error(self, features: Tensor, latent: Tensor, semantic: Tensor) -> Tensor:
        decoded = self.decoder(torch.cat([latent, semantic], dim=1))
        return (decoded - self.scale(features)).square().mean(dim=1)

    def learn(self, examples: Examples, settings: TrainSettings) -> HeadTraining:
        return _Training(self, examples, settings)

    def embed(self, features: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        return self(features)[1], words


class _Training(HeadTraining[ScAae]):
    """Minimises reconstruction + cross-alignment + gamma * language adversary + delta * latent adversary.

    A clip of the pool takes no part in the cross-alignment, and the language prior offers a random unseen word
    in its place.
    """

    uses_pool = True

    def __init__(self, network: ScAae, examples: Examples, settings: TrainSettings) -> None:
        super().__init__(network, examples, settings)
        latent_size, word_size = network.sizes
        self.critics = nn.ModuleList([perceptron(word_size, 100, 100, 1), perceptron(latent_size, 100, 32, 1)])
        self._seen, self._gamma, self._delta = examples.seen, settings.gamma, settings.delta

    def step(self, features: Tensor, targets: Tensor, weights: Tensor) -> None:
        labelled = targets < self._seen
        words = self.words[torch.where(labelled, targets, torch.randint_like(targets, self._seen, len(self.words)))]
        latent, semantic = self.network(features)
        language_critic, latent_critic = self.critics

        self.descend(
            _CRITICS,
            _critic_loss(language_critic, words, semantic.detach())
            + _critic_loss(latent_critic, torch.randn_like(latent), latent.detach()),
        )
        # A labelled clip must encode to its own word, and decode from it.
        alignment = (semantic - words).square().sum(dim=1)
        alignment = alignment + self.network.reconstruction_error(features, latent, words)
        self.descend(
            _AUTOENCODER,
            self.network.reconstruction_error(features, latent, semantic).mean()
            + (alignment * labelled * weights).mean()
            + self._gamma * functional.softplus(-language_critic(semantic)).mean()
            + self._delta * functional.softplus(-latent_critic(latent)).mean(),
        )

    def configure_optimizers(self) -> Any:
        return adversaries(self.network, self.critics)


def _critic_loss(critic: nn.Module, from_prior: Tensor, from_encoder: Tensor) -> Tensor:
    """-log D(prior) - log(1 - D(encoded)), for a critic that returns logits."""
    return functional.softplus(-critic(from_prior)).mean() + functional.softplus(critic(from_encoder)).mean()
