"""Where the classes differ: a table of findings, maps of the head, and connectivity circles."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.patheffects import withStroke
from mne_connectivity.viz import plot_connectivity_circle
from numpy.typing import NDArray

from eeg_intent.decoding.design import Design
from eeg_intent.decoding.nuisance import centre_within
from eeg_intent.features.store import has_weights, read_weights
from eeg_intent.findings.search import Finding, site_positions
from eeg_intent.reports.time_courses import default_band
from hidden_state_tools.report import Report

_TITLES = {"coupling": "coupling", "power": "power", "evoked": "evoked activity"}
_HALO = [withStroke(linewidth=2.5, foreground="white")]
_MOST_MAPS = 12
_MOST_CIRCLES = 6
_CIRCLE_EDGES = 40
_CIRCLE_STYLE = {
    "colormap": "RdBu_r",
    "colorbar": False,
    "facecolor": "white",
    "textcolor": "black",
    "node_edgecolor": "white",
    "node_linewidth": 0.5,
    "node_height": 0.5,
    "fontsize_names": 7,
    "padding": 4,
    "interactive": False,
    "show": False,
}


def describe_findings(
    report: Report, findings: Sequence[Finding], features: xr.Dataset, features_folder: Path, design: Design
) -> None:
    report.heading("Where and when the classes differ")
    if findings:
        findings = sorted(findings, key=lambda own: -own.effect)
        clearest = {own.label: own for own in reversed(findings)}
        for _, own in sorted(clearest.items()):
            report.paragraph(
                f"'{own.label}' stands out most by {own.direction} {own.band} {_TITLES[own.measure]} from "
                f"{own.start:.2f} to {own.end:.2f} s, at {', '.join(own.regions)}."
            )
        report.paragraph(
            "Each row is the clearest band and stretch of time in which a class lies above or below every other. The "
            "effect is in within-class standard deviations, and p is corrected for all classes, bands, moments and "
            "sites of that measure. Coupling is a node's wPLI strength."
        )
        if "point_spread" in features:
            report.paragraph(
                "Leakage shifts the peaks of a coupling map, so its regions are the few dipoles that best explain "
                "the change in lagged covariance. For power and evoked responses they are the map's peaks. Coupled "
                "sources also interfere, which changes the power of the regions between them."
            )
        report.table(
            [
                {
                    "Class": own.label,
                    "Measure": f"{own.measure} {own.direction}",
                    "Band": own.band,
                    "Seconds": f"{own.start:.2f} to {own.end:.2f}",
                    "Where": ", ".join(own.regions),
                    "Effect": f"{own.effect:.1f}",
                    "p": f"{own.p_value:.2g}",
                }
                for own in findings
            ]
        )
        _draw_maps(report, findings[:_MOST_MAPS], features)
    else:
        report.paragraph(
            "In no single region, band and moment does a class differ from all others in coupling, power or evoked "
            "response, once the number of comparisons is allowed for."
        )
    if has_weights(features_folder, features):
        _draw_circles(report, findings, features, features_folder, design)


def _draw_maps(report: Report, findings: Sequence[Finding], features: xr.Dataset) -> None:
    (x, y, height), names = site_positions(features).T, features["site"].values
    if not np.isfinite(x).any():
        return
    rows = math.ceil(len(findings) / 4)
    columns = math.ceil(len(findings) / rows)
    caption = "Those effects from above, with the nose up: red is higher and blue lower. The named sites are ringed."
    with report.figure("maps", caption, (2.7 * columns, 3.2 * rows)) as figure:
        for index, own in enumerate(findings, start=1):
            axes, named = figure.add_subplot(rows, columns, index, aspect="equal"), np.isin(names, own.regions)
            order, scale = np.lexsort((height, named)), CenteredNorm(halfrange=np.abs(own.by_site).max())
            rims = np.where(named, "black", "0.8")[order].tolist()
            axes.scatter(x[order], y[order], s=70, c=own.by_site[order], cmap="RdBu_r", norm=scale, edgecolors=rims)
            for site in np.flatnonzero(named):
                axes.text(x[site], y[site] + 7, names[site], ha="center", fontsize=7, weight="bold", path_effects=_HALO)
            axes.set_title(f"{own.label}: {own.band} {own.measure}\n{own.start:.2f} to {own.end:.2f} s")
            axes.set_axis_off()


def _draw_circles(
    report: Report, findings: Sequence[Finding], features: xr.Dataset, folder: Path, design: Design
) -> None:
    """In the band and time of each class's coupling finding, or else in ones that were fixed beforehand."""
    first, last = features["period_start"].values[0], features["period_end"].values[-1]
    fixed = default_band(features), max(first, 0) if features["window"].values[-1] > 0 else first, last
    coupled = sorted((own for own in findings if own.measure == "coupling"), key=lambda own: own.effect)
    found = {own.label: (own.band, own.start, own.end) for own in coupled}
    choices = [found.get(name, fixed) for name in design.classes[:_MOST_CIRCLES]]
    changes = {choice: _class_changes(features, folder, design, *choice) for choice in set(choices)}
    columns = min(len(choices), 3)
    rows = math.ceil(len(choices) / columns)
    caption = (
        f"The {_CIRCLE_EDGES} edges whose wPLI differs most from the mean of the other classes: red is higher and blue "
        "lower. The front of the head is up, and its left is left. Single edges are not tested."
    )
    with report.figure("circles", caption, (4 * columns, 4.3 * rows)) as figure:
        for label, (band, start, end) in enumerate(choices):
            axes, change = figure.add_subplot(rows, columns, label + 1, polar=True), changes[band, start, end][label]
            _draw_circle(axes, change, features)
            title = f"{design.classes[label]}: {band}, {start:.2f} to {end:.2f} s, up to {np.abs(change).max():.2f}"
            axes.set_title(title)


def _draw_circle(axes: Axes, change: NDArray[Any], features: xr.Dataset) -> None:
    names, limit = features["site"].values.tolist(), np.abs(change).max() + 1e-9
    largest = np.argsort(-np.abs(change))[:_CIRCLE_EDGES]
    ends = np.array(np.triu_indices(len(names), 1))[:, largest]
    plot_connectivity_circle(
        change[largest],
        [name if site in ends else "" for site, name in enumerate(names)],
        tuple(ends),
        node_angles=_circle_angles(site_positions(features)),
        node_colors=["0.75"] * len(names),
        vmin=-limit,
        vmax=limit,
        ax=axes,
        **_CIRCLE_STYLE,
    )


def _class_changes(
    features: xr.Dataset, folder: Path, design: Design, band: str, start: float, end: float
) -> NDArray[Any]:
    """Classes x edges: the mean wPLI, less that of the other classes."""
    subjects, window = design.samples.subjects, slice(start, end)
    by_subject = [
        read_weights(folder, features, own, estimator="wpli", band=band, window=window).mean("window").values
        for own in dict.fromkeys(subjects)
    ]
    weights = design.whole.nuisance.remove(centre_within(np.concatenate(by_subject), design.groups))
    means = np.array([weights[design.labels == label].mean(axis=0) for label in range(len(design.classes))])
    return means - (means.sum(axis=0) - means) / (len(means) - 1)


def _circle_angles(positions: NDArray[Any]) -> NDArray[np.float64]:
    """In degrees: down the left hemisphere from the front, and up the right one."""
    x, y, _ = np.nan_to_num(positions).T
    order = np.lexsort((np.where(x < 0, -y, y), x >= 0))
    return 90 + 360 * (np.argsort(order) + 0.5) / len(order)
