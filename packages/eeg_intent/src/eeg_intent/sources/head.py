"""A three-layer head model from the fsaverage surfaces that MNE ships, so that nothing is downloaded."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import mne
import numpy as np
from mne.io.constants import FIFF
from numpy.typing import NDArray
from scipy.interpolate import RBFInterpolator

from eeg_intent.recordings.channels import CAP, template_montage
from eeg_intent.recordings.electrodes import template_directions
from eeg_intent.sources.regions import region_positions
from eeg_intent.sources.surfaces import ray_distances, sphere_mesh
from hidden_state_tools.arrays import Arrays
from hidden_state_tools.cache import cached
from hidden_state_tools.console import log

_CACHE_VERSION = 1
_FSAVERAGE = Path(mne.__file__).parent / "data" / "fsaverage"
_VERTICES_A_LAYER = 642
_GRID_METRES = 0.01
# The boundary-element method loses accuracy near a boundary.
_DEPTH_METRES = 0.006
_THINNEST_LAYER_METRES = 0.004


class HeadModel(NamedTuple):
    lead_fields: NDArray[np.float64]  # regions x channels x 3
    brain_gram: NDArray[np.float64]  # channels x channels: L L' for the lead field L of the whole brain

    def seen_through(self, mixing: NDArray[Any]) -> "HeadModel":
        """The model of the channels `mixing` @ these, against their average."""
        referenced = mixing - mixing.mean(axis=0)
        return HeadModel(referenced @ self.lead_fields, referenced @ self.brain_gram @ referenced.T)


def template_head(directions: Sequence[NDArray[Any]]) -> HeadModel:
    """The model for electrodes in these directions from the head's centre."""
    return _whole_cap().seen_through(_between_electrodes()(np.array(directions)))


@cache
def paper_cap_head() -> HeadModel:
    return template_head([template_directions()[name] for name in CAP])


@cache
def _between_electrodes() -> RBFInterpolator:
    """Scalp potentials are smooth at the 10-05 spacing, so no montage needs a solution of its own."""
    directions = np.array([*template_directions().values()])
    return RBFInterpolator(directions, np.eye(len(directions)))


@cache
def _whole_cap() -> HeadModel:
    """Solved once for all 10-05 positions."""

    def build() -> Arrays:
        log.info("Building the head model, which is then cached")
        with mne.use_log_level("error"):
            return _solve()._asdict()

    return HeadModel(**cached(f"head-model-{_CACHE_VERSION}", mne.__version__.encode(), build))


def _solve() -> HeadModel:
    inner_skull, head = (
        mne.read_bem_surfaces(_FSAVERAGE / f"fsaverage-{name}.fif")[0] for name in ("inner_skull-bem", "head")
    )
    low, high = inner_skull["rr"].min(axis=0), inner_skull["rr"].max(axis=0)
    centre = (low + high) / 2

    def reach(surface: dict[str, Any], directions: NDArray[Any]) -> NDArray[Any]:
        return ray_distances(surface["rr"] - centre, surface["tris"], directions)

    def room(points: NDArray[Any]) -> NDArray[Any]:
        """The factor by which each point could move out from the centre and stay deep enough."""
        distances = np.linalg.norm(points - centre, axis=1, keepdims=True)
        return (reach(inner_skull, (points - centre) / distances)[:, None] - _DEPTH_METRES) / distances

    directions, triangles = sphere_mesh(_VERTICES_A_LAYER)
    brain = reach(inner_skull, directions)
    scalp = np.maximum(reach(head, directions), brain + 2 * _THINNEST_LAYER_METRES)
    # MNE ships no outer skull. It lies midway, but no more than 7 mm out where the face and neck are thick.
    skull = brain + np.minimum((scalp - brain) / 2, 0.007)
    layers = (
        (FIFF.FIFFV_BEM_SURF_ID_HEAD, 0.3, scalp),
        (FIFF.FIFFV_BEM_SURF_ID_SKULL, 0.006, skull),
        (FIFF.FIFFV_BEM_SURF_ID_BRAIN, 0.3, brain),
    )
    common = {"tris": triangles, "ntri": len(triangles), "np": len(directions), "coord_frame": FIFF.FIFFV_COORD_MRI}
    surfaces = [
        mne.surface.complete_surface_info(
            {"id": kind, "sigma": sigma, "rr": centre + directions * radii[:, None], **common}
        )
        for kind, sigma, radii in layers
    ]

    regions = region_positions()
    regions = centre + (regions - centre) * np.minimum(room(regions), 1)
    axes = [np.arange(start, end, _GRID_METRES) for start, end in zip(low, high, strict=True)]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    fields = _lead_fields(np.vstack([regions, grid[room(grid)[:, 0] > 1]]), surfaces)
    return HeadModel(fields.reshape(len(fields), -1, 3)[:, : len(regions)].swapaxes(0, 1), fields @ fields.T)


def _lead_fields(points: NDArray[Any], surfaces: list[dict[str, Any]]) -> NDArray[np.float64]:
    """Electrodes x (points * 3)."""
    montage = template_montage()
    info = mne.create_info(montage.ch_names, 1.0, "eeg").set_montage(montage)
    sources = mne.setup_volume_source_space(pos={"rr": points, "nn": np.tile([0.0, 0.0, 1.0], (len(points), 1))})
    forward = mne.make_forward_solution(info, "fsaverage", sources, mne.make_bem_solution(surfaces), meg=False)
    if forward["nsource"] != len(points):
        raise RuntimeError("MNE dropped sources of the head model, which would shift the regions.")
    return forward["sol"]["data"].astype(float)
