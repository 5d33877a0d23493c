"""When two typed names are the same name."""

import re
from collections import Counter
from collections.abc import Iterable

from hidden_state_tools.tables import plain_name


def plain_subject(name: str) -> str:
    """The same for `S001`, `sub-01` and `1`."""
    return re.sub(r"^(sub-?)?s?(?=\d)|^sub-|(?<!\d)0+(?=\d)", "", plain_name(name)).lstrip("0") or "0"


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """From each name to its most common spelling, so that `Patient` and `patient` are one label."""
    counts, usual = Counter(names), dict[str, str]()
    return {name: usual.setdefault(plain_name(name), name) for name, _ in counts.most_common()}
