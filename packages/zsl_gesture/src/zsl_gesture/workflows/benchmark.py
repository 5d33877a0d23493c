"""The benchmark command."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import derive_seed, digest, read_json, write_json
from hidden_state_tools.metrics import confusion_counts, per_class_accuracy
from hidden_state_tools.runs import RunFormat
from hidden_state_tools.workers import in_workers
from zsl_gesture.datasets.splits import hold_out
from zsl_gesture.evaluation.comparison import Comparison, group_by_method, write_comparison
from zsl_gesture.evaluation.comparison_report import write_report
from zsl_gesture.evaluation.scores import accuracies
from zsl_gesture.models.interface import Recogniser
from zsl_gesture.models.methods import Methods
from zsl_gesture.semantics.classes import Classes
from zsl_gesture.settings import (
    CONTROLS,
    DEFAULT_METHOD,
    NETWORKS,
    PAPER_METHODS,
    SWEPT,
    BenchmarkSettings,
    TrainSettings,
    departures,
)
from zsl_gesture.store import LIBRARIES
from zsl_gesture.workflows.study import Study

BENCHMARK_FORMAT = RunFormat("zsl-gesture benchmark", 1, LIBRARIES)
_GRID = ("splits", "method", "features", *SWEPT)
_SHUFFLES = 5
_MOST_SPLITS_ON_A_GPU = 8  # One leaves it idle most of the time.

Result = dict[str, Any]


def benchmark(data: Path | str, out: Path | str, settings: BenchmarkSettings | None = None) -> Comparison:
    """Compare methods over class splits. The result also holds what earlier calls have stored in `out`."""
    out, settings = Path(out), settings or BenchmarkSettings()
    study = Study(Path(data), settings)
    trials = [_Trial(study, settings, number, out / "splits" / str(number)) for number in range(settings.splits)]
    words = sorted(trials[0].lesson.classes.all)
    fixed = {name: value for name, value in study.fixed_settings(words, True).items() if name not in _GRID}
    with BENCHMARK_FORMAT.open(out, fixed, grid=settings.model_dump(include=set(_GRID)), inputs=study.inputs):
        on_gpu = min(_MOST_SPLITS_ON_A_GPU, joblib.cpu_count()) if study.device == "cuda" else 1
        jobs = min(settings.jobs or on_gpu, len(trials))
        # Handed over one by one, so that a finished split's models are freed.
        list(in_workers((trials.pop(0).run for _ in range(settings.splits)), jobs))
        results = group_by_method([read_json(path) for path in out.glob("splits/*/*.json")])
        simulated = any(clip.simulated for clip in study.clips)
        comparison = write_comparison(out, results, fixed, simulated)
        write_report(out, comparison, results, fixed, simulated)
    return comparison


class _Trial:
    """One split of the classes and the clips, on which every method is tried."""

    def __init__(self, study: Study, settings: BenchmarkSettings, number: int, folder: Path) -> None:
        self._study, self._settings, self._number, self._folder = study, settings, number, folder
        self._seed = settings.seed + number
        self.lesson, _, self._test = study.split(self._seed)
        self._classes = self.lesson.classes
        if not any(clip.label in self._classes.unseen for clip in self._test):
            raise UserError("A benchmark needs labelled clips of the unseen classes to score. Change --unseen.")
        self._methods = Methods(self.lesson, folder)

    def run(self) -> None:
        for name, measure in dict(self._rows()).items():
            path = self._folder / f"{digest(name)}.json"
            if not path.exists():
                log.info("Split %d of %d: %s", self._number + 1, self._settings.splits, name)
                described = {"method": name, "split": self._number, **asdict(self._classes)}
                write_json(path, {"format_version": BENCHMARK_FORMAT.version} | described | measure())
        for network in NETWORKS[:-1]:  # FS-GER's is kept for the heads that a later call may add.
            self._methods.checkpoint(network).unlink(missing_ok=True)

    def _rows(self) -> Iterator[tuple[str, Callable[[], Result]]]:
        settings = self._settings
        for method in (*CONTROLS, *settings.method):
            if method in NETWORKS:
                yield method, partial(self._network, method)
            elif method in PAPER_METHODS:
                grid = [getattr(settings, name) for name in SWEPT] if method == "sc-aae" else []
                for features, *values in product(settings.features, *grid):
                    own = self._training(method=method, features=features, **dict(zip(SWEPT, values, strict=False)))
                    yield _row_name(own), partial(self._zero_shot, own)
            elif method in ("shuffled", "supervised"):
                yield method, self._shuffled if method == "shuffled" else self._supervised
            else:
                yield method, partial(self._zero_shot, self._training(method=method))

    def _training(self, **own: Any) -> TrainSettings:
        return self._settings.training(**{"method": DEFAULT_METHOD, "seed": self._seed} | own)

    def _zero_shot(self, settings: TrainSettings) -> Result:
        swept = settings.swept if settings.method == "sc-aae" else {}
        scores = self._score(self._methods.fit(settings, for_new_words=False))
        return scores | {"features": settings.extractor} | swept

    def _shuffled(self) -> Result:
        """The mean of several shuffles, since a single one may be lucky."""
        draws = [self.lesson.words.shuffled(derive_seed("words", self._seed, draw)) for draw in range(_SHUFFLES)]
        scores = [self._score(self._methods.fit(self._training(), words, for_new_words=False)) for words in draws]
        return {name: float(np.mean([own[name] for own in scores])) for name in scores[0]}

    def _supervised(self) -> Result:
        """The default method with every training clip's label: what the features allow at most."""
        study = self._study
        training, _ = hold_out(study.clips, self._classes, study.split_by, self._seed)
        present = Classes(tuple(sorted({clip.label for clip in training} - {""})), ())
        methods = Methods(study.lesson(training, present, self._seed)[0], self._folder)
        # A class that is only in the test set is a new word to it.
        return self._score(methods.fit(self._training(), for_new_words=len(present.seen) < len(self._classes.all)))

    def _score(self, recogniser: Recogniser) -> Result:
        truth = self._classes.indices([clip.label for clip in self._test])
        return accuracies(truth, recogniser.scores(self._test, self.lesson.words), self._classes)

    def _network(self, name: str) -> Result:
        logits = self._methods.network(name, self._training()).describe(self._test).logits
        truth = np.array([self._classes.target(clip.label) for clip in self._test])
        known = range(logits.shape[1])  # Without a pool, there is no dummy class.
        confusion = confusion_counts(truth, logits.argmax(axis=1), known)
        return {
            "accuracy": float(confusion.trace() / confusion.sum()),
            "class_mean_accuracy": float(np.nanmean(per_class_accuracy(confusion))),
            "largest_class": float(confusion.sum(axis=1).max() / confusion.sum()),
        }


def _row_name(settings: TrainSettings) -> str:
    """The method, and whatever departs from the paper's choice."""
    features = [] if settings.extractor == "fs-ger" else ["on statistics"]
    return " ".join([settings.method, *features, *departures(settings.swept)])
