"""The stretches of a trial that features are taken over, in samples from the trial's start."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eeg_intent.settings import ANALYSIS_RATE, ExtractSettings

Spans = NDArray[np.int64]  # Stretches x (start, stop).

_PERIOD_SAMPLES = 80
_MOST_PERIODS_A_SIDE = 10
_STEP_SAMPLES = 8
_FEWEST_CYCLES = 3


class Timeline:
    """Networks have `windows`, evoked responses `steps` of 50 ms, and all else `periods` of about half a second.

    No period or step straddles the event, so that what came before it can be told apart.
    """

    def __init__(self, settings: ExtractSettings) -> None:
        self.first = round(settings.tmin * ANALYSIS_RATE)
        self.length = round(settings.tmax * ANALYSIS_RATE) - self.first
        window = round(settings.window * ANALYSIS_RATE)
        self._single_trials = settings.unit == "trial"
        if not self._single_trials:
            self.length -= self.length % window
        event = -self.first if _STEP_SAMPLES <= -self.first <= self.length - _STEP_SAMPLES else 0
        self._sides = list(pairwise(sorted({0, event, self.length})))
        self.periods = self._split(_PERIOD_SAMPLES, _MOST_PERIODS_A_SIDE)
        self.steps = self._split(_STEP_SAMPLES)
        tiled = np.array(list(pairwise(range(0, self.length + 1, window))))
        self.windows = self._split(window) if self._single_trials else tiled

    def _split(self, size: int, most: float = math.inf) -> Spans:
        pieces = [
            np.linspace(a, b, 1 + int(np.clip(round((b - a) / size), 1, most)), dtype=int) for a, b in self._sides
        ]
        return np.array([span for edges in pieces for span in pairwise(edges)])

    def seconds(self, spans: Spans) -> NDArray[np.float64]:
        """From the event."""
        return (spans + self.first) / ANALYSIS_RATE

    def network_windows(self, low: float, high: float) -> Spans:
        """The windows. A single trial's are widened to a few cycles of the band, on their side of the event.

        Within less than that a phase lag has no time to change, and most edges of one trial would be exactly 1.
        """
        if not self._single_trials:
            return self.windows
        cycles = round(_FEWEST_CYCLES * ANALYSIS_RATE / math.sqrt(low * high))
        widened = []
        for start, stop in self.windows:
            earliest, latest = next(side for side in self._sides if start < side[1])
            size = min(max(stop - start, cycles), latest - earliest)
            moved = np.clip((start + stop - size) // 2, earliest, latest - size)
            widened.append((moved, moved + size))
        return np.array(widened)

    def windows_to_periods(self) -> NDArray[np.float64]:
        """Periods x windows: the weights of a period's mean."""
        starts = np.maximum(self.periods[:, :1], self.windows[:, 0])
        stops = np.minimum(self.periods[:, 1:], self.windows[:, 1])
        overlaps = np.maximum(stops - starts, 0)
        return overlaps / overlaps.sum(axis=1, keepdims=True)


def span_means(values: NDArray[Any], spans: Spans) -> NDArray[Any]:
    """Over adjoining `spans` that fill the last axis."""
    return np.add.reduceat(values, spans[:, 0], axis=-1) / np.diff(spans).ravel().astype(np.float32)
