"""Channel names as amplifiers write them, mapped to the 10-05 system."""

import re
from functools import cache

import mne

# A Neuroscan cap without M1, M2, CB1 and CB2, as the paper analysed it.
CAP = (
    "Fp1", "Fpz", "Fp2", "AF3", "AF4", "F7", "F5", "F3", "F1", "Fz", "F2", "F4", "F6", "F8", "FT7",
    "FC5", "FC3", "FC1", "FCz", "FC2", "FC4", "FC6", "FT8", "T7", "C5", "C3", "C1", "Cz", "C2", "C4",
    "C6", "T8", "TP7", "CP5", "CP3", "CP1", "CPz", "CP2", "CP4", "CP6", "TP8", "P7", "P5", "P3", "P1",
    "Pz", "P2", "P4", "P6", "P8", "PO7", "PO5", "PO3", "POz", "PO4", "PO6", "PO8", "O1", "Oz", "O2",
)  # fmt: skip
_OLD_NAMES = {"t3": "T7", "t4": "T8", "t5": "P7", "t6": "P8"}
_UNPLACED_NAMES = {name.lower(): name for name in ("M1", "M2", "A1", "A2", "CB1", "CB2")}
_DECORATION = re.compile(r"^eeg[\s_-]*(?=[a-z])|[\s_-]+(ref|le|ar|avg|[am][12])$|[.\s]+$", re.IGNORECASE)
_OCULAR = re.compile(r"eog|^[hv]eo", re.IGNORECASE)
_NOT_SCALP = re.compile(
    r"(eeg[\s_-]*)?(ecg|ekg|emg|exg|resp|gsr|erg|temp|plet|photic|acc|aux|misc|trig|marker|status|sti\b)|.*ear$",
    re.IGNORECASE,
)


@cache
def template_montage() -> mne.channels.DigMontage:
    return mne.channels.make_standard_montage("fsaverage_1005")


@cache
def _standard_names() -> dict[str, str]:
    return {name.lower(): name for name in template_montage().ch_names} | _OLD_NAMES | _UNPLACED_NAMES


def standard_name(name: str) -> str:
    """`Fc5.`, `FPZ`, `EEG C3-REF` and `T3` give FC5, Fpz, C3 and T7. A name outside the system stays as it is."""
    return _standard_names().get(_DECORATION.sub("", name.strip()).lower(), name)


def channel_key(name: str) -> str:
    """The same for any two spellings of a channel."""
    return _DECORATION.sub("", standard_name(name).strip()).casefold().replace(" ", "")


def classify_channels(info: mne.Info) -> tuple[dict[str, str], list[str]]:
    """The scalp channels, each with the name to use for it, and the EOG channels.

    Names count as well as types, because EDF and CNT call every channel EEG.
    """
    scalp, ocular = {}, []
    for name, kind in zip(info.ch_names, info.get_channel_types(), strict=True):
        if kind == "eog" or (kind in ("eeg", "misc") and _OCULAR.search(name)):
            ocular.append(name)
        elif kind == "eeg" and not _NOT_SCALP.match(name):
            scalp[name] = standard_name(name)
    return scalp, ocular
