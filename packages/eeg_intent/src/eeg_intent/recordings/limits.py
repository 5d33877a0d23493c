"""The sizes of recording that are refused, whether a file has them or only claims to."""

import re
from pathlib import Path

from hidden_state_tools.errors import UserError

MOST_CHANNELS = 1024  # Of EEG.
_MOST_CHANNELS_OF_ANY_KIND = 4096
_RATES = (64, 100_000)
_MOST_HOURS = 72
_MOST_VALUES = 5 * 10**9


def check_size(path: Path, channels: int, samples: int, sfreq: float) -> None:
    _check_channels(path, channels)
    if not _RATES[0] <= sfreq <= _RATES[1]:
        raise UserError(f"{path} is sampled at {sfreq:g} Hz, and the limits are {_RATES[0]} and {_RATES[1]:,} Hz.")
    if samples < 2:
        raise UserError(f"{path} holds no signal. It or its data file is empty or cut short.")
    if (hours := samples / sfreq / 3600) > _MOST_HOURS or channels * int(samples) > _MOST_VALUES:
        raise UserError(
            f"{path} has {hours:,.1f} hours of {channels:,} channels, over the limit of {_MOST_HOURS} hours and "
            f"{_MOST_VALUES:,} values. If that is true, cut it into several recordings."
        )


def check_brainvision_header(path: Path) -> None:
    """MNE makes room for every channel that it claims, before anything is checked."""
    with path.open("rb") as file:
        for count in re.findall(rb"(?im)^\s?NumberOfChannels\s*=\s*(\d+)", file.read(100_000)):
            _check_channels(path, int(count))


def check_edf_is_whole(path: Path, seconds: float) -> None:
    """MNE reads whatever is there. A recorder that was not stopped promises no length, or one record too many."""
    with path.open("rb") as file:
        header = file.read(252).replace(b"\0", b" ")
    records, record_seconds = float(header[236:244]), float(header[244:])
    if (records - 1.5) * record_seconds > seconds:
        raise UserError(
            f"{path} is cut short: its header promises {records * record_seconds:,.0f} s, and it holds {seconds:,.0f}. "
            "Fetch it again or, to use what is there, open it with MNE and save it as FIF."
        )


def _check_channels(path: Path, channels: int) -> None:
    if channels > _MOST_CHANNELS_OF_ANY_KIND:
        raise UserError(f"{path} has {channels:,} channels, over the limit of {_MOST_CHANNELS_OF_ANY_KIND:,}.")
