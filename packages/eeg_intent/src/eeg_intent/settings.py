"""Settings of the commands."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from hidden_state_tools.errors import UserError, unknown_name
from hidden_state_tools.settings import Names, Seed, Settings

# Every recording is resampled to this. It holds the pass band, and a 50 ms window is exactly 8 samples.
ANALYSIS_RATE = 160
PASS_BAND = (1.0, 30.0)
BANDS = {"delta": (1.0, 4.0), "theta": (4.0, 8.0), "alpha": (8.0, 13.0), "beta": (13.0, 30.0), "full": PASS_BAND}
CLASSIFIERS = ("svm", "mlp", "lda")
_JOBS = "Cores to use. All by default."


def _chosen(names: tuple[str, ...], choices: tuple[str, ...], kind: str) -> tuple[str, ...]:
    """The named choices in their own order, so that the order of the flags changes nothing."""
    wanted = [name.strip().lower() for item in names for name in item.split(",")]
    for name in wanted:
        if name not in choices:
            raise unknown_name(kind, name, choices)
    return tuple(choice for choice in choices if choice in wanted)


class ExtractSettings(Settings):
    event: Names = Field(default=(), description="An event and its condition, as in T1=left. Repeat for each event.")
    space: Literal["source", "sensor"] = Field(
        default="source", description="Nodes: 84 Brodmann regions, or electrodes."
    )
    band: Names = Field(default=tuple(BANDS), min_length=1, description="Frequency band. Repeat for more.")
    unit: Literal["condition"] = Field(
        default="condition", description="A sample: one subject's trials of a condition."
    )
    tmin: float = Field(default=-0.65, ge=-60, description="Start of a trial, in seconds from its event.")
    tmax: float = Field(default=2.5, le=60, description="End of a trial.")
    window: float = Field(default=0.05, ge=1 / ANALYSIS_RATE, description="Seconds in each network's window.")
    ocular: bool = Field(default=True, description="Regress out the EOG channels, or frontal stand-ins for them.")
    reject_uv: float | None = Field(
        default=None, gt=0, description="Reject trials beyond this amplitude. By default it is set for each subject."
    )
    keep_edges: float = Field(default=1.0, gt=0, le=1, description="Share of the strongest edges that a graph keeps.")
    null_graphs: int = Field(default=10, ge=1, le=1000, description="Shuffled graphs behind small-worldness.")
    subject_pattern: str | None = Field(
        default=None, description="Regular expression that finds the subject in a path."
    )
    seed: Seed = Field(default=0, description="Seed of trial sampling and null graphs.")
    jobs: int | None = Field(default=None, ge=1, description=_JOBS)

    @field_validator("band")
    @classmethod
    def _known_bands(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return _chosen(names, tuple(BANDS), "band")

    @field_validator("subject_pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"it is not a regular expression ({error})") from None
        return pattern

    @model_validator(mode="after")
    def _holds_a_window(self) -> Self:
        if self.windows < 1:
            raise ValueError("--tmax must lie at least one --window after --tmin")
        return self

    @property
    def condition_of(self) -> dict[str, str]:
        """From each event, as the user wrote it, to its condition. `--event rest` is `--event rest=rest`."""
        conditions: dict[str, str] = {}
        for item in self.event:
            event, _, condition = (part.strip() for part in (item if "=" in item else f"{item}={item}").rpartition("="))
            if not event or not condition:
                raise UserError(f"Write --event '{item}' as EVENT=CONDITION, as in T1=left.")
            if event in conditions:
                raise UserError(f"--event names '{event}' twice. An event belongs to one condition.")
            conditions[event] = condition
        return conditions

    @property
    def conditions(self) -> list[str]:
        return sorted(set(self.condition_of.values()))

    @property
    def first_sample(self) -> int:
        return round(self.tmin * ANALYSIS_RATE)

    @property
    def window_samples(self) -> int:
        return round(self.window * ANALYSIS_RATE)

    @property
    def windows(self) -> int:
        return (round(self.tmax * ANALYSIS_RATE) - self.first_sample) // self.window_samples


class ClassifySettings(Settings):
    features: Literal["graph"] = Field(default="graph", description="graph: the nine global metrics.")
    validation: Literal["subject"] = Field(default="subject", description="subject: no subject is on both sides.")
    classifier: Names = Field(default=CLASSIFIERS, description="Classifier shown beside the default. Repeat for more.")
    folds: int = Field(default=5, ge=3, le=30, description="Folds of subjects.")
    permutations: int = Field(default=200, ge=1, le=10_000, description="Label shuffles behind the p-value.")
    centre: bool = Field(default=True, description="Subtract each subject's mean over conditions, without labels.")
    ranking: Literal["scaled", "raw"] = Field(
        default="scaled", description="Rank variances after scaling each metric, or raw as in the paper."
    )
    per_density: bool = Field(default=False, description="Normalise the four metrics that follow density by it.")
    seed: Seed = Field(default=0, description="Seed of the folds, the shuffles and the MLP.")
    jobs: int | None = Field(default=None, ge=1, description=_JOBS)

    @field_validator("classifier")
    @classmethod
    def _known_classifiers(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return _chosen(names, CLASSIFIERS, "classifier")


class SimulateSettings(Settings):
    presets = {"paper": {"subjects": 25, "trials": 89, "sfreq": 500}}  # noqa: RUF012

    subjects: int = Field(default=10, ge=1, le=1000, description="Subjects, with one recording each.")
    trials: int = Field(default=24, ge=1, le=1000, description="Trials of each of the three conditions.")
    sfreq: int = Field(default=250, ge=100, le=2000, description="Sampling rate in Hz.")
    effect: float = Field(default=1.0, ge=0, le=1, description="Strength of the planted coupling. 0 is a null.")
    seed: Seed = Field(default=0, description="Seed of the simulation.")
