"""Settings of the commands."""

from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from hidden_state_tools.hardware import Precision
from hidden_state_tools.settings import Names, Seed, Settings


class TrainSettings(Settings):
    presets = {"paper": {"split": "clip", "decision": "nearest", "aae_epochs": 200, "aae_batch": 6}}  # noqa: RUF012

    unseen: Names = Field(
        default=(), description="Labels to withhold, as in fear,shame. By default the seed draws about two in five."
    )
    vectors: Path | None = Field(
        default=None, description="word2vec file, text or .bin. By default vectors.txt beside the manifest."
    )
    method: Literal["sc-aae"] = Field(default="sc-aae", description="The zero-shot method.")
    split: Literal["auto", "clip", "recording", "actor"] = Field(
        default="auto", description="What never lies on both sides. auto is recording, else actor, else clip."
    )
    inductive: bool = Field(default=False, description="Train without any clip of an unseen class.")
    decision: Literal["calibrated", "nearest"] = Field(
        default="calibrated", description="nearest is the paper's plain choice of the nearest word."
    )
    epochs: int = Field(default=30, ge=1, le=100_000, description="Epochs of the feature extractor, FS-GER.")
    batch: int = Field(default=32, ge=2, description="Clips in a batch of FS-GER.")
    aae_epochs: int = Field(default=40, ge=1, le=100_000, description="Epochs of the autoencoder, SC-AAE.")
    aae_batch: int = Field(default=64, ge=1, description="Clips in a batch of SC-AAE.")
    latent: int = Field(default=16, ge=1, le=4096, description="Size of SC-AAE's latent vector.")
    gamma: float = Field(default=1.0, ge=0, description="Weight of the adversarial loss on the semantic vector.")
    delta: float = Field(default=1.5, ge=0, description="Weight of the adversarial loss on the latent vector.")
    precision: Precision = Field(default="auto", description="auto is mixed bfloat16 where the processor has it.")
    seed: Seed = Field(default=0, description="Seed of the splits and of training.")

    @field_validator("unseen")
    @classmethod
    def _as_sorted_labels(cls, listed: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted({plain_label(label) for item in listed for label in item.split(",")} - {""}))


class SimulateSettings(Settings):
    clips: int = Field(default=40, ge=1, le=100_000, description="Clips of each of the ten emotions.")
    actors: int = Field(default=5, ge=1, le=10_000, description="Actors, each with a build and a style.")
    effect: float = Field(
        default=1.0, ge=0, le=2, description="How strongly the emotion shapes the motion. 0 is a null."
    )
    seed: Seed = Field(default=0, description="Seed of the simulation.")


def plain_label(label: str) -> str:
    """Labels match whatever their letter case and spacing."""
    return " ".join(label.lower().split())
