"""Eye signals, and their removal from the scalp channels by regression."""

from typing import Any

import mne
import numpy as np
from numpy.typing import NDArray

from eeg_intent.recordings.electrodes import Directions, nearest_electrode, template_directions
from eeg_intent.settings import ANALYSIS_RATE

# Stand-ins for EOG, best first: blinks raise both frontal poles, and a glance sideways parts the temples.
_STAND_INS = {
    "blink": ((0.5, 0.5), (("Fp1", "Fp2"), ("AF3", "AF4"))),
    "glance": ((1.0, -1.0), (("AF7", "AF8"), ("F7", "F8"))),
}
_STAND_IN_LOW_PASS = 7.0  # Above it these channels hold more brain than eye.


def eye_signals(raw: mne.io.BaseRaw, directions: Directions) -> dict[str, NDArray[np.float64]]:
    """The EOG channels by name, or else stand-ins from the electrodes nearest the eyes, if any can be placed."""
    if "eog" in raw:
        names = [name for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True) if kind == "eog"]
        return dict(zip(names, raw.get_data(names), strict=True))
    present = {name: directions[name] for name in raw.ch_names if name in directions}
    signals = {}
    for name, (weights, pairs) in _STAND_INS.items():
        nearby = [[nearest_electrode(template_directions()[end], present) for end in pair] for pair in pairs]
        if pair := next((own for own in nearby if all(own) and own[0] != own[1]), None):
            signals[name] = mne.filter.filter_data(
                weights @ raw.get_data(pair), ANALYSIS_RATE, None, _STAND_IN_LOW_PASS
            )
    return signals


def regress_eyes(raw: mne.io.BaseRaw, eyes: NDArray[Any]) -> None:
    """In place. The slopes come from outside the stretches marked bad, whose artefacts would bend them."""
    good = np.isfinite(raw.get_data(0, reject_by_annotation="NaN")[0])
    scalp = mne.pick_types(raw.info, eeg=True, exclude=[])
    signals = raw.get_data(scalp)
    raw[scalp] = signals - signals @ np.linalg.pinv(eyes * good) @ eyes
