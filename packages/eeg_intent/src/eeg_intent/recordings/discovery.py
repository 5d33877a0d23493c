"""Finds recordings, and whose they are. One person taken for two would leak across folds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hidden_state_tools.errors import UserError
from hidden_state_tools.tables import read_table

RECORDING_SUFFIXES = (".edf", ".bdf", ".gdf", ".cnt", ".set", ".vhdr", ".fif", ".fif.gz")
_MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt")
# BIDS keeps copies of the recordings in these.
_SKIPPED_FOLDERS = {"derivatives", "sourcedata"}
_BIDS_SUBJECT = re.compile(r"(?<![a-z\d])sub-[a-z\d]+", re.IGNORECASE)
# Two digits or more: "S1" is as often a session.
_NUMBERED_SUBJECT = re.compile(r"(?<![a-z\d])s\d{2,}", re.IGNORECASE)
_NAME_SUBJECTS = "List the files in a manifest with the columns file and subject, or give --subject-pattern."


@dataclass(frozen=True, order=True)
class Recording:
    subject: str
    path: Path


def find_recordings(inputs: Sequence[Path], subject_pattern: str | None) -> dict[str, list[Recording]]:
    """Each subject's recordings, both in sorted order."""
    found: dict[Path, Recording] = {}
    for recording in (recording for path in inputs for recording in _expand(path, subject_pattern)):
        first = found.setdefault(recording.path.resolve(), recording)
        if first.subject != recording.subject:
            raise UserError(f"{recording.path} is listed for both {first.subject} and {recording.subject}.")
    if not found:
        raise UserError("Give at least one recording, folder or manifest.")
    subjects, spellings = defaultdict(list), dict[str, str]()
    for recording in sorted(found.values()):
        subjects[recording.subject].append(recording)
        plain = re.sub(r"^(sub-?|s)(?=\d)|(?<!\d)0+(?=\d)", "", recording.subject.casefold())
        if spellings.setdefault(plain, recording.subject) != recording.subject:
            raise UserError(
                f"Are '{spellings[plain]}' and '{recording.subject}' one person? Give them the same name in a "
                "manifest (columns file and subject), or clearly different ones."
            )
    return dict(subjects)


def _expand(path: Path, pattern: str | None) -> Iterator[Recording]:
    if path.is_dir():
        files = [file for file in path.rglob("*") if _is_recording(file.relative_to(path)) and file.is_file()]
        if not files:
            raise UserError(f"{path} holds no recording ({', '.join(RECORDING_SUFFIXES)}).")
        for file in files:
            yield Recording(_subject(file, path.resolve().name / file.relative_to(path), pattern), file)
    elif not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    elif path.suffix.lower() in _MANIFEST_SUFFIXES:
        for row in read_table(path, ("file", "subject"), "manifest"):
            yield Recording(row.required("subject"), row.file("file"))
    elif path.name.lower().endswith(RECORDING_SUFFIXES):
        yield Recording(_subject(path, Path(*path.absolute().parts[-2:]), pattern), path)
    else:
        raise UserError(f"{path} is neither a recording ({', '.join(RECORDING_SUFFIXES)}) nor a CSV manifest.")


def _is_recording(relative: Path) -> bool:
    skipped = any(part.startswith(".") or part in _SKIPPED_FOLDERS for part in relative.parts)
    return not skipped and relative.name.lower().endswith(RECORDING_SUFFIXES)


def _subject(file: Path, near_part: Path, pattern: str | None) -> str:
    """Only the path's `near_part` is searched, since a home folder such as s1234 names no subject."""
    text = near_part.as_posix()
    if pattern:
        match = re.search(pattern, text)
        if not match or not (name := match[1 if match.re.groups else 0]):
            raise UserError(f"--subject-pattern '{pattern}' finds no subject in {text}.")
        return name
    tokens = set(_BIDS_SUBJECT.findall(text)) or {token.upper() for token in _NUMBERED_SUBJECT.findall(text)}
    if len(tokens) != 1:
        cause = f"it could be {' or '.join(sorted(tokens))}" if tokens else "it has no S001 or sub-01 in its path"
        raise UserError(f"Cannot tell whose recording {file} is: {cause}. {_NAME_SUBJECTS}")
    return tokens.pop()
