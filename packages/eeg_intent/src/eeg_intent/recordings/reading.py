"""Opens a recording through MNE, and finds its channels and events."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import mne

from eeg_intent.recordings.channels import classify_channels, standard_name
from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import checksum, digest

SIMULATED_MARK = "Simulated by eeg-intent"
MOST_CHANNELS = 1024
FEWEST_CHANNELS = {"source": 19, "sensor": 3}
_LOWEST_RATE = 64


@dataclass(frozen=True)
class Header:
    """What is known of a recording before its signal is loaded."""

    path: Path
    checksum: str
    other_files: list[Path]  # Resolved: a separate signal file, or the later parts of a split FIF.
    scalp: dict[str, str]  # From the file's name of a channel to the standard one.
    ocular: list[str]
    left_out: list[str]
    onsets: dict[str, list[float]]  # For each event, in seconds from the first sample.
    simulated: bool


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # MNE's readers raise whatever a damaged file happens to cause.
        raise UserError(
            f"Cannot read {path}: {str(error) or type(error).__name__}. Mend it, or leave it out."
        ) from error


def read_headers(paths: Iterable[Path], space: str) -> list[Header]:
    """One for each recording. MNE reads a split FIF whole from its first part, so the later ones are left out."""
    headers = [read_header(path, space) for path in paths]
    later_parts = {file for header in headers for file in header.other_files}
    return [header for header in headers if header.path.resolve() not in later_parts]


def read_header(path: Path, space: str) -> Header:
    with reading(path), mne.use_log_level("warning"), warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("always", RuntimeWarning)
        warnings.filterwarnings("ignore", ".*does not conform to MNE naming conventions")
        raw = mne.io.read_raw(path)
        onsets = _event_onsets(raw)
    for remark in remarks:
        log.warning("%s: %s", path, remark.message)
    every_scalp, ocular = classify_channels(raw.info)
    scalp = {name: new for name, new in every_scalp.items() if space == "sensor" or standard_name(name)}
    if len(every_scalp) > MOST_CHANNELS:
        raise UserError(f"{path} has {len(every_scalp)} EEG channels, over the limit of {MOST_CHANNELS}.")
    if len(scalp) < FEWEST_CHANNELS[space]:
        advice = " Rename them, or use --space sensor." if len(every_scalp) >= FEWEST_CHANNELS["sensor"] else ""
        kind = "EEG channels with 10-05 names, which give their positions," if advice else "EEG channels,"
        raise UserError(f"{path} has {len(scalp)} {kind} and {space} space needs {FEWEST_CHANNELS[space]}.{advice}")
    if len(set(scalp.values())) < len(scalp):
        twice = next(new for new in scalp.values() if list(scalp.values()).count(new) > 1)
        raise UserError(f"{path} has two channels that both mean {twice}. Rename or remove one.")
    if raw.info["sfreq"] < _LOWEST_RATE:
        raise UserError(f"{path} is sampled at {raw.info['sfreq']:g} Hz, and the bands need {_LOWEST_RATE} Hz.")
    # BrainVision and EEGLAB keep the signal in a second file, and BrainVision the events in a third.
    files = list(dict.fromkeys(map(Path.resolve, [path, *raw.filenames])))
    contents = digest([checksum(file) for file in files], onsets)
    simulated = SIMULATED_MARK in (raw.info["description"] or "")
    return Header(path, contents, files[1:], scalp, ocular, sorted(every_scalp.keys() - scalp), onsets, simulated)


def _event_onsets(raw: mne.io.BaseRaw) -> dict[str, list[float]]:
    """Annotations by their text, and trigger pulses by their code."""
    onsets = defaultdict(list)
    for annotation in raw.annotations:
        onsets[str(annotation["description"]).strip()].append(float(annotation["onset"] - raw.first_time))
    if "stim" in raw:
        # BioSemi uses the bits above the sixteenth for its own status.
        for sample, _, code in mne.find_events(raw, consecutive=True, shortest_event=1, mask=2**16 - 1):
            onsets[str(code)].append(float((sample - raw.first_samp) / raw.info["sfreq"]))
    return dict(onsets)
