"""What the training loop needs of an agent."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from nstep_pomdp.agents.adam import Adam
from nstep_pomdp.agents.buffer import Buffer
from nstep_pomdp.agents.layers import Body
from nstep_pomdp.agents.networks import Networks
from nstep_pomdp.agents.options import AgentOptions
from nstep_pomdp.layout import Mask, Sizes, widest

Options = TypeVar("Options", bound=AgentOptions)


@dataclass(frozen=True)
class Setup:
    """What a stack is built for, besides its runs' options."""

    sizes: Sequence[Sizes]  # Of each run's task.
    steps: int
    dtype: torch.dtype = torch.float32
    device: str = "cpu"
    plain: bool = False  # See `Architecture`.
    least: Sizes | None = None  # For some runs of a wider stack, that stack's sizes.

    @property
    def widest(self) -> Sizes:
        return widest([*self.sizes, self.least or self.sizes[0]])


class Agent(ABC, Generic[Options]):
    """A stack of runs of one algorithm. They share no weights, statistics or randomness."""

    actor: Networks
    networks: dict[str, Networks]
    optimisers: dict[str, Adam]
    round_steps: int  # The policy changes only after a multiple of so many steps.
    random_steps = 0  # The first steps, whose actions are uniform.

    def __init__(self, options: Sequence[Options], generators: Sequence[Generator], setup: Setup) -> None:
        self.options = options
        self.shared = options[0]  # Only for options that are not `per_run`.
        self.generators = generators
        self.runs = len(options)
        self.device = setup.device
        self.own_sizes, self.sizes = setup.sizes, setup.widest
        self.action_masks = [own.action_mask(self.sizes) for own in setup.sizes]
        self.used_actions = self.tensor(np.array(self.action_masks, np.float32)[:, None])
        capacity = min(self.shared.remembered, setup.steps)
        self.buffer = Buffer(self.runs, capacity, self.sizes, self.shared.history, setup.device)

    @staticmethod
    @abstractmethod
    def body(options: Options, sizes: Sizes) -> Body:
        """The hidden layers of each of the agent's networks."""

    @abstractmethod
    def act(self, windows: Tensor) -> Tensor:
        """Deterministic actions: (runs, batch, window) -> (runs, batch, action)."""

    @abstractmethod
    def noisy_action(self, windows: Tensor, noise: Tensor) -> Tensor:
        """Exploring actions, made of standard normal `noise`."""

    @abstractmethod
    def learn(self) -> dict[str, Tensor]:
        """After the steps of `exploration`: make an update if one is due, and return each run's figures of it."""

    def input_masks(self) -> list[Mask]:
        """Which of the actor's inputs each run uses."""
        return [own.window_mask(self.sizes, self.shared.history) for own in self.own_sizes]

    def exploration(self, until: int) -> tuple[NDArray[np.float32], bool]:
        """Draws of shape (runs, steps, action) for the next steps of one policy, and whether they are the actions.

        If not, they are the noise for `noisy_action`.
        """
        steps = self.buffer.steps
        until = min(until, (steps // self.round_steps + 1) * self.round_steps)
        if steps >= self.random_steps:
            return self.normal(until - steps), False
        return self._draws(min(until, self.random_steps) - steps, lambda own, shape: own.uniform(-1, 1, shape)), True

    def policy(self) -> list[Tensor]:
        """All that `act` reads, each with a row for each run. Call `refresh_policy` after changing them."""
        return [self.actor.master]

    def refresh_policy(self) -> None:
        self.actor.refresh()

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.device)

    def per_run(self, option: str) -> Tensor:
        """An option as a tensor of shape (runs, 1, 1)."""
        return self.tensor([getattr(options, option) for options in self.options]).view(-1, 1, 1)

    def normal(self, rows: int) -> NDArray[np.float32]:
        """Standard normal noise of shape (runs, rows, action), each run's from its own generator."""
        return self._draws(rows, lambda own, shape: own.standard_normal(shape, np.float32))

    def _draws(self, rows: int, draw: Callable[[Generator, tuple[int, int]], Any]) -> NDArray[np.float32]:
        noise = np.zeros((self.runs, rows, self.sizes.action), np.float32)
        for run, (generator, own) in enumerate(zip(self.generators, self.own_sizes, strict=True)):
            noise[run, :, : own.action] = draw(generator, (rows, own.action))
        return noise

    def state(self, run: int) -> dict[str, NDArray[Any]]:
        """All that one run has learnt and remembered, in its own sizes: any stack on any device can restore it."""
        # Twin critics lie one after the other along the first axis, so a run has every `runs`-th row.
        state = {
            name: np.stack([networks.narrow(run, row) for row in rows[run :: self.runs]])
            for name, networks, rows in self._rows()
        }
        for name, optimiser in self.optimisers.items():
            state[f"{name}.count"] = optimiser.counts[run :: self.runs].cpu().numpy().copy()
        return state | {f"buffer.{name}": array for name, array in self.buffer.state(run, self.own_sizes[run]).items()}

    def restore_policy(self, run: int, state: Mapping[str, NDArray[Any]]) -> None:
        """Enough to act. It reads only the part of `state` whose names begin with `actor.`."""
        self.actor.master[run] = self.actor.widen(run, state["actor.weights"][0])
        self.refresh_policy()

    def restore(self, run: int, state: Mapping[str, NDArray[Any]], steps: int) -> None:
        self.restore_policy(run, state)
        for name, networks, rows in self._rows():
            rows[run :: self.runs] = torch.stack([networks.widen(run, row) for row in state[name]])
        for name, optimiser in self.optimisers.items():
            optimiser.counts[run :: self.runs] = torch.from_numpy(state[f"{name}.count"])
        remembered = {name.removeprefix("buffer."): array for name, array in state.items()}
        self.buffer.restore(run, self.own_sizes[run], remembered, steps)
        for networks in self.networks.values():
            networks.refresh()

    def _rows(self) -> Iterator[tuple[str, Networks, Tensor]]:
        for name, networks in self.networks.items():
            yield f"{name}.weights", networks, networks.master
            if optimiser := self.optimisers.get(name):
                yield f"{name}.mean", networks, optimiser.mean
                yield f"{name}.square", networks, optimiser.square
