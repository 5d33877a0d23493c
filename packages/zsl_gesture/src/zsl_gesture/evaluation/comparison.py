"""A benchmark's tables beside the paper's, and its report."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from hidden_state_tools.files import write_json
from hidden_state_tools.intervals import mean_interval
from hidden_state_tools.report import Report
from hidden_state_tools.tables import write_table
from zsl_gesture.settings import BENCHMARK_METHODS, DEFAULT_METHOD, NETWORKS, SWEPT, TrainSettings

# Accuracies of the paper's Table 1, and harmonic means of its Table 2.
_PUBLISHED = {
    "st-gcn": 0.5912,
    "step": 0.7038,
    "fs-ger": 0.7761,
    "cada-vae": 0.3327,
    "f-clswgan": 0.3018,
    "cvae-zsl": 0.3174,
    "sc-aae": 0.5843,
}
_ZERO_SHOT_COLUMNS = {
    "seen_accuracy": "Seen",
    "unseen_accuracy": "Unseen",
    "harmonic_mean": "Harmonic mean",
    "zsl_accuracy": "Unseen words only",
}
_NETWORK_COLUMNS = {
    "accuracy": "Accuracy",
    "class_mean_accuracy": "Mean over classes",
    "largest_class": "Largest class",
}

Results = Sequence[Mapping[str, Any]]


class Estimate(NamedTuple):
    """A mean over class splits, with its 95% t interval if there are several."""

    mean: float
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, values: Sequence[float], least: float = 0) -> "Estimate":
        low, high = np.clip(mean_interval(values), least, 1).tolist()
        return cls(float(np.mean(values)), (low, high) if len(values) > 1 else None)

    def __str__(self) -> str:
        spread = f" ({100 * self.interval[0]:.1f} to {100 * self.interval[1]:.1f})" if self.interval else ""
        return f"{100 * self.mean:.1f}{spread}"


@dataclass(frozen=True)
class Comparison:
    methods: dict[str, dict[str, Estimate]]  # The paper's Table 2, with the default method and the controls.
    networks: dict[str, dict[str, Estimate]]  # Its Table 1.
    lead_over_shuffled: dict[str, Estimate]  # Of the default method, split by split.
    splits: dict[str, int]
    chance: dict[str, float]
    validation: str

    def method_table(self) -> list[dict[str, str]]:
        chance = {title: f"{100 * self.chance[name]:.1f}" for name, title in _ZERO_SHOT_COLUMNS.items()}
        return [
            *self._table(self.methods, _ZERO_SHOT_COLUMNS),
            {"Method": "chance", **chance, "Paper": "", "Splits": ""},
        ]

    def network_table(self) -> list[dict[str, str]]:
        return self._table(self.networks, _NETWORK_COLUMNS)

    def _table(self, rows: Mapping[str, Mapping[str, Estimate]], columns: Mapping[str, str]) -> list[dict[str, str]]:
        return [
            {
                "Method": method,
                **{title: str(own[name]) for name, title in columns.items()},
                "Paper": f"{100 * _PUBLISHED[method]:.2f}" if method in _PUBLISHED else "",
                "Splits": str(self.splits[method]),
            }
            for method, own in rows.items()
        ]


def write_comparison(folder: Path, results: Results, settings: Mapping[str, Any], simulated: bool) -> Comparison:
    """Write `results.csv`, `networks.csv`, `metrics.json` and the report."""
    results = sorted(results, key=_place)
    by_method: dict[str, list[Mapping[str, Any]]] = {}
    for result in results:
        by_method.setdefault(result["method"], []).append(result)
    networks = {method: by_method.pop(method) for method in NETWORKS if method in by_method}
    zero_shot = (*_ZERO_SHOT_COLUMNS, "accuracy")
    shuffled = {own["split"]: own for own in by_method["shuffled"]}
    paired = [(own, shuffled[own["split"]]) for own in by_method.get(DEFAULT_METHOD, [])]
    seen, unseen = len(shuffled[0]["seen"]), len(shuffled[0]["unseen"])
    comparison = Comparison(
        _estimates(by_method, zero_shot),
        _estimates(networks, list(_NETWORK_COLUMNS)),
        {name: Estimate.of([own[name] - other[name] for own, other in paired], -1) for name in zero_shot if paired},
        {method: len(own) for method, own in (by_method | networks).items()},
        dict.fromkeys(zero_shot, 1 / (seen + unseen)) | {"zsl_accuracy": 1 / unseen},
        f"{seen} seen and {unseen} unseen classes; a fifth held out by {settings['split']}; "
        f"{'inductive' if settings['inductive'] else 'transductive'}; percent, with 95% t intervals over the splits",
    )
    for file, rows, columns in (("results", by_method, zero_shot), ("networks", networks, _NETWORK_COLUMNS)):
        if rows:
            write_table(folder / f"{file}.csv", (_row(own, columns) for kind in rows.values() for own in kind))
    write_json(folder / "metrics.json", _plain(asdict(comparison)) | {"simulated": simulated})
    _write_report(folder, comparison, by_method, settings, simulated)
    return comparison


def _row(result: Mapping[str, Any], columns: Iterable[str]) -> dict[str, Any]:
    return {name: result[name] for name in ("method", "split", *columns)} | {"unseen": ", ".join(result["unseen"])}


def _place(result: Mapping[str, Any]) -> tuple[Any, ...]:
    method = result["method"].split()[0]
    swept = [result.get(name, 0) for name in SWEPT]
    return " on " in result["method"], BENCHMARK_METHODS.index(method), *swept, result["split"]


def _estimates(by_method: Mapping[str, Results], names: Sequence[str]) -> dict[str, dict[str, Estimate]]:
    return {
        method: {name: Estimate.of([own[name] for own in results]) for name in names}
        for method, results in by_method.items()
    }


def _plain(value: Any) -> Any:
    if isinstance(value, Estimate):
        return value._asdict()
    return {key: _plain(own) for key, own in value.items()} if isinstance(value, dict) else value


def _write_report(
    folder: Path, comparison: Comparison, by_method: Mapping[str, Results], settings: Mapping[str, Any], simulated: bool
) -> None:
    report = Report(folder, f"zsl-gesture: methods compared on {'simulated ' if simulated else ''}gestures")
    report.paragraph(
        f"Validation: {comparison.validation}. The paper's figures are for perceived emotions of 11 classes in "
        "EBEDB, 6 seen and 5 unseen, with clips held out at random."
    )
    report.heading("Zero-shot methods (the paper's Table 2)")
    report.table(comparison.method_table())
    report.paragraph(
        f"Accuracies are means over classes, and the paper gives the harmonic mean. All methods have the same words "
        f"({settings['semantics']}). The paper's read FS-GER's features or, where the name says so, the statistics "
        "that prototypes and linear read. shuffled is prototypes with the words' meanings shuffled."
    )
    if lead := comparison.lead_over_shuffled:
        report.paragraph(
            f"Split by split, prototypes leads shuffled by {lead['harmonic_mean']} points of harmonic mean, and by "
            f"{lead['zsl_accuracy']} among the unseen words only. That is what the meanings contribute."
        )
    if ceiling := comparison.methods.get("supervised"):
        report.paragraph(
            f"supervised is prototypes with the labels of the unseen classes too, and so no zero-shot method: its "
            f"accuracy over all classes is {ceiling['accuracy']}."
        )
    caption = "Each split (dots), the mean with its 95% interval (bars), and the paper's figure (crosses)."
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
            if name == "harmonic_mean" and method in _PUBLISHED:
                axes.plot(_PUBLISHED[method], row, "x", color="C3")
        axes.axvline(comparison.chance[name], color="0.5", linestyle=":")
        axes.set(
            xlabel=f"{_ZERO_SHOT_COLUMNS[name]} (dotted: chance)", xlim=(0, None), ylim=(len(by_method) - 0.5, -0.5)
        )
        axes.set_yticks(range(len(by_method)), by_method)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _sweep(name: str, comparison: Comparison, by_method: Mapping[str, Results]) -> dict[str, dict[float, Estimate]]:
    """A line for each choice of the other settings along which `name` varies."""
    lines: dict[str, dict[float, Estimate]] = {}
    for method, (own, *_) in by_method.items():
        if name in own:
            others = [
                other for other in SWEPT if other != name and own[other] != TrainSettings.model_fields[other].default
            ]
            title = " ".join([own["features"], *(f"{other}={own[other]}" for other in others)])
            lines.setdefault(title, {})[own[name]] = comparison.methods[method]["harmonic_mean"]
    return {title: line for title, line in lines.items() if len(line) > 1}


def _draw_sweep(axes: Axes, name: str, lines: Mapping[str, Mapping[float, Estimate]]) -> None:
    for title, line in lines.items():
        axes.plot(list(line), [own.mean for own in line.values()], "o-", label=title)
        bounds = [own.interval or (own.mean, own.mean) for own in line.values()]
        axes.fill_between(list(line), *np.transpose(bounds), alpha=0.15)
    axes.set(xlabel=name, ylabel="Harmonic mean", ylim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(fontsize=7)
