"""A run's folder: the model, and the held-out clips, so that evaluating needs none of the original files."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save

from hidden_state_tools.files import atomic, stored_file
from hidden_state_tools.runs import RunFormat
from hidden_state_tools.tables import write_table
from zsl_gesture.datasets.clips import Clip
from zsl_gesture.datasets.splits import unit_name
from zsl_gesture.models.recogniser import Design, Recogniser
from zsl_gesture.semantics.classes import Classes

TRAINING_FORMAT = RunFormat("zsl-gesture train", 1, ("zsl-gesture", "torch", "pytorch-lightning", "numpy", "gensim"))
MODEL_FILE = "model.safetensors"
_SPLIT_FILE = "held-out.safetensors"
_CLIP_FIELDS = ("name", "label", "actor", "recording", "simulated")


def write_model(folder: Path, model: Recogniser) -> None:
    _write(folder / MODEL_FILE, model.state_dict(), {"classes": asdict(model.classes), "design": asdict(model.design)})


def read_model(folder: Path) -> Recogniser:
    tensors, header = _read(folder / MODEL_FILE)
    classes = Classes(tuple(header["classes"]["seen"]), tuple(header["classes"]["unseen"]))
    model = Recogniser(classes, tensors["words"], Design(**header["design"]))
    model.load_state_dict(tensors)
    return model


def write_split(folder: Path, training: Sequence[Clip], test: Sequence[Clip], split: str) -> None:
    header = {
        "clips": [{field: getattr(clip, field) for field in _CLIP_FIELDS} for clip in test],
        "lengths": [len(clip.poses) for clip in test],
        "trained_on": sorted({name for clip in training for name in (clip.fingerprint, unit_name(clip, split))}),
    }
    _write(folder / _SPLIT_FILE, {"poses": torch.from_numpy(np.concatenate([clip.poses for clip in test]))}, header)
    sides = {"training": training, "test": test}
    write_table(
        folder / "split.csv",
        (
            {"file": clip.name, "label": clip.label, "actor": clip.actor, "recording": clip.recording, "side": side}
            for side, clips in sides.items()
            for clip in clips
        ),
    )


def read_split(folder: Path) -> tuple[list[Clip], set[str]]:
    """The held-out clips, and the fingerprints and unit names of the training clips."""
    tensors, header = _read(folder / _SPLIT_FILE)
    each = tensors["poses"].split(header["lengths"])
    clips = [Clip(**fields, poses=poses.numpy()) for fields, poses in zip(header["clips"], each, strict=True)]
    return clips, set(header["trained_on"])


def _write(path: Path, tensors: Mapping[str, torch.Tensor], header: Mapping[str, Any]) -> None:
    metadata = {"header": json.dumps({"format_version": TRAINING_FORMAT.version, **header})}
    with atomic(path) as partial:
        partial.write_bytes(save({name: tensor.contiguous() for name, tensor in tensors.items()}, metadata))


def _read(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    with stored_file(path), safe_open(path, "pt") as file:
        return {name: file.get_tensor(name) for name in file.keys()}, json.loads(file.metadata()["header"])  # noqa: SIM118
