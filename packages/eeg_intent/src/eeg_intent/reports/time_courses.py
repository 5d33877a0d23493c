"""The graph metrics over time, by condition."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from numpy.typing import NDArray

from hidden_state_tools.intervals import mean_interval
from hidden_state_tools.report import Report


def draw_time_courses(report: Report, features: xr.Dataset, labels: NDArray[Any], band: str | None = None) -> None:
    """Density in every band, and all nine metrics in one: `band`, or else alpha."""
    metrics, bands = features["global"].sel(estimator="wpli"), features["band"].values.tolist()
    band = band or default_band(features)
    spread = "the mean over subjects, with its 95% interval."
    report.heading("Networks over time")
    with report.figure(
        "density", f"Density of the wPLI network: {spread}", (min(3 + 2.2 * len(bands), 11), 3)
    ) as figure:
        _draw_panels(figure, 1, [metrics.sel(band=name, metric="density") for name in bands], bands, labels)
        figure.axes[0].set_ylabel("Density")
    with report.figure("metrics", f"The nine metrics of the {band} band's wPLI network: {spread}", (11, 6.5)) as figure:
        names = features["metric"].values.tolist()
        titles = [name.replace("_", " ") for name in names]
        _draw_panels(figure, 3, [metrics.sel(band=band, metric=name) for name in names], titles, labels)


def default_band(features: xr.Dataset) -> str:
    """The paper's band of interest, if it was extracted."""
    return "alpha" if "alpha" in features["band"].values else str(features["band"].values[0])


def _draw_panels(
    figure: Figure, rows: int, courses: Sequence[xr.DataArray], titles: Sequence[str], labels: NDArray[Any]
) -> None:
    seconds, subjects, classes = courses[0]["window"].values, courses[0]["subject"].values, np.unique(labels)
    panels = figure.subplots(rows, len(courses) // rows, sharex=True, squeeze=False)
    for axes, course, title in zip(panels.flat, courses, titles, strict=True):
        lines = []
        for name in classes:
            values, owners = course.values[labels == name], subjects[labels == name]
            means = np.array([values[owners == subject].mean(axis=0) for subject in np.unique(owners)])
            lines += axes.plot(seconds, means.mean(axis=0), linewidth=1.2, marker="." if len(seconds) < 12 else "")
            axes.fill_between(seconds, *mean_interval(means), alpha=0.18, linewidth=0)
        axes.set_title(title)
        axes.locator_params(nbins=4)
    for axes in panels[-1]:
        axes.set_xlabel("Seconds from the event")
    figure.legend(lines, classes, loc="outside lower center", ncols=min(len(classes), 6))
