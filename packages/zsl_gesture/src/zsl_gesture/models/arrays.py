"""Dataclasses of arrays to and from the flat, named arrays that a model's file holds."""

from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_type_hints

import numpy as np

from hidden_state_tools.arrays import Arrays

Learnt = TypeVar("Learnt")


def flatten(learnt: Any, prefix: str = "") -> Arrays:
    arrays: Arrays = {}
    for field in fields(learnt):
        value, name = getattr(learnt, field.name), prefix + field.name
        arrays |= flatten(value, f"{name}.") if is_dataclass(value) else {name: np.asarray(value)}
    return arrays


def restore(kind: type[Learnt], arrays: Arrays, prefix: str = "") -> Learnt:
    def value(name: str, hint: Any) -> Any:
        if isinstance(hint, type) and is_dataclass(hint):
            return restore(hint, arrays, f"{name}.")
        return hint(arrays[name]) if hint in (int, float) else arrays[name]

    return kind(**{name: value(prefix + name, hint) for name, hint in get_type_hints(kind).items()})


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
