"""Valence, arousal and dominance of words: the built-in table, or a user's lexicon."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hidden_state_tools.errors import UserError, unknown_name
from hidden_state_tools.tables import Row, read_table
from zsl_gesture.settings import plain_label

BUILT_IN_TABLE = Path(__file__).with_name("vad.csv")
# The other names are those of the NRC lexicon and of Warriner's norms.
_WORD = ("word", "term", "label", "emotion")
_AXES = tuple((axis, axis[0], f"{axis[0]}.mean.sum") for axis in ("valence", "arousal", "dominance"))

Vocabulary = dict[str, NDArray[np.float32]]


@cache
def built_in_lexicon() -> Vocabulary:
    """Model-labelled coordinates from -1 to 1. A word's other forms, such as "sad", share its row."""
    rows = read_table(BUILT_IN_TABLE, ("word",))
    return {word: _coordinates(row) for row in rows for word in (row["word"], *row["also"].split())}


def read_lexicon(path: Path, labels: Sequence[str]) -> Vocabulary:
    """The labels' lowest rating becomes -1 and their highest 1, so any rating scale will do, and any other rows."""
    ratings: Vocabulary = {}
    for row in read_table(path, (_WORD, *_AXES), "lexicon"):
        word, own = plain_label(row.required(_column(row, _WORD))), _coordinates(row)
        if (ratings.setdefault(word, own) != own).any():
            raise row.error(f"'{word}' has other ratings in an earlier row. Keep one.")
    if missing := [label for label in labels if label not in ratings]:
        raise unknown_name("word", missing[0], ratings, where=f"in the lexicon {path}")
    values = np.array([ratings[label] for label in labels])
    if not np.ptp(values, axis=0).any():
        raise UserError(f"In the lexicon {path}, all labels have the same ratings, which tell no class from another.")
    lowest, span = values.min(), np.ptp(values)
    return {word: 2 * (own - lowest) / span - 1 for word, own in ratings.items()}


def _coordinates(row: Row) -> NDArray[np.float32]:
    return np.array([row.number(_column(row, names)) for names in _AXES], np.float32)


def _column(row: Row, names: tuple[str, ...]) -> str:
    return next((name for name in names if name in row.cells), names[0])
