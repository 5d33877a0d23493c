"""A manifest: the table that lists a data set's clips."""

from dataclasses import dataclass
from pathlib import Path

from hidden_state_tools.errors import UserError
from hidden_state_tools.tables import Row, read_table
from zsl_gesture.motion.files import CLIP_SUFFIXES, is_array
from zsl_gesture.motion.skeleton import layout_name
from zsl_gesture.settings import plain_label

MANIFEST_NAME = "clips.csv"
VECTORS_NAME = "vectors.txt"


@dataclass(frozen=True)
class Entry:
    """One clip's row. An empty label means unlabelled. `skeleton` and `fps` describe arrays, where they are known."""

    path: Path
    label: str = ""
    actor: str = ""
    recording: str = ""
    skeleton: str = ""
    fps: float | None = None
    simulated: bool = False


def read_manifest(manifest: Path, labelled: bool = True) -> list[Entry]:
    rows = read_table(manifest, ("file", "label") if labelled else ("file",), "manifest")
    states_fps = any(row["fps"] for row in rows)
    return [_entry(row, states_fps) for row in rows]


def _entry(row: Row, states_fps: bool) -> Entry:
    path = row.file("file")
    if path.suffix.lower() not in CLIP_SUFFIXES:
        raise row.error(f"{path.name} is neither a .bvh nor an .npy file.")
    try:
        skeleton = layout_name(row["skeleton"]) if is_array(path) and row["skeleton"] else ""
    except UserError as error:
        raise row.error(str(error)) from None
    # Where other rows give a rate, an empty cell is an oversight and not a wish for the default.
    fps = row.number("fps") if is_array(path) and states_fps else None
    if fps is not None and not 1 <= fps <= 2000:
        raise row.error(f"fps is {fps:g}. Give frames a second, from 1 to 2000.")
    actor, recording = row["actor"].casefold(), row["recording"].casefold()
    simulated = row["source"].lower() == "simulated"
    return Entry(path, plain_label(row["label"]), actor, recording, skeleton, fps, simulated)
