"""Each agent's options, and the `name:option=value,...` form in which users give them.

The paper's agents have Spinning Up's defaults.
"""

import math
from itertools import product
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hidden_state_tools.errors import UserError, unknown_name
from hidden_state_tools.settings import Settings

_MOST_STEPS_GATHERED = 20_000_000
MOST_RUNS = 100_000

Layers = Annotated[
    tuple[Annotated[int, Field(ge=1, le=8192)], ...],
    BeforeValidator(lambda value: value.split("x") if isinstance(value, str) else value),
    Field(min_length=1, max_length=16),
]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Steps = Annotated[int, Field(ge=1, le=1000)]
Count = Annotated[int, Field(ge=1, le=100_000)]


class AgentOptions(Settings):
    algorithm: ClassVar[str]
    # Options that may differ within a stack, most as tensors along the run axis.
    per_run: ClassVar[frozenset[str]] = frozenset({"gamma", "lr", "accumulate", "average"})

    hidden: Layers
    history: int = Field(default=0, ge=0, le=100)
    gamma: Share = 0.99
    n: Steps | None
    # Train on the sum, or the mean, of this many latest rewards.
    accumulate: Steps = 1
    average: Steps = 1

    @model_validator(mode="after")
    def _one_way_to_accumulate(self) -> Self:
        if self.accumulate > 1 and self.average > 1:
            raise ValueError("give accumulate for a sum of rewards or average for their mean, not both")
        return self

    @property
    def remembered(self) -> int:
        """The most steps that the buffer holds."""
        raise NotImplementedError

    @property
    def fair_budget(self) -> int:
        """A budget below this is too short to say how well the agent learns."""
        raise NotImplementedError

    def stack_kind(self) -> tuple[Any, ...]:
        """Runs of one kind can share a stack."""
        return self.algorithm, self.model_dump_json(exclude=set(self.per_run))

    def changes(self) -> dict[str, Any]:
        """What differs from the defaults: with the algorithm, the agent's identity however it was spelt."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def spelling(self, without: str = "") -> str:
        """The agent as a user could write it, less one option."""
        listed = [
            f"{name}={'x'.join(map(str, value)) if isinstance(value, list) else value}"
            for name, value in self.changes().items()
            if name != without
        ]
        return f"{self.algorithm}:{','.join(listed)}".rstrip(":")


class OffPolicyOptions(AgentOptions):
    per_run = AgentOptions.per_run | {"n", "polyak"}

    hidden: Layers = (256, 256)
    n: Steps = 1
    lr: Positive = 1e-3
    polyak: Share = 0.995
    batch: Count = 100
    buffer: int = Field(default=1_000_000, ge=1000, le=10**8)
    random_steps: int = Field(default=10_000, ge=0)
    update_after: int = Field(default=1000, ge=1)
    update_every: Steps = 50

    @model_validator(mode="after")
    def _round_fits_in_memory(self) -> Self:
        if self.batch * self.update_every * (self.n + self.history) > _MOST_STEPS_GATHERED:
            raise ValueError(f"batch x update_every x (n + history) is over the limit of {_MOST_STEPS_GATHERED:,}")
        return self

    @property
    def remembered(self) -> int:
        return self.buffer

    @property
    def fair_budget(self) -> int:
        return 5 * max(self.random_steps, self.update_after)


class TD3Options(OffPolicyOptions):
    algorithm = "td3"
    per_run = OffPolicyOptions.per_run | {"noise", "target_noise", "noise_clip"}

    noise: NonNegative = 0.1
    target_noise: NonNegative = 0.2
    noise_clip: NonNegative = 0.5
    delay: Count = 2


class LSTMTD3Options(TD3Options):
    algorithm = "lstm-td3"

    hidden: Layers = (128, 128)
    history: int = Field(default=5, ge=1, le=100)
    memory: int = Field(default=128, ge=1, le=2048)


class RobustOptions(TD3Options):
    """Chosen on four tasks and the seeds from 100."""

    algorithm = "robust"
    per_run = TD3Options.per_run | {"spread", "optimism"}

    hidden: Layers = (128, 128)
    history: int = Field(default=4, ge=1, le=100)
    n: Steps = 3
    polyak: Share = 0.99
    random_steps: int = Field(default=5000, ge=0)
    actions: int = Field(default=1, ge=0)
    spread: Positive = 0.7
    optimism: Share = 1
    condense: bool = True
    hold: bool = True
    layer_norm: bool = True

    @model_validator(mode="after")
    def _actions_lie_in_the_history(self) -> Self:
        if self.actions > self.history:
            raise ValueError(f"actions={self.actions} needs a history as long, so add history={self.actions}")
        return self


class SACOptions(OffPolicyOptions):
    algorithm = "sac"
    per_run = OffPolicyOptions.per_run | {"alpha"}

    alpha: NonNegative = 0.2
    entropy: Literal["last", "all"] = "last"

    @property
    def passed_states(self) -> int:
        """The states before the bootstrap state whose entropy enters a target."""
        return self.n - 1 if self.entropy == "all" else 0

    def stack_kind(self) -> tuple[Any, ...]:
        return *super().stack_kind(), self.passed_states


class PPOOptions(AgentOptions):
    algorithm = "ppo"
    per_run = AgentOptions.per_run | {"lam", "value_lr", "clip", "max_kl"}

    hidden: Layers = (64, 64)
    n: Steps | None = None
    lam: Share = 0.97
    lr: Positive = 3e-4
    value_lr: Positive = 1e-3
    clip: Positive = 0.2
    max_kl: Positive = 0.015
    epoch_steps: int = Field(default=4000, ge=2, le=10**6)
    policy_updates: Count = 80
    value_updates: Count = 80

    @model_validator(mode="after")
    def _n_is_usable(self) -> Self:
        if self.n and "lam" in self.changes():
            raise ValueError("n replaces the lambda-return, so give n or lam, not both")
        if self.epoch_steps * (self.n or 1) > _MOST_STEPS_GATHERED:
            raise ValueError(f"epoch_steps x n is over the limit of {_MOST_STEPS_GATHERED:,}")
        return self

    @property
    def remembered(self) -> int:
        return self.epoch_steps

    @property
    def fair_budget(self) -> int:
        return 50 * self.epoch_steps


ALGORITHMS: dict[str, type[AgentOptions]] = {
    options.algorithm: options for options in (TD3Options, SACOptions, PPOOptions, LSTMTD3Options, RobustOptions)
}
_ALIASES: dict[str, tuple[str, dict[str, Any]]] = {"mtd3": ("td3", {"n": 5}), "msac": ("sac", {"n": 5})}


def expand_agent(text: str) -> list[str]:
    """Each combination of the values that slashes part: `td3:n=1/5` is `td3:n=1` and `td3:n=5`."""
    if "/" not in text:
        return [text]
    name, _, listed = "".join(text.split()).partition(":")
    options = (item.partition("=") for item in filter(None, listed.split(",")))
    choices = [[f"{option}={value}" for value in values.split("/")] for option, _, values in options]
    if math.prod(map(len, choices)) > MOST_RUNS:
        raise UserError(f"Agent '{text}' has more combinations than the limit of {MOST_RUNS:,} runs.")
    return [f"{name}:{','.join(items)}" for items in product(*choices)]


def parse_agent(text: str) -> AgentOptions:
    """Read `td3`, `mtd3` or `sac:n=3,hidden=64x64`."""
    name, _, listed = "".join(text.lower().split()).partition(":")
    algorithm, implied = _ALIASES.get(name, (name, {}))
    if algorithm not in ALGORITHMS:
        raise unknown_name("agent", name, [*ALGORITHMS, *_ALIASES])
    given: dict[str, Any] = {}
    for item in filter(None, listed.split(",")):
        option, _, value = item.partition("=")
        if not value:
            raise UserError(f"Agent '{text}': write '{item}' as option=value, as in td3:n=5,lr=0.001.")
        if option in given:
            raise UserError(f"Agent '{text}' gives '{option}' twice. Part values with slashes to compare them.")
        given[option] = value
    try:
        return ALGORITHMS[algorithm](**(implied | given))
    except UserError as error:
        raise UserError(f"Agent '{text}': {error}") from None
