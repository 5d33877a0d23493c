"""The whole analysis of `classify`: the result, each family of features, the controls, and the fitted models."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
import xarray as xr
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from eeg_intent.decoding.blocks import EYES, GRAPH, block_keys, block_values, graph_values
from eeg_intent.decoding.classifiers import RIDGE
from eeg_intent.decoding.design import Design
from eeg_intent.decoding.fusion import Fusion, fuse
from eeg_intent.decoding.graph_grid import Grid, search_grid
from eeg_intent.decoding.linear_model import LinearModel
from eeg_intent.decoding.paper_scheme import paper_scheme
from eeg_intent.decoding.result import ROW_TITLES, Decoding
from eeg_intent.decoding.scores import Score, balanced_accuracy, confusion_of, pairwise_accuracies
from eeg_intent.settings import FAMILIES, ClassifySettings
from hidden_state_tools.errors import UserError


def decoded_periods(features: xr.Dataset, start: float) -> list[int]:
    """Those from `start` on. A trial that ends at its event has none after it, and is used whole."""
    late = features["period"].values > start
    if not late.any() and start != 0:
        raise UserError(f"--start {start:g} is too late: the trials end at {features['period_end'].values[-1]:g} s.")
    return np.flatnonzero(late if late.any() else ~late).tolist()


def analyse(features: xr.Dataset, design: Design, settings: ClassifySettings, single_trials: bool) -> Decoding:
    with threadpool_limits(1):
        analysis = _Analysis(features, settings)
        classifiers = settings.classifiers(single_trials)
        if settings.validation != "paper":
            return analysis.leak_free(design, classifiers)
        decoding = analysis.leak_free(design, ())
        paper = paper_scheme(analysis.graph_features(), design, classifiers, settings, analysis.jobs)
    band, share = paper.models[paper.winner].choices[0]
    return replace(
        decoding,
        title="The paper's scheme, best of its grid (leaks)",
        scheme=(
            f"the paper's: PLI and wPLI as two samples in {settings.folds} random folds, and the best of the grid "
            f"({paper.winner.upper()}, {band}, top {share:.0%}) read off the test folds. Meaningless labels score "
            f"{np.asarray(paper.best.shuffled).mean():.1%} this way"
        ),
        result=paper.best,
        pairs=pairwise_accuracies(paper.labels, paper.best.held_out),
        models=paper.models,
        leaks=True,
    )


class _Analysis:
    def __init__(self, features: xr.Dataset, settings: ClassifySettings) -> None:
        self._features, self._settings = features, settings
        self.jobs = settings.jobs or joblib.cpu_count()

    def leak_free(self, design: Design, classifiers: Sequence[str]) -> Decoding:
        features, fused = self._features, self._settings.features == "all"
        grid = self._grid(design, classifiers)
        families: dict[str, Score] = {GRAPH: grid.models[RIDGE]}
        result, terms, blocks = families[GRAPH], [grid.term], {}
        if fused:
            fusion = self._fusion("All features", design, FAMILIES)
            families |= {name: fusion.score(name) for name in FAMILIES}
            result, terms = fusion.score(), fusion.terms
            blocks = {
                key: float(balanced_accuracy(confusion_of(design.labels, own))) for key, own in fusion.by_block.items()
            }

        fitted = [LinearModel.from_terms(terms, design, result)]
        controls: dict[str, Score] = {"density": self._grid(design, metric=["density"]).models[RIDGE]}
        if EYES in features and features[EYES].values.any():
            controls["eyes"] = self._fusion(ROW_TITLES["eyes"], design, [EYES]).score()
        early = features["window"].values < 0
        if fused and (before := np.flatnonzero(features["period_end"].values <= 0).tolist()):
            controls["before_cue"] = self._fusion(ROW_TITLES["before_cue"], design, FAMILIES, before).score()
        elif not fused and early.any():
            controls["before_cue"] = self._grid(design, window=features["window"].values[early]).models[RIDGE]
        if design.centring != "none":
            plain = replace(design, centring="none")
            if fused:
                fusion = self._fusion(ROW_TITLES["uncentred"], plain, FAMILIES)
                controls["uncentred"], terms = fusion.score(), fusion.terms
            else:
                plain_grid = self._grid(plain)
                controls["uncentred"], terms = plain_grid.models[RIDGE], [plain_grid.term]
            fitted.append(LinearModel.from_terms(terms, plain, controls["uncentred"]))
        return Decoding(
            design,
            features["band"].values.tolist(),
            "All features (the result)" if fused else f"{ROW_TITLES[GRAPH]} (the result)",
            _describe(design, fused),
            result,
            pairwise_accuracies(design.labels, result.held_out),
            grid.models,
            families,
            controls,
            fitted,
            blocks,
        )

    def graph_features(self, **selection: Any) -> dict[str, NDArray[Any]]:
        selected = self._features[["global"]].sel(selection)
        return {band: graph_values(selected, band) for band in selected["band"].values.tolist()}

    def _grid(self, design: Design, classifiers: Sequence[str] = (), **selection: Any) -> Grid:
        raw_ranking, seed = self._settings.ranking == "raw", self._settings.seed
        return search_grid(self.graph_features(**selection), design, raw_ranking, classifiers, seed, self.jobs)

    def _fusion(self, title: str, design: Design, families: Sequence[str], periods: Sequence[int] = ()) -> Fusion:
        keys = list(
            block_keys(self._features, families, periods or decoded_periods(self._features, self._settings.start))
        )
        return fuse(keys, lambda key: block_values(self._features, key, design.groups), design, self.jobs, title)


def _describe(design: Design, fused: bool) -> str:
    subjects = len(set(design.samples.subjects))
    held_out = f"{subjects} subjects" if design.held_out == "subject" else f"the runs of {subjects} known subjects"
    choices = "the weight of each family, band and period" if fused else "band and share of features"
    centring = "not centred" if design.centring == "none" else f"centred within each {design.centring}"
    counts = "; the number of trials regressed out" if design.counts_could_tell else ""
    return (
        f"{held_out} in {len(design.folds)} folds, with {choices} chosen inside the training folds; {centring}{counts}"
    )
