"""From a motion in any units, axes and frame rate to the poses that the networks read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zsl_gesture.motion.clip import Motion, MotionError
from zsl_gesture.motion.skeleton import BONES, Joint, upper_body_indices

FPS = 30
MOST_POSE_FRAMES = 510
FEWEST_POSE_FRAMES = 8
_PARENTS, _CHILDREN = np.array(BONES).T
_ARM_BONES = [BONES.index(bone) for bone in ((4, 5), (5, 6), (7, 8), (8, 9))]

Poses = NDArray[np.float32]  # frames x 10 x 3


def prepare_poses(motion: Motion) -> tuple[Poses, list[str]]:
    """The ten joints at 30 frames a second, normalised, and the repairs that this took."""
    joints = np.asarray(motion.positions[:, upper_body_indices(motion.joint_names)], dtype=float)
    repairs = []
    if not np.isfinite(joints).all():
        joints = _fill_gaps(joints)
        repairs.append("missing values interpolated")
    if len(joints) > 2 and _starts_with_reference_pose(joints):
        joints = joints[1:]
        repairs.append("reference pose in the first frame dropped")
    times = np.arange(int((len(joints) - 1) * FPS / motion.fps + 1e-9) + 1)
    if len(times) < FEWEST_POSE_FRAMES:
        raise MotionError(f"it has {len(joints)} frames, and a gesture needs {FEWEST_POSE_FRAMES / FPS:.2f} s")
    if (excess := len(times) - MOST_POSE_FRAMES) > 0:
        times = times[excess // 2 :][:MOST_POSE_FRAMES]
        repairs.append(f"cut to the middle {MOST_POSE_FRAMES // FPS} s")
    return normalise(_sample(joints, times * motion.fps / FPS)), repairs


def normalise(joints: NDArray[Any]) -> Poses:
    """Remove position, heading, up axis and body size: x is the actor's left, y up and z forward.

    Up is the file's axis that lies nearest the trunk, not the trunk itself, so that a slump stays a slump.
    The unit is a third of the summed bone lengths, about 60 cm.
    """
    centred = joints - joints[:, [Joint.PELVIS]]
    trunk = centred[:, Joint.NECK].mean(axis=0)
    up = np.sign(trunk) * (np.arange(3) == np.abs(trunk).argmax())
    left = (centred[:, Joint.LEFT_SHOULDER] - centred[:, Joint.RIGHT_SHOULDER]).mean(axis=0)
    left -= (left @ up) * up
    if not (up.any() and left.any()):
        raise MotionError("its trunk has no length or its shoulders no width")
    left /= np.linalg.norm(left)
    size = np.median(_bone_lengths(centred), axis=0).sum() / 3
    return (centred @ np.array([left, up, np.cross(left, up)]).T / size).astype(np.float32)


def has_like_arms(poses: Poses) -> bool:
    """Whether both arms have the same, human proportions. Joints in a wrong order rarely do."""
    upper_and_fore = np.median(_bone_lengths(poses), axis=0)[_ARM_BONES]
    left, right = upper_and_fore.reshape(2, 2)
    return bool(np.allclose(left, right, rtol=0.25) and upper_and_fore.max() < 2 * upper_and_fore.min())


def _bone_lengths(joints: NDArray[Any]) -> NDArray[Any]:
    return np.linalg.norm(joints[:, _CHILDREN] - joints[:, _PARENTS], axis=-1)


def _fill_gaps(joints: NDArray[Any]) -> NDArray[Any]:
    frames = np.arange(len(joints))
    tracks = joints.reshape(len(joints), -1).T
    known = np.isfinite(tracks)
    if known.mean(axis=1).min() < 0.5:
        raise MotionError("an upper-body joint is missing (NaN) in more than half of its frames")
    filled = [np.interp(frames, frames[ok], track[ok]) for track, ok in zip(tracks, known, strict=True)]
    return np.stack(filled, axis=1).reshape(joints.shape)


def _starts_with_reference_pose(joints: NDArray[Any]) -> bool:
    """Exporters often put a T-pose first. It shows as a jump far beyond the motion's own steps."""
    steps = np.linalg.norm(np.diff(joints, axis=0), axis=-1).max(axis=1)
    return bool(steps[0] > 4 * np.quantile(steps[1:], 0.95) and steps[0] > 2 * _bone_lengths(joints[:1]).mean())


def _sample(joints: NDArray[Any], frames: NDArray[Any]) -> NDArray[Any]:
    """Linear interpolation at fractional frame numbers."""
    before = np.minimum(frames.astype(int), len(joints) - 2)
    share = (frames - before)[:, None, None]
    return (1 - share) * joints[before] + share * joints[before + 1]
