"""The regions, bands and moments in which each class stands out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from eeg_intent.decoding.blocks import bands_of
from eeg_intent.decoding.design import Design, codes, shuffled_labellings
from eeg_intent.decoding.nuisance import Nuisance, centre_within, nuisance_terms
from eeg_intent.decoding.scores import SIGNIFICANT
from eeg_intent.decoding.tangent import inverse_root, shrunk
from eeg_intent.findings.contrasts import half_height_run, standing_out
from eeg_intent.findings.localisation import fit_dipoles, peaks
from hidden_state_tools.intervals import permutation_p_value

_MEASURES = {"coupling": ("strength", "window"), "power": ("power", "period"), "evoked": ("evoked", "time")}
_MOST_PERMUTATIONS = 1000
_COUPLING_SECONDS = 0.25  # Short windows are noisy, and are averaged over this long.


@dataclass(frozen=True)
class Finding:
    label: str
    measure: str
    direction: str  # "higher" or "lower" than in every other class.
    band: str
    start: float
    end: float
    regions: list[str]
    effect: float  # The largest, in within-class standard deviations.
    p_value: float  # Corrected for all classes, bands, moments and regions of the measure.
    by_site: NDArray[np.float32]  # The effect's mean from start to end.


class _Cells(NamedTuple):
    """Samples averaged within a subject and class, so that subjects are the units, or runs if they are few."""

    means: NDArray[np.float32]  # Cells x samples.
    labellings: NDArray[np.uint8]
    groups: NDArray[np.int64] | None
    nuisance: Nuisance

    def of(self, values: NDArray[Any]) -> NDArray[Any]:
        """Cells x flattened features, centred."""
        averaged = self.means @ values.reshape(len(values), -1)
        return self.nuisance.remove(centre_within(averaged, self.groups))


def find_differences(features: xr.Dataset, design: Design, start: float, seed: int) -> list[Finding]:
    """From `start` seconds on: each class's clearest rise and fall in each measure, if it is significant."""
    cells = _cells(design, seed)
    return [own for measure in _MEASURES for own in _search(features, measure, start, cells, design.classes)]


def _search(features: xr.Dataset, measure: str, start: float, cells: _Cells, classes: list[str]) -> Iterator[Finding]:
    name, axis = _MEASURES[measure]
    if not (late := features[axis].values > start).any():
        return
    bands = bands_of(features[name])
    edges = _edges(features, axis)[late]
    maps = cells.of(features[name].values[..., late, :]).reshape(len(cells.means), len(bands), len(edges), -1)
    if measure == "coupling":
        maps = uniform_filter1d(
            maps, 1 + 2 * int(_COUPLING_SECONDS / 2 / np.diff(edges).mean()), axis=2, mode="nearest"
        )
    maps = maps / (maps.std(axis=(0, 2, 3), keepdims=True) + 1e-30)
    effects, null = standing_out(maps.reshape(len(maps), -1), cells.labellings)
    # Of two classes, one is lower exactly where the other is higher.
    directions = {"higher": 1, "lower": -1} if len(classes) > 2 else {"higher": 1}
    for label, (direction, sign) in product(range(len(classes)), directions.items()):
        own = sign * effects[label].reshape(len(bands), len(edges), -1)
        beyond = np.maximum(own - np.quantile(null, 1 - SIGNIFICANT), 0)
        band = int(beyond.sum(axis=(1, 2)).argmax())
        if not beyond.any() or (p_value := permutation_p_value(own[band].max(), null)) > SIGNIFICANT:
            continue
        run = half_height_run(beyond[band].sum(axis=1))
        first, last = edges[run][[0, -1], [0, 1]].round(3).tolist()
        by_site = own[band, run].mean(axis=0)
        if measure == "coupling" and "point_spread" in features:
            sites = _coupled_regions(features.isel(band=band), cells, label, (first, last))
        else:
            sites = peaks(by_site * beyond[band, run].any(axis=0), site_positions(features))
        regions, effect = features["site"].values[sites].tolist(), float(own[band].max())
        yield Finding(
            classes[label], measure, direction, bands[band], first, last, regions, effect, p_value, sign * by_site
        )


def site_positions(features: xr.Dataset) -> NDArray[np.float64]:
    return np.column_stack([features[f"{axis}_mm"].values for axis in "xyz"])


def _edges(features: xr.Dataset, axis: str) -> NDArray[np.float64]:
    """Stretches x (start, end) in seconds. They adjoin, so the trial's start and their middles give them all."""
    edges = [float(features["period_start"][0])]
    for middle in features[axis].values:
        edges.append(2 * middle - edges[-1])
    return np.column_stack([edges[:-1], edges[1:]])


def _cells(design: Design, seed: int) -> _Cells:
    (subjects, _, trials), units = design.samples, design.units
    cell_of = codes(units, design.labels)
    firsts = np.unique(cell_of, return_index=True)[1]
    members = (cell_of == np.arange(len(firsts))[:, None]).astype(np.float32)
    owners, count = codes(subjects)[firsts], min(design.labellings.shape[1] - 1, _MOST_PERMUTATIONS)
    labellings = shuffled_labellings(design.labels[firsts], owners, units[firsts], count, np.random.default_rng(seed))
    groups = None if design.between_subjects else owners
    terms = nuisance_terms(trials[firsts], design.whole.nuisance.counts, groups)
    return _Cells(
        members / members.sum(axis=1, keepdims=True), labellings, groups, Nuisance(terms, np.ones(len(firsts), bool))
    )


def _coupled_regions(features: xr.Dataset, cells: _Cells, label: int, span: tuple[float, float]) -> list[int]:
    """Of one band's `features`: the sources of the change in lagged covariance."""
    overlaps = np.diff(np.clip(_edges(features, "period"), *span)).ravel()
    covariances = features["covariance"].values.mean(axis=1)
    power = np.einsum("sii->s", covariances)[:, None, None]
    lagged = cells.of(np.tensordot(overlaps, features["lagged_covariance"].values, (0, 1)) / power)
    change = lagged[cells.labellings[:, 0] == label].mean(axis=0).reshape(covariances.shape[1:])
    whitener = inverse_root(shrunk((covariances / power).mean(axis=0)))
    return sorted(fit_dipoles(whitener @ change @ whitener, whitener @ features["point_spread"].values)[0])
