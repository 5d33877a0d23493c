import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from zsl_gesture.motion import files
from zsl_gesture.motion.bvh import parse_bvh
from zsl_gesture.motion.clip import MotionError

ARM = """HIERARCHY
ROOT Hips
{
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Upper Arm
  {
    OFFSET 2 0 0
    CHANNELS 3 Zrotation Xrotation Yrotation
    JOINT Hand
    {
      OFFSET 1 0 0
      CHANNELS 0
      End Site
      {
        OFFSET 9 9 9
      }
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.008333
0 0 0 0 0 0 0 0 0
10 20 30 90 0 0 90 0 0
"""


@pytest.mark.parametrize(
    "text", [ARM, ARM.replace("\n", "\r\n"), ARM.replace("  ", "\t") + "\n\n", ARM.replace("Hips\n{", "Hips {")]
)
def test_two_quarter_turns_by_hand(text):
    motion = parse_bvh(text)
    assert (motion.joint_names, motion.fps) == (("Hips", "Upper Arm", "Hand"), 120)
    expected = [[[0, 0, 0], [2, 0, 0], [3, 0, 0]], [[10, 20, 30], [10, 22, 30], [9, 22, 30]]]
    np.testing.assert_allclose(motion.positions, expected, atol=1e-12)


@given(st.integers(0, 10**6), st.integers(1, 8))
def test_any_tree_and_channel_order_agrees_with_scipy(seed, count):
    generator = np.random.default_rng(seed)
    lines, columns, expected = ["HIERARCHY"], [], []
    ancestors = [(np.zeros(3), Rotation.identity())]
    for number in range(count):
        while len(ancestors) > 2 and generator.random() < 0.4:
            ancestors.pop()
            lines.append("}")
        order, offset = "".join(generator.permutation(list("XYZ"))), generator.normal(size=3)
        angles, moves = generator.uniform(-180, 180, (4, 3)), generator.random() < 0.5
        translation = generator.normal(size=(4, 3)) if moves else np.tile(offset, (4, 1))
        channels = [f"{axis}position" for axis in "XYZ" * moves] + [f"{axis}rotation" for axis in order]
        lines += [f"{'JOINT' if number else 'ROOT'} j{number}", "{", "OFFSET {} {} {}".format(*offset)]
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        columns += [translation, angles] if moves else [angles]
        position, rotation = ancestors[-1]
        expected.append(position + rotation.apply(translation))
        ancestors.append((expected[-1], rotation * Rotation.from_euler(order, angles, degrees=True)))
    lines += ["}"] * (len(ancestors) - 1) + ["MOTION", "Frames: 4", "Frame Time: 0.04"]
    lines += [" ".join(map(str, row)) for row in np.hstack(columns)]
    np.testing.assert_allclose(parse_bvh("\n".join(lines)).positions, np.stack(expected, axis=1), atol=1e-9)


def test_windows_nan_spoils_only_the_joints_below_it():
    positions = parse_bvh(ARM.replace("90 0 0\n", "-1.#IND00 0 0\n")).positions
    assert np.isnan(positions).any(axis=-1).tolist() == [[False] * 3, [False, False, True]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Frames: 2", "Frames: 3", "promises 3 frames"),
        ("Frames: 2", "Frames: 999999999999", "over the limit"),
        ("0.008333", "0", "Frame Time"),
        ("CHANNELS 3 Z", "CHANNELS 3 W", "Upper Arm has the channels"),
        ("}\nMOTION", "MOTION", "unclosed brace"),
        ("MOTION", "", "no MOTION section"),
    ],
)
def test_a_broken_file_names_the_cause(old, new, message):
    with pytest.raises(MotionError, match=message):
        parse_bvh(ARM.replace(old, new))


def test_every_truncation_is_refused():
    for length in range(len(ARM) - 1):
        with pytest.raises(MotionError):
            parse_bvh(ARM[:length])


def test_the_cache_knows_a_file_by_its_content_and_not_by_its_name_or_date(tmp_path, monkeypatch):
    monkeypatch.setenv("HIDDEN_STATE_CACHE", str(tmp_path / "cache"))
    parsed, path = [], tmp_path / "arm.bvh"
    monkeypatch.setattr(files, "parse_bvh", lambda text: parsed.append(text) or parse_bvh(text))
    texts = [ARM.replace("Hand", "Händchen"), ARM.replace("Hand", "Händchen").replace("10 20", "11 20")]
    for text in texts * 2:
        path.write_text(text, encoding="utf-8")
        os.utime(path, (0, 0))
        np.testing.assert_equal(files.read_bvh(path), parse_bvh(text))
    assert parsed == texts
