"""A benchmark's tables beside the paper's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hidden_state_tools.files import write_json
from hidden_state_tools.intervals import mean_interval
from hidden_state_tools.tables import write_table
from zsl_gesture.settings import BENCHMARK_METHODS, DEFAULT_METHOD, NETWORKS, SWEPT

# Accuracies of the paper's Table 1, and harmonic means of its Table 2.
PUBLISHED = {
    "st-gcn": 0.5912,
    "step": 0.7038,
    "fs-ger": 0.7761,
    "cada-vae": 0.3327,
    "f-clswgan": 0.3018,
    "cvae-zsl": 0.3174,
    "sc-aae": 0.5843,
}
ZERO_SHOT_COLUMNS = {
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
        chance = {title: f"{100 * self.chance[name]:.1f}" for name, title in ZERO_SHOT_COLUMNS.items()}
        return [
            *self._table(self.methods, ZERO_SHOT_COLUMNS),
            {"Method": "chance", **chance, "Paper": "", "Splits": ""},
        ]

    def network_table(self) -> list[dict[str, str]]:
        return self._table(self.networks, _NETWORK_COLUMNS)

    def _table(self, rows: Mapping[str, Mapping[str, Estimate]], columns: Mapping[str, str]) -> list[dict[str, str]]:
        return [
            {
                "Method": method,
                **{title: str(own[name]) for name, title in columns.items()},
                "Paper": f"{100 * PUBLISHED[method]:.2f}" if method in PUBLISHED else "",
                "Splits": str(self.splits[method]),
            }
            for method, own in rows.items()
        ]


def group_by_method(results: Results) -> dict[str, Results]:
    """In the order of the tables."""
    return {method: list(own) for method, own in groupby(sorted(results, key=_place), itemgetter("method"))}


def write_comparison(
    folder: Path, grouped: Mapping[str, Results], settings: Mapping[str, Any], simulated: bool
) -> Comparison:
    """Write `results.csv`, `networks.csv` and `metrics.json`."""
    by_method = dict(grouped)
    networks = {method: by_method.pop(method) for method in NETWORKS if method in by_method}
    zero_shot = (*ZERO_SHOT_COLUMNS, "accuracy")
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
