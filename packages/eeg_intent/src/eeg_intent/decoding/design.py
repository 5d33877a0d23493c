"""A study's design: what is held out together, and how labels may be shuffled."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import stats

from eeg_intent.decoding.nuisance import CountRange, Nuisance, centre_within, nuisance_terms
from hidden_state_tools.errors import UserError

Centring = Literal["subject", "run", "none"]
FEWEST_SUBJECTS = 4
# Lenient, since a missed confound leaks, while a needless correction only costs a little accuracy.
_CONFOUND_P = 0.2


class SampleInfo(NamedTuple):
    """What is known of each sample besides its features and label."""

    subjects: NDArray[np.str_]
    runs: NDArray[np.str_]
    trials: NDArray[np.int64]

    def groups(self, level: Centring) -> NDArray[np.int64] | None:
        return None if level == "none" else codes(self.subjects, *([self.runs] if level == "run" else []))


class Split(NamedTuple):
    """The samples of the `parts` are held out."""

    parts: tuple[int, ...]
    test: NDArray[np.bool_]
    nuisance: Nuisance
    priors: NDArray[np.float32]  # Classes x labellings: the classes' shares in training.
    learnable: NDArray[np.bool_]  # Classes x labellings: False if the number of trials alone gives the class.


@dataclass(frozen=True)
class Design:
    samples: SampleInfo
    classes: list[str]
    labellings: NDArray[np.uint8]  # Samples x labellings. The first is the true one, and the others are shuffles.
    between_subjects: bool  # Each subject has one label.
    held_out: Literal["subject", "run"]
    part_of: NDArray[np.int64]  # A part is never divided between training and test.
    folds: list[tuple[int, ...]]  # The parts of each.
    centring: Centring

    @property
    def labels(self) -> NDArray[np.uint8]:
        return self.labellings[:, 0]

    @cached_property
    def groups(self) -> NDArray[np.int64] | None:
        """Each sample's group for centring."""
        return self.samples.groups(self.centring)

    @cached_property
    def units(self) -> NDArray[np.int64]:
        """Each sample's independent unit: its subject, or its run if subjects are too few."""
        subjects, runs, _ = self.samples
        return codes(subjects) if len(set(subjects)) >= FEWEST_SUBJECTS else codes(subjects, runs)

    @cached_property
    def fold_of(self) -> NDArray[np.int64]:
        return np.array([np.isin(self.part_of, fold) for fold in self.folds]).argmax(axis=0)

    @cached_property
    def targets(self) -> NDArray[np.float32]:
        """Samples x classes x labellings, one-hot."""
        return (self.labellings[:, None] == np.arange(len(self.classes))[:, None]).astype(np.float32)

    @cached_property
    def counts_could_tell(self) -> bool:
        """Whether the classes differ in the number of trials that their samples pool, which biases the features.

        Like the folds' balance, this is a matter of the design: it looks at no feature and no accuracy.
        """
        subjects, _, trials = self.samples
        if self.between_subjects:
            cells = np.unique(subjects, return_index=True)[1]
            bias = np.bincount(codes(subjects), trials**-0.5) / np.bincount(codes(subjects))
        else:
            cells, bias = np.arange(len(trials)), centre_within(trials**-0.5, codes(subjects))
        by_class = [bias[self.labels[cells] == label] for label in range(len(self.classes))]
        return bool(np.ptp(bias) > 1e-9 and stats.kruskal(*(own.round(9) for own in by_class)).pvalue < _CONFOUND_P)

    def inner_splits(self, fold: tuple[int, ...]) -> list[tuple[int, Split]]:
        """Each other part, with the split that holds out both it and the fold."""
        others = (part for part in range(self.part_of.max() + 1) if part not in fold)
        return [(part, self.splits[tuple(sorted((*fold, part)))]) for part in others]

    @cached_property
    def splits(self) -> dict[tuple[int, ...], Split]:
        """Every fold, alone and with each other part. The model without parts a and b serves the folds of both."""
        inner = (tuple(sorted({*fold, part})) for fold in self.folds for part in range(self.part_of.max() + 1))
        return {parts: self._split(parts) for parts in dict.fromkeys([*self.folds, *inner])}

    @cached_property
    def whole(self) -> Split:
        """Nothing is held out."""
        return self._split(())

    def _split(self, parts: tuple[int, ...]) -> Split:
        test = np.isin(self.part_of, parts)
        trials = self.samples.trials
        counts: CountRange = (int(trials[~test].min()), int(trials[~test].max())) if self.counts_could_tell else None
        nuisance = Nuisance(nuisance_terms(trials, counts, self.groups), ~test, counts)
        # Nothing of such a class is left in the features, and a model would learn the rounding errors of that.
        left = nuisance.remove(self.targets.reshape(len(test), -1))[~test].std(axis=0).reshape(self.targets.shape[1:])
        return Split(parts, test, nuisance, np.maximum(self.targets[~test].mean(axis=0), 1e-6), left > 1e-3)


def codes(*columns: NDArray[Any]) -> NDArray[np.int64]:
    """A number from 0 for each combination of the columns' values, in sorted order."""
    each = np.array([np.unique(column, return_inverse=True)[1] for column in columns])
    return np.unique(each, axis=1, return_inverse=True)[1].ravel()


