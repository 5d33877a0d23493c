"""What a recording holds, read before its signal is: channels, positions and events."""

import io
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import mne

from eeg_intent.recordings.channels import channel_key, classify_channels
from eeg_intent.recordings.discovery import Recording
from eeg_intent.recordings.electrodes import Directions, electrode_directions, read_montage
from eeg_intent.recordings.events import (
    Onsets,
    bad_spans,
    read_events_table,
    recorded_onsets,
    rows_by_recording,
    table_onsets,
)
from eeg_intent.recordings.formats import open_recording
from eeg_intent.recordings.limits import MOST_CHANNELS, check_size
from eeg_intent.settings import InputSettings
from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError, reading, unknown_name
from hidden_state_tools.tables import Row

SIMULATED_MARK = "Simulated by eeg-intent"
_HARMLESS_REMARKS = (
    ".*(MNE naming conventions|has multiple events|Unable to map the following|HED annot|parse meas date)"
)


@dataclass(frozen=True)
class Header:
    recording: Recording
    signal_files: list[Path]  # Resolved: the recording itself, a separate signal file, or the parts of a split FIF.
    sfreq: float
    seconds: float
    epoch_span: tuple[float, float] | None
    scalp: dict[str, str]  # From the file's name of a channel to the standard one.
    ocular: list[str]
    bad: list[str]  # Standard names, as marked in the file, its BIDS sidecar or the manifest.
    bad_spans: list[tuple[float, float]]
    directions: Directions
    onsets: Onsets
    typed_events: bool  # They come from a table, and not from the amplifier.
    simulated: bool

    @property
    def path(self) -> Path:
        return self.recording.path


def read_headers(recordings: Sequence[Recording], settings: InputSettings) -> dict[Recording, Header | UserError]:
    """A recording that cannot be read gets its error. The later parts of a split FIF are left out."""
    paths = [recording.path for recording in recordings]
    shared = rows_by_recording(settings.events_table, paths) if settings.events_table else {}
    if settings.montage:  # A wrong one is no fault of any recording.
        read_montage(settings.montage)
    headers: dict[Recording, Header | UserError] = {}
    for recording in recordings:
        try:
            headers[recording] = read_header(recording, settings.montage, shared.get(recording.path))
        except UserError as error:
            headers[recording] = error
    later = {file for header in headers.values() if isinstance(header, Header) for file in header.signal_files[1:]}
    return {recording: header for recording, header in headers.items() if recording.path.resolve() not in later}


def read_header(recording: Recording, montage: str | None = None, event_rows: Sequence[Row] | None = None) -> Header:
    """The events come from the manifest's table, else from `event_rows`, else from the file."""
    path = recording.path
    if recording.events_table:
        event_rows = read_events_table(recording.events_table)
    # MNE repeats its warnings on stdout, which is for results.
    quiet = redirect_stdout(io.StringIO())
    with reading(path), quiet, mne.use_log_level("warning"), warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("always", RuntimeWarning)
        warnings.filterwarnings("ignore", _HARMLESS_REMARKS)
        raw, epoch_span = open_recording(path)
        check_size(path, len(raw.ch_names), raw.n_times, raw.info["sfreq"])
        if epoch_span and event_rows is not None:
            raise UserError(f"{path} is cut into epochs, so the onsets of an events table do not apply to it.")
        onsets = recorded_onsets(raw) if event_rows is None else table_onsets(event_rows, raw.duration)
    for message in dict.fromkeys(str(remark.message) for remark in remarks):
        log.warning("%s: %s", path, message)

    scalp, ocular = classify_channels(raw.info)
    if not scalp:
        raise UserError(f"{path} has no EEG channels, only {', '.join(raw.ch_names[:10])}. Leave it out.")
    if len(scalp) > MOST_CHANNELS:
        raise UserError(f"{path} has {len(scalp):,} EEG channels, over the limit of {MOST_CHANNELS:,}.")
    if len(set(scalp.values())) < len(scalp):
        twice = Counter(scalp.values()).most_common(1)[0][0]
        raise UserError(f"{path} has two channels that both mean {twice}. Rename or remove one.")
    by_key = {channel_key(name): scalp.get(name, name) for name in raw.ch_names}
    for name in recording.bad_channels:
        if channel_key(name) not in by_key:
            raise unknown_name("bad channel", name, raw.ch_names, where=f"for {path}")
    return Header(
        recording,
        [Path(file or path).resolve() for file in raw.filenames],
        raw.info["sfreq"],
        raw.duration,
        epoch_span,
        scalp,
        ocular,
        sorted({by_key[channel_key(name)] for name in (*raw.info["bads"], *recording.bad_channels)}),
        bad_spans(raw),
        electrode_directions(raw.info, scalp, montage),
        onsets,
        event_rows is not None,
        SIMULATED_MARK in (raw.info["description"] or ""),
    )
