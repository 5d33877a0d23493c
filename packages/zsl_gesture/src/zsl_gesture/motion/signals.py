"""Body signals: directions and distances that mean the same on skeletons of any size."""

from typing import NamedTuple

import numpy as np

from zsl_gesture.motion.clip import Array
from zsl_gesture.motion.poses import ELBOWS, SHOULDERS, WRISTS, length, unit
from zsl_gesture.motion.skeleton import Joint

_SIDEWAYS_AND_FORWARD = [0, 2]
_COINCIDENT = 1e-4


class BodySignals(NamedTuple):
    """Each is frames x some signals. A tilt is sideways and forward: against the vertical, then against the chest.

    Only the last two read the neck and the spine, and are NaN where that joint was placed between others.
    """

    lean_and_twist: Array
    head_tilt: Array  # Seen from between the shoulders.
    hand_places: Array
    arm_directions: Array
    distances: Array  # Between the elbows, between the hands, and of each hand to the head and the pelvis.
    elbow_bends: Array
    neck: Array  # The head's tilt as seen from it, and the collarbones' directions.
    spine: Array


# How far the signals of each group typically spread in a data set.
TYPICAL_SPREADS = (0.08, 0.09, 0.14, 0.25, 0.16, 0.4, 0.08, 0.08)


def body_signals(poses: Array) -> tuple[BodySignals, Array]:
    """The signals, and frames x some vectors x 3 whose speeds matter. Limbs are directions, whatever their length."""
    limbs = np.concatenate([poses[:, ELBOWS] - poses[:, SHOULDERS], poses[:, WRISTS] - poses[:, ELBOWS]], axis=1)
    chest = poses[:, SHOULDERS].mean(axis=1, keepdims=True)
    size = np.median(length(chest) + length(limbs).sum(axis=1, keepdims=True)) / 2.7
    poses, chest, arms = poses / size, chest / size, unit(limbs)
    head, neck, spine = (poses[:, [joint]] for joint in (Joint.HEAD, Joint.NECK, Joint.SPINE))
    hands, up, to_head = poses[:, WRISTS], unit(chest), unit(head - chest)
    across = -np.diff(poses[:, SHOULDERS], axis=1)
    left = unit(across - (across * up).sum(axis=-1, keepdims=True) * up)
    to_chest = np.concatenate([left, up, np.cross(left, up)], axis=1).swapaxes(1, 2)

    def unless_at(joint: Array, stand_in: Array, directions: Array) -> Array:
        return unit(directions) * (np.nan if np.abs(joint - stand_in).max() < _COINCIDENT else 1)

    from_neck = unless_at(neck, chest, np.concatenate([head, poses[:, SHOULDERS]], axis=1) - neck)
    back = unless_at(spine, neck / 2, np.concatenate([spine, neck - spine], axis=1))

    def join(*parts: Array) -> Array:
        return np.hstack([part.reshape(len(poses), -1) for part in parts])

    def tilt(direction: Array) -> Array:
        return join(direction[..., _SIDEWAYS_AND_FORWARD], (direction @ to_chest)[..., _SIDEWAYS_AND_FORWARD])

    signals = BodySignals(
        join(up[..., _SIDEWAYS_AND_FORWARD], left[..., 1:]),
        tilt(to_head),
        join((hands - chest) @ to_chest, hands[..., 1]),
        join(arms @ to_chest),
        join(*map(length, (np.diff(poses[:, ELBOWS], axis=1), np.diff(hands, axis=1), hands - head, hands))),
        (arms[:, :2] * arms[:, 2:]).sum(axis=-1),
        join(tilt(from_neck[:, :1]), (from_neck[:, 1:] @ to_chest)[..., 1:]),
        tilt(back[:, :1]),
    )
    return signals, np.concatenate([up, to_head, arms, hands, from_neck, from_neck @ to_chest, back], axis=1)
