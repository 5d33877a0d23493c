"""Accuracy by family, band, period, share of features and classifier."""

import numpy as np
import xarray as xr
from matplotlib.ticker import PercentFormatter

from eeg_intent.decoding.blocks import BlockKey
from eeg_intent.decoding.classifiers import RIDGE
from eeg_intent.decoding.ranking import SHARES
from eeg_intent.decoding.result import ROW_TITLES, Decoding
from hidden_state_tools.report import Report, draw_confusion

_MOST_CLASSES_IN_A_GRID = 8


def draw_block_accuracies(report: Report, decoding: Decoding, features: xr.Dataset) -> None:
    accuracies = decoding.block_accuracies
    families, bands, periods = (list(dict.fromkeys(own)) for own in zip(*accuracies, strict=True))
    caption = (
        "Held-out accuracy in percent of each family, band and period alone. The result weighs these blocks by "
        "their success on inner folds. The largest of so many figures is high partly by luck."
    )
    report.heading("Which bands and moments carry the result")
    with report.figure("blocks", caption, (11, 2 + 0.5 * len(bands))) as figure:
        panels = figure.subplots(2, (len(families) + 1) // 2, sharex=True, squeeze=False)
        for axes, family in zip(panels.flat, families, strict=False):
            rows = [band for band in bands if (family, band, periods[0]) in accuracies]
            grid = np.array([[accuracies[BlockKey(family, band, period)] for period in periods] for band in rows])
            top = max(*accuracies.values(), (1 + 2 * decoding.chance) / 3)
            axes.imshow(grid, cmap="Oranges", vmin=decoding.chance, vmax=1.25 * top, aspect="auto")
            for (row, column), value in np.ndenumerate(grid):
                axes.text(column, row, f"{100 * value:.0f}", ha="center", va="center", fontsize=8)
            axes.set_yticks(range(len(rows)), rows)
            edges = [*features["period_start"].values[periods], features["period_end"].values[periods[-1]]]
            axes.set_xticks(np.arange(len(edges)) - 0.5, [f"{edge:.3g}" for edge in edges])
            axes.set_title(ROW_TITLES[family])
        figure.supxlabel("Seconds from the event", fontsize=9)


def draw_curves(report: Report, decoding: Decoding) -> None:
    caption = (
        "Each class's accuracy by the share of top-ranked features. The dotted line is chance. A peak here is not a "
        "result, since it is read off the test data."
    )
    rows, columns = len(decoding.models), len(decoding.bands)
    with report.figure("curves", caption, (min(3 + 2 * columns, 11), 1 + 1.6 * rows)) as figure:
        grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
        for panels, (name, score) in zip(grid, decoding.models.items(), strict=True):
            panels[0].set_ylabel(_model_title(name))
            for axes, curves in zip(panels, score.curves, strict=True):
                lines = axes.plot(SHARES, curves, linewidth=1)
                lines += axes.plot(SHARES, curves.mean(axis=1), color="black", linewidth=1.8)
                axes.axhline(decoding.chance, color="grey", linestyle=":")
        for top, bottom, band in zip(grid[0], grid[-1], decoding.bands, strict=True):
            top.set_title(band)
            bottom.set(xlabel="Share of features", ylim=(0, 1.03))
        for axis in (grid[0, 0].xaxis, grid[0, 0].yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
        figure.legend(lines, [*decoding.classes, "mean"], loc="outside lower center", ncols=min(len(lines), 7))


def draw_band_confusions(report: Report, decoding: Decoding) -> None:
    if len(decoding.classes) > _MOST_CLASSES_IN_A_GRID:
        return
    chosen = "that does best on the test folds" if decoding.leaks else "chosen inside the training folds"
    caption = f"True classes (rows) against predicted ones, at the share of features {chosen}."
    rows, columns, side = len(decoding.models), len(decoding.bands), 0.6 + 0.25 * len(decoding.classes)
    with report.figure("band-confusions", caption, (1.2 + side * columns, 1 + side * rows)) as figure:
        grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
        for panels, (name, score) in zip(grid, decoding.models.items(), strict=True):
            panels[0].set_ylabel(_model_title(name))
            for axes, counts in zip(panels, score.band_confusions, strict=True):
                draw_confusion(axes, counts, decoding.classes)
        for axes, band in zip(grid[0], decoding.bands, strict=True):
            axes.set_title(band)


def _model_title(name: str) -> str:
    return name if name == RIDGE else name.upper()
