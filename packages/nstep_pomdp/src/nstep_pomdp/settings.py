"""Settings of the commands."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hidden_state_tools.hardware import Device, Precision
from hidden_state_tools.settings import ONE_OR_SEVERAL, File, Names, Seed, Settings

_ENV = "Gymnasium id with continuous actions, such as Ant-v5 or my_module:MyRobot-v0."
_VARIANT = "Observation variant: mdp, rv, flk, rn or rsm. The last three take a strength, as in flk:0.5."
_AGENT = "td3, sac, ppo, lstm-td3, robust, mtd3 or msac, with options after a colon, as in td3:n=5,lr=3e-4."
PICK = "Choose runs of a sweep by env, variant, agent or seed=N. Repeat to narrow down."
_VELOCITY = "Index of a velocity in your own task's observation, for rv. Repeat for each."

Indices = Annotated[tuple[Annotated[int, Field(ge=0)], ...], ONE_OR_SEVERAL]


class CommonSettings(Settings):
    steps: int = Field(default=100_000, ge=1, le=10**9, description="Environment steps in each run.")
    eval_every: int = Field(default=4000, ge=1, description="Steps between evaluations.")
    eval_episodes: int = Field(default=5, ge=1, le=1000, description="Deterministic episodes in each evaluation.")
    precision: Precision = Field(
        default="auto", description="Hidden layers of TD3 and SAC. auto is bfloat16 where the processor has it."
    )
    velocity: Indices = Field(default=(), description=_VELOCITY)
    device: Device = Field(default="cpu", description="auto is cuda where there is a GPU.")
    memory: float | None = Field(
        default=None, gt=0, description="GB that the stacks may fill together. By default, most of what is free."
    )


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
    agent: Names = Field(
        default=("td3",),
        min_length=1,
        description=f"{_AGENT} Repeat for more, or part values with slashes: td3:n=1/3/5.",
    )
    seeds: int = Field(default=3, ge=1, description="Number of seeds for each combination.")
    seed: Seed = Field(default=0, description="The first seed.")
    workers: int | None = Field(
        default=None,
        ge=1,
        le=1024,
        description="Processes: learners, or with cuda each stack's simulators. One for each core by default.",
    )
    cluster: Literal["slurm", "local"] | None = Field(
        default=None, description="Submit each stack as a job. local tries that out on this machine."
    )
    sbatch: Annotated[
        tuple[Annotated[str, Field(pattern=r"^(--)?[a-z][a-z_-]*(=[^\r\n]+)?$")], ...], ONE_OR_SEVERAL
    ] = Field(default=(), description="An option of sbatch for --cluster slurm, as in partition=gpu. Repeat for more.")


class ReportSettings(Settings):
    margin: float = Field(
        default=0.1, gt=0, le=1, description="An effect shown to be under this share of the best score rejects a claim."
    )
    smooth: float = Field(
        default=0, ge=0, le=1000, description="Sigma of a Gaussian over the curves, in evaluations. The paper's is 20."
    )


class EvalSettings(Settings):
    pick: Names = Field(default=(), description=PICK)
    variant: str | None = Field(default=None, description=f"{_VARIANT} By default, the one that it was trained on.")
    episodes: int = Field(default=10, ge=1, le=100_000, description="Deterministic episodes to play.")
    seed: Seed = Field(default=0, description="Seed of the episodes.")


class EmbedSettings(Settings):
    pick: Names = Field(default=(), description=PICK)
    method: Literal["pca", "trimap"] = Field(default="pca", description="trimap, the paper's, needs its extra.")
    episodes: int = Field(default=2, ge=1, le=1000, description="Deterministic episodes of each policy.")
    states: int = Field(default=15_000, ge=1, le=10**6, description="The most states to embed for each env.")
    seed: Seed = Field(default=0, description="Seed of the episodes and the embedding.")


class DiagnoseSettings(Settings):
    """A task, a trained policy's task, or a log."""

    env: str | None = Field(default=None, min_length=1, description=_ENV)
    variant: str | None = Field(default=None, description=f"{_VARIANT} By default mdp, or the policy's own.")
    velocity: Indices = Field(default=(), description=_VELOCITY)
    policy: File = Field(default=None, description="A run whose policy explores, in place of random actions.")
    pick: Names = Field(default=(), description=PICK)
    data: File = Field(default=None, description="A log of trajectories, as CSV or .npz, in place of a task.")
    observation: Names = Field(
        default=(), description="The log's observation columns, as in 'joint_*', if not named obs_*. Repeat for more."
    )
    action: Names = Field(default=(), description="The log's action columns, if not named action_*. Repeat for more.")
    steps: int = Field(default=40_000, ge=1, le=200_000, description="Steps to collect, or the most to take of a log.")
    seed: Seed = Field(default=0, description="Seed of the episodes, their split and the models.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.data) == bool(self.env or self.policy):
            raise ValueError("Give either a task, with --env or --policy, or a log, with --data")
        if self.data and (self.variant or self.velocity):
            raise ValueError("--variant and --velocity change a task. A log is diagnosed as it is")
        if not self.data and (self.observation or self.action):
            raise ValueError("--observation and --action name the columns of a log, which --data gives")
        if self.pick and not self.policy:
            raise ValueError("--pick chooses among the runs that --policy gives")
        return self
