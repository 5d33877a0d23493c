"""Settings of the commands."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from hidden_state_tools.errors import UserError, unknown_name
from hidden_state_tools.settings import File, FileOrName, Names, Seed, Settings

# Every recording is resampled to this. It holds the pass band, and a 50 ms window is exactly 8 samples.
ANALYSIS_RATE = 160
PASS_BAND = (1.0, 30.0)
BANDS = {"delta": (1.0, 4.0), "theta": (4.0, 8.0), "alpha": (8.0, 13.0), "beta": (13.0, 30.0), "full": PASS_BAND}
CLASSIFIERS = ("svm", "mlp", "lda")
FAMILIES = ("global", "node", "power", "covariance", "lagged_covariance", "evoked")
PAPER_REJECTION_UV = 75.0
FEWEST_SOURCE_CHANNELS = 19
_JOBS = "Cores to use. All by default."
_SKIP_BROKEN = "Succeed even if recordings had to be left out."
_FORWARD = "Your own MNE forward model (-fwd.fif). {subject} in the path stands for each subject's name."
_LABELS = "Its regions: a folder of .label files, an .annot file, or a table with name, x, y and z in mm."


def _chosen(choices: Sequence[str], kind: str) -> AfterValidator:
    """Keeps the named choices in their own order, so that the order of the flags changes nothing."""

    def choose(names: tuple[str, ...]) -> tuple[str, ...]:
        wanted = [name.strip().lower() for item in names for name in item.split(",")]
        for name in wanted:
            if name not in choices:
                raise unknown_name(kind, name, choices)
        return tuple(choice for choice in choices if choice in wanted)

    return AfterValidator(choose)


Bands = Annotated[Names, _chosen(tuple(BANDS), "band")]


class InputSettings(Settings):
    """How recordings are found and read."""

    subject_pattern: str | None = Field(
        default=None, description="Regular expression that finds the subject in a path."
    )
    events_table: File = Field(
        default=None, description="Table with onset in seconds and event, and file if there are several recordings."
    )
    montage: FileOrName = Field(
        default=None, description="Electrode positions: the name of a montage that MNE ships, or a file."
    )

    @field_validator("subject_pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"it is not a regular expression ({error})") from None
        return pattern


class ExtractSettings(InputSettings):
    presets = {  # noqa: RUF012
        "paper": {
            "reference": "mastoid",
            "reject_uv": PAPER_REJECTION_UV,
            "find_noisy": False,
            "equalise": False,
            "debiased": False,
        }
    }

    event: Names = Field(default=(), description="An event and its condition, as in T1=left. Repeat for each event.")
    segments: bool = Field(
        default=False, description="Cut consecutive trials without events, labelled by the manifest's condition."
    )
    space: Literal["source", "sensor"] = Field(default="source", description="Nodes: brain regions, or electrodes.")
    band: Bands = Field(default=tuple(BANDS), min_length=1, description="Frequency band. Repeat for more.")
    unit: Literal["condition", "run", "trial"] = Field(
        default="condition", description="A sample: a subject's trials of a condition, those of one run, or one trial."
    )
    tmin: float = Field(default=-0.65, ge=-60, description="Start of a trial, in seconds from its event.")
    tmax: float = Field(default=2.5, le=60, description="End of a trial.")
    window: float = Field(
        default=0.05, ge=1 / ANALYSIS_RATE, description="Seconds in each network's window. 0.5 for --unit trial."
    )
    reference: Literal["average", "mastoid"] = Field(default="average", description="The new reference.")
    ocular: bool = Field(default=True, description="Regress out the EOG channels, or frontal stand-ins for them.")
    drop_channel: Names = Field(default=(), description="A channel to leave out everywhere. Repeat for more.")
    find_noisy: bool = Field(default=True, description="Treat channels with large noise of their own as bad.")
    reject_uv: float | None = Field(
        default=None, gt=0, description="Reject trials beyond this amplitude. By default it is set for each subject."
    )
    equalise: bool = Field(default=True, description="Give all samples of a subject the same number of trials.")
    trials: int | None = Field(default=None, ge=2, description="Give every sample exactly this many trials.")
    most_trials: int | None = Field(default=None, ge=2, description="Give no sample more trials than this.")
    forward: FileOrName = Field(default=None, description=_FORWARD)
    labels: FileOrName = Field(default=None, description=_LABELS)
    debiased: bool = Field(default=True, description="Add debiased wPLI, which single trials do not have.")
    keep_edges: float = Field(default=1.0, gt=0, le=1, description="Share of the strongest edges that a graph keeps.")
    null_graphs: int = Field(default=10, ge=1, le=1000, description="Shuffled graphs behind small-worldness.")
    matrices: bool = Field(default=True, description="Store the connectivity matrices, for circles and export.")
    skip_broken: bool = Field(default=False, description=_SKIP_BROKEN)
    seed: Seed = Field(default=0, description="Seed of trial sampling and null graphs.")
    jobs: int | None = Field(default=None, ge=1, description=_JOBS)

    @model_validator(mode="before")
    @classmethod
    def _longer_windows_for_trials(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {"window": 0.5} | values if values.get("unit") == "trial" else values

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if round(self.tmax * ANALYSIS_RATE) - round(self.tmin * ANALYSIS_RATE) < round(self.window * ANALYSIS_RATE):
            raise ValueError("--tmax must lie at least one --window after --tmin")
        if self.segments and self.event:
            raise ValueError("--segments ignores events. Leave it or --event out")
        if (self.trials or self.most_trials) and self.unit == "trial":
            raise ValueError(
                "--trials and --most-trials count the trials that a sample pools, and --unit trial pools none"
            )
        if self.labels and not self.forward:
            raise ValueError("--labels names the regions of your own model, so it needs --forward")
        if self.forward and self.space == "sensor":
            raise ValueError("--forward is for --space source")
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


class ClassifySettings(Settings):
    presets = {"paper": {"features": "graph", "validation": "paper", "centre": False, "ranking": "raw"}}  # noqa: RUF012

    features: Literal["all", "graph"] = Field(
        default="all", description="all: every family. graph: the paper's nine global metrics of PLI and wPLI."
    )
    validation: Literal["subject", "run", "paper"] = Field(
        default="subject", description="Hold out subjects, or runs. paper: random folds, which leak."
    )
    groups: File = Field(
        default=None, description="Decode a label of each subject, from a table such as participants.tsv."
    )
    group_column: str = Field(default="group", description="The column of --groups that holds the label.")
    start: float = Field(default=0.0, description="--features all uses the signal from this time on, in seconds.")
    classifier: Annotated[Names, _chosen((*CLASSIFIERS, "auto", "none"), "classifier")] = Field(
        default=("auto",),
        description="svm, mlp or lda for the paper's curves, or none. auto: all three, but none for single trials.",
    )
    folds: int = Field(default=5, ge=3, le=30, description="Folds of cross-validation.")
    permutations: int = Field(
        default=200, ge=1, le=10_000, description="Label shuffles behind the p-value. 20 for --validation paper."
    )
    centre: bool = Field(default=True, description="Subtract each subject's mean over conditions, without labels.")
    ranking: Literal["scaled", "raw"] = Field(
        default="scaled", description="Rank variances after scaling each metric, or raw as in the paper."
    )
    per_density: bool = Field(default=False, description="Normalise the four metrics that follow density by it.")
    seed: Seed = Field(default=0, description="Seed of the folds, the shuffles and the MLP.")
    jobs: int | None = Field(default=None, ge=1, description=_JOBS)

    @model_validator(mode="before")
    @classmethod
    def _papers_scheme(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Each shuffle refits the paper's classifiers, so there are fewer."""
        paper = {**cls.presets["paper"], "permutations": 20}
        return paper | values if values.get("validation") == "paper" else values

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.validation == "paper" and (self.features == "all" or not set(self.classifier) - {"none"}):
            raise ValueError("--validation paper is the paper's scheme: it needs --features graph and a classifier")
        return self

    def classifiers(self, single_trials: bool) -> tuple[str, ...]:
        """On thousands of trials the grid of the paper's classifiers takes minutes, so it must be asked for."""
        if "auto" in self.classifier and not single_trials:
            return CLASSIFIERS
        return tuple(name for name in self.classifier if name in CLASSIFIERS)


