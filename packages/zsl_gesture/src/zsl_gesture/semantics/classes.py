"""Which classes are seen, and which unseen."""

from collections.abc import Sequence
from dataclasses import dataclass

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
