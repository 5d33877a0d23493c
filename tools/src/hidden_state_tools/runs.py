"""Run folders: what a folder was made with, and the refusal to mix anything else into it."""

import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic_core import to_jsonable_python

from hidden_state_tools.errors import UserError
from hidden_state_tools.files import PARTIAL_PREFIX, read_json, stored_file, write_json, write_text

_RECORD = "run.json"
UNFINISHED = "UNFINISHED.txt"


@dataclass(frozen=True)
class RunFormat:
    """A kind of folder: the command that writes it, its layout's version, and the libraries behind it.

    `added_settings` holds those that folders of earlier versions lack, each with the value that stands for them.
    """

    command: str
    version: int
    libraries: tuple[str, ...]
    added_settings: Mapping[str, Any] = field(default_factory=dict)

    def read(self, folder: Path) -> dict[str, Any]:
        """The `run.json` of a folder of this kind."""
        if not (folder / _RECORD).is_file():
            cause = f"has no {_RECORD}" if folder.exists() else "does not exist"
            raise UserError(f"{folder} {cause}. Give the --out folder of `{self.command}`.")
        record = read_json(folder / _RECORD)
        made_by = record.get("command") if isinstance(record, dict) else None
        if made_by != self.command:
            maker = f"`{made_by}`" if made_by else "another program"
            raise UserError(f"{folder} was written by {maker}, not by `{self.command}`. Give another folder.")
        with stored_file(folder / _RECORD):
            if record["format_version"] > self.version:
                raise UserError(
                    f"{folder} has format version {record['format_version']}, and this release reads up to "
                    f"{self.version}. Upgrade to open it."
                )
            return record | {"settings": {**to_jsonable_python(self.added_settings), **record["settings"]}}

    def read_finished(self, folder: Path) -> dict[str, Any]:
        """As `read`, for results that hold only together: a stopped command may leave old ones beside new ones."""
        record = self.read(folder)
        if (folder / UNFINISHED).exists():
            raise UserError(f"`{self.command}` has not finished in {folder}. Wait for it, or run it again to resume.")
        return record

    @contextmanager
    def open(self, folder: Path, settings: Mapping[str, Any], **details: Any) -> Iterator[None]:
        """Hold `folder` for writing: a new one, or one that was made with the same `settings`.

        `details`, such as the inputs' checksums or a grid that may grow, are recorded but not compared.
        Until the block succeeds, the folder holds a file that says that it is unfinished.
        """
        if folder.exists() and not folder.is_dir():
            raise UserError(f"--out {folder} is a file. Give a folder.")
        if _contents(folder) and not (folder / _RECORD).exists():
            raise UserError(f"--out {folder} already holds other files. Give a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        settings = to_jsonable_python(settings)
        with locked(folder):
            if (folder / _RECORD).exists():
                stored = self.read(folder)["settings"]
                # An attempt that stored nothing does not bind the next one.
                if _contents(folder) != [_RECORD]:
                    require_same_settings(folder, stored, settings)
            for leftover in folder.rglob(f"{PARTIAL_PREFIX}*"):
                leftover.unlink()
            versions = {"python": platform.python_version()} | {name: version(name) for name in self.libraries}
            record = {"command": self.command, "format_version": self.version, "settings": settings}
            write_text(
                folder / UNFINISHED, f"`{self.command}` is running here, or was stopped. Run it again to resume.\n"
            )
            write_json(folder / _RECORD, record | to_jsonable_python(details) | {"versions": versions})
            yield
            (folder / UNFINISHED).unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other commands from writing to `folder`. The system frees the lock if this process dies."""
    try:
        lock = FileLock(folder / ".lock", timeout=0).acquire()
    except Timeout:
        raise UserError(f"Another command is writing to {folder}. Wait for it, or use another folder.") from None
    with lock:
        yield


def require_same_settings(folder: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    changes = [
        f"{name} was {stored.get(name)!r} and is now {value!r}"
        for name, value in wanted.items()
        if stored.get(name) != value
    ]
    if changes:
        raise UserError(
            f"{folder} holds results of other settings: {'; '.join(changes)}. Use the same settings, or "
            "give another --out."
        )


def _contents(folder: Path) -> list[str]:
    return [entry.name for entry in folder.glob("*") if not entry.name.startswith(".") and entry.name != UNFINISHED]
