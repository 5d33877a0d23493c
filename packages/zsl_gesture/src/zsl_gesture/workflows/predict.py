"""The predict command."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError
from zsl_gesture.datasets.clips import ClipReader, Recording, naming
from zsl_gesture.datasets.listing import list_inputs
from zsl_gesture.datasets.manifest import Entry
from zsl_gesture.models.interface import Recogniser
from zsl_gesture.motion.clip import Array
from zsl_gesture.motion.descriptors import CLIPS_WORTH_A_PROCESS, Gesture
from zsl_gesture.motion.files import is_array
from zsl_gesture.motion.poses import FPS, MOST_POSE_FRAMES, normalise
from zsl_gesture.semantics.classes import Words
from zsl_gesture.semantics.meanings import SOURCE_OPTIONS, Semantics
from zsl_gesture.settings import PredictSettings
from zsl_gesture.store import read_model

_DEFAULT_WINDOW = 4.0
_WINDOWS_AT_ONCE = 4 * CLIPS_WORTH_A_PROCESS


@dataclass(frozen=True)
class Moment:
    start: float  # Seconds.
    end: float
    label: str
    scores: dict[str, float]


@dataclass(frozen=True)
class Prediction:
    """`scores` sum to 1. With windows, they are the mean over the `timeline`, which is otherwise empty."""

    file: str
    label: str
    scores: dict[str, float]
    timeline: list[Moment]
    repairs: list[str]


class _Source(NamedTuple):
    number: int  # A file may be given twice.
    entry: Entry
    repairs: list[str]
    windowed: bool


class _Window(NamedTuple):
    source: _Source
    start: int
    gesture: Gesture


def predict(
    run: Path | str, clips: Sequence[Path | str] | Path | str, settings: PredictSettings | None = None
) -> list[Prediction]:
    """Label clips with a trained model's words, or with any others. A folder or a manifest stands for its clips."""
    settings = settings or PredictSettings()
    recogniser, semantics = read_model(Path(run))
    words = _moved(semantics, settings).words(settings.labels or recogniser.classes.all)
    entries = list_inputs([Path(clips)] if isinstance(clips, Path | str) else list(map(Path, clips)))
    if "fps" not in settings.model_fields_set and any(is_array(own.path) and own.fps is None for own in entries):
        log.info("Arrays are read at %d frames a second. --fps gives another rate.", FPS)

    def answer(shares: Array) -> tuple[str, dict[str, float]]:
        return words.names[shares.argmax()], dict(zip(words.names, shares.tolist(), strict=True))

    predictions = []
    for source, scored in groupby(_score(recogniser, words, _windows(entries, settings)), lambda pair: pair[0].source):
        spans = [(own.start, own.start + len(own.gesture.poses), shares) for own, shares in scored]
        timeline = [Moment(start / FPS, end / FPS, *answer(shares)) for start, end, shares in spans if source.windowed]
        overall = answer(np.mean([shares for _, _, shares in spans], axis=0))
        predictions.append(Prediction(str(source.entry.path), *overall, timeline, source.repairs))
    return predictions


def _moved(semantics: Semantics, settings: PredictSettings) -> Semantics:
    for kind, option in SOURCE_OPTIONS.items():
        if source := getattr(settings, option, None):
            if kind != semantics.kind:
                raise UserError(f"The model's words come from {semantics.kind}, so it cannot use --{option}.")
            semantics = replace(semantics, source=source)
    return semantics


def _windows(entries: Sequence[Entry], settings: PredictSettings) -> Iterator[_Window]:
    reader, numbers = ClipReader(settings), count()

    def cut(entry: Entry, recording: Recording) -> Iterator[_Window]:
        joints = recording.joints
        windowed = settings.window is not None or len(joints) > MOST_POSE_FRAMES
        source = _Source(next(numbers), entry, recording.repairs, windowed)
        frames = min(round((settings.window or _DEFAULT_WINDOW) * FPS), len(joints)) if windowed else len(joints)
        last = len(joints) - frames
        # The last window ends with the recording.
        for start in dict.fromkeys([*np.arange(0, last, settings.step * FPS).round().astype(int).tolist(), last]):
            with naming(entry):
                yield _Window(source, start, Gesture(normalise(joints[start : start + frames])))

    yield from chain.from_iterable(reader.usable(entries, cut))
    reader.report_problems(len(entries))


def _score(recogniser: Recogniser, words: Words, windows: Iterator[_Window]) -> Iterator[tuple[_Window, Array]]:
    while batch := list(islice(windows, _WINDOWS_AT_ONCE)):
        scores = recogniser.scores([window.gesture for window in batch], words)
        yield from zip(batch, softmax(scores.astype(float), axis=1), strict=True)
