"""The paper's ten upper-body joints, and how to find them in other skeletons."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import cache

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


# (parent, child), the parent being nearer the pelvis.
BONES = ((0, 1), (1, 2), (2, 3), (2, 4), (4, 5), (5, 6), (2, 7), (7, 8), (8, 9))

# The joint order of arrays, which carry no names.
LAYOUTS = {
    "upper10": tuple(joint.name.lower() for joint in Joint),
    "xsens23": (
        "Hips", "Chest", "Chest2", "Chest3", "Chest4", "Neck", "Head",
        "RightCollar", "RightShoulder", "RightElbow", "RightWrist",
        "LeftCollar", "LeftShoulder", "LeftElbow", "LeftWrist",
        "RightHip", "RightKnee", "RightAnkle", "RightToe", "LeftHip", "LeftKnee", "LeftAnkle", "LeftToe",
    ),
}  # fmt: skip

# Best first. Where a skeleton has an "Arm", its "Shoulder" is the collarbone.
_NAMES = {
    "pelvis": ("hips", "hip", "pelvis"),
    "neck": ("neck", "neck1", "neck01"),
    "head": ("head",),
    "shoulder": ("upperarm", "uparm", "arm", "shldr", "shoulder"),
    "elbow": ("elbow", "forearm", "lowerarm", "lowarm"),
    "wrist": ("wrist", "hand"),
}
_TRUNK = re.compile(r"(spine|chest|upperchest|abdomen|lowerback|thorax)\d*")


@cache
def upper_body_indices(joint_names: Sequence[str]) -> list[int]:
    """Where each `Joint` is among a skeleton's names, whatever their case, punctuation or `rig:` prefix."""
    plain = [re.sub(r"[^a-z\d]", "", name.rpartition(":")[2].lower()) for name in joint_names]
    trunk = [name for name in plain if _TRUNK.fullmatch(name)]
    indices, missing = [], []
    for joint in Joint:
        candidates = trunk[len(trunk) // 2 :] if joint is Joint.SPINE else _spellings(joint)
        if found := next((name for name in candidates if name in plain), None):
            indices.append(plain.index(found))
        else:
            missing.append(joint.name.lower().replace("_", " "))
    if missing:
        raise MotionError(
            f"its skeleton has no joint for the {', '.join(missing)}. Its joints are {', '.join(joint_names)}"
        )
    return indices


def _spellings(joint: Joint) -> list[str]:
    side, _, part = joint.name.lower().rpartition("_")
    return [
        spelling for name in _NAMES[part] for spelling in (side + name, side[:1] + name, name + side, name + side[:1])
    ]
