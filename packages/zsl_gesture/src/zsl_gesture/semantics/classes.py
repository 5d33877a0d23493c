"""Which classes are seen, which unseen, and their words as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hidden_state_tools.errors import UserError
from hidden_state_tools.files import derive_seed

_UNSEEN_SHARE = 0.42  # The paper's five of eleven, and four of ten.


@dataclass(frozen=True)
class Classes:
    seen: tuple[str, ...]
    unseen: tuple[str, ...]

    @property
    def all(self) -> tuple[str, ...]:
        return self.seen + self.unseen

    def target(self, label: str) -> int:
        """What training may know of a label: a seen class's index, or the dummy class after them."""
        return self.seen.index(label) if label in self.seen else len(self.seen)

    def indices(self, labels: Sequence[str]) -> NDArray[np.int64]:
        """The true classes, for scoring alone."""
        return np.array([self.all.index(label) for label in labels])


@dataclass(frozen=True)
class Words:
    names: tuple[str, ...]
    vectors: NDArray[np.float32]
    affect: NDArray[Any] | None  # Valence, arousal and dominance, where they are known or can be estimated.

    def take(self, rows: NDArray[Any]) -> "Words":
        names = tuple(self.names[row] for row in rows)
        return Words(names, self.vectors[rows], None if self.affect is None else self.affect[rows])

    def shuffled(self, seed: int) -> "Words":
        """The same names with each other's meanings."""
        return replace(self.take(np.random.default_rng(seed).permutation(len(self.names))), names=self.names)

    def index(self, name: str, vector: NDArray[Any]) -> int | None:
        """Where a word is among these: by name, or as another form with the very same vector, such as "sad"."""
        if name in self.names:
            return self.names.index(name)
        return next((int(row) for row in np.flatnonzero((self.vectors == vector).all(axis=1))), None)


def choose_classes(labels: Sequence[str], unseen: Sequence[str], seed: int, supervised: bool = False) -> Classes:
    """An `unseen` word needs no clip. Without any, the seed draws them from the labels."""
    present = sorted(set(labels) - {""})
    if not unseen and not supervised:
        drawn = np.random.default_rng(derive_seed("classes", seed)).permutation(len(present))
        unseen = [present[index] for index in drawn[: round(_UNSEEN_SHARE * len(present))]]
    seen = tuple(label for label in present if label not in unseen)
    if len(seen) < 2:
        raise UserError(
            f"Training needs two seen classes, but {len(seen)} of the data's {len(present)} "
            "labels would be seen. Withhold fewer with --unseen, or none with --supervised, or add classes."
        )
    return Classes(seen, tuple(sorted(unseen)))