class PredictSettings(InputSettings):
    event: Names = Field(
        default=(), description="An event to decode, or EVENT=NAME to pool several. By default those of training."
    )
    all_conditions: bool = Field(
        default=False, description="State that each subject's events cover all conditions, about as in training."
    )
    forward: FileOrName = Field(default=None, description=_FORWARD)
    labels: FileOrName = Field(default=None, description=_LABELS)
    skip_broken: bool = Field(default=False, description=_SKIP_BROKEN)
    jobs: int | None = Field(default=None, ge=1, description=_JOBS)


class ExportSettings(Settings):
    to: Literal["csv", "connectivity", "graphml"] = Field(
        default="csv", description="Tidy tables, mne-connectivity files, or graphs for networkx and Gephi."
    )
    subject: Names = Field(default=(), description="Only this subject. Repeat for more.")
    condition: Names = Field(default=(), description="Only this condition. Repeat for more.")
    family: Annotated[Names, _chosen(FAMILIES, "family")] = Field(
        default=FAMILIES, description="Family of features, for csv. Repeat for more."
    )
    estimator: Literal["pli", "wpli", "dwpli"] = Field(default="wpli", description="For connectivity and graphml.")
    tmin: float = Field(default=0.0, description="A graph averages the windows from this time on.")
    tmax: float | None = Field(default=None, description="And up to this time.")


class SimulateSettings(Settings):
    presets = {"paper": {"subjects": 25, "trials": 89, "sfreq": 500}}  # noqa: RUF012

    subjects: int = Field(default=10, ge=1, le=1000, description="Subjects, with one recording each.")
    trials: int = Field(default=24, ge=1, le=1000, description="Trials of each of the three conditions.")
    sfreq: int = Field(default=250, ge=100, le=2000, description="Sampling rate in Hz.")
    effect: float = Field(default=1.0, ge=0, le=1, description="Strength of the planted coupling. 0 is a null.")
    seed: Seed = Field(default=0, description="Seed of the simulation.")
