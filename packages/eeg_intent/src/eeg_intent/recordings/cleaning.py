"""The continuous steps: resampling, the pass band, bad channels, the reference and ocular correction."""

import mne
import numpy as np

from eeg_intent.recordings.channels import standard_name, template_montage
from eeg_intent.recordings.reading import FEWEST_CHANNELS, Header, reading
from eeg_intent.settings import ANALYSIS_RATE, PASS_BAND
from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError

_FLAT_VOLTS = 1e-8
_SCALP_VOLTS = (1e-7, 1e-3)  # The median channel's standard deviation in the pass band.
# Stand-ins for EOG, best first: blinks raise both frontal poles, and a glance sideways parts the temples.
_BLINK_PAIRS = (("Fp1", "Fp2"), ("AF3", "AF4"))
_GLANCE_PAIRS = (("AF7", "AF8"), ("F7", "F8"))
_STAND_IN_LOW_PASS = 7.0  # Above it these channels hold more brain than eye.


def clean(header: Header, space: str, ocular: bool) -> mne.io.BaseRaw:
    """The scalp channels in alphabetical order, at `ANALYSIS_RATE`, against their average."""
    with reading(header.path):
        raw = mne.io.read_raw(header.path).pick([*header.scalp, *header.ocular]).load_data()
    if len(raw.filenames) > 1:
        raw = _joined(raw)
    raw.del_proj([index for index, projector in enumerate(raw.info["projs"]) if not projector["active"]])
    raw.rename_channels(header.scalp)
    raw.set_channel_types(dict.fromkeys(header.ocular, "eog"), on_unit_change="ignore")
    # EEGLAB marks its cuts so, and MNE rejects trials across a mark only if it starts with "BAD".
    if "boundary" in raw.annotations.description:
        raw.annotations.rename({"boundary": "BAD_boundary"})
    raw.resample(ANALYSIS_RATE).filter(*PASS_BAND, picks="all")
    _handle_bad_channels(raw, header, space)
    raw.set_eeg_reference("average")
    if ocular:
        _regress_eyes(raw, header)
    return raw.pick(sorted(set(raw.ch_names) & set(header.scalp.values())))


def _joined(raw: mne.io.BaseRaw) -> mne.io.BaseRaw:
    """A split FIF in one piece. MNE would resample each part alone, with edge effects at every seam."""
    marks = raw.annotations
    from_first_sample = mne.Annotations(marks.onset - raw.first_time, marks.duration, marks.description)
    return mne.io.RawArray(raw.get_data(), raw.info, raw.first_samp).set_annotations(from_first_sample)


def _handle_bad_channels(raw: mne.io.BaseRaw, header: Header, space: str) -> None:
    """Source space does without them. Sensor space interpolates them, to keep the same nodes for everyone."""
    spread = dict(zip(raw.ch_names, raw.get_data().std(axis=1), strict=True))
    typical = np.median(np.nan_to_num([spread[name] for name in header.scalp.values()]))
    if not _SCALP_VOLTS[0] < typical < _SCALP_VOLTS[1]:
        raise UserError(
            f"{header.path} has a typical amplitude of {typical * 1e6:.3g} microvolts, which no scalp produces. "
            "Check its units and sample format, and that it holds no NaN."
        )
    bad = sorted({*raw.info["bads"], *(name for name, own in spread.items() if not own > _FLAT_VOLTS)})
    if not bad:
        return
    interpolated = [name for name in bad if space == "sensor" and name not in header.ocular]
    log.warning("%s: %s marked bad, flat or NaN", header.path, ", ".join(bad))
    if len(set(header.scalp.values()) - set(bad)) < FEWEST_CHANNELS[space]:
        raise UserError(f"{header.path} has fewer than {FEWEST_CHANNELS[space]} good channels. Leave it out.")
    raw.drop_channels([name for name in bad if name not in interpolated])
    if interpolated:
        unplaced = [name for name in header.scalp.values() if not standard_name(name)]
        if set(unplaced) & set(interpolated):
            raise UserError(f"{header.path}: a bad channel has no 10-05 name, so it cannot be interpolated.")
        raw.info["bads"] = interpolated
        raw.set_montage(template_montage(), on_missing="ignore").interpolate_bads(exclude=unplaced)


def _regress_eyes(raw: mne.io.BaseRaw, header: Header) -> None:
    if "eog" not in raw:
        stand_ins = {}
        for name, pairs, weights in (("blink", _BLINK_PAIRS, (0.5, 0.5)), ("glance", _GLANCE_PAIRS, (1, -1))):
            if pair := next((pair for pair in pairs if set(pair) <= set(raw.ch_names)), None):
                stand_ins[name] = weights @ raw.get_data(list(pair))
        if not stand_ins:
            raise UserError(
                f"{header.path} has no EOG channel, and no Fp1 and Fp2 to stand in for one. Use --no-ocular."
            )
        signals = mne.filter.filter_data(np.array([*stand_ins.values()]), ANALYSIS_RATE, None, _STAND_IN_LOW_PASS)
        info = mne.create_info([*stand_ins], ANALYSIS_RATE, "eog")
        raw.add_channels([mne.io.RawArray(signals, info, raw.first_samp)], force_update_info=True)
    mne.preprocessing.EOGRegression(picks="eeg", picks_artifact="eog", proj=False).fit(raw).apply(raw, copy=False)
