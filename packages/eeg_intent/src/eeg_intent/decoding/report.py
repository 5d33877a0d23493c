"""The files and the report of `classify`."""

from collections import Counter
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.ticker import PercentFormatter

from eeg_intent.decoding.ranking import SHARES
from eeg_intent.decoding.validation import DEFAULT_MODEL, Decoding
from eeg_intent.features.report import data_title, draw_density
from eeg_intent.settings import ClassifySettings
from hidden_state_tools.files import write_json
from hidden_state_tools.report import Report
from hidden_state_tools.tables import write_table


def write_decoding(folder: Path, decoding: Decoding, features: xr.Dataset, settings: ClassifySettings) -> None:
    """Write `metrics.json`, the curves as `results.csv`, and the report."""
    write_json(
        folder / "metrics.json",
        {
            "accuracy": decoding.accuracy,
            "interval": decoding.interval,
            "chance": decoding.chance,
            "p_value": decoding.p_value,
            "validation": settings.validation,
            "scheme": decoding.scheme,
            "simulated": bool(features["simulated"].any()),
            "shuffled_accuracy": decoding.shuffled_accuracies.mean(),
            "classes": decoding.classes,
            "models": {
                name: {
                    "accuracy": score.accuracy,
                    "interval": score.interval,
                    "confusion": score.confusion.tolist(),
                    "choices": [{"band": band, "share": share} for band, share in score.choices],
                }
                for name, score in decoding.models.items()
            },
        },
    )
    write_table(
        folder / "results.csv",
        (
            {
                "model": name,
                "band": decoding.bands[band],
                "share": SHARES[share],
                "condition": decoding.classes[label],
                "accuracy": value,
            }
            for name, score in decoding.models.items()
            for (band, share, label), value in np.ndenumerate(score.curves)
        ),
    )

    report = Report(folder, f"eeg-intent: decoding {', '.join(decoding.classes)} from {data_title(features)}")
    verdict = "beats" if decoding.p_value < 0.05 else "does not clearly beat"
    report.paragraph(
        f"In held-out subjects the accuracy is {decoding.accuracy:.1%}, which {verdict} shuffled labels "
        f"(p = {decoding.p_value:.3g})."
    )
    report.paragraph(
        f"Validation: {decoding.scheme}. The result is the default model's row: picking the best row would be a "
        "choice made on the test subjects. Intervals come from resampling subjects."
    )
    report.table(
        [
            row | {"Bands chosen (folds)": _bands_chosen(score.choices)}
            for row, score in zip(decoding.table(), decoding.models.values(), strict=True)
        ]
    )
    report.paragraph(
        f"With the labels shuffled within each subject {settings.permutations} times, and every choice repeated, "
        f"the default model scores {decoding.shuffled_accuracies.mean():.1%} on average and at most "
        f"{np.quantile(decoding.shuffled_accuracies, 0.95):.1%} in 95% of the shuffles."
    )
    if settings.centre:
        report.paragraph(
            "Centring uses no labels, but it needs a subject's samples of all conditions. The accuracy therefore "
            "holds for a new subject who was recorded in all of them."
        )
    report.confusion(
        decoding.models[DEFAULT_MODEL].confusion, decoding.classes, "The default model on held-out subjects."
    )
    draw_density(report, features)
    _draw_curves(report, decoding)
    report.settings(settings.model_dump(exclude={"jobs"}))
    report.write()


def _bands_chosen(choices: list[tuple[str, float]]) -> str:
    return ", ".join(f"{band} ({folds})" for band, folds in Counter(band for band, _ in choices).most_common())


def _draw_curves(report: Report, decoding: Decoding) -> None:
    caption = (
        "Held-out accuracy by the share of top-ranked features. The dotted line is chance. A peak here is not a "
        "result, since it is read off the test subjects."
    )
    rows, columns = len(decoding.models), len(decoding.bands)
    report.heading("Accuracy by band and share of features")
    with report.figure("curves", caption, (min(3 + 2 * columns, 11), 1 + 1.6 * rows)) as figure:
        grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
        for panels, (name, score) in zip(grid, decoding.models.items(), strict=True):
            panels[0].set_ylabel(name if name == DEFAULT_MODEL else name.upper())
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
