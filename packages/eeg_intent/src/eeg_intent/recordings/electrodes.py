"""Where a recording's electrodes lie on the template head, as unit vectors from its centre."""

from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import mne
import numpy as np
from numpy.typing import NDArray

from eeg_intent.recordings.channels import channel_key, template_montage
from hidden_state_tools.errors import reading, unknown_name

Directions = Mapping[str, NDArray[np.float64]]

HEAD_RADIUS_METRES = 0.095  # For where a direction must become a position.
# Further from every 10-05 position, an electrode is on the face or neck, which the head model does not cover.
_NEAR_DEGREES = 15.0


@cache
def template_directions() -> Directions:
    positions = _montage_positions(template_montage())
    centre = _centre(positions)
    return {name: _unit(positions[channel_key(name)] - centre) for name in template_montage().ch_names}


def electrode_directions(info: mne.Info, scalp: Mapping[str, str], montage: str | None) -> Directions:
    """For the `scalp` channels that can be placed, by their standard names.

    A montage comes first, then 10-05 names, then the file's own positions. Names count only if most channels have
    one, since BioSemi's banks of 32 also hold a C3 and an F7.
    """
    template = template_directions()
    named = {new: template[new] for new in scalp.values() if new in template}
    if not montage and 2 * len(named) >= len(scalp):
        return named
    positions = read_montage(montage) if montage else _info_positions(info)
    centre = _centre(positions)
    placed = {
        name: _unit(positions[key] - centre) for name in scalp.values() if (key := channel_key(name)) in positions
    }
    return {name: direction for name, direction in placed.items() if nearest_electrode(direction, template)}


def nearest_electrode(direction: NDArray[Any], among: Directions) -> str | None:
    """None if none is near."""
    cosines = np.array([*among.values()]).reshape(-1, 3) @ direction
    return list(among)[cosines.argmax()] if (cosines > np.cos(np.radians(_NEAR_DEGREES))).any() else None


@lru_cache(maxsize=8)
def _builtin_positions(name: str) -> Directions:
    return _montage_positions(mne.channels.make_standard_montage(name))


def read_montage(montage: str) -> Directions:
    """Positions in head coordinates, by `channel_key`."""
    path, builtin = Path(montage), {name.casefold(): name for name in mne.channels.get_builtin_montages()}
    if montage.casefold() in builtin:
        return _builtin_positions(builtin[montage.casefold()])
    if not path.is_file():
        raise unknown_name("montage", montage, builtin.values(), where="(it is no file either)")
    with reading(path):
        fif = path.suffix.lower() == ".fif"
        return _montage_positions((mne.channels.read_dig_fif if fif else mne.channels.read_custom_montage)(path))


def _montage_positions(montage: mne.channels.DigMontage) -> Directions:
    with mne.use_log_level("error"):
        return _info_positions(mne.create_info(montage.ch_names, 1.0, "eeg").set_montage(montage))


def _info_positions(info: mne.Info) -> Directions:
    located = {channel["ch_name"]: channel["loc"][:3] for channel in info["chs"]}
    return {channel_key(name): point for name, point in located.items() if np.isfinite(point).all() and point.any()}


def _centre(positions: Directions) -> NDArray[np.float64]:
    """Of the sphere that fits the top of the head. NaN if the points lie on none, as those of a flat layout."""
    points = np.array([*positions.values()]).reshape(-1, 3)
    top = points[points[:, 2] > 0]
    solution, _, rank, _ = np.linalg.lstsq(np.c_[2 * top, np.ones(len(top))], (top**2).sum(axis=1), rcond=1e-6)
    radii = np.linalg.norm(top - solution[:3], axis=1)
    return solution[:3] if rank == 4 and radii.std() < 0.15 * radii.mean() else np.full(3, np.nan)


def _unit(vector: NDArray[Any]) -> NDArray[np.float64]:
    return vector / np.linalg.norm(vector)
