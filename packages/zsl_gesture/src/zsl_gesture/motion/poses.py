"""From a motion in any units, axes and frame rate to the poses that the models read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zsl_gesture.motion.clip import MOST_FRAMES, Motion, MotionError
from zsl_gesture.motion.skeleton import BONES, Joint, JointMap, find_joints

FPS = 30
MOST_POSE_FRAMES = 510
FEWEST_POSE_FRAMES = 8
_FARTHEST = 1e12  # In any unit. Some exporters write a lost marker as a huge number.
SHOULDERS, ELBOWS, WRISTS = (
    [Joint[f"{side}_{part}"] for side in ("LEFT", "RIGHT")] for part in ("SHOULDER", "ELBOW", "WRIST")
)
_PARENTS, _CHILDREN = np.array(BONES).T
_ARM_BONES = [BONES.index(bone) for bone in ((4, 5), (5, 6), (7, 8), (8, 9))]

Poses = NDArray[np.float32]  # frames x 10 x 3


def upper_body(motion: Motion, joint_map: JointMap = ()) -> tuple[NDArray[np.float64], list[str]]:
    """The ten joints at 30 frames a second, right-handed and in the file's units, and the repairs that this took."""
    sources = find_joints(motion.joint_names, joint_map)
    joints = sources.select(motion.positions)
    repairs = [f"{', '.join(sources.stand_ins)} placed between other joints"] if sources.stand_ins else []
    # Pose estimators' scripts write a frame without a person as zeros.
    if (absent := ~joints.any(axis=(1, 2))).any() and not absent.all():
        joints[absent] = np.nan
    joints[np.abs(joints) > _FARTHEST] = np.nan
    if np.isnan(joints).any():
        joints = _fill_gaps(joints)
        repairs.append("missing values interpolated")
    if len(joints) > 2 and _starts_with_reference_pose(joints):
        joints = joints[1:]
        repairs.append("reference pose in the first frame dropped")
    frames = int((len(joints) - 1) * FPS / motion.fps + 1e-9) + 1
    if frames > MOST_FRAMES:
        raise MotionError(f"at {motion.fps:g} frames a second it lasts over the limit of {MOST_FRAMES // FPS:,} s")
    if frames < FEWEST_POSE_FRAMES:
        count = f"{len(joints)} frame{'s' * (len(joints) != 1)}"
        raise MotionError(f"it is too short: {count}, where a gesture needs {FEWEST_POSE_FRAMES / FPS:.2f} s")
    joints = _sample(joints, np.arange(frames) * motion.fps / FPS)
    if _bends_elbows_backwards(normalise(joints[:: 1 + len(joints) // 50])):
        joints = -joints
        repairs.append("left-handed coordinates made right-handed")
    return joints, repairs


def middle_poses(joints: NDArray[Any]) -> tuple[Poses, list[str]]:
    """A clip as training reads it, and the repair if it was too long for that."""
    excess = max(len(joints) - MOST_POSE_FRAMES, 0)
    repairs = [f"cut to the middle {MOST_POSE_FRAMES // FPS} s"] if excess else []
    return normalise(joints[excess // 2 :][:MOST_POSE_FRAMES]), repairs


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
    size = bone_lengths(centred).sum() / 3
    return (centred @ np.array([left, up, np.cross(left, up)]).T / size).astype(np.float32)


def has_like_arms(poses: NDArray[Any]) -> bool:
    """Whether both arms have the same, human proportions. Joints in a wrong order rarely do."""
    upper_and_fore = bone_lengths(poses)[_ARM_BONES]
    left, right = upper_and_fore.reshape(2, 2)
    return bool(np.allclose(left, right, rtol=0.25) and upper_and_fore.max() < 2 * upper_and_fore.min())


def bones(joints: NDArray[Any]) -> NDArray[Any]:
    """Frames x `BONES` x 3: from each parent to its child."""
    return joints[:, _CHILDREN] - joints[:, _PARENTS]


def bone_lengths(joints: NDArray[Any]) -> NDArray[Any]:
    """The median over the frames."""
    return np.median(length(bones(joints)), axis=0)


def length(vectors: NDArray[Any]) -> NDArray[Any]:
    return np.linalg.norm(vectors, axis=-1)


def unit(vectors: NDArray[Any]) -> NDArray[Any]:
    """Scaled to length 1 along the last axis. A zero vector stays one."""
    return vectors / np.maximum(length(vectors), 1e-12)[..., None]


def _bends_elbows_backwards(poses: Poses) -> bool:
    """No person does, so forward has come out as backward: the file's axes are left-handed."""
    upper_arms, forearms = unit(poses[:, ELBOWS] - poses[:, SHOULDERS]), unit(poses[:, WRISTS] - poses[:, ELBOWS])
    bend = forearms - (forearms * upper_arms).sum(axis=-1, keepdims=True) * upper_arms
    reach = poses[:, WRISTS] - poses[:, SHOULDERS]
    # Hands behind the back meet only the second condition.
    return bool(bend[..., 2].mean() < -0.25 and reach[..., 2].mean() < -0.1)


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
    steps = length(np.diff(joints, axis=0)).max(axis=1)
    return bool(steps[0] > 2 * length(bones(joints[:1])).mean() and steps[0] > 4 * np.quantile(steps[1:], 0.95))


def _sample(joints: NDArray[Any], frames: NDArray[Any]) -> NDArray[Any]:
    """Linear interpolation at fractional frame numbers."""
    before = np.minimum(frames.astype(int), len(joints) - 2)
    share = (frames - before)[:, None, None]
    return (1 - share) * joints[before] + share * joints[before + 1]
