"""BVH text to joint positions.

Written here because pybvh refuses files with position channels on every joint or with Windows' spelling of
NaN, both common, and bvhio works out positions frame by frame in Python.
"""

import re
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from zsl_gesture.motion.clip import Motion, MotionError, check_size

_MOTION_HEADER = re.compile(r"\bMOTION\s+Frames:\s*(\d+)\s+Frame\s+Time:\s*(\S+)", re.IGNORECASE)
_KEYWORD = re.compile(r"[{}]|\b(?:ROOT|JOINT|End\s+Site|OFFSET|CHANNELS)\b[^\r\n{}]*", re.IGNORECASE)
_CHANNEL = re.compile(r"[xyz](rotation|position)")
_WINDOWS_NAN = re.compile(r"1\.#\w+")


@dataclass
class _Joint:
    name: str
    parent: int
    offset: tuple[float, ...] = (0, 0, 0)
    channels: list[str] = field(default_factory=list)


def parse_bvh(text: str) -> Motion:
    """World positions of every joint in every frame. A value that is not a number yields NaN positions."""
    header = _MOTION_HEADER.search(text)
    if header is None:
        raise MotionError("it is not BVH: there is no MOTION section with Frames and Frame Time")
    try:
        joints = _parse_hierarchy(text[: header.start()])
        frames, frame_time = int(header[1]), _number(header[2])
        check_size(frames, len(joints))
        rows = text[header.end() :]
        if not rows.strip():
            raise MotionError("it has no frames")
        rows = rows.replace(",", ".")
        values = np.loadtxt((_WINDOWS_NAN.sub("nan", rows) if "#" in rows else rows).splitlines(), ndmin=2)
    except (ValueError, IndexError) as error:
        raise MotionError(f"it is cut short or is not valid BVH ({str(error).partition(';')[0]})") from None
    channels = sum(len(joint.channels) for joint in joints)
    if values.shape != (frames, channels):
        raise MotionError(
            f"its header promises {frames} frames of {channels} values, but it holds {len(values)} of {values.shape[1]}"
        )
    if not 1e-6 < frame_time < 1e6:
        raise MotionError(f"its Frame Time is {frame_time} s")
    # Frame times are stored rounded: 0.008333 means 120 frames a second.
    fps = 1 / frame_time
    fps = round(fps) if abs(fps - round(fps)) < 5e-4 * fps else fps
    return Motion(_forward_kinematics(joints, values), tuple(joint.name for joint in joints), fps)


def _number(text: str) -> float:
    return float(text.replace(",", "."))  # Some exporters follow the system's language.


def _parse_hierarchy(text: str) -> list[_Joint]:
    joints: list[_Joint] = []
    opened: list[int | None] = []  # None stands for an End Site.
    declared: int | None = None
    for statement in _KEYWORD.findall(text):
        keyword, *words = statement.split()
        keyword = keyword.upper()
        if keyword == "{":
            opened.append(declared)
        elif keyword == "}":
            opened.pop()
        elif keyword == "END":
            declared = None
        elif keyword in ("ROOT", "JOINT"):
            parent = opened[-1] if opened else -1
            if parent is None:
                raise ValueError("an End Site holds a joint")
            declared = len(joints)
            joints.append(_Joint(" ".join(words), parent))
        elif (owner := opened[-1]) is not None:
            _set_property(joints[owner], keyword, words)
    if opened or not joints:
        raise ValueError("the hierarchy has no joints, or an unclosed brace")
    return joints


def _set_property(joint: _Joint, keyword: str, words: list[str]) -> None:
    if keyword == "OFFSET":
        x, y, z = map(_number, words)
        joint.offset = x, y, z
        return
    joint.channels = [word.lower() for word in words[1:]]
    if int(words[0]) != len(joint.channels) or not all(map(_CHANNEL.fullmatch, joint.channels)):
        raise ValueError(f"the joint {joint.name} has the channels {' '.join(words)}")


def _forward_kinematics(joints: list[_Joint], values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rotations apply in the order of their channels. A position channel replaces the offset on its axis."""
    frames = len(values)
    radians = np.radians(values.T)
    columns = iter(zip(values.T, np.cos(radians), np.sin(radians), strict=True))
    # The last entry is the world, which the root's parent index -1 selects.
    positions = np.zeros((len(joints) + 1, 3, frames))
    world_axes = list(np.eye(3)[:, :, None])
    axes_of = [world_axes] * (len(joints) + 1)
    for index, joint in enumerate(joints):
        parent_axes = axes_of[joint.parent]
        axes, translation = list(parent_axes), list(joint.offset)
        for channel in joint.channels:
            value, cos, sin = next(columns)
            axis = "xyz".index(channel[0])
            if channel.endswith("position"):
                translation[axis] = value
            else:
                a, b = (axis + 1) % 3, (axis + 2) % 3
                axes[a], axes[b] = cos * axes[a] + sin * axes[b], cos * axes[b] - sin * axes[a]
        axes_of[index] = axes
        positions[index] = positions[joint.parent] + sum(map(np.multiply, parent_axes, translation))
    return positions[:-1].transpose(2, 0, 1)
