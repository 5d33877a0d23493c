"""Finds recordings, and whose they are. One person taken for two would leak across folds."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hidden_state_tools.errors import UserError
from hidden_state_tools.spelling import plain_name, usual_spellings
from hidden_state_tools.tables import read_table

Inputs = Sequence[Path | str] | Path | str

RECORDING_SUFFIXES = (".edf", ".bdf", ".gdf", ".cnt", ".set", ".vhdr", ".fif", ".fif.gz")
_MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt")
# BIDS keeps copies of the recordings in these.
_SKIPPED_FOLDERS = {"derivatives", "sourcedata"}
_OTHER_FIF = re.compile(r"[-_](annot|ave|bem|cov|dig|eve|fiducials|fwd|head|ica|inv|proj|sol|src|trans)\.fif(\.gz)?$")
_BIDS_SUBJECT = re.compile(r"(?<![a-z\d])sub-[a-z\d]+", re.IGNORECASE)
# Two digits or more: "S1" is as often a session.
_NUMBERED_SUBJECT = re.compile(r"(?<![a-z\d])s\d{2,}", re.IGNORECASE)


@dataclass(frozen=True)
class Recording:
    path: Path
    subject: str = ""  # Empty if the path does not tell.
    run: str = ""
    condition: str = ""  # Of the whole recording.
    events_table: Path | None = None
    bad_channels: tuple[str, ...] = ()


def plain_subject(name: str) -> str:
    """The same for `S001`, `sub-01` and `1`."""
    return re.sub(r"^(sub-?)?s?(?=\d)|^sub-|(?<!\d)0+(?=\d)", "", plain_name(name)).lstrip("0") or "0"


def list_recordings(inputs: Inputs, subject_pattern: str | None) -> list[Recording]:
    """Every recording once, ordered by subject and path."""
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, Path | str) else inputs)]
    found: dict[Path, Recording] = {}
    for recording in (recording for path in paths for recording in _expand(path, subject_pattern)):
        first = found.setdefault(recording.path.resolve(), recording)
        if first.subject != recording.subject:
            raise UserError(f"{recording.path} is listed for both '{first.subject}' and '{recording.subject}'.")
    if not found:
        raise UserError("Give at least one recording, folder or manifest.")
    return sorted(found.values(), key=lambda recording: (recording.subject, recording.path))


def find_recordings(inputs: Inputs, subject_pattern: str | None) -> dict[str, list[Recording]]:
    """Each subject's recordings, with their runs named."""
    recordings = list_recordings(inputs, subject_pattern)
    subjects, spellings = defaultdict(list), dict[str, str]()
    conditions = usual_spellings(recording.condition for recording in recordings)
    for recording in recordings:
        if not recording.subject and len(recordings) > 1:
            raise _unclear_subject(recording.path)
        # A lone recording cannot be mistaken for anybody else's.
        subject = recording.subject or recording.path.stem
        subjects[subject].append(replace(recording, subject=subject, condition=conditions[recording.condition]))
        if spellings.setdefault(plain_subject(subject), subject) != subject:
            raise UserError(
                f"Are '{spellings[plain_subject(subject)]}' and '{subject}' one person? Give them the same name in a "
                "manifest (columns file and subject), or clearly different ones."
            )
    return {subject: _with_runs(own) for subject, own in subjects.items()}


def _with_runs(recordings: Sequence[Recording]) -> list[Recording]:
    stems = Counter(recording.path.stem for recording in recordings)
    runs = usual_spellings(recording.run for recording in recordings)  # One run taken for two would leak.
    return [
        replace(own, run=runs[own.run] or (own.path.stem if stems[own.path.stem] == 1 else own.path.as_posix()))
        for own in recordings
    ]


def _expand(path: Path, pattern: str | None) -> Iterator[Recording]:
    if path.is_dir():
        files = [file for file in path.rglob("*") if _is_recording(file.relative_to(path)) and not file.is_dir()]
        if not files:
            raise UserError(f"{path} holds no recording ({', '.join(RECORDING_SUFFIXES)}).")
        for file in files:
            yield Recording(file, _subject(path.resolve().name / file.relative_to(path), pattern))
    elif not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    elif path.suffix.lower() in _MANIFEST_SUFFIXES:
        for row in read_table(path, ("file", "subject"), "manifest"):
            events = row.file("events_table") if row["events_table"] else None
            bad = tuple(filter(None, map(str.strip, re.split("[,;]", row["bad_channels"]))))
            yield Recording(row.file("file"), row.required("subject"), row["run"], row["condition"], events, bad)
    elif path.name.lower().endswith(RECORDING_SUFFIXES):
        yield Recording(path, _subject(Path(*path.absolute().parts[-2:]), pattern))
    else:
        raise UserError(f"{path} is neither a recording ({', '.join(RECORDING_SUFFIXES)}) nor a CSV manifest.")


def _is_recording(relative: Path) -> bool:
    skipped = any(part.startswith(".") or part in _SKIPPED_FOLDERS for part in relative.parts)
    return not skipped and relative.name.lower().endswith(RECORDING_SUFFIXES) and not _OTHER_FIF.search(relative.name)


def _subject(near_part: Path, pattern: str | None) -> str:
    """Only the path's `near_part` is searched, since a home folder such as s1234 names no subject."""
    if pattern:
        match = re.search(pattern, near_part.as_posix())
        if not match or not (name := match[1 if match.re.groups else 0]):
            raise UserError(f"--subject-pattern '{pattern}' finds no subject in {near_part.as_posix()}.")
        return name
    tokens = _subject_tokens(near_part)
    return tokens[0] if len(tokens) == 1 else ""


def _subject_tokens(path: Path) -> list[str]:
    text = path.as_posix()
    return sorted(set(_BIDS_SUBJECT.findall(text)) or {token.upper() for token in _NUMBERED_SUBJECT.findall(text)})


def _unclear_subject(path: Path) -> UserError:
    tokens = _subject_tokens(path)
    cause = f"it could be {' or '.join(tokens)}" if len(tokens) > 1 else "it has no S001 or sub-01 in its name"
    return UserError(
        f"Cannot tell whose recording {path} is: {cause}. List the files in a manifest with the columns file and "
        "subject, or give --subject-pattern."
    )
