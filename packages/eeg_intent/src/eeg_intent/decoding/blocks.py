"""Features cut into blocks: one family in one band and period, as samples x features."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from eeg_intent.decoding.nuisance import centre_within
from eeg_intent.decoding.tangent import lagged_vectors, tangent_vectors
from eeg_intent.networks.connectivity import PAPER_ESTIMATORS
from eeg_intent.networks.graph_metrics import DENSITY_POWERS

GRAPH = "graph"  # The paper's features: a block is one band's PLI and wPLI metrics in all windows.
EYES = "eyes"
BROADBAND = "broadband"


class BlockKey(NamedTuple):
    family: str
    band: str
    period: int = -1


def bands_of(family: xr.DataArray) -> list[str]:
    return family["band"].values.tolist() if "band" in family.dims else [BROADBAND]


def block_keys(features: xr.Dataset, families: Sequence[str], periods: Sequence[int]) -> Iterator[BlockKey]:
    for family in families:
        yield from (BlockKey(family, band, period) for band in bands_of(features[family]) for period in periods)


def block_values(features: xr.Dataset, key: BlockKey, groups: NDArray[Any] | None) -> NDArray[np.float32]:
    """Centred within `groups`, each from its own samples alone."""
    if key.family == GRAPH:
        return centre_within(graph_values(features, key.band).reshape(features.sizes["sample"], -1), groups)
    band = features["band"].values.tolist().index(key.band) if key.band != BROADBAND else 0
    start, end = features["period_start"].values[key.period], features["period_end"].values[key.period]

    def inside(axis: str) -> NDArray[np.bool_]:
        distances = np.abs(features[axis].values - (start + end) / 2)
        return distances <= max((end - start) / 2, distances.min())

    if key.family == "global":
        values = features["global"].values[:, :, band, inside("window")].mean(axis=2)
    elif key.family == "node":
        values = features["node"].values[:, :, band, key.period].mean(axis=1)
    elif key.family == "power":
        values = features["power"].values[:, band, key.period]
    elif key.family == "covariance":
        values = tangent_vectors(features["covariance"].values[:, band, key.period], groups)
    elif key.family == "lagged_covariance":
        covariances = features["covariance"].values[:, band, key.period]
        values = lagged_vectors(covariances, features["lagged_covariance"].values[:, band, key.period], groups)
    else:
        values = features[key.family].values[:, inside("time")]
    values = centre_within(values.reshape(len(values), -1), groups, rescale=True)
    if key.family == EYES:
        values = np.hstack([values, centre_within(features["eye_power"].values[:, key.period], groups)])
    return values.astype(np.float32)


def graph_values(features: xr.Dataset, band: str) -> NDArray[Any]:
    """Samples x estimators x windows x metrics."""
    return features["global"].sel(band=band, estimator=list(PAPER_ESTIMATORS)).values


def per_density(features: xr.Dataset, thresholded: bool) -> xr.Dataset:
    """The features with the metrics that follow density divided by it."""
    metrics = features["global"]
    density = metrics.sel(metric="density", drop=True)
    # On thresholded graphs the neighbour degree counts edges, and does not follow their weights.
    powers = DENSITY_POWERS | ({"neighbour_degree": 0} if thresholded else {})
    exponents = xr.DataArray([powers.get(name, 0) for name in metrics["metric"].values], dims="metric")
    return features.assign({"global": metrics / density.where(density > 0, 1) ** exponents})
