"""Which clips are held out. The choice never looks at which unseen class a clip has."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold

from hidden_state_tools.errors import UserError
from hidden_state_tools.files import derive_seed
from zsl_gesture.datasets.clips import Clip
from zsl_gesture.semantics.classes import Classes

_FOLDS = 5  # One is held out: the paper's 80/20.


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
    return clip.fingerprint if split == "clip" else getattr(clip, split)


def units(clips: Sequence[Clip], split: str) -> list[int]:
    """A number for each clip's unit. Units that share a copy of a clip are one."""
    _, names = np.unique([unit_name(clip, split) for clip in clips], return_inverse=True)
    _, copies = np.unique([clip.fingerprint for clip in clips], return_inverse=True)
    links = coo_array((np.ones(len(clips)), (names, len(clips) + copies)), shape=(2 * len(clips),) * 2)
    component = connected_components(links, directed=False)[1][names]
    # Numbered by first appearance, so that the split does not depend on what the clips contain.
    numbers: dict[int, int] = {}
    return [numbers.setdefault(own, len(numbers)) for own in component]


def hold_out(clips: Sequence[Clip], classes: Classes, split: str, seed: int) -> tuple[list[Clip], list[Clip]]:
    """Training and test clips: about a fifth of the units is held out, balanced over the training targets."""
    groups = units(clips, split)
    targets = [classes.target(clip.label) for clip in clips]
    wanted = set(range(len(classes.seen) + 1))
    for target in wanted:
        members = [index for index, own in enumerate(targets) if own == target and clips[index].label]
        if len({groups[index] for index in members}) < 2:
            name = (
                f"The class '{classes.seen[target]}' has" if target < len(classes.seen) else "The unseen classes have"
            )
            raise UserError(
                f"{name} only one {split}, and training and testing need one each. Add clips, "
                "or choose another --split."
            )
    count = min(_FOLDS, max(groups) + 1, np.bincount(targets).max())
    folds = StratifiedGroupKFold(count, shuffle=True, random_state=derive_seed("clips", seed) % 2**32)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        for training, test in folds.split(targets, targets, groups):
            labelled_test = [index for index in test if clips[index].label]
            if all({targets[index] for index in side} == wanted for side in (training, labelled_test)):
                return [clips[index] for index in training], [clips[index] for index in labelled_test]
    raise UserError(
        f"No split by {split} puts every seen class in both training and test. Add clips, or choose another --split."
    )
