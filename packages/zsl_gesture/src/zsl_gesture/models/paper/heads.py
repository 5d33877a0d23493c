"""Heads tie an extractor's features to words. This is what they share, and the linear baseline."""

from collections.abc import Callable
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression, RidgeCV
from torch import Tensor, nn

from hidden_state_tools.graphs import captured
from zsl_gesture.models.interface import balancing_weights
from zsl_gesture.models.paper.layers import FEATURE_SIZE, Standardise
from zsl_gesture.models.paper.lightning import Resumable
from zsl_gesture.settings import TrainSettings

_SAMPLES_A_WORD = 300


class Examples(NamedTuple):
    """`words` has the seen classes' directions first. The target `seen` marks a clip of the pool."""

    features: Tensor
    targets: Tensor
    words: Tensor
    seen: int


class Head(nn.Module):
    sharpness: ClassVar[float]  # Turns evidence into logits.

    def __init__(self, word_size: int, latent_size: int) -> None:
        super().__init__()
        self.scale = Standardise(FEATURE_SIZE)

    def learn(self, examples: Examples, settings: TrainSettings) -> "HeadTraining | None":
        """Take what needs no training loop from the examples, and return the loop for the rest, if any."""
        raise NotImplementedError

    def evidence(self, features: Tensor, words: Tensor) -> Tensor:
        """Clips x words, higher for a better match. The seen classes' words come first."""
        clips, points = self.embed(features, words)
        return clips @ points.T

    def embed(self, features: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError


Trained = TypeVar("Trained", bound=Head)


class HeadTraining(Resumable, Generic[Trained]):
    """On a GPU, `step` is recorded once for each batch size and replayed: it may change nothing but tensors."""

    uses_pool: ClassVar[bool] = False
    words: Tensor

    def __init__(self, network: Trained, examples: Examples, settings: TrainSettings) -> None:
        super().__init__("head", settings.seed)
        self.network, self.automatic_optimization = network, False
        self.register_buffer("words", examples.words)
        self._steps: dict[int, Callable[..., None]] = {}

    def step(self, features: Tensor, targets: Tensor, weights: Tensor) -> None:
        raise NotImplementedError

    def on_train_start(self) -> None:
        # Set here, because a checkpoint brings the flag of the device that wrote it.
        for optimiser in self.trainer.optimizers:
            for group in optimiser.param_groups:
                group["capturable"] = self.device.type == "cuda"

    def training_step(self, batch: list[Tensor], number: int) -> None:
        size = len(batch[0])
        if size not in self._steps:
            self._steps[size] = captured(self.step, str(self.device))
        # Lightning writes a checkpoint only after a step that it saw, and it sees no replay.
        (self._steps[size] if number else self.step)(*batch)

    def descend(self, player: int, loss: Tensor) -> None:
        """One step of an optimiser, by its place in `configure_optimizers`."""
        optimisers: Any = self.optimizers()
        optimiser = optimisers[player] if isinstance(optimisers, list) else optimisers
        optimiser.zero_grad()
        loss.backward(inputs=optimiser.param_groups[0]["params"])
        optimiser.step()

    def configure_optimizers(self) -> Any:
        return torch.optim.Adam(self.parameters(), 1e-3, fused=True)


def adversaries(*players: nn.Module) -> list[torch.optim.Adam]:
    return [torch.optim.Adam(player.parameters(), 1e-3, betas=(0.5, 0.999), fused=True) for player in players]


class LinearHead(Head):
    """Ridge regression from features to words, with the penalty chosen by leave-one-out."""

    sharpness = 10

    def __init__(self, word_size: int, latent_size: int) -> None:
        super().__init__(word_size, latent_size)
        self.linear = nn.Linear(FEATURE_SIZE, word_size).requires_grad_(False)

    def learn(self, examples: Examples, settings: TrainSettings) -> None:
        labelled = examples.targets < examples.seen
        features, targets = self.scale(examples.features), examples.targets[labelled]
        weights = balancing_weights(targets.numpy(), examples.seen, 0)[targets.numpy()]
        ridge = RidgeCV(np.logspace(0, 5, 11)).fit(features[labelled], examples.words[targets], weights)
        self.linear.weight.copy_(torch.from_numpy(ridge.coef_))
        # Centred on all training clips, as the words are on all classes.
        self.linear.bias.zero_()

    def embed(self, features: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        return nn.functional.normalize(self.linear(self.scale(features))), words


class GenerativeHead(Head):
    """Makes samples of any word, and classifies by a softmax that is fitted to them.

    `real` holds `_SAMPLES_A_WORD` labelled clips of each seen class, for the methods that mix them in.
    """

    sharpness = 1
    real: Tensor

    def __init__(self, word_size: int, latent_size: int) -> None:
        super().__init__(word_size, latent_size)
        self.register_buffer("real", torch.zeros(0))

    def keep_real(self, examples: Examples) -> None:
        members = [examples.features[examples.targets == target] for target in range(examples.seen)]
        self.real = torch.stack([own[torch.arange(_SAMPLES_A_WORD) % len(own)] for own in members])

    def generate(self, words: Tensor) -> Tensor:
        """One sample for each row, in the classifier's space."""
        raise NotImplementedError

    def encode(self, features: Tensor, noisy: bool = False) -> Tensor:
        """Clips in the classifier's space."""
        return self.scale(features)

    def evidence(self, features: Tensor, words: Tensor) -> Tensor:
        samples = self._samples(words)
        targets = np.repeat(np.arange(len(words)), _SAMPLES_A_WORD)
        classifier = LogisticRegression(C=0.01, max_iter=500).fit(samples.flatten(0, 1).double().numpy(), targets)
        return torch.from_numpy(classifier.predict_log_proba(self.encode(features).double().numpy()))

    def embed(self, features: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        return self.encode(features), self._samples(words).mean(dim=1)

    @torch.random.fork_rng(devices=[])
    def _samples(self, words: Tensor) -> Tensor:
        torch.manual_seed(0)
        real = [self.encode(own, noisy=True) for own in self.real]
        return torch.stack(real + [self.generate(word.expand(_SAMPLES_A_WORD, -1)) for word in words[len(real) :]])

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *arguments: Any) -> None:
        self.real = state_dict[f"{prefix}real"]  # Its shape is not known before.
        super()._load_from_state_dict(state_dict, prefix, *arguments)
