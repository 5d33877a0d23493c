"""Mistakes that a user can fix, as opposed to faults in the program."""

import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

_MOST_CHOICES_LISTED = 20
_LONGEST_QUOTATION = 250


class UserError(Exception):
    """One message that names the file or option, the cause and the fix. A command exits 2 with it."""


def unknown_name(kind: str, name: str, choices: Iterable[str], where: str = "") -> UserError:
    """The error for a name outside `choices`, with the nearest ones suggested."""
    by_folded = {choice.casefold(): choice for choice in choices}
    message = f"Unknown {kind} '{name}'{f' {where}' if where else ''}."
    if near := get_close_matches(name.casefold(), by_folded):
        message += f" Did you mean {' or '.join(repr(by_folded[match]) for match in near)}?"
    if 0 < len(by_folded) <= _MOST_CHOICES_LISTED:
        message += f" Choose from: {', '.join(sorted(by_folded.values()))}."
    return UserError(message)


def require_file(path: Path, role: str) -> Path:
    """Return `path` if it is a file. `role` says what it was wanted as, such as "manifest"."""
    if not path.is_file():
        cause = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise UserError(f"The {role} {path} {cause}. Check the path.")
    return path


@contextmanager
def reading(path: Path, advice: str = "It may be cut short, damaged or of another format.") -> Iterator[None]:
    """Name the file when a library cannot read it: each raises whatever the damage happens to cause."""
    try:
        yield
    except UserError:
        raise
    except MemoryError as error:
        raise UserError(
            f"Cannot read {path}: it is too large for the free memory, or claims to be ({in_brief(error)})."
        ) from error
    except Exception as error:
        if path.is_file() and not path.stat().st_size:
            raise UserError(f"Cannot read {path}: the file is empty. {advice}") from error
        raise UserError(f"Cannot read {path}. {advice} (The reader said: {in_brief(error)})") from error


def in_brief(error: Exception) -> str:
    """What another library said, on one line."""
    return textwrap.shorten(str(error), _LONGEST_QUOTATION, placeholder=" ...") or type(error).__name__
