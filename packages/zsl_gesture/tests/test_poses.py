import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hidden_state_tools.errors import UserError
from zsl_gesture.motion.affect import AFFECTIVE_FEATURES, affective_features
from zsl_gesture.motion.clip import Motion, MotionError
from zsl_gesture.motion.poses import middle_poses, upper_body
from zsl_gesture.motion.skeleton import LAYOUTS, Joint, find_joints, parse_joint_map
from zsl_gesture.motion.synthesis import simulate_gesture

GESTURE = simulate_gesture(np.array([0.2, -0.5, 0.3]), 175, np.random.default_rng(0)).astype(float)
# The left arm points sideways, and the right hangs down and then points forward.
POSE = np.array(
    [[0, 0, 0], [0, 1, 0], [0, 2, 0], [0, 3, 1], [1, 2, 0], [2, 2, 0], [3, 2, 0], [-1, 2, 0], [-1, 1, 0], [-1, 1, 1]],
    float,
)


def prepare(positions, fps=30):
    joints, repairs = upper_body(Motion(positions, LAYOUTS["upper10"], fps))
    poses, cut = middle_poses(joints)
    return poses, repairs + cut


def features(poses):
    return dict(zip(AFFECTIVE_FEATURES, affective_features(poses), strict=True))


def test_posture_features_by_hand():
    values = list(features(np.tile(POSE, (10, 1, 1))).values())
    angles = [np.pi, np.pi, np.pi / 2, np.arctan(1 / 3), 3 * np.pi / 4]
    assert values == pytest.approx([4 * 3 * 1, *angles, 13**0.5, 3**0.5, 18**0.5 / 2] + [0] * 9)


def test_motion_features_of_a_circling_hand():
    poses, phase = np.tile(POSE, (300, 1, 1)), 2 * np.arange(300) / 30
    poses[:, Joint.RIGHT_WRIST, :2] += 0.5 * np.column_stack([np.cos(phase), np.sin(phase)])
    moving = {name: value for name, value in list(features(poses).items())[9:] if value}
    assert moving == pytest.approx(
        {"speed_right_hand": 1, "acceleration_right_hand": 2, "jerk_right_hand": 4}, rel=2e-3
    )


@given(st.floats(0, 360), st.integers(0, 23), st.floats(0.001, 100), st.floats(-1000, 1000))
def test_place_heading_up_axis_and_units_change_nothing(heading, axes, scale, shift):
    rotation = Rotation.create_group("O")[axes] * Rotation.from_euler("y", heading, degrees=True)
    moved = GESTURE @ rotation.as_matrix().T * scale + shift
    np.testing.assert_allclose(prepare(moved)[0], prepare(GESTURE)[0], atol=1e-4)


def test_left_is_x_forward_is_z_and_a_lean_survives():
    leaning = POSE @ Rotation.from_euler("x", 30, degrees=True).as_matrix().T
    poses = prepare(np.tile(leaning, (10, 1, 1)))[0]
    np.testing.assert_allclose(poses[0], leaning * 3 / (8 + 2**0.5), atol=1e-6)


def test_another_frame_rate_gives_the_same_poses():
    def sampled(fps):
        return POSE + np.sin(np.arange(3 * fps + 1) / fps)[:, None, None] * 0.3 * (np.arange(10) == 6)[:, None]

    for fps in (24, 100, 120):
        np.testing.assert_allclose(prepare(sampled(fps), fps)[0], prepare(sampled(30))[0], atol=1e-4)


def test_repairs_restore_the_motion_and_are_reported():
    damaged = np.concatenate([GESTURE[:1], GESTURE])
    damaged[0, Joint.LEFT_WRIST] += 60
    damaged[20, Joint.HEAD], damaged[10] = np.nan, 0
    (poses, repairs), (expected, none) = prepare(damaged), prepare(GESTURE)
    np.testing.assert_allclose(poses, expected, atol=0.005)
    assert (len(repairs), none) == (2, [])
    long, repairs = prepare(np.tile(POSE, (900, 1, 1)))
    assert (len(long), repairs) == (510, ["cut to the middle 17 s"])


