"""Opens a recording of any format as one continuous MNE recording."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import mne
import mne_bids
import numpy as np
from pymatreader import read_mat

from eeg_intent.recordings.limits import check_brainvision_header, check_edf_is_whole
from eeg_intent.settings import ANALYSIS_RATE

# Longer than the half of any filter, so that no epoch reaches its neighbours.
_EPOCH_MARGIN_SECONDS = 2.0
# A 16-bit file read as 32-bit is 65,536 times too large.
_LARGEST_STEP_VOLTS = 2e-3


class Opened(NamedTuple):
    raw: mne.io.BaseRaw
    epoch_span: tuple[float, float] | None = None  # Of an epoched file, in seconds from each event.


def open_recording(path: Path) -> Opened:
    """The signal is not loaded yet, unless the format leaves no choice."""
    suffix, bids = path.suffix.lower(), _bids_path(path)
    if suffix == ".vhdr":
        check_brainvision_header(path)
    if suffix == ".set" and (events := _eeglab_epoch_events(path)):
        return _continuous(mne_bids.read_epochs_bids(bids) if bids else mne.read_epochs_eeglab(path), events)
    options = _neuroscan_options(path) if suffix == ".cnt" else {}
    try:
        raw = mne_bids.read_raw_bids(bids, options) if bids else mne.io.read_raw(path, **options)
    except ValueError as error:
        if "No raw data" not in str(error):
            raise
        epochs = mne.read_epochs(path, proj=False)
        names = {code: name for name, code in epochs.event_id.items()}
        return _continuous(epochs, [[names[code]] for code in epochs.events[:, 2]])
    if suffix in (".edf", ".bdf"):
        check_edf_is_whole(path, raw.duration)
    # MNE makes up Neuroscan's positions from the layout of a flat plot.
    return Opened(raw.set_montage(None) if options else raw)


def _bids_path(path: Path) -> mne_bids.BIDSPath | None:
    """For ROOT/sub-01/eeg/FILE and ROOT/sub-01/ses-a/eeg/FILE."""
    for subject, root in pairwise(path.absolute().parents[1:4]):
        named = subject.name.startswith("sub-") and path.name.startswith(f"{subject.name}_")
        if named and (root / "dataset_description.json").is_file():
            return mne_bids.get_bids_path_from_fname(path.absolute(), check=False)
    return None


def _neuroscan_options(path: Path) -> dict[str, Any]:
    """The header does not reliably give the width of a sample, so the amplitudes decide."""
    with path.open("rb") as file:
        if file.read(4) in (b"RIFF", b"RF64"):
            return {}  # ANT Neuro's format of the same ending.
    options = {"recompute_n_samples": path.stat().st_size < 2e9}
    with suppress(ValueError, RuntimeError, OSError):
        wide = mne.io.read_raw_cnt(path, data_format="int32", verbose="error", **options)
        middle = wide.n_times // 2
        if np.abs(np.diff(wide.get_data(start=middle, stop=middle + 2000))).mean() < _LARGEST_STEP_VOLTS:
            return options | {"data_format": "int32"}
    return options | {"data_format": "int16"}


def _eeglab_epoch_events(path: Path) -> list[list[str]]:
    """Each epoch's events at time zero, or nothing for a continuous file.

    MNE joins all events of an epoch into one name, which would mix a cue with the response or the next cue.
    """
    content = read_mat(path, ["EEG", "trials", "srate", "epoch"])
    content = content.get("EEG", content)
    if content.get("trials", 1) <= 1:
        return []
    events = []
    for kinds, latencies in zip(content["epoch"]["eventtype"], content["epoch"]["eventlatency"], strict=True):
        at_zero = np.abs(np.atleast_1d(latencies).astype(float)) < 1000 / content["srate"]
        events.append([_event_name(kind) for kind in np.atleast_1d(np.array(kinds, object))[at_zero]])
    return events


def _event_name(kind: Any) -> str:
    return kind if isinstance(kind, str) else f"{kind:g}"


def _continuous(epochs: mne.BaseEpochs, events: Sequence[Sequence[str]]) -> Opened:
    """The epochs in a row, each between mirrored margins that are marked bad."""
    epochs.drop_channels([name for name in epochs.ch_names if epochs.get_channel_types(name) == ["stim"]])
    sfreq, signals = epochs.info["sfreq"], epochs.get_data(copy=False)
    margin = round(_EPOCH_MARGIN_SECONDS * sfreq)
    padded = np.pad(signals - signals.mean(axis=-1, keepdims=True), [(0, 0), (0, 0), (margin, margin)], "reflect")
    seams = np.arange(len(signals) + 1) * padded.shape[-1] / sfreq
    # A trial as long as the epoch must still fit after rounding to the analysis rate.
    bad = margin / sfreq - 2 / ANALYSIS_RATE - 1 / sfreq
    starts, ends = np.maximum(seams - bad, 0), np.minimum(seams + bad, seams[-1])
    marks = mne.Annotations(starts, ends - starts, "BAD_margin")
    zeros = np.repeat(seams[:-1] + margin / sfreq - epochs.tmin, list(map(len, events)))
    marks.append(zeros, np.zeros(len(zeros)), [name for names in events for name in names])
    return Opened(
        mne.io.RawArray(np.concatenate(padded, axis=1), epochs.info).set_annotations(marks), (epochs.tmin, epochs.tmax)
    )
