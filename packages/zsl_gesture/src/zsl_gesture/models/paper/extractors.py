"""What a head reads of a gesture: 64 features, and how much it looks like the unlabelled pool."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np
import torch
from scipy.special import logsumexp

from hidden_state_tools.arrays import Arrays
from zsl_gesture.models.arrays import flatten
from zsl_gesture.models.paper.layers import FEATURE_SIZE
from zsl_gesture.models.paper.networks import GestureNetwork
from zsl_gesture.models.prototypes.space import Space, View
from zsl_gesture.motion.clip import Array
from zsl_gesture.motion.descriptors import Gesture


class Described(NamedTuple):
    features: Array
    logits: Array  # Of the seen classes and, last, of the pool if there was one.

    def novelty(self, seen: int) -> Array | None:
        if self.logits.shape[1] == seen:
            return None
        return self.logits[:, seen] - logsumexp(self.logits[:, :seen], axis=1)


class Extractor(Protocol):
    def describe(self, gestures: Sequence[Gesture]) -> Described: ...

    def state(self) -> Arrays: ...


class NetworkExtractor:
    """Remembers each gesture's features, since all heads of a split ask for the same ones."""

    def __init__(self, network: GestureNetwork) -> None:
        self._network = network.eval()
        self._described = WeakKeyDictionary[Gesture, tuple[torch.Tensor, torch.Tensor]]()

    def describe(self, gestures: Sequence[Gesture]) -> Described:
        for gesture in gestures:
            if gesture not in self._described:
                self._described[gesture] = self._network.describe(gesture.poses)
        columns = zip(*(self._described[gesture] for gesture in gestures), strict=True)
        return Described(*(torch.stack(column).numpy() for column in columns))

    def state(self) -> Arrays:
        return module_state(self._network)

    @classmethod
    def restore(cls, arrays: Arrays) -> "NetworkExtractor":
        network = GestureNetwork("fs-ger", len(arrays["classifier.bias"]))
        load_state(network, arrays)
        return cls(network)


@dataclass(frozen=True)
class StatisticsExtractor:
    """The default method's leading components, and its kernel classifier."""

    space: Space
    classifier: Array

    def describe(self, gestures: Sequence[Gesture]) -> Described:
        view = self.space(gestures)
        return described_view(view, view.kernel @ self.classifier)

    def state(self) -> Arrays:
        return flatten(self)


def described_view(view: View, answers: Array) -> Described:
    # Few clips give fewer components. A regression's answers span about a fifth of what logits do.
    features = np.pad(view.components, [(0, 0), (0, FEATURE_SIZE - view.components.shape[1])])
    return Described(features.astype(np.float32), 5 * answers)


def module_state(module: torch.nn.Module) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in module.state_dict().items()}


def load_state(module: torch.nn.Module, arrays: Arrays) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
