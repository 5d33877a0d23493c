"""What the default method reads of a gesture: statistics of its body signals, its postures, cues and build."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from hidden_state_tools.workers import in_workers
from zsl_gesture.motion.clip import Array
from zsl_gesture.motion.poses import FPS, Poses, bone_lengths, length, unit
from zsl_gesture.motion.signals import TYPICAL_SPREADS, BodySignals, body_signals

CLIPS_WORTH_A_PROCESS, _CLIPS_IN_A_TASK = 1000, 100
# In frames. Nothing is read below the first, where frame rates and interpolation leave their marks.
_TIME_SCALES = (1, 1.5, 2.5, 4, 8, 16)
_POSTURE_WAVES = 512
_LEAST_OVER_JITTER = 1.6
_ROUNDING = 2e-6
_FLOOR = 5e-5  # Added before a logarithm: less movement than this is none.


class Descriptors(NamedTuple):
    statistics: NDArray[np.float32]  # NaN where the skeleton lacks a joint, or jitter drowns it.
    postures: NDArray[np.float32]  # Near for two clips that spend their time in like poses, at like speeds.
    cues: NDArray[np.float32]  # Activity, a raised head and elbows held out.
    build: NDArray[np.float32]  # The bones' proportions, which tell actors apart.


@dataclass(frozen=True, eq=False)
class Gesture:
    poses: Poses

    @cached_property
    def descriptors(self) -> Descriptors:
        return describe(self.poses)


def describe_all(gestures: Sequence[Gesture]) -> list[Descriptors]:
    """Thousands of gestures that are not described yet are shared out over the cores."""
    new = [gesture for gesture in gestures if "descriptors" not in vars(gesture)]
    if len(new) >= 2 * CLIPS_WORTH_A_PROCESS:
        chunks = [new[first : first + _CLIPS_IN_A_TASK] for first in range(0, len(new), _CLIPS_IN_A_TASK)]
        tasks = (partial(_describe_each, [gesture.poses for gesture in chunk]) for chunk in chunks)
        described = in_workers(tasks, min(cpu_count(), len(new) // CLIPS_WORTH_A_PROCESS))
        for gesture, own in zip(new, chain.from_iterable(described), strict=True):
            vars(gesture)["descriptors"] = own
    return [gesture.descriptors for gesture in gestures]


def _describe_each(clips: Sequence[Poses]) -> list[Descriptors]:
    return list(map(describe, clips))


def describe(poses: Poses) -> Descriptors:
    groups, vectors = body_signals(poses.astype(float))
    raw = np.hstack(groups)
    smoothed = _at_time_scales(raw)
    signals, velocity = smoothed[0], np.gradient(smoothed[0], axis=0)
    rhythm_of_jitter, speeds_of_jitter = _of_unit_jitter()
    rhythm = _log_above(_rhythm(smoothed), rhythm_of_jitter * _jitter(raw))
    speeds = _log_above(_speeds(vectors), speeds_of_jitter * _jitter(vectors).mean(axis=-1))
    octaves = rhythm[: len(_TIME_SCALES) - 1]
    coupled = _columns(groups, "lean_and_twist", "hand_places", "neck")
    statistics = [
        _course(signals),
        rhythm,
        octaves - octaves.mean(axis=0),
        speeds,
        np.diff(speeds, axis=0),
        np.diff(speeds[0], axis=0),
        *(_correlations(series[:, coupled]) for series in (signals, velocity)),
        np.log([len(poses)]),
    ]
    spreads = np.repeat(TYPICAL_SPREADS, [group.shape[1] for group in groups])
    states = np.stack([signals / spreads, np.arcsinh(100 * velocity / spreads) / 1.5], axis=-1)
    on_any_rig = ~_columns(groups, "neck", "spine")
    activity = np.log(np.abs(np.diff(smoothed[2][:, on_any_rig], axis=0)).mean(axis=0) + 1e-4).mean()
    cues = activity, -groups.neck[:, [1, 3]].mean(), groups.distances[:, 0].mean()
    return Descriptors(
        np.concatenate([part.ravel() for part in statistics], dtype=np.float32),
        np.concatenate([_mean_embedding(own) for own in (states[:, on_any_rig], states)]),
        np.array(cues, np.float32),
        bone_lengths(poses),
    )


def _columns(groups: BodySignals, *names: str) -> Array:
    return np.repeat([name in names for name in groups._fields], [group.shape[1] for group in groups])


def _at_time_scales(series: Array) -> list[Array]:
    return [gaussian_filter1d(series, frames, axis=0, mode="nearest") for frames in _TIME_SCALES]


def _course(signals: Array) -> Array:
    """Where each signal lies, how far it strays, and how it changes from the clip's start to its end."""
    frames = len(signals)
    mean, (least, low, median, high, most) = signals.mean(axis=0), _quantiles(signals, (0, 0.05, 0.5, 0.95, 1))
    trends = np.cos(np.pi * np.outer([1, 2], np.arange(frames) + 0.5) / frames) @ signals * 2 / frames
    edge = max(3, frames // 10)
    changes = np.vstack(
        [most - median, median - least, trends, mean - signals[:edge].mean(axis=0), mean - signals[-edge:].mean(axis=0)]
    )
    return np.vstack([mean, low, median, high, np.sign(changes) * np.sqrt(np.abs(changes))])


def _rhythm(smoothed: list[Array]) -> Array:
    """How much each signal moves between two time scales and in all, and its peak speed either way."""
    octaves = np.sqrt(np.square(np.diff(smoothed, axis=0)).mean(axis=1))
    steps = np.diff(smoothed[1], axis=0)
    peaks = np.maximum([steps.max(axis=0), -steps.min(axis=0)], 0) + 2e-4
    return np.vstack([octaves, smoothed[0].std(axis=0) + 2e-3, peaks])


def _speeds(vectors: Array) -> Array:
    """(speed, acceleration, jerk) x four quantiles x vectors."""
    # Without the ends, where smoothing feigns a stop.
    smoothed = gaussian_filter1d(vectors, _TIME_SCALES[0], axis=0, mode="nearest")[2:-2]
    return np.array([_quantiles(length(np.diff(smoothed, order, axis=0)), (0.1, 0.5, 0.9, 1)) for order in (1, 2, 3)])


def _jitter(series: Array) -> Array:
    """The standard deviation of white noise in each series. Real motion is too smooth to show in it."""
    return _quantiles(np.abs(np.diff(series, 4, axis=0)), (0.5,))[0] / (0.6745 * np.sqrt(70))


@cache
def _of_unit_jitter() -> tuple[Array, Array]:
    """What `_rhythm` and `_speeds` measure of nothing but jitter, in a clip of four seconds."""
    noise = np.random.RandomState(0).normal(size=(4 * FPS, 100, 3))
    rhythm = _rhythm(_at_time_scales(noise[..., 0]))
    return rhythm.mean(axis=-1, keepdims=True), _speeds(noise).mean(axis=-1, keepdims=True)


def _log_above(amounts: Array, of_jitter: Array) -> Array:
    """Logarithms of amounts of movement, less the jitter's part. Poses from video have a great deal of it."""
    own = np.sqrt(np.maximum(amounts**2 - of_jitter**2, 0))
    drowned = (amounts < _LEAST_OVER_JITTER * of_jitter) & (of_jitter > _FLOOR)
    return np.where(drowned, np.nan, np.log(own + _FLOOR))


def _quantiles(series: Array, shares: tuple[float, ...]) -> Array:
    """The nearest ranks along the first axis, several times as fast as `np.quantile` on short series."""
    return np.sort(series, axis=0)[[round(share * (len(series) - 1)) for share in shares]]


def _correlations(series: Array) -> Array:
    # A joint that the file holds rigid varies by rounding alone, and so differently in other units.
    tracks = unit(((series - series.mean(axis=0)) * (series.std(axis=0) > _ROUNDING)).T)
    return (tracks @ tracks.T)[np.triu_indices(len(tracks), 1)]


def _mean_embedding(states: Array) -> NDArray[np.float32]:
    """The mean of random Fourier features: dot products approach the mean Gaussian kernel between frames."""
    phases = states.reshape(len(states), -1).astype(np.float32) @ _waves(states[0].size)
    return np.concatenate([np.cos(phases).mean(axis=0), np.sin(phases).mean(axis=0)])


@cache
def _waves(size: int) -> NDArray[np.float32]:
    # Stored models depend on these numbers, and NumPy keeps only its legacy generator's stream fixed.
    return np.random.RandomState(0).normal(0, 2 / np.sqrt(size), (size, _POSTURE_WAVES)).astype(np.float32)
