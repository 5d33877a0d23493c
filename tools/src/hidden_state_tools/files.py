"""Reading users' text, and writing so that a file is either whole or absent."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from hidden_state_tools.errors import UserError, reading, require_file

PARTIAL_PREFIX = ".partial-"
MOST_TEXT_BYTES = 2_000_000_000


def text_file(path: Path, role: str) -> Path:
    """`path`, if it is a file that is not too large to read whole."""
    if require_file(path, role).stat().st_size > MOST_TEXT_BYTES:
        raise UserError(f"The {role} {path} is over the limit of {MOST_TEXT_BYTES // 10**9} GB.")
    return path


def read_text(path: Path, role: str) -> str:
    """The text of a file that an editor or a spreadsheet saved as UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_path

    readings = from_path(text_file(path, role), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
    # Valid UTF-8 is hardly ever an accident, though the library may find Windows-1252's garble of it tidier.
    text = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if text is None:
        raise UserError(f"The {role} {path} is not a text file. Save it as UTF-8 text, and a spreadsheet as CSV.")
    return str(text)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same ending, which becomes `path` only if the block succeeds."""
    partial = path.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def cannot_write(path: Path, error: OSError) -> UserError:
    return UserError(
        f"Cannot write {path}: {error.strerror or error}. Check that its disk has room, that you may write there and "
        "that no other program holds it open. Finished work is kept, and the same command goes on."
    )


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    with stored_file(path):
        return json.loads(path.read_bytes())


def stored_file(path: Path) -> AbstractContextManager[None]:
    """For reading what a tool stored earlier."""
    return reading(path, "It is missing or damaged. Restore it, or delete it and run the command that made it again.")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: Any) -> str:
    """A short, stable key for JSON-like values: it names a unit of work after its own settings."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def derive_seed(*parts: Any) -> int:
    """A seed that depends on these values alone, so that a unit of work ignores what runs beside it."""
    return int(digest(*parts), 16) >> 1
