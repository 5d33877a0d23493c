"""When two typed names are the same name, and which file a typed path means."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path


def plain_name(name: str) -> str:
    """Without case, spaces, a closing full stop, or differences in how a character is encoded."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """From each name to its most common spelling, so that `Patient` and `patient` are one label."""
    counts, usual = Counter(names), dict[str, str]()
    return {name: usual.setdefault(plain_name(name), name) for name, _ in counts.most_common()}


def typed_path(text: str, folder: Path = Path()) -> Path:
    """The path as Windows or macOS would take it: with backslashes, in any letter case and any encoding of accents.

    A part that no entry fits, or several do, stays as it was typed.
    """
    typed = folder / text.replace("\\", "/")
    if typed.exists():
        return typed
    found = Path()
    for part in typed.parts:
        if not (found / part).exists() and found.is_dir():
            fitting = _entries(found.absolute(), found.stat().st_mtime_ns).get(_folded(part), [])
            part = fitting[0] if len(fitting) == 1 else part
        found /= part
    return found


@lru_cache(maxsize=64)
def _entries(folder: Path, modified: int) -> dict[str, list[str]]:
    """Listed once for all the rows of a table."""
    names = defaultdict(list)
    for entry in folder.glob("*"):
        names[_folded(entry.name)].append(entry.name)
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
