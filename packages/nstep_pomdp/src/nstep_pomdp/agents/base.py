"""What the training loop needs of an agent."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from nstep_pomdp.agents.adam import Adam
from nstep_pomdp.agents.buffer import Buffer
from nstep_pomdp.agents.encoders import Encoder
from nstep_pomdp.agents.networks import Networks
from nstep_pomdp.agents.options import AgentOptions

Options = TypeVar("Options", bound=AgentOptions)


@dataclass(frozen=True)
class Setup:
    """What the runs of a stack have in common besides their options."""

    observation_size: int
    action_size: int
    steps: int
    dtype: torch.dtype = torch.float32
    encoder: Encoder | None = None


class Agent(ABC, Generic[Options]):
    """A stack of runs of one algorithm. They share no weights, statistics or randomness."""

    networks: dict[str, Networks]
    optimisers: dict[str, Adam]

    def __init__(self, options: Sequence[Options], generators: Sequence[Generator], setup: Setup, memory: int) -> None:
        self.options = options
        self.shared = options[0]  # Only for options that are not `per_run`.
        self.generators = generators
        self.runs = len(options)
        self.action_size = setup.action_size
        history = self.shared.history
        self.window_size = history * (setup.observation_size + setup.action_size) + setup.observation_size
        capacity = min(memory, setup.steps)
        self.buffer = Buffer(self.runs, capacity, setup.observation_size, setup.action_size, history)

    @abstractmethod
    def act(self, windows: Tensor) -> Tensor:
        """Deterministic actions: (runs, batch, window) -> (runs, batch, action)."""

    @abstractmethod
    def explore(self, windows: Tensor) -> Tensor:
        """Actions to train on, for a batch of one. The task receives them clipped to [-1, 1]."""

    @abstractmethod
    def learn(self) -> None:
        """Called after every step: update the networks if that is due."""

    def per_run(self, option: str) -> Tensor:
        """An option as a tensor of shape (runs, 1, 1)."""
        return torch.tensor([getattr(options, option) for options in self.options]).view(-1, 1, 1)

    def normal(self, rows: int) -> Tensor:
        """Standard normal noise of shape (runs, rows, action), each run's from its own generator."""
        noise = np.empty((self.runs, rows, self.action_size), np.float32)
        for generator, own in zip(self.generators, noise, strict=True):
            generator.standard_normal(out=own, dtype=np.float32)
        return torch.from_numpy(noise)

    def state(self, run: int) -> dict[str, Tensor]:
        """Views of all that one run has learnt and remembered. Write to them, then `refresh`, to restore it."""
        stacked = {f"{name}.weights": networks.master for name, networks in self.networks.items()}
        parts: dict[str, Adam | Buffer] = {**self.optimisers, "buffer": self.buffer}
        for name, part in parts.items():
            stacked |= {f"{name}.{key}": tensor for key, tensor in part.state().items()}
        # Twin critics lie one after the other along the first axis, so a run has every `runs`-th row.
        return {name: tensor[run :: self.runs] for name, tensor in stacked.items()}

    def refresh(self) -> None:
        for networks in self.networks.values():
            networks.refresh()
