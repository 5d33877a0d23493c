"""A benchmark's report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hidden_state_tools.report import Report
from zsl_gesture.evaluation.comparison import PUBLISHED, ZERO_SHOT_COLUMNS, Comparison, Estimate, Results
from zsl_gesture.evaluation.figures import in_percent
from zsl_gesture.settings import SWEPT, departures


def write_report(
    folder: Path, comparison: Comparison, grouped: Mapping[str, Results], settings: Mapping[str, Any], simulated: bool
) -> None:
    by_method = {method: grouped[method] for method in comparison.methods}
    report = Report(folder, f"zsl-gesture: methods compared on {'simulated ' if simulated else ''}gestures")
    report.paragraph(
        f"Validation: {comparison.validation}. The paper's figures are for perceived emotions of 11 classes in "
        "EBEDB, 6 seen and 5 unseen, with clips held out at random."
    )
    report.heading("Zero-shot methods (the paper's Table 2)")
    report.table(comparison.method_table())
    report.paragraph(
        "Accuracies are means over classes, and the paper gives the harmonic mean. The default method is 'prototypes', "
        "and the control 'shuffled' is the same with the words' meanings shuffled. The paper's methods read FS-GER's "
        "features or, where the name says so, the statistics that 'prototypes' and 'linear' read."
    )
    if lead := comparison.lead_over_shuffled:
        report.paragraph(
            f"Split by split, 'prototypes' leads 'shuffled' by {lead['harmonic_mean']} points of harmonic mean, and by "
            f"{lead['zsl_accuracy']} among the unseen words only. That is what the meanings contribute."
        )
    if ceiling := comparison.methods.get("supervised"):
        report.paragraph(
            "The row 'supervised' has the labels of the unseen classes too, and so is no zero-shot method: its "
            f"accuracy over all classes is {ceiling['accuracy']}."
        )
    crosses = " Crosses are the paper's figures." if PUBLISHED.keys() & by_method else ""
    caption = f"Each split (small dots), and the mean with its 95% interval.{crosses}"
    with report.figure("methods", caption, (9, 1 + 0.28 * len(by_method))) as figure:
        _draw_methods(figure, comparison, by_method)
    if sweeps := {name: lines for name in SWEPT if (lines := _sweep(name, comparison, by_method))}:
        report.heading("SC-AAE's settings")
        caption = "Harmonic means on the test clips. A value that is picked from here needs fresh splits to report on."
        with report.figure("sweeps", caption, (0.8 + 3 * len(sweeps), 3.2)) as figure:
            for axes, name in zip(figure.subplots(1, len(sweeps), squeeze=False)[0], sweeps, strict=True):
                _draw_sweep(axes, name, sweeps[name])
    if comparison.networks:
        report.heading("Supervised networks (the paper's Table 1)")
        report.table(comparison.network_table())
        dummy = "" if settings["inductive"] else " and one dummy class for all unlabelled clips"
        report.paragraph(
            f"They choose among the seen classes{dummy}. Always naming the largest class scores its share."
        )
    report.heading("Splits")
    report.table([{"Split": own["split"], "Unseen": ", ".join(own["unseen"])} for own in by_method["shuffled"]])
    report.settings(settings)
    report.write()


def _draw_methods(figure: Figure, comparison: Comparison, by_method: Mapping[str, Results]) -> None:
    for axes, name in zip(figure.subplots(1, 2, sharey=True), ("harmonic_mean", "zsl_accuracy"), strict=True):
        for row, (method, results) in enumerate(by_method.items()):
            mean, interval = comparison.methods[method][name]
            axes.plot([own[name] for own in results], [row] * len(results), ".", color="0.6")
            axes.plot(interval or (), [row] * len(interval or ()), color="C0")
            axes.plot(mean, row, "o", color="C0")
            if name == "harmonic_mean" and method in PUBLISHED:
                axes.plot(PUBLISHED[method], row, "x", color="C3")
        axes.axvline(comparison.chance[name], color="0.5", linestyle=":")
        axes.set(
            xlabel=f"{ZERO_SHOT_COLUMNS[name]} (dotted: chance)", xlim=(0, None), ylim=(len(by_method) - 0.5, -0.5)
        )
        axes.set_yticks(range(len(by_method)), by_method)
        in_percent(axes.xaxis)


def _sweep(name: str, comparison: Comparison, by_method: Mapping[str, Results]) -> dict[str, dict[float, Estimate]]:
    """A line for each choice of the other settings along which `name` varies."""
    lines: dict[str, dict[float, Estimate]] = {}
    for method, (own, *_) in by_method.items():
        if name in own:
            title = " ".join([own["features"], *departures({other: own[other] for other in SWEPT if other != name})])
            lines.setdefault(title, {})[own[name]] = comparison.methods[method]["harmonic_mean"]
    return {title: line for title, line in lines.items() if len(line) > 1}


def _draw_sweep(axes: Axes, name: str, lines: Mapping[str, Mapping[float, Estimate]]) -> None:
    for title, line in lines.items():
        axes.plot(list(line), [own.mean for own in line.values()], "o-", label=title)
        bounds = [own.interval or (own.mean, own.mean) for own in line.values()]
        axes.fill_between(list(line), *np.transpose(bounds), alpha=0.15)
    axes.set(xlabel=name, ylabel="Harmonic mean", ylim=(0, None))
    in_percent(axes.yaxis)
    axes.legend(fontsize=7)
