"""The three layouts in which people have the MPI Emotional Body Expressions Database."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hidden_state_tools.errors import UserError
from hidden_state_tools.files import read_text
from hidden_state_tools.tables import column_name, read_table
from zsl_gesture.datasets.manifest import Entry
from zsl_gesture.settings import plain_label

TAG_NAMES = "tag_names.txt"
_EMOTIONS = "amusement|anger|disgust|fear|joy|neutral|pride|relief|sadness|shame|surprise"
_EMOTION = re.compile(rf"(?<![a-z])({_EMOTIONS})(?![a-z])")
# A name is its recording's, and then the clip's place in it and its emotion, in either order.
_CUT = re.compile(rf"(.+?)(_({_EMOTIONS}))?((_\d+){{4}}_({_EMOTIONS})|_({_EMOTIONS})(_\d+)?_\d+-\d+)")
_INITIALS = re.compile(r"(?<![A-Za-z])([A-Z][a-z]){2}")
_ACTOR_BY_FIRST_NAME = {"Sinead": "SiGl"}
_COLUMNS = {"intended": ("intended_emotion",), "perceived": ("modal_category", "perceived_category")}


def emotion_in_name(path: Path) -> str:
    """The empty label if the name has none."""
    emotions = sorted(set(_EMOTION.findall(path.stem.lower())))
    if len(emotions) > 1:
        raise UserError(f"The name of {path} holds both {' and '.join(emotions)}. Rename it, or write a manifest.")
    return "".join(emotions)


def with_origins(entries: Sequence[Entry]) -> list[Entry]:
    """Each entry with the recording and the actor that its name gives, if it is named as EBEDB's originals are."""
    return [
        replace(entry, recording=cut[1], actor=_actor(entry.path.stem))
        if (cut := _CUT.fullmatch(entry.path.stem.lower()))
        else entry
        for entry in entries
    ]


def read_metadata(table: Path, files: Sequence[Path], emotions: str) -> list[Entry]:
    """`bvh/<motion_id>.bvh` beside a table with a row for each."""
    by_number, entries = {file.stem.lower().lstrip("0"): file for file in files}, []
    for row in read_table(table, ("motion_id", _COLUMNS[emotions]), "metadata table"):
        # A spreadsheet drops the leading zeros.
        file = by_number.get(row.required("motion_id").lower().removesuffix(".bvh").lstrip("0"))
        if file is None:
            raise row.error(f"{table.parent / 'bvh'} has no file for the motion_id {row['motion_id']}.")
        label = next(filter(None, (row[column] for column in _COLUMNS[emotions])), "")
        entries.append(Entry(file, plain_label(label), row["actor"].casefold(), row["recording"].casefold()))
    return entries


def read_tags(folder: Path, names_file: Path, files: Sequence[Path], emotions: str) -> list[Entry]:
    """`bvh/000001.bvh` and `tags/000001.txt`, which has a value a line in the order of `tag_names.txt`."""
    names = [column_name(line) for line in read_text(names_file, "list of tags").rstrip().splitlines()]
    wanted = _COLUMNS[emotions][-1]
    if wanted not in names:
        raise UserError(f"{names_file} has no line '{wanted.replace('_', ' ').capitalize()}'.")
    entries = []
    for file in files:
        path = folder / "tags" / f"{file.stem}.txt"
        tags = dict(zip(names, map(str.strip, read_text(path, "tag file").splitlines()), strict=False))
        if wanted not in tags:
            raise UserError(f"{path} ends before line {names.index(wanted) + 1}, where {names_file} has the emotion.")
        actor = tags.get("actor") or tags.get("actor_id", "")
        entries.append(Entry(file, plain_label(tags[wanted]), actor.casefold()))
    return entries


def _actor(name: str) -> str:
    initials = _INITIALS.search(name)
    return (initials[0] if initials else _ACTOR_BY_FIRST_NAME.get(name.partition("_")[0], "")).casefold()
