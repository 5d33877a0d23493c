"""SC-AAE, the semantically conditioned adversarial autoencoder, and its Lightning training."""

from itertools import pairwise
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional

from zsl_gesture.models.fs_ger import FEATURE_SIZE, Standardise


def _perceptron(*sizes: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class ScAae(nn.Module):
    """Encodes a clip's features as a latent vector and a unit-length semantic vector, and decodes them."""

    def __init__(self, word_size: int, latent_size: int) -> None:
        super().__init__()
        self.sizes = latent_size, word_size
        self.scale = Standardise(FEATURE_SIZE)
        self.encoder = _perceptron(FEATURE_SIZE, 100, 100, latent_size + word_size)
        self.decoder = _perceptron(latent_size + word_size, 100, 100, FEATURE_SIZE)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        latent, semantic = self.encoder(self.scale(features)).split(self.sizes, dim=1)
        return latent, functional.normalize(semantic)

    def reconstruction_error(self, features: Tensor, latent: Tensor, semantic: Tensor) -> Tensor:
        decoded = self.decoder(torch.cat([latent, semantic], dim=1))
        return (decoded - self.scale(features)).square().mean(dim=1)


class ScAaeTraining(LightningModule):
    """Minimises reconstruction + cross-alignment + gamma * language adversary + delta * latent adversary.

    `words` holds the seen classes' vectors first. The target `seen` marks an unlabelled clip: it takes no part
    in the cross-alignment, and the language prior offers a random unseen word in its place.
    """

    words: Tensor
    class_weights: Tensor

    def __init__(
        self, network: ScAae, words: Tensor, seen: int, class_weights: Tensor, gamma: float, delta: float
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.network = network
        latent_size, word_size = network.sizes
        self.language_critic = _perceptron(word_size, 100, 100, 1)
        self.latent_critic = _perceptron(latent_size, 100, 32, 1)
        self.register_buffer("words", words)
        self.register_buffer("class_weights", class_weights)
        self._seen, self._gamma, self._delta = seen, gamma, delta

    def training_step(self, batch: list[Tensor]) -> None:
        features, targets = batch
        labelled = targets < self._seen
        words = self.words[torch.where(labelled, targets, torch.randint_like(targets, self._seen, len(self.words)))]
        latent, semantic = self.network(features)
        autoencoder, critics = self.optimizers()  # type: ignore[attr-defined]

        self._step(
            critics,
            _critic_loss(self.language_critic, words, semantic.detach())
            + _critic_loss(self.latent_critic, torch.randn_like(latent), latent.detach()),
        )
        # A labelled clip must encode to its own word, and decode from it.
        alignment = (semantic - words).square().sum(dim=1)
        alignment = alignment + self.network.reconstruction_error(features, latent, words)
        self._step(
            autoencoder,
            self.network.reconstruction_error(features, latent, semantic).mean()
            + (alignment * labelled * self.class_weights[targets]).mean()
            + self._gamma * functional.softplus(-self.language_critic(semantic)).mean()
            + self._delta * functional.softplus(-self.latent_critic(latent)).mean(),
        )

    def _step(self, optimiser: Any, loss: Tensor) -> None:
        optimiser.zero_grad()
        self.manual_backward(loss)
        optimiser.step()

    def configure_optimizers(self) -> Any:
        critics = [*self.language_critic.parameters(), *self.latent_critic.parameters()]
        return [
            torch.optim.Adam(weights, 1e-3, betas=(0.5, 0.999), fused=True)
            for weights in (self.network.parameters(), critics)
        ]


def _critic_loss(critic: nn.Module, from_prior: Tensor, from_encoder: Tensor) -> Tensor:
    """-log D(prior) - log(1 - D(encoded)), for a critic that returns logits."""
    return functional.softplus(-critic(from_prior)).mean() + functional.softplus(critic(from_encoder)).mean()
