"""Reads each clip once, into normalised poses."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hidden_state_tools.console import log, track
from hidden_state_tools.errors import UserError
from zsl_gesture.datasets.manifest import Entry
from zsl_gesture.motion.clip import Motion, MotionError
from zsl_gesture.motion.descriptors import Gesture
from zsl_gesture.motion.files import is_array, read_motion
from zsl_gesture.motion.poses import has_like_arms, middle_poses, upper_body
from zsl_gesture.motion.skeleton import LAYOUTS, layout_name, parse_joint_map
from zsl_gesture.settings import ClipSettings

Read = TypeVar("Read")
_MOST_PROBLEMS_NAMED = 10


@dataclass(frozen=True, eq=False)
class Clip(Gesture):
    name: str
    label: str
    actor: str
    recording: str
    simulated: bool
    repairs: tuple[str, ...] = ()
    path: Path | None = None  # A stored clip has none.

    @cached_property
    def fingerprint(self) -> str:
        """Equal for exact copies of one motion, whatever their files are called."""
        return hashlib.sha256(self.poses.tobytes()).hexdigest()[:24]


class Recording(NamedTuple):
    """A file as it was read, and its upper body at full length."""

    motion: Motion
    joints: NDArray[np.float64]
    repairs: list[str]


class ClipReader:
    def __init__(self, settings: ClipSettings) -> None:
        self.joint_map = parse_joint_map(settings.joint_map)
        self._skeleton = layout_name(settings.skeleton) if settings.skeleton else ""
        self._fps, self._skip_broken = settings.fps, settings.skip_broken
        self.problems: list[str] = []

    def usable(self, entries: Sequence[Entry], read: Callable[[Entry, Recording], Read]) -> Iterator[Read]:
        """What `read` makes of each clip that can be used. The others are noted in `problems`."""
        for entry in track(entries, "Reading clips"):
            try:
                with naming(entry):
                    result = read(entry, self._recording(entry))
            except UserError as error:
                self.problems.append(str(error))
            else:
                yield result

    def report_problems(self, clips: int) -> None:
        """Raises them, unless the user has accepted that some of the `clips` are left out."""
        some_left = len(self.problems) < clips
        if self.problems and not (self._skip_broken and some_left):
            count = f"{len(self.problems):,} of {clips:,} clips cannot be used."
            ending = [f"{count} --skip-broken goes on without them." if some_left else count] * (clips > 1)
            raise UserError("\n".join([*self.problems[:_MOST_PROBLEMS_NAMED], *ending]))
        for problem in self.problems:
            log.warning("%s", problem)

    def _recording(self, entry: Entry) -> Recording:
        skeleton = entry.skeleton or self._skeleton
        motion = read_motion(entry.path, skeleton, entry.fps or self._fps, bool(self.joint_map))
        joints, repairs = upper_body(motion, self.joint_map)
        if is_array(entry.path) and not (skeleton or self.joint_map or has_like_arms(joints)):
            raise MotionError(
                "it names no skeleton, and its arms do not fit the joint order that its joint count suggests. "
                f"Name its layout ({', '.join(LAYOUTS)}) with --skeleton, or its joints with --joint-map"
            )
        return Recording(motion, joints, repairs)


def as_clip(entry: Entry, recording: Recording) -> Clip:
    poses, cut = middle_poses(recording.joints)
    repairs = (*recording.repairs, *cut)
    return Clip(poses, entry.path.name, entry.label, entry.actor, entry.recording, entry.simulated, repairs, entry.path)


def load_clips(entries: Sequence[Entry], settings: ClipSettings | None = None) -> list[Clip]:
    reader = ClipReader(settings or ClipSettings())
    clips = list(reader.usable(entries, as_clip))
    reader.report_problems(len(entries))
    for repair, count in count_repairs(clips).items():
        log.info("%d of %d clips: %s", count, len(clips), repair)
    return clips


def count_repairs(clips: Iterable[Clip]) -> dict[str, int]:
    return dict(Counter(repair for clip in clips for repair in clip.repairs))


@contextmanager
def naming(entry: Entry) -> Iterator[None]:
    """Turn a fault of the motion into the user's error that names its file."""
    try:
        yield
    except (MotionError, OSError) as error:
        raise UserError(f"Cannot use {entry.path}: {error}. Mend the clip, or leave it out.") from None
