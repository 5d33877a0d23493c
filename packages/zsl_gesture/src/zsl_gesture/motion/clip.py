"""A motion as its file gives it."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

Array = NDArray[Any]

MOST_FRAMES = 1_000_000
MOST_JOINTS = 1000
_MOST_POSITIONS = 200_000_000


class MotionError(Exception):
    """Why a motion cannot be used, worded to follow the file's name."""


class Motion(NamedTuple):
    positions: Array  # frames x joints x 3
    joint_names: tuple[str, ...]
    fps: float


def check_size(frames: int, joints: int) -> None:
    if frames > MOST_FRAMES or joints > MOST_JOINTS or frames * joints > _MOST_POSITIONS:
        raise MotionError(
            f"it has {frames:,} frames of {joints:,} joints, over the limit of {MOST_FRAMES:,} frames, "
            f"{MOST_JOINTS:,} joints and {_MOST_POSITIONS:,} positions in all"
        )
