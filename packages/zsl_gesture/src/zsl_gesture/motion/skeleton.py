"""The paper's ten upper-body joints, and how to find them in other skeletons."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hidden_state_tools.errors import UserError, unknown_name
from zsl_gesture.motion.clip import MotionError


class Joint(IntEnum):
    PELVIS = 0
    SPINE = 1
    NECK = 2
    HEAD = 3
    LEFT_SHOULDER = 4
    LEFT_ELBOW = 5
    LEFT_WRIST = 6
    RIGHT_SHOULDER = 7
    RIGHT_ELBOW = 8
    RIGHT_WRIST = 9

    @property
    def title(self) -> str:
        return self.name.lower().replace("_", " ")


# (parent, child), the parent being nearer the pelvis.
BONES = ((0, 1), (1, 2), (2, 3), (2, 4), (4, 5), (5, 6), (2, 7), (7, 8), (8, 9))


def _both_sides(*parts: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for part in parts for side in ("left", "right"))


# The joint order of arrays, which carry no names.
LAYOUTS = {
    "upper10": tuple(joint.name.lower() for joint in Joint),
    "xsens23": (
        "Hips", "Chest", "Chest2", "Chest3", "Chest4", "Neck", "Head",
        "RightCollar", "RightShoulder", "RightElbow", "RightWrist",
        "LeftCollar", "LeftShoulder", "LeftElbow", "LeftWrist",
        "RightHip", "RightKnee", "RightAnkle", "RightToe", "LeftHip", "LeftKnee", "LeftAnkle", "LeftToe",
    ),
    # VideoPose3D's output. Human3.6M calls the base of the neck "thorax".
    "h36m17": (
        "hip", "right_hip", "right_knee", "right_foot", "left_hip", "left_knee", "left_foot",
        "spine", "neck", "nose", "head",
        "left_shoulder", "left_elbow", "left_wrist", "right_shoulder", "right_elbow", "right_wrist",
    ),
    "mediapipe33": (
        "nose", "left_eye_inner", "left_eye", "left_eye_outer", "right_eye_inner", "right_eye", "right_eye_outer",
        "left_ear", "right_ear", "mouth_left", "mouth_right",
        *_both_sides("shoulder", "elbow", "wrist", "pinky", "index", "thumb"),
        *_both_sides("hip", "knee", "ankle", "heel", "foot_index"),
    ),
}  # fmt: skip
_OTHER_LAYOUT_NAMES = {"videopose3d": "h36m17", "h36m": "h36m17", "mediapipe": "mediapipe33"}

# Best first. Where a skeleton has an "Arm", its "Shoulder" is the collarbone.
_NAMES = {
    "pelvis": ("hips", "hip", "pelvis"),
    "neck": ("neck", "neck1", "neck01"),
    "head": ("head", "neck2", "neck1"),
    "shoulder": ("upperarm", "uparm", "arm", "shldr", "shoulder"),
    "elbow": ("elbow", "forearm", "lowerarm", "lowarm"),
    "wrist": ("wrist", "hand"),
    "hip": ("hip", "upleg", "upperleg", "thigh"),
    "ear": ("ear",),
}
_TRUNK = re.compile(r"(spine|chest|upperchest|abdomen|lowerback|thorax|torso)\d*")
_RIG_PREFIX = re.compile(r"^(.*:|mixamorig\d*|bip0*1|cc_base|def-)", re.IGNORECASE)

# A user's choice of sources: for some joints, the names or numbers whose mean it is.
JointMap = tuple[tuple[Joint, tuple[str, ...]], ...]


class JointSources(NamedTuple):
    """For each `Joint`, the joints of a skeleton whose mean it is."""

    indices: tuple[tuple[int, ...], ...]
    stand_ins: tuple[str, ...]  # The joints that the skeleton lacks, and that lie between others.

    def select(self, positions: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.stack([positions[:, own].mean(axis=1, dtype=float) for own in self.indices], axis=1)


def layout_name(name: str) -> str:
    plain = _OTHER_LAYOUT_NAMES.get(_plain(name), _plain(name))
    if plain not in LAYOUTS:
        raise unknown_name("skeleton", name, [*LAYOUTS, *_OTHER_LAYOUT_NAMES])
    return plain


def parse_joint_map(items: Sequence[str]) -> JointMap:
    """From items such as `neck=Spine3` or `pelvis=11+12,head=0`."""
    joints, chosen = {_plain(joint.name): joint for joint in Joint}, {}
    for item in filter(str.strip, ",".join(items).split(",")):
        name, _, listed = item.partition("=")
        sources = tuple(source.strip() for source in listed.split("+"))
        if not all(sources):
            raise UserError(f"--joint-map cannot read '{item.strip()}'. Write neck=Spine3, or pelvis=11+12 for a mean.")
        if _plain(name) not in joints:
            raise unknown_name("joint", name.strip(), LAYOUTS["upper10"], where="in --joint-map")
        chosen[joints[_plain(name)]] = sources
    return tuple(chosen.items())


@cache
def find_joints(joint_names: tuple[str, ...], joint_map: JointMap = ()) -> JointSources:
    """Where each `Joint` is among a skeleton's names, whatever their case, punctuation or rig prefix."""
    plain = [_plain(_RIG_PREFIX.sub("", name)) for name in joint_names]
    found = {joint: tuple(_index(source, joint_names) for source in sources) for joint, sources in joint_map}

    def first(spellings: Sequence[str]) -> tuple[int, ...]:
        return tuple(plain.index(name) for name in spellings if name in plain)[:1]

    def between(*ends: tuple[int, ...]) -> tuple[int, ...]:
        # Repeats give each end the same weight in the mean.
        return tuple(index for own, other in (ends, ends[::-1]) for index in own * len(other))

    def both(part: str) -> tuple[int, ...]:
        return between(first(_spellings(f"left_{part}")), first(_spellings(f"right_{part}")))

    trunk = [name for name in plain if _TRUNK.fullmatch(name)]
    for joint in Joint:
        spellings = trunk[len(trunk) // 2 :] if joint is Joint.SPINE else _spellings(joint.name.lower())
        found.setdefault(joint, first(spellings))
    if found[Joint.HEAD] == found[Joint.NECK]:
        found[Joint.HEAD] = ()
    stand_ins = tuple(joint.title for joint in Joint if not found[joint])
    found[Joint.PELVIS] = found[Joint.PELVIS] or both("hip")
    found[Joint.HEAD] = found[Joint.HEAD] or both("ear")
    found[Joint.NECK] = found[Joint.NECK] or between(found[Joint.LEFT_SHOULDER], found[Joint.RIGHT_SHOULDER])
    found[Joint.SPINE] = found[Joint.SPINE] or between(found[Joint.PELVIS], found[Joint.NECK])
    if missing := [joint.title for joint in Joint if not found[joint]]:
        raise MotionError(
            f"its skeleton has no joint for the {', '.join(missing)}. If one goes by another name, give it as in "
            f"--joint-map {missing[-1].replace(' ', '_')}=NAME. Its joints are {', '.join(joint_names)}"
        )
    return JointSources(tuple(found[joint] for joint in Joint), stand_ins)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _index(source: str, joint_names: Sequence[str]) -> int:
    folded = [name.casefold() for name in joint_names]
    if source.casefold() in folded:
        return folded.index(source.casefold())
    if source.isdecimal() and int(source) < len(joint_names):
        return int(source)
    raise MotionError(f"it has no joint '{source}', which --joint-map names. Its joints are {', '.join(joint_names)}")


def _spellings(joint: str) -> list[str]:
    side, _, part = joint.rpartition("_")
    return [
        spelling for name in _NAMES[part] for spelling in (side + name, side[:1] + name, name + side, name + side[:1])
    ]
