"""A lab's own forward model, reduced to one dipole for each of its regions."""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import mne
import nibabel
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from eeg_intent.recordings.channels import channel_key
from eeg_intent.sources.head import HeadModel
from eeg_intent.sources.regions import region_names, region_positions
from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError, reading, require_file
from hidden_state_tools.tables import read_table

MOST_REGIONS = 1024
_FARTHEST_METRES = 0.025
_NOT_CORTEX = ("unknown", "corpuscallosum", "medial_wall", "???")


class LabModel(NamedTuple):
    channels: list[str]  # As `channel_key` spells them.
    head: HeadModel  # Against the forward model's own reference.
    names: list[str]
    positions: NDArray[np.float64]  # In metres, in MRI coordinates.
    orientation: NDArray[np.float64]  # Rotates MRI coordinates into those of the lead fields.


@lru_cache(maxsize=2)
def read_lab_model(forward_file: Path, labels: Path | None, contents: str) -> LabModel:
    """`contents` is the files' checksum, so that the cache notices a change."""
    with reading(require_file(forward_file, "forward model")), mne.use_log_level("error"):
        forward = mne.pick_types_forward(mne.read_forward_solution(forward_file), meg=False, eeg=True)
    if mne.forward.is_fixed_orient(forward):
        raise UserError(f"{forward_file} has fixed orientations. Save it as make_forward_solution returns it.")
    to_mri = mne.transforms.invert_transform(forward["mri_head_t"])
    points = mne.transforms.apply_trans(to_mri, forward["source_rr"])
    regions = _regions(forward["src"], points, forward_file, labels)
    if not 3 <= len(regions) <= MOST_REGIONS:
        raise UserError(
            f"{labels} has {len(regions)} regions with sources in them, and 3 to {MOST_REGIONS} are needed."
        )
    gain = forward["sol"]["data"].astype(float)
    by_source = gain.reshape(len(gain), -1, 3)
    return LabModel(
        [channel_key(name) for name in forward["sol"]["row_names"]],
        HeadModel(np.array([by_source[:, own].mean(axis=1) for own in regions.values()]), gain @ gain.T),
        list(regions),
        np.array([points[own].mean(axis=0) for own in regions.values()]),
        forward["mri_head_t"]["trans"][:3, :3],
    )


def label_files(labels: Path) -> list[Path]:
    """A folder's labels, both hemispheres of an annotation, or a table."""
    if labels.is_dir():
        return sorted(labels.glob("*.label"))
    if require_file(labels, "file of labels").suffix == ".annot":
        return [require_file(labels.with_name(side + labels.name[2:]), "annotation") for side in ("lh", "rh")]
    return [labels]


def _regions(sources: Any, points: NDArray[Any], forward_file: Path, labels: Path | None) -> dict[str, NDArray[Any]]:
    """Each region's sources."""
    if labels is None:
        subject = sources[0].get("subject_his_id") or "fsaverage"
        if not subject.startswith("fsaverage"):
            raise UserError(f"{forward_file} is of '{subject}', where MNI positions do not hold. Give --labels.")
        return _nearest(dict(zip(region_names(), region_positions(), strict=True)), points, forward_file)
    if not labels.is_dir() and labels.suffix != ".annot":
        rows = read_table(labels, ("name", "x", "y", "z"), "table of regions")
        places = {row.required("name"): np.array([row.number(axis) for axis in "xyz"]) / 1000 for row in rows}
        if len(places) < len(rows):
            raise UserError(f"{labels} names a region twice. Give each one row.")
        return _nearest(places, points, forward_file)
    if sources.kind != "surface":
        raise UserError(f"{forward_file} has no cortical surface for {labels} to lie on. Give a table of positions.")
    offsets = {"lh": 0, "rh": sources[0]["nuse"]}
    regions = {
        name: offsets[side] + np.flatnonzero(np.isin(sources[side == "rh"]["vertno"], vertices))
        for file in label_files(labels)
        for name, side, vertices in _surface_labels(file)
    }
    if empty := [name for name, own in regions.items() if not len(own)]:
        log.warning("These labels hold no source of %s, and are left out: %s", forward_file, ", ".join(empty))
    return {name: own for name, own in regions.items() if len(own)}


def _surface_labels(file: Path) -> list[tuple[str, str, NDArray[Any]]]:
    """Name, hemisphere and vertices."""
    with reading(file):
        if file.suffix == ".label":
            label = mne.read_label(file)
            return [(label.name, label.hemi, label.vertices)]
        label_of, _, names = nibabel.freesurfer.read_annot(file)
    side = file.name[:2]
    return [
        (f"{name}-{side}", side, np.flatnonzero(label_of == index))
        for index, name in enumerate(map(bytes.decode, names))
        if not name.casefold().endswith(_NOT_CORTEX)
    ]


def _nearest(places: dict[str, NDArray[Any]], points: NDArray[Any], forward_file: Path) -> dict[str, NDArray[Any]]:
    """A source of its own for each place: two regions on one would be the same signal."""
    distances, candidates = KDTree(points).query([*places.values()], k=min(len(points), 8))
    taken: dict[int, str] = {}
    for name, near, own in zip(places, distances, candidates, strict=True):
        if free := [source for source in own[near < _FARTHEST_METRES] if source not in taken]:
            taken[free[0]] = name
    if missing := [name for name in places if name not in taken.values()]:
        cause = f"{forward_file} has no source within {_FARTHEST_METRES * 1000:.0f} mm of {', '.join(missing[:20])}."
        if len(missing) > len(taken):
            raise UserError(f"{cause} Give --labels that fit it, with positions in millimetres.")
        log.warning("%s They are left out.", cause)
    return {name: np.array([source]) for source, name in taken.items()}