def labels_in(groups: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.bool_]:
    """Groups x classes: which occur together."""
    present = np.zeros((groups.max() + 1, labels.max() + 1), bool)
    present[groups, labels] = True
    return present


def has_one_label(groups: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.bool_]:
    """For each group."""
    return labels_in(groups, labels).sum(axis=1) == 1


def make_design(
    samples: SampleInfo,
    names: NDArray[Any],
    held_out: Literal["subject", "run"],
    centre: bool,
    folds: int,
    permutations: int,
    seed: int,
) -> Design:
    """`names` holds each sample's class."""
    generator = np.random.default_rng(seed)
    classes, labels = np.unique(names, return_inverse=True)
    subjects, runs = codes(samples.subjects), codes(samples.subjects, samples.runs)
    between = bool(has_one_label(subjects, labels).all())
    centring: Centring = "subject" if centre and not between else "none"
    if held_out == "subject":
        part_of = _subject_parts(subjects, labels, folds, generator)
        fold_parts: list[tuple[int, ...]] = [(part,) for part in range(part_of.max() + 1)]
    elif between:
        raise UserError("Each subject has one label, so held-out runs would test who it is. Use --validation subject.")
    else:
        part_of, fold_parts = _run_parts(subjects, runs, labels, folds)
        # A subject's mean would tie the held-out run to the training runs.
        centring = "run" if centre and not has_one_label(runs, labels).any() else "none"
    labellings = shuffled_labellings(labels, subjects, runs, permutations, generator)
    design = Design(samples, classes.tolist(), labellings, between, held_out, part_of, fold_parts, centring)
    for split in design.splits.values():
        if missing := set(classes) - set(names[~split.test]):
            name = min(missing)
            units = len(set((subjects if held_out == "subject" else runs)[names == name]))
            raise UserError(
                f"'{name}' occurs in {units} {held_out}s, too few to train on, choose on and test on. Add some, or "
                "leave it out."
            )
    return design


def shuffled_labellings(
    labels: NDArray[Any], subjects: NDArray[Any], runs: NDArray[Any], count: int, generator: Generator
) -> NDArray[np.uint8]:
    """Samples x (1 + count): the labels, and then shuffles at the level where they vary.

    That is among subjects if each has one label, among a subject's runs if each has one, and else within runs.
    """
    units, strata = np.arange(len(labels)), runs
    for level, above in ((runs, subjects), (subjects, 0 * subjects)):
        if has_one_label(level, labels).all():
            units, strata = level, above
    firsts = np.unique(units, return_index=True)[1]
    shuffled = np.tile(labels[firsts], (count, 1))
    for stratum in np.unique(strata):
        shuffled[:, strata[firsts] == stratum] = generator.permuted(shuffled[:, strata[firsts] == stratum], axis=1)
    return np.vstack([labels, shuffled[:, units]]).T.astype(np.uint8, order="C")


def _subject_parts(subjects: NDArray[Any], labels: NDArray[Any], folds: int, generator: Generator) -> NDArray[Any]:
    """Subjects with the same classes are dealt out in turn, so that every fold gets its share of each kind."""
    count = subjects.max() + 1
    if count - np.bincount(np.arange(count) % folds)[:2].sum() < 2:
        raise UserError(
            f"The features hold {count} subjects. Choosing a model on some subjects and testing it on others needs "
            f"at least {FEWEST_SUBJECTS}, in {FEWEST_SUBJECTS} folds or more. With fewer, extract --unit trial and "
            "use --validation run."
        )
    order = np.lexsort((generator.permutation(count), codes(*labels_in(subjects, labels).T)))
    return (np.argsort(order) % folds)[subjects]


def _run_parts(
    subjects: NDArray[Any], runs: NDArray[Any], labels: NDArray[Any], folds: int
) -> tuple[NDArray[Any], list[tuple[int, ...]]]:
    """Fold k holds every subject's k-th run, or the k-th of each class where a run has one class."""
    firsts = np.unique(runs, return_index=True)[1]
    kinds = codes(subjects[firsts], np.where(has_one_label(runs, labels), labels[firsts], -1))
    fold_of = (_position_within(kinds) % folds)[runs]
    if fold_of.max() == 0:
        raise UserError(
            "--validation run needs a subject's samples from two runs or more. Extract several recordings of each "
            "with --unit run or --unit trial."
        )
    if fold_of.max() > 1:
        return fold_of, [(fold,) for fold in range(fold_of.max() + 1)]
    # With two folds, the choices are made between the earlier and the later half of the training runs.
    cells = codes(runs, labels)
    sizes = np.bincount(cells)[cells]
    later = np.where(sizes > 1, 2 * _position_within(cells) >= sizes, subjects % 2)
    return 2 * fold_of + later, [(0, 1), (2, 3)]


def _position_within(groups: NDArray[Any]) -> NDArray[np.int64]:
    seen, positions = Counter[int](), []
    for group in groups.tolist():
        positions.append(seen[group])
        seen[group] += 1
    return np.array(positions)
