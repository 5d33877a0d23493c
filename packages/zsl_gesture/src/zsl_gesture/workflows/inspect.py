"""The inspect command."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from zsl_gesture.datasets.clips import Clip, ClipReader, as_clip
from zsl_gesture.datasets.listing import list_clips
from zsl_gesture.datasets.splits import units
from zsl_gesture.motion.drawing import text_picture
from zsl_gesture.motion.poses import FPS
from zsl_gesture.motion.skeleton import Joint, find_joints
from zsl_gesture.settings import DataSettings


@dataclass(frozen=True)
class Skeleton:
    clips: int
    example: str
    joints: int
    mapping: dict[str, str]  # From each of the ten joints to the skeleton's own.
    picture: str  # The example's middle frame, from the front and from the side.


@dataclass(frozen=True)
class Inspection:
    """Counts are of the usable clips. The empty label stands for the unlabelled ones."""

    clips: int
    classes: dict[str, int]
    actors: dict[str, int]
    recordings: int
    seconds: dict[str, float]  # The shortest, median and longest clip.
    frame_rates: list[float]
    skeletons: list[Skeleton]
    repairs: dict[str, list[str]]  # The files that needed each.
    copies: list[list[str]]
    problems: list[str]  # One for each file that cannot be used.


def inspect(data: Path | str, settings: DataSettings | None = None) -> Inspection:
    """What training would make of `data`. A file that cannot be used is named, and stops nothing."""
    settings = settings or DataSettings()
    reader, clips, seconds, rates = ClipReader(settings), [], [], set()
    by_skeleton: dict[tuple[str, ...], list[Clip]] = {}
    entries = list_clips(Path(data), settings.emotions)
    for clip, recording in reader.usable(entries, lambda entry, own: (as_clip(entry, own), own)):
        clips.append(clip)
        seconds.append(len(recording.joints) / FPS)
        rates.add(round(recording.motion.fps, 2))
        by_skeleton.setdefault(recording.motion.joint_names, []).append(clip)
    if not clips:
        reader.report_problems(len(entries))

    repairs: dict[str, list[str]] = {}
    copies: dict[int, list[str]] = {}
    for clip, number in zip(clips, units(clips, "clip"), strict=True):
        copies.setdefault(number, []).append(clip.name)
        for repair in clip.repairs:
            repairs.setdefault(repair, []).append(clip.name)
    seconds.sort()
    return Inspection(
        len(clips),
        dict(sorted(Counter(clip.label for clip in clips).items())),
        dict(sorted(Counter(clip.actor for clip in clips if clip.actor).items())),
        len({clip.recording for clip in clips} - {""}),
        {"shortest": seconds[0], "median": seconds[len(seconds) // 2], "longest": seconds[-1]},
        sorted(rates),
        [_skeleton(names, own, reader) for names, own in by_skeleton.items()],
        repairs,
        [names for names in copies.values() if len(names) > 1],
        reader.problems,
    )


def _skeleton(names: tuple[str, ...], clips: list[Clip], reader: ClipReader) -> Skeleton:
    sources = find_joints(names, reader.joint_map).indices
    mapping = {joint.title: " + ".join(dict.fromkeys(names[index] for index in sources[joint])) for joint in Joint}
    poses = clips[0].poses
    return Skeleton(len(clips), clips[0].name, len(names), mapping, text_picture(poses[len(poses) // 2]))
