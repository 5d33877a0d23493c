"""Settings of the commands."""

import math
import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, field_validator, model_validator

from hidden_state_tools.errors import UserError, unknown_name
from hidden_state_tools.hardware import Device, Precision
from hidden_state_tools.settings import ONE_OR_SEVERAL, File, FileOrName, Names, Seed, Settings

Method = Literal["prototypes", "linear", "sc-aae", "cada-vae", "f-clswgan", "cvae-zsl"]
Features = Literal["fs-ger", "statistics"]
DEFAULT_METHOD = "prototypes"
PAPER_METHODS = ("sc-aae", "cada-vae", "f-clswgan", "cvae-zsl")
NETWORKS = ("st-gcn", "step", "fs-ger")
CONTROLS = ("linear", "shuffled")
BENCHMARK_METHODS = (DEFAULT_METHOD, *CONTROLS, "supervised", *PAPER_METHODS, *NETWORKS)
SWEPT = ("gamma", "delta", "latent")
NETWORK_SETTINGS = {"epochs", "batch", "aae_epochs", "aae_batch", "choose_epoch", "precision", "device", *SWEPT}
MOST_WORDS = 300
_MOST_SWEPT_FITS = 100_000
_PAPER = {"split": "clip", "semantics": "word2vec", "decision": "nearest", "aae_epochs": 200, "aae_batch": 6}


def plain_label(label: str) -> str:
    """Labels match whatever their letter case and spacing, and however a system encodes their accents."""
    return " ".join(unicodedata.normalize("NFC", label).lower().split())


def _listed(items: tuple[str, ...]) -> tuple[str, ...]:
    words = tuple(filter(None, dict.fromkeys(plain_label(word) for item in items for word in item.split(","))))
    if len(words) > MOST_WORDS:
        raise UserError(f"A list of {len(words):,} words is over the limit of {MOST_WORDS}.")
    return words


WordList = Annotated[Names, AfterValidator(_listed)]  # Repeated, or separated by commas.
Weight = Annotated[float, Field(ge=0)]
LatentSize = Annotated[int, Field(ge=1, le=4096)]


class ClipSettings(Settings):
    skeleton: str = Field(
        default="", description="Joint order of arrays: upper10, xsens23, h36m17 (VideoPose3D) or mediapipe33."
    )
    fps: float = Field(default=30, ge=1, le=2000, description="Frames a second of arrays, unless a manifest says.")
    joint_map: Names = Field(
        default=(), description="Joints of another skeleton by name or number, as in neck=Spine3,pelvis=11+12."
    )
    skip_broken: bool = Field(default=False, description="Go on without the clips that cannot be used.")


class DataSettings(ClipSettings):
    emotions: Literal["intended", "perceived"] = Field(
        default="intended", description="Which label to take from EBEDB's metadata or tags."
    )


# What a folder remembers of how its clips were read.
READING = set(DataSettings.model_fields) - {"skip_broken"}


class StudySettings(DataSettings):
    """What `train` and `benchmark` share."""

    unseen: Annotated[WordList, AfterValidator(lambda words: tuple(sorted(words)))] = Field(
        default=(), description="Labels to withhold, as in fear,shame. By default the seed draws about two in five."
    )
    semantics: Literal["auto", "vad", "word2vec", "sentences"] = Field(
        default="auto",
        description="What words mean. auto follows --vectors, --lexicon, --encoder or a vectors.txt beside the "
        "manifest, and is otherwise the built-in table of valence, arousal and dominance.",
    )
    vectors: FileOrName = Field(default=None, description="word2vec: a text or .bin file, or a hub name, OWNER/NAME.")
    lexicon: File = Field(default=None, description="Your own table: word, valence, arousal, dominance.")
    encoder: FileOrName = Field(default=None, description="A sentence encoder, for phrases: a hub name or a folder.")
    split: Literal["auto", "clip", "recording", "actor"] = Field(
        default="auto", description="What never lies on both sides. auto is recording, else actor, else clip."
    )
    inductive: bool = Field(default=False, description="Train on the labelled clips of the seen classes alone.")
    hide_labels: float = Field(
        default=0, ge=0, lt=1, description="Share of the seen classes' training clips that join the unlabelled pool."
    )
    decision: Literal["calibrated", "nearest"] = Field(
        default="calibrated", description="nearest is the paper's plain choice, with no bias for unseen words."
    )
    epochs: int = Field(default=30, ge=1, le=100_000, description="Epochs of FS-GER, ST-GCN and STEP.")
    batch: int = Field(default=32, ge=2, description="Clips in a batch of FS-GER, ST-GCN and STEP.")
    aae_epochs: int = Field(default=40, ge=1, le=100_000, description="Epochs of SC-AAE and its three comparisons.")
    aae_batch: int = Field(default=64, ge=1, description="Clips in a batch of SC-AAE and its three comparisons.")
    choose_epoch: bool = Field(
        default=False, description="Choose their epoch, up to --aae-epochs, on held-out seen classes."
    )
    precision: Precision = Field(default="auto", description="auto is mixed bfloat16 where the device has it.")
    device: Device = Field(default="cpu", description="Where the networks train. auto is cuda where there is a GPU.")
    seed: Seed = Field(default=0, description="Seed of the splits and of training.")


