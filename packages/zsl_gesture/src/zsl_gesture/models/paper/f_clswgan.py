"""f-CLSWGAN (Xian et al. 2018): a conditional Wasserstein GAN of features, with a classification loss."""

from typing import Any

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from zsl_gesture.models.paper.heads import Examples, GenerativeHead, HeadTraining, adversaries
from zsl_gesture.models.paper.layers import FEATURE_SIZE, perceptron
from zsl_gesture.settings import TrainSettings

_GENERATOR, _CRITIC = range(2)
_NOISE_SIZE = 16
_CRITIC_STEPS = 5
_PENALTY_WEIGHT = 10.0
_CLASSIFICATION_WEIGHT = 0.1


class FClsWgan(GenerativeHead):
    def __init__(self, word_size: int, latent_size: int) -> None:
        super().__init__(word_size, latent_size)
        self.generator = perceptron(_NOISE_SIZE + word_size, 200, FEATURE_SIZE)

    def learn(self, examples: Examples, settings: TrainSettings) -> HeadTraining:
        self.keep_real(examples)
        return _Training(self, examples, settings)

    def generate(self, words: Tensor) -> Tensor:
        return self.generator(torch.cat([words.new_empty(len(words), _NOISE_SIZE).normal_(), words], dim=1))


class _Training(HeadTraining[FClsWgan]):
    """A softmax that was fitted to the real features must recognise the generated ones."""

    slopes: Tensor
    offsets: Tensor

    def __init__(self, network: FClsWgan, examples: Examples, settings: TrainSettings) -> None:
        super().__init__(network, examples, settings)
        self.critic = perceptron(FEATURE_SIZE + examples.words.shape[1], 200, 1)
        labelled = examples.targets < examples.seen
        softmax = LogisticRegression(C=0.01, class_weight="balanced", max_iter=500)
        softmax.fit(network.scale(examples.features[labelled]), examples.targets[labelled])
        # Of two classes, scikit-learn gives only the second's logit.
        for name, part in {"slopes": softmax.coef_, "offsets": softmax.intercept_}.items():
            whole = torch.cat([torch.zeros(examples.seen - len(part), *part.shape[1:]), torch.from_numpy(part).float()])
            self.register_buffer(name, whole, persistent=False)

    def step(self, features: Tensor, targets: Tensor, weights: Tensor) -> None:
        real, words = self.network.scale(features), self.words[targets]

        def judge(samples: Tensor) -> Tensor:
            return self.critic(torch.cat([samples, words], dim=1))[:, 0]

        for _ in range(_CRITIC_STEPS):
            with torch.no_grad():
                fake = self.network.generate(words)
            between = real.lerp(fake, torch.rand(len(real), 1, device=real.device)).requires_grad_()
            (slopes,) = torch.autograd.grad(judge(between).sum(), between, create_graph=True)
            penalty = _PENALTY_WEIGHT * (slopes.norm(dim=1) - 1).square()
            self.descend(_CRITIC, ((judge(fake) - judge(real) + penalty) * weights).mean())
        fake = self.network.generate(words)
        mistakes = nn.functional.cross_entropy(
            nn.functional.linear(fake, self.slopes, self.offsets), targets, reduction="none"
        )
        self.descend(_GENERATOR, ((_CLASSIFICATION_WEIGHT * mistakes - judge(fake)) * weights).mean())

    def configure_optimizers(self) -> Any:
        return adversaries(self.network, self.critic)
