"""Channel names as amplifiers write them, mapped to the 10-05 system."""

import re
from functools import cache

import mne

_OLD_NAMES = {"t3": "T7", "t4": "T8", "t5": "P7", "t6": "P8"}
_DECORATION = re.compile(r"^eeg[\s_-]*(?=[a-z])|[\s_-]+(ref|le|ar|avg|[am][12])$|[.\s]+$", re.IGNORECASE)
_OCULAR = re.compile(r"eog|^[hv]eo", re.IGNORECASE)
_NOT_SCALP = re.compile(r"^(ecg|ekg|emg|exg|resp|gsr|erg|temp|plet|photic|acc|aux|misc)", re.IGNORECASE)


@cache
def template_montage() -> mne.channels.DigMontage:
    return mne.channels.make_standard_montage("fsaverage_1005")


@cache
def _standard_names() -> dict[str, str]:
    return {name.lower(): name for name in template_montage().ch_names} | _OLD_NAMES


def standard_name(name: str) -> str | None:
    """`Fc5.`, `FPZ`, `EEG C3-REF` and `T3` give FC5, Fpz, C3 and T7. A name outside the system gives None."""
    return _standard_names().get(_DECORATION.sub("", name.strip()).lower())


def classify_channels(info: mne.Info) -> tuple[dict[str, str], list[str]]:
    """The scalp channels, each with the name to use for it, and the EOG channels.

    Names count as well as types, because EDF and CNT call every channel EEG.
    """
    scalp, ocular = {}, []
    for name, kind in zip(info.ch_names, info.get_channel_types(), strict=True):
        if kind == "eog" or (kind in ("eeg", "misc") and _OCULAR.search(name)):
            ocular.append(name)
        elif kind == "eeg" and not _NOT_SCALP.match(name):
            scalp[name] = standard_name(name) or name
    return scalp, ocular