@pytest.mark.parametrize(
    ("positions", "message"),
    [(GESTURE[:1], "too short: 1 frame,"), (GESTURE * np.nan, "NaN"), (GESTURE * 0, "no length")],
)
def test_unusable_motion_is_refused(positions, message):
    with pytest.raises(MotionError, match=message):
        prepare(positions)


@pytest.mark.parametrize(
    "names",
    [
        "mixamorig:Hips mixamorig:Spine mixamorig:Neck mixamorig:Head LeftArm LeftForeArm LeftHand "
        "RightArm RightForeArm RightHand LeftShoulder RightShoulder",
        "hip abdomen neck head lShldr lForeArm lHand rShldr rForeArm rHand lCollar rCollar",
        "pelvis spine_01 neck_01 head upperarm_l lowerarm_l hand_l upperarm_r lowerarm_r hand_r clavicle_l",
        "Bip01_Pelvis Bip01_Spine Bip01_Neck Bip01_Head Bip01_L_UpperArm Bip01_L_Forearm Bip01_L_Hand "
        "Bip01_R_UpperArm Bip01_R_Forearm Bip01_R_Hand",
    ],
)
def test_joints_are_found_under_other_producers_names(names):
    assert find_joints(tuple(names.split())).indices == tuple((index,) for index in range(10))


def test_missing_joints_are_named():
    with pytest.raises(MotionError, match="no joint for the head, right wrist"):
        find_joints(tuple(name for name in LAYOUTS["xsens23"] if name not in ("Head", "RightWrist")))


def test_a_frame_rate_that_stretches_a_clip_over_days_is_refused():
    with pytest.raises(MotionError, match="over the limit"):
        prepare(GESTURE, fps=1e-6)


def test_left_handed_axes_are_repaired_and_hands_behind_the_back_are_not():
    poses, repairs = prepare(GESTURE[..., [0, 2, 1]])
    np.testing.assert_allclose(poses, prepare(GESTURE)[0], atol=1e-5)
    assert repairs == ["left-handed coordinates made right-handed"]
    behind = POSE.copy()
    behind[4:] = [
        [0.7, 2, 0],
        [1, 1.15, -0.45],
        [0.25, 0.55, -0.7],
        [-0.7, 2, 0],
        [-1, 1.15, -0.45],
        [-0.25, 0.55, -0.7],
    ]
    assert prepare(np.tile(behind, (10, 1, 1)))[1] == []


def test_mediapipe_joints_lie_between_hips_shoulders_and_ears():
    positions = np.random.default_rng(0).normal(size=(2, 33, 3))
    sources = find_joints(LAYOUTS["mediapipe33"])
    between = [(23, 24), (11, 12, 23, 24), (11, 12), (7, 8), (11,), (13,), (15,), (12,), (14,), (16,)]
    np.testing.assert_allclose(sources.select(positions), np.stack([positions[:, own].mean(1) for own in between], 1))
    assert sources.stand_ins == ("pelvis", "spine", "neck", "head")
    assert [own for (own,) in find_joints(LAYOUTS["h36m17"]).indices] == [0, 7, 8, 10, 11, 12, 13, 14, 15, 16]


@given(st.permutations(range(10)), st.sampled_from([" ", "_", "-", ""]), st.booleans())
def test_a_joint_map_names_joints_in_any_spelling_by_name_or_number(order, gap, by_name):
    names = tuple(f"Bone {number}" for number in range(10))
    items = [
        f" {joint.title.replace(' ', gap).title()} = {names[index].upper() if by_name else index}"
        for joint, index in zip(Joint, order, strict=True)
    ]
    joint_map = parse_joint_map([",".join(items[:4]), *items[4:]])
    assert find_joints(names, joint_map).indices == tuple((index,) for index in order)


@pytest.mark.parametrize(
    ("item", "message"), [("neck", "cannot read"), ("nek=1", "Did you mean 'neck'"), ("neck=Nape", "no joint 'Nape'")]
)
def test_a_wrong_joint_map_is_refused(item, message):
    with pytest.raises((UserError, MotionError), match=message):
        find_joints(LAYOUTS["upper10"], parse_joint_map([item]))
