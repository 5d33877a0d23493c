"""Settings of the commands."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from hidden_state_tools.hardware import Precision
from hidden_state_tools.settings import Names, Seed, Settings

_ENV = "Gymnasium id with continuous actions, such as Ant-v5 or my_module:MyRobot-v0."
_VARIANT = "Observation variant: mdp, rv, flk, rn or rsm."
_AGENT = "td3, sac, ppo, mtd3 or msac, with options after a colon, as in td3:n=5,lr=3e-4."


class CommonSettings(Settings):
    steps: int = Field(default=100_000, ge=1, le=10**9, description="Environment steps in each run.")
    eval_every: int = Field(default=4000, ge=1, description="Steps between evaluations.")
    eval_episodes: int = Field(default=5, ge=1, le=1000, description="Deterministic episodes in each evaluation.")
    precision: Precision = Field(
        default="auto", description="Hidden layers of TD3 and SAC. auto is bfloat16 where the processor has it."
    )
    velocity: Annotated[
        tuple[Annotated[int, Field(ge=0)], ...],
        BeforeValidator(lambda value: (value,) if isinstance(value, int) else value),
    ] = Field(default=(), description="Index of a velocity in your own task's observation, for rv. Repeat for each.")


class TrainSettings(CommonSettings):
    """One run."""

    env: str = Field(default="HalfCheetah-v5", description=_ENV)
    variant: str = Field(default="mdp", description=_VARIANT)
    agent: str = Field(default="td3", description=_AGENT)
    seed: Seed = Field(default=0, description="Seed of the run.")


class SweepSettings(CommonSettings):
    """Every combination of env, variant, agent and seed."""

    env: Names = Field(default=("HalfCheetah-v5",), min_length=1, description=f"{_ENV} Repeat for more.")
    variant: Names = Field(default=("mdp",), min_length=1, description=f"{_VARIANT} Repeat for more.")
    agent: Names = Field(default=("td3",), min_length=1, description=f"{_AGENT} Repeat for more.")
    seeds: int = Field(default=3, ge=1, description="Number of seeds for each combination.")
    seed: Seed = Field(default=0, description="The first seed.")
    workers: int | None = Field(default=None, ge=1, le=1024, description="Processes. One for each core by default.")
