"""Stick figures of a pose: as lines for a figure, and as text for a terminal."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zsl_gesture.motion.skeleton import BONES, Joint

_ROWS = 14
_MARKS = {Joint.HEAD: "O", Joint.LEFT_WRIST: "L", Joint.RIGHT_WRIST: "R"}


def project(poses: NDArray[Any], degrees: float) -> NDArray[Any]:
    """As a viewer sees them who has walked that far round from the front towards the actor's right."""
    angle = np.radians(degrees)
    return poses @ np.array([[np.cos(angle), 0], [0, 1], [np.sin(angle), 0]])


def text_picture(pose: NDArray[Any]) -> str:
    """From the front and, facing right, from the side. O is the head, and L and R are the wrists."""
    scale = (_ROWS - 1) / np.ptp(pose, axis=0).max()
    front, side = (_draw(project(pose, degrees) * scale) for degrees in (0, 90))
    return "\n".join(f"{left}      {right}".rstrip() for left, right in zip(front, side, strict=True))


def _draw(points: NDArray[Any]) -> list[str]:
    # A character is twice as high as it is wide.
    cells = np.column_stack([points[:, 1].max() - points[:, 1], 2 * (points[:, 0] - points[:, 0].min())])
    grid = np.full(cells.max(axis=0).round().astype(int) + 1, " ")
    for parent, child in BONES:
        grid[tuple(np.linspace(cells[parent], cells[child], 4 * _ROWS).round().astype(int).T)] = "."
    for joint in sorted(Joint, key=_MARKS.__contains__):
        grid[tuple(cells[joint].round().astype(int))] = _MARKS.get(joint, "o")
    return ["".join(row) for row in grid]
