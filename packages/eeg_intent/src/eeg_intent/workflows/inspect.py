"""The inspect command."""

from dataclasses import dataclass, field

import mne
import numpy as np

from eeg_intent.recordings.bad_channels import bridge_gaps
from eeg_intent.recordings.discovery import Inputs, Recording, list_recordings
from eeg_intent.recordings.events import count_events
from eeg_intent.recordings.formats import open_recording
from eeg_intent.recordings.reading import Header, read_headers
from eeg_intent.settings import FEWEST_SOURCE_CHANNELS, InputSettings
from hidden_state_tools.console import track
from hidden_state_tools.errors import UserError, reading

_CHUNK_VALUES = 10_000_000


@dataclass(frozen=True)
class Inspection:
    file: str
    subject: str | None  # None if the path does not tell.
    sfreq: float | None = None
    seconds: float | None = None
    channels: int = 0  # Of EEG.
    events: dict[str, int] = field(default_factory=dict)
    median_std_uv: float | None = None  # Over the EEG channels, unfiltered.
    channel_names: list[str] = field(default_factory=list)
    eog_channels: list[str] = field(default_factory=list)
    bad_channels: list[str] = field(default_factory=list)
    placed_channels: int = 0  # With a position on the template head.
    source_space: bool = False
    epoch_span: tuple[float, float] | None = None
    problem: str | None = None  # Why the file cannot be used.


def inspect(inputs: Inputs, settings: InputSettings | None = None) -> list[Inspection]:
    """What each recording holds, as `extract` would see it. One that cannot be used has a `problem`."""
    settings = settings or InputSettings()
    headers = read_headers(list_recordings(inputs, settings.subject_pattern), settings)
    return [_inspect(recording, headers[recording]) for recording in track(list(headers), "Recordings")]


def _inspect(recording: Recording, header: Header | UserError) -> Inspection:
    file, subject = str(recording.path), recording.subject or None
    try:
        if isinstance(header, UserError):
            raise header
        spread = _median_spread(header)
    except UserError as error:
        return Inspection(file, subject, problem=str(error))
    return Inspection(
        file,
        subject,
        header.sfreq,
        header.seconds,
        len(header.scalp),
        dict(sorted(count_events([header.onsets]).items())),
        spread,
        list(header.scalp.values()),
        header.ocular,
        header.bad,
        len(header.directions),
        len(header.directions) >= FEWEST_SOURCE_CHANNELS,
        header.epoch_span,
    )


def _median_spread(header: Header) -> float:
    """Read in pieces, so that a long recording need not fit in memory. A channel with NaN counts as flat."""
    step, sizes, means, variances = max(1, _CHUNK_VALUES // len(header.scalp)), [], [], []
    with reading(header.path), mne.use_log_level("error"):
        raw = open_recording(header.path).raw
        for start in range(0, raw.n_times, step):
            piece = raw.get_data(list(header.scalp), start, min(start + step, raw.n_times))
            bridge_gaps(piece)
            sizes.append(piece.shape[1])
            means.append(piece.mean(axis=1))
            variances.append(piece.var(axis=1))
    squares = np.array(variances) + (means - np.average(means, axis=0, weights=sizes)) ** 2
    return float(np.median(np.nan_to_num(np.average(squares, axis=0, weights=sizes)) ** 0.5) * 1e6)
