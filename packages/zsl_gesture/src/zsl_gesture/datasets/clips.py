"""Reads each clip once, into normalised poses."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hidden_state_tools.console import log, track
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import read_text
from zsl_gesture.datasets.manifest import Entry
from zsl_gesture.motion.bvh import parse_bvh
from zsl_gesture.motion.clip import Motion, MotionError, check_size
from zsl_gesture.motion.poses import Poses, has_like_arms, prepare_poses
from zsl_gesture.motion.skeleton import LAYOUTS


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    label: str
    actor: str
    recording: str
    simulated: bool
    poses: Poses

    @cached_property
    def fingerprint(self) -> str:
        """Equal for copies of one motion, whatever their files are called."""
        return hashlib.sha256(self.poses.tobytes()).hexdigest()[:24]


def load_clips(entries: Sequence[Entry]) -> list[Clip]:
    clips, repairs = [], Counter[str]()
    for entry in track(entries, "Reading clips"):
        try:
            poses, repaired = _read_poses(entry)
        except MotionError as error:
            raise UserError(f"Cannot use {entry.path}: {error}. Mend the clip, or leave it out.") from None
        repairs.update(repaired)
        clips.append(Clip(entry.path.name, entry.label, entry.actor, entry.recording, entry.simulated, poses))
    for repair, count in repairs.items():
        log.info("%d of %d clips: %s", count, len(clips), repair)
    return clips


def _read_poses(entry: Entry) -> tuple[Poses, list[str]]:
    if entry.path.suffix.lower() == ".bvh":
        return prepare_poses(parse_bvh(read_text(entry.path, "clip")))
    poses, repairs = prepare_poses(_read_array(entry))
    if not entry.skeleton and not has_like_arms(poses):
        raise MotionError(
            "it names no skeleton, and its arms do not fit the joint order that its joint count suggests. "
            f"Order the joints as {' or '.join(LAYOUTS)} does, and name that in a skeleton column"
        )
    return poses, repairs


def _read_array(entry: Entry) -> Motion:
    try:
        positions = np.lib.format.open_memmap(entry.path, mode="r")
    except ValueError as error:
        raise MotionError(f"it is not a whole NumPy array of numbers ({error})") from None
    if positions.ndim != 3 or positions.shape[2] != 3 or positions.dtype.kind not in "fiu":
        raise MotionError(f"it is a {positions.dtype} array of shape {positions.shape}, not frames x joints x 3")
    frames, joints, _ = positions.shape
    check_size(frames, joints)
    layouts = {name: names for name, names in LAYOUTS.items() if entry.skeleton in ("", name)}
    for names in layouts.values():
        if len(names) == joints:
            return Motion(positions, names, entry.fps)
    expected = " and ".join(f"{name} has {len(names)}" for name, names in layouts.items())
    raise MotionError(f"it has {joints} joints, while {expected}")
