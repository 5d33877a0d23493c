"""A run's folder: the model, and the held-out clips, so that evaluating needs none of the original files."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hidden_state_tools.arrays import Arrays, stored_arrays, write_arrays
from hidden_state_tools.errors import UserError
from hidden_state_tools.runs import RunFormat
from hidden_state_tools.spelling import plain_name
from zsl_gesture.datasets.clips import Clip
from zsl_gesture.models.arrays import restore
from zsl_gesture.models.interface import Recogniser
from zsl_gesture.models.prototypes.recogniser import Learnt, PrototypeRecogniser
from zsl_gesture.motion.clip import Array
from zsl_gesture.semantics.classes import Classes, Words
from zsl_gesture.semantics.meanings import Semantics
from zsl_gesture.settings import DEFAULT_METHOD, READING, TrainSettings

LIBRARIES = ("zsl-gesture", "torch", "pytorch-lightning", "numpy", "scipy", "scikit-learn", "gensim")
_ADDED_IN_VERSION_2 = TrainSettings(semantics="word2vec", method="sc-aae", features="fs-ger").model_dump(
    include={"semantics", "features", "supervised", "hide_labels", "choose_epoch", *READING}
)
TRAINING_FORMAT = RunFormat("zsl-gesture train", 2, LIBRARIES, _ADDED_IN_VERSION_2)
MODEL_FILE = "model.safetensors"
HELD_OUT_FILE = "held-out.safetensors"
_HEADER = "header"
_CLIP_FIELDS = ("name", "label", "actor", "recording", "simulated")
_DESIGN = {"method", "features", "latent", "decision"}


class Model(NamedTuple):
    recogniser: Recogniser
    semantics: Semantics


class HeldOut(NamedTuple):
    clips: list[Clip]
    trained_on: set[str]  # The fingerprints and unit names of the training clips.
    signatures: Array | None  # Of the training clips.
    repairs: dict[str, int]  # Of all clips.


def write_model(folder: Path, model: Model, settings: TrainSettings) -> None:
    semantics = model.semantics
    header = {
        "classes": asdict(model.recogniser.classes),
        "design": settings.model_dump(include=_DESIGN),
        "semantics": {"kind": semantics.kind, "source": semantics.source, "words": list(semantics.known)},
    }
    meanings = {"words": np.array(list(semantics.known.values())), "to_affect": semantics.to_affect}
    _write(folder / MODEL_FILE, model.recogniser.state() | meanings, header)


def read_model(folder: Path) -> Model:
    TRAINING_FORMAT.read(folder)
    if not (folder / MODEL_FILE).exists():
        raise UserError(f"The training in {folder} has not finished. Run the same train command again to resume it.")
    with stored_arrays(folder / MODEL_FILE, _HEADER) as (arrays, header):
        classes = Classes(tuple(header["classes"]["seen"]), tuple(header["classes"]["unseen"]))
        if header["format_version"] == 1:
            # Always SC-AAE, with the vectors of its classes alone.
            arrays = {name.replace("autoencoder.", "head."): array for name, array in arrays.items()}
            header["design"]["method"] = "sc-aae"
            header["semantics"] = {"kind": "word2vec", "source": "", "words": classes.all}
        stored = header["semantics"]
        known = dict(zip(stored["words"], arrays["words"], strict=True))
        semantics = Semantics(stored["kind"], stored["source"], known, arrays.get("to_affect"))
        design = TrainSettings(**{name: value for name, value in header["design"].items() if name in _DESIGN})
        return Model(_restore(classes, semantics.words(classes.all), design, arrays), semantics)


def write_held_out(folder: Path, held_out: HeldOut) -> None:
    header = {
        "clips": [{field: getattr(clip, field) for field in _CLIP_FIELDS} for clip in held_out.clips],
        "lengths": [len(clip.poses) for clip in held_out.clips],
        "trained_on": sorted(held_out.trained_on),
        "repairs": held_out.repairs,
    }
    poses = np.concatenate([clip.poses for clip in held_out.clips])
    _write(folder / HELD_OUT_FILE, {"poses": poses, "signatures": held_out.signatures}, header)


def read_held_out(folder: Path) -> HeldOut:
    with stored_arrays(folder / HELD_OUT_FILE, _HEADER) as (arrays, header):
        each = np.split(arrays["poses"], np.cumsum(header["lengths"])[:-1])
        clips = [Clip(poses, **fields) for fields, poses in zip(header["clips"], each, strict=True)]
    return HeldOut(
        clips, set(map(plain_name, header["trained_on"])), arrays.get("signatures"), header.get("repairs", {})
    )


def _restore(classes: Classes, words: Words, settings: TrainSettings, arrays: Arrays) -> Recogniser:
    if settings.method == DEFAULT_METHOD:
        return PrototypeRecogniser(classes, words, restore(Learnt, arrays))
    from zsl_gesture.models.paper.recogniser import HeadRecogniser  # Brings torch, which the default does without.

    return HeadRecogniser.restore(classes, words, settings, arrays)


def _write(path: Path, arrays: Mapping[str, Array | None], header: Mapping[str, Any]) -> None:
    write_arrays(path, arrays, _HEADER, {"format_version": TRAINING_FORMAT.version, **header})
