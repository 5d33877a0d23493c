"""Which clips are held out. The choice never looks at which unseen class a clip has."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from sklearn.model_selection import StratifiedGroupKFold

from hidden_state_tools.errors import UserError
from hidden_state_tools.files import derive_seed
from hidden_state_tools.spelling import plain_name
from zsl_gesture.datasets.clips import Clip
from zsl_gesture.semantics.classes import Classes

_FOLDS = 5  # One is held out: the paper's 80/20.
_COPY_TOLERANCE = 2e-3  # About a millimetre: above a file's rounding, and far below a second take.


def resolve_split(clips: Sequence[Clip], split: str) -> str:
    """Turn "auto" into the kind of unit that the clips name, and refuse a kind that some clip lacks."""
    if split == "auto":
        split = next((kind for kind in ("recording", "actor") if any(getattr(c, kind) for c in clips)), "clip")
    if split != "clip" and (lacking := [clip.name for clip in clips if not getattr(clip, split)]):
        raise UserError(
            f"Splitting by {split} needs it for every clip, but {len(lacking)} have none, {lacking[0]} first. "
            f"Fill in the manifest's {split} column, or choose another --split."
        )
    return split


def unit_name(clip: Clip, split: str) -> str:
    """In its plainest spelling, since one actor taken for two could lie on both sides."""
    return clip.fingerprint if split == "clip" else plain_name(getattr(clip, split))


def signatures(clips: Sequence[Clip]) -> NDArray[np.float32]:
    """Three poses of each clip: nearly equal for copies, also in other units, axes or file formats."""
    return np.array([clip.poses[[0, len(clip.poses) // 2, -1]].ravel() for clip in clips])


def are_copies(clips: Sequence[Clip], others: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each clip has a copy among the clips whose signatures are `others`."""
    return KDTree(others).query_ball_point(signatures(clips), _COPY_TOLERANCE, p=np.inf, return_length=True) > 0


def units(clips: Sequence[Clip], split: str) -> list[int]:
    """A number for each clip's unit. Units that share a copy of a clip are one."""
    _, names = np.unique([unit_name(clip, split) for clip in clips], return_inverse=True)
    copies = names[KDTree(signatures(clips)).query_pairs(_COPY_TOLERANCE, p=np.inf, output_type="ndarray")]
    links = coo_array((np.ones(len(copies)), tuple(copies.T)), shape=(len(clips),) * 2)
    component = connected_components(links, directed=False)[1][names]
    # Numbered by first appearance, so that the split does not depend on what the clips contain.
    numbers: dict[int, int] = {}
    return [numbers.setdefault(own, len(numbers)) for own in component]


def hold_out(clips: Sequence[Clip], classes: Classes, split: str, seed: int) -> tuple[list[Clip], list[Clip]]:
    """Training and test clips: about a fifth of the labelled units is held out, balanced over the training targets.

    An unlabelled clip trains, unless its unit is held out.
    """
    every_group = np.array(units(clips, split))
    labelled = np.array([bool(clip.label) for clip in clips])
    groups, targets = every_group[labelled], np.array([classes.target(clip.label) for clip in clips])[labelled]
    for target in set(targets):
        if len(set(groups[targets == target])) < 2:
            name = (
                f"The class '{classes.seen[target]}' has" if target < len(classes.seen) else "The unseen classes have"
            )
            raise UserError(
                f"{name} only one {split}, and training and testing need one each. Add clips, "
                "or choose another --split."
            )
    for sides in _folds(targets, groups, seed, rotate=split != "clip"):
        if all(set(targets[side]) == set(targets) for side in sides):
            held = np.isin(every_group, groups[sides[1]])
            return list(compress(clips, ~held)), list(compress(clips, held & labelled))
    raise UserError(
        f"No split by {split} puts every seen class in both training and test. Add clips, or choose another --split."
    )


def _folds(targets: NDArray[Any], groups: NDArray[Any], seed: int, rotate: bool) -> Iterator[Sequence[NDArray[Any]]]:
    """Candidates, best first: fifths, and then larger parts for classes that have very few units."""
    for count in range(min(_FOLDS, len(set(groups)), np.bincount(targets).max()), 1, -1):
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=derive_seed("clips", seed) % 2**32)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            folds = list(splitter.split(targets, targets, groups))
        # However they are shuffled, the largest unit lands in the first fold. So seeds take the folds in turn.
        first = seed % count if rotate else 0
        yield from folds[first:] + folds[:first]


def training_targets(clips: Sequence[Clip], classes: Classes, hidden_share: float, seed: int) -> NDArray[np.int64]:
    """All that a method learns of the labels. A share of each seen class joins the unlabelled pool."""
    targets = np.array([classes.target(clip.label) for clip in clips])
    generator = np.random.default_rng(derive_seed("hidden", seed))
    for target in range(len(classes.seen)):
        members = generator.permutation(np.flatnonzero(targets == target))
        targets[members[: int(hidden_share * len(members))]] = len(classes.seen)
    return targets
