"""The 18 affective features: nine of posture and nine of motion, each a mean over the clip."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zsl_gesture.motion.poses import FPS, Poses, length
from zsl_gesture.motion.skeleton import Joint

POSTURE_FEATURES = (
    "volume",
    "angle_between_shoulders",
    "angle_left_shoulder",
    "angle_right_shoulder",
    "angle_lean",
    "angle_head",
    "distance_left_hand",
    "distance_right_hand",
    "area_hands_neck",
)
AFFECTIVE_FEATURES = POSTURE_FEATURES + tuple(
    f"{order}_{part}" for order in ("speed", "acceleration", "jerk") for part in ("left_hand", "right_hand", "head")
)


def affective_features(poses: Poses) -> NDArray[np.float32]:
    """The features in the order of `AFFECTIVE_FEATURES`. Angles are in radians and time in seconds."""
    joints = poses.astype(float).swapaxes(0, 1)
    (pelvis, spine, neck, head, left_shoulder, left_elbow, left_hand, right_shoulder, right_elbow, right_hand) = joints
    posture = [
        np.ptp(joints, axis=0).prod(axis=-1),
        _angle(left_shoulder - neck, right_shoulder - neck),
        _angle(neck - left_shoulder, left_elbow - left_shoulder),
        _angle(neck - right_shoulder, right_elbow - right_shoulder),
        _angle(head - pelvis, np.array([0.0, 1.0, 0.0])),
        _angle(head - neck, spine - neck),
        length(left_hand - pelvis),
        length(right_hand - pelvis),
        length(np.cross(left_hand - neck, right_hand - neck)) / 2,
    ]
    tracks = joints[[Joint.LEFT_WRIST, Joint.RIGHT_WRIST, Joint.HEAD]]
    motion = [length(np.diff(tracks, order, axis=1)).mean(axis=1) * FPS**order for order in (1, 2, 3)]
    return np.concatenate([np.mean(posture, axis=1), *motion], dtype=np.float32)


def _angle(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    return np.arctan2(length(np.cross(first, second)), (first * second).sum(axis=-1))