class TrainSettings(StudySettings):
    presets = {"paper": _PAPER | {"method": "sc-aae"}}  # noqa: RUF012

    method: Method = Field(default="prototypes", description="The zero-shot method. sc-aae is the paper's.")
    features: Literal["auto", "fs-ger", "statistics"] = Field(
        default="auto", description="What a method other than prototypes reads. auto is fs-ger, for linear statistics."
    )
    supervised: bool = Field(default=False, description="Withhold no class. predict still takes new words.")
    latent: LatentSize = Field(default=16, description="Size of SC-AAE's latent vector.")
    gamma: Weight = Field(default=1.0, description="Weight of SC-AAE's adversarial loss on the semantic vector.")
    delta: Weight = Field(default=1.5, description="Weight of SC-AAE's adversarial loss on the latent vector.")

    @model_validator(mode="after")
    def _fits_the_method(self) -> Self:
        if self.supervised and (self.unseen or self.method != DEFAULT_METHOD):
            raise ValueError("--supervised goes with the default method, and without --unseen")
        if self.method == DEFAULT_METHOD and self.features == "fs-ger":
            raise ValueError("The default method reads the statistics. For --features fs-ger, choose another --method")
        return self

    @property
    def swept(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in SWEPT}

    @property
    def extractor(self) -> Features:
        if self.features != "auto":
            return self.features
        return "fs-ger" if self.method in PAPER_METHODS else "statistics"


def departures(swept: Mapping[str, float]) -> list[str]:
    """Those of SC-AAE's values that are not the paper's, as in `delta=0.5`."""
    return [f"{name}={value}" for name, value in swept.items() if value != TrainSettings.model_fields[name].default]


class BenchmarkSettings(StudySettings):
    presets = {"paper": _PAPER | {"features": "fs-ger"}}  # noqa: RUF012

    splits: int = Field(default=5, ge=1, le=1000, description="Class splits. The first has --seed, the next one more.")
    jobs: int | None = Field(
        default=None, ge=1, le=1024, description="Splits at the same time. By default one, and with cuda up to eight."
    )
    method: WordList = Field(
        default=BENCHMARK_METHODS, description="Methods to compare. The controls, linear and shuffled, always run."
    )
    features: WordList = Field(default=get_args(Features), description="What SC-AAE and its three comparisons read.")
    latent: Annotated[tuple[LatentSize, ...], ONE_OR_SEVERAL, Field(min_length=1)] = Field(
        default=(16,), description="Size of SC-AAE's latent vector. Repeat to sweep."
    )
    gamma: Annotated[tuple[Weight, ...], ONE_OR_SEVERAL, Field(min_length=1)] = Field(
        default=(1.0,), description="Weight of SC-AAE's adversarial loss on the semantic vector. Repeat to sweep."
    )
    delta: Annotated[tuple[Weight, ...], ONE_OR_SEVERAL, Field(min_length=1)] = Field(
        default=(1.5,), description="Weight of SC-AAE's adversarial loss on the latent vector. Repeat to sweep."
    )

    @field_validator("method", "features")
    @classmethod
    def _are_known(cls, names: tuple[str, ...], field: Any) -> tuple[str, ...]:
        known = cls.model_fields[field.field_name].default
        for name in names or ("",):
            if name not in known:
                raise unknown_name(field.field_name, name, known)
        return names

    @model_validator(mode="after")
    def _grid_is_modest(self) -> Self:
        if (fits := self.splits * math.prod(len(getattr(self, name)) for name in SWEPT)) > _MOST_SWEPT_FITS:
            raise ValueError(f"The splits and swept values make {fits:,} fits, over the limit of {_MOST_SWEPT_FITS:,}")
        return self

    def training(self, **own: Any) -> TrainSettings:
        """The settings with which `train` would give one row of the benchmark."""
        return TrainSettings(**self.model_dump(include=set(StudySettings.model_fields)) | own)


class PredictSettings(ClipSettings):
    labels: WordList = Field(default=(), description="Words to choose from, as in joy,awe. By default the model's.")
    window: float | None = Field(
        default=None, ge=0.3, le=17, description="Label each stretch of so many seconds. Over 17 s, the default is 4."
    )
    step: float = Field(default=1, ge=0.03, description="Seconds from one window's start to the next.")
    vectors: FileOrName = Field(default=None, description="The training's word2vec file, if it has moved.")
    encoder: FileOrName = Field(default=None, description="The training's sentence encoder, if it has moved.")


class SimulateSettings(Settings):
    clips: int = Field(default=40, ge=1, le=100_000, description="Clips of each of the ten emotions.")
    actors: int = Field(default=5, ge=1, le=10_000, description="Actors, each with a build and a style.")
    effect: float = Field(
        default=1.0, ge=0, le=2, description="How strongly the emotion shapes the motion. 0 is a null."
    )
    seed: Seed = Field(default=0, description="Seed of the simulation.")
