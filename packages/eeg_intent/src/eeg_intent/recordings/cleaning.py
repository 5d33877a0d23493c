"""The continuous steps: resampling, the pass band, bad channels, the reference and ocular correction."""

from collections.abc import Sequence
from typing import NamedTuple

import mne
import numpy as np
from numpy.typing import NDArray

from eeg_intent.recordings.bad_channels import FLAT_VOLTS, bridge_gaps, fill_in, noisy_channels
from eeg_intent.recordings.formats import open_recording
from eeg_intent.recordings.ocular import eye_signals, regress_eyes
from eeg_intent.recordings.reading import Header
from eeg_intent.recordings.resampling import to_analysis_rate
from eeg_intent.settings import ANALYSIS_RATE, PASS_BAND, ExtractSettings
from hidden_state_tools.errors import UserError

_SCALP_VOLTS = (1e-7, 1e-3)  # The median channel's standard deviation in the pass band.
_FEWEST_GOOD = {"source": 15, "sensor": 3}
# Best first. The last two pairs are ordinary electrodes just above the mastoids.
_MASTOID_PAIRS = (("M1", "M2"), ("A1", "A2"), ("TP9", "TP10"), ("T9", "T10"))


class Cleaned(NamedTuple):
    raw: mne.io.BaseRaw  # The good channels in alphabetical order, at `ANALYSIS_RATE`.
    eyes: dict[str, NDArray[np.float64]]  # As they were before the correction.
    notes: list[str]  # What a reader of the report should know.


def clean(header: Header, channels: Sequence[str], settings: ExtractSettings) -> Cleaned:
    """`channels` are the standard names of those to analyse."""
    mastoids = _mastoids(header) if settings.reference == "mastoid" else []
    raw, lost_seconds = _load(header, {*channels, *mastoids})
    bad = _bad_channels(raw.filter(*PASS_BAND, picks="all"), header, settings.find_noisy)
    notes = [f"bad channels: {', '.join(f'{name} ({cause})' for name, cause in bad.items())}"] if bad else []
    notes += [f"no values for {lost_seconds:.3g} s, which no trial may touch"] if lost_seconds else []
    if len(set(channels) - set(bad)) < _FEWEST_GOOD[settings.space]:
        raise UserError(f"{header.path} has fewer than {_FEWEST_GOOD[settings.space]} good channels. Leave it out.")
    # Source space does without them. Sensor space must keep the same nodes for everyone.
    filled = [name for name in bad if settings.space == "sensor" and name in channels]
    raw.drop_channels([name for name in bad if name not in filled])
    fill_in(raw, filled, header.directions)

    if mastoids and not set(mastoids) & set(bad):
        # A lone mastoid was recorded against the other, which is therefore zero.
        midpoint = raw.get_data(mastoids).sum(axis=0) / 2
        raw.apply_function(lambda signal: signal - midpoint, picks="eeg")
        if tuple(mastoids) in _MASTOID_PAIRS[2:]:
            notes.append(f"{' and '.join(mastoids)} stand in for the mastoids")
    else:
        notes += ["no good mastoids, so the reference is the average"] if settings.reference == "mastoid" else []
        raw.set_eeg_reference("average")

    eyes = eye_signals(raw, header.directions)
    if settings.ocular and eyes:
        regress_eyes(raw, np.array([*eyes.values()]))
    elif settings.ocular:
        notes.append("eyes not corrected: there is no EOG channel, and no electrode is known to lie near them")
    return Cleaned(raw.pick(sorted(set(raw.ch_names) & set(channels))), eyes, notes)


def _mastoids(header: Header) -> list[str]:
    names = set(header.scalp.values())
    if "A3" in names:  # Then A1 and A2 start a bank of BioSemi's electrodes, at the top of the head.
        names -= {"A1", "A2"}
    for pair in _MASTOID_PAIRS:
        present = [name for name in pair if name in names]
        if len(present) == 2 or (present and pair in _MASTOID_PAIRS[:2]):
            return present
    return []


def _load(header: Header, channels: set[str]) -> tuple[mne.io.BaseRaw, float]:
    """At the analysis rate, under standard names, with bad stretches marked. And the seconds that had no values."""
    scalp = {old: new for old, new in header.scalp.items() if new in channels}
    signals = open_recording(header.path).raw.get_data([*scalp, *header.ocular])
    gaps = bridge_gaps(signals) / header.sfreq
    signals = to_analysis_rate(signals, header.sfreq)
    kinds = ["eeg"] * len(scalp) + ["eog"] * len(header.ocular)
    raw = mne.io.RawArray(signals, mne.create_info([*scalp.values(), *header.ocular], ANALYSIS_RATE, kinds))
    onsets, durations = np.vstack([np.reshape(header.bad_spans, (-1, 2)), gaps]).T
    # MNE filters the two sides of an "edge" apart, so that a jump at a seam does not ring into the trials.
    seams = mne.Annotations(onsets[durations == 0], 0, "edge")
    return raw.set_annotations(mne.Annotations(onsets, durations, "BAD") + seams), float(gaps[:, 1].sum())


def _bad_channels(raw: mne.io.BaseRaw, header: Header, find_noisy: bool) -> dict[str, str]:
    """Each with its cause."""
    signals, names = raw.get_data(), np.array(raw.ch_names)
    spread, scalp = signals.std(axis=1), ~np.isin(names, header.ocular)
    typical = np.median(np.nan_to_num(spread[scalp]))
    if typical <= FLAT_VOLTS / 1000:
        raise UserError(f"Most channels of {header.path} are flat or hold NaN. Check its units, or leave it out.")
    if not _SCALP_VOLTS[0] < typical < _SCALP_VOLTS[1]:
        raise UserError(
            f"{header.path} has a typical amplitude of {typical * 1e6:.3g} microvolts, which no scalp produces. "
            "Check its units and sample format."
        )
    causes = {"marked": np.isin(names, header.bad), "NaN": np.isnan(spread), "flat": spread <= FLAT_VOLTS}
    judged = scalp & ~np.any([*causes.values()], axis=0)
    if find_noisy and judged.sum() >= _FEWEST_GOOD["source"]:
        causes["noisy"] = np.isin(names, names[judged][noisy_channels(signals[judged])])
    return dict(sorted({str(name): cause for cause, found in causes.items() for name in names[found]}.items()))
