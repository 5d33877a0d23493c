"""Opens a motion file: BVH, or an array whose joint order is a known layout or a user's map."""

from pathlib import Path

import numpy as np

from hidden_state_tools.arrays import Arrays
from hidden_state_tools.cache import cached
from hidden_state_tools.files import read_text, text_file
from zsl_gesture.motion.bvh import parse_bvh
from zsl_gesture.motion.clip import Motion, MotionError, check_size
from zsl_gesture.motion.skeleton import LAYOUTS

CLIP_SUFFIXES = (".bvh", ".npy")


def is_array(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def read_bvh(path: Path) -> Motion:
    """Through the cache, which knows a file by its content."""

    def parsed() -> Arrays:
        positions, names, fps = parse_bvh(read_text(path, "clip"))
        return {
            "positions": positions,
            "names": np.frombuffer("\n".join(names).encode(), np.uint8),
            "fps": np.array([fps]),
        }

    arrays = cached("bvh-1", text_file(path, "clip").read_bytes(), parsed)
    return Motion(arrays["positions"], tuple(arrays["names"].tobytes().decode().split("\n")), arrays["fps"].item())


def read_motion(path: Path, skeleton: str, fps: float, mapped: bool) -> Motion:
    """`skeleton` and `fps` describe an array. With a joint map, an array's joints may be known by number alone."""
    if not is_array(path):
        return read_bvh(path)
    try:
        positions = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, OverflowError) as error:
        raise MotionError(f"it is cut short, or is not a NumPy array of numbers ({error})") from None
    if positions.ndim == 3 and positions.shape[1] == len(LAYOUTS["mediapipe33"]) and positions.shape[2] in (4, 5):
        positions = positions[..., :3]  # Visibility and presence follow x, y and z.
    if positions.ndim != 3 or positions.shape[2] != 3 or positions.dtype.kind not in "fiu":
        raise MotionError(f"it is a {positions.dtype} array of shape {positions.shape}, not frames x joints x 3")
    frames, joints, _ = positions.shape
    check_size(frames, joints)
    if mapped and not skeleton:
        return Motion(positions, tuple(map(str, range(joints))), fps)
    layouts = {name: names for name, names in LAYOUTS.items() if skeleton in ("", name)}
    for names in layouts.values():
        if len(names) == joints:
            return Motion(positions, names, fps)
    expected = ", ".join(f"{name} has {len(names)}" for name, names in layouts.items())
    raise MotionError(f"it has {joints} joints, while {expected}. Name the joints of another layout with --joint-map")
