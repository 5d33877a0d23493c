"""Each agent's options, and the `name:option=value,...` form in which users give them.

Defaults are Spinning Up's, as in the paper.
"""

from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from hidden_state_tools.errors import UserError, unknown_name
from hidden_state_tools.settings import Settings

_MOST_STEPS_GATHERED = 20_000_000

Layers = Annotated[
    tuple[Annotated[int, Field(ge=1, le=8192)], ...],
    BeforeValidator(lambda value: value.split("x") if isinstance(value, str) else value),
    Field(min_length=1, max_length=16),
]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1, le=100_000)]


class AgentOptions(Settings):
    algorithm: ClassVar[str]
    # Options that are tensors along the run axis. Runs stack when all their other options agree.
    per_run: ClassVar[frozenset[str]]

    hidden: Layers
    history: int = Field(default=0, ge=0, le=100)
    gamma: Share = 0.99

    def changes(self) -> dict[str, Any]:
        """What differs from the defaults: with the algorithm, the agent's identity however it was spelt."""
        return self.model_dump(mode="json", exclude_defaults=True)


class OffPolicyOptions(AgentOptions):
    per_run = frozenset({"gamma", "n", "lr", "polyak"})

    hidden: Layers = (256, 256)
    n: int = Field(default=1, ge=1, le=1000)
    lr: Positive = 1e-3
    polyak: Share = 0.995
    batch: Count = 100
    buffer: int = Field(default=1_000_000, ge=1000, le=10**8)
    random_steps: int = Field(default=10_000, ge=0)
    update_after: int = Field(default=1000, ge=1)
    update_every: int = Field(default=50, ge=1, le=1000)

    @model_validator(mode="after")
    def _round_fits_in_memory(self) -> Self:
        if self.batch * self.update_every * (self.n + self.history) > _MOST_STEPS_GATHERED:
            raise ValueError(f"batch x update_every x (n + history) is over the limit of {_MOST_STEPS_GATHERED:,}")
        return self


class TD3Options(OffPolicyOptions):
    algorithm = "td3"
    per_run = OffPolicyOptions.per_run | {"noise", "target_noise", "noise_clip"}

    noise: NonNegative = 0.1
    target_noise: NonNegative = 0.2
    noise_clip: NonNegative = 0.5
    delay: Count = 2


class SACOptions(OffPolicyOptions):
    algorithm = "sac"
    per_run = OffPolicyOptions.per_run | {"alpha"}

    alpha: NonNegative = 0.2


class PPOOptions(AgentOptions):
    algorithm = "ppo"
    per_run = frozenset({"gamma", "lam", "lr", "value_lr", "clip", "max_kl"})

    hidden: Layers = (64, 64)
    lam: Share = 0.97
    lr: Positive = 3e-4
    value_lr: Positive = 1e-3
    clip: Positive = 0.2
    max_kl: Positive = 0.015
    epoch_steps: int = Field(default=4000, ge=2, le=10**6)
    policy_updates: Count = 80
    value_updates: Count = 80


ALGORITHMS: dict[str, type[AgentOptions]] = {"td3": TD3Options, "sac": SACOptions, "ppo": PPOOptions}
_ALIASES: dict[str, tuple[str, dict[str, Any]]] = {"mtd3": ("td3", {"n": 5}), "msac": ("sac", {"n": 5})}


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
            raise UserError(f"Agent '{text}' gives '{option}' twice. Repeat --agent to compare values.")
        given[option] = value
    try:
        return ALGORITHMS[algorithm](**(implied | given))
    except UserError as error:
        raise UserError(f"Agent '{text}': {error}") from None
