"""What `classify` returns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eeg_intent.decoding.blocks import GRAPH, BlockKey
from eeg_intent.decoding.classifiers import RIDGE
from eeg_intent.decoding.design import Design
from eeg_intent.decoding.graph_grid import ModelScore
from eeg_intent.decoding.linear_model import LinearModel
from eeg_intent.decoding.scores import Score

ROW_TITLES = {
    GRAPH: "The paper's graph features",
    "global": "Global metrics by period",
    "node": "Node measures",
    "power": "Band power",
    "covariance": "Covariances",
    "lagged_covariance": "Lagged covariances",
    "evoked": "Evoked responses",
    "density": "Control: density alone",
    "eyes": "Control: eyes alone",
    "before_cue": "Control: before the cue",
    "uncentred": "Control: without centring",
}


@dataclass(frozen=True)
class Decoding:
    """The `result` is of a model that was fixed beforehand. All else stands beside it."""

    design: Design
    bands: list[str]
    title: str
    scheme: str
    result: Score
    pairs: dict[tuple[int, int], float]
    models: dict[str, ModelScore]  # The classifiers of the paper's graph features.
    families: dict[str, Score]
    controls: dict[str, Score]
    fitted: list[LinearModel]  # For `predict`: the result's model, and then one without centring.
    block_accuracies: dict[BlockKey, float]  # Of each block of the fused model alone.
    leaks: bool = False

    @property
    def classes(self) -> list[str]:
        return self.design.classes

    @property
    def accuracy(self) -> float:
        return self.result.accuracy

    @property
    def interval(self) -> tuple[float, float]:
        return self.result.interval

    @property
    def chance(self) -> float:
        return 1 / len(self.classes)

    @property
    def p_value(self) -> float:
        return self.result.p_value or 1.0

    @property
    def shuffled_accuracies(self) -> NDArray[np.float64]:
        return np.asarray(self.result.shuffled)

    def table(self) -> list[dict[str, str]]:
        honest = ", subjects held out" if self.leaks else ""
        rows = {self.title: self.result}
        rows |= {f"{ROW_TITLES[name]}{honest}": own for name, own in self.families.items() if own is not self.result}
        scheme = "The paper's scheme" if self.leaks else ROW_TITLES[GRAPH]
        rows |= {f"{scheme}, {name.upper()}": own for name, own in self.models.items() if name != RIDGE}
        rows |= {f"{ROW_TITLES[name]}{honest}": own for name, own in self.controls.items()}
        return [
            {
                "Model": title,
                "Accuracy": f"{own.accuracy:.1%}",
                "95% interval": "{:.1%} to {:.1%}".format(*own.interval),
                "Chance": f"{self.chance:.1%}",
                "Meaningless labels": "-" if own.shuffled is None else f"{own.shuffled.mean():.1%}",
                "p": "-" if own.p_value is None else f"{own.p_value:.2g}",
            }
            for title, own in rows.items()
        ]
