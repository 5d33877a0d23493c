"""Lists a data set's clips without opening them."""

from dataclasses import dataclass
from pathlib import Path

from hidden_state_tools.errors import UserError, unknown_name
from hidden_state_tools.tables import Row, read_table
from zsl_gesture.motion.poses import FPS
from zsl_gesture.motion.skeleton import LAYOUTS
from zsl_gesture.settings import plain_label

MANIFEST_NAME = "clips.csv"
VECTORS_NAME = "vectors.txt"
CLIP_SUFFIXES = (".bvh", ".npy")


@dataclass(frozen=True)
class Entry:
    """One clip's row. An empty label means unlabelled. `skeleton` and `fps` describe arrays only."""

    path: Path
    label: str
    actor: str = ""
    recording: str = ""
    skeleton: str = ""
    fps: float = FPS
    simulated: bool = False


def list_clips(data: Path) -> list[Entry]:
    """The clips of a manifest, of a folder that holds `clips.csv`, or of a folder of label folders."""
    if data.is_dir() and not (data / MANIFEST_NAME).exists():
        return _list_label_folders(data)
    manifest = data / MANIFEST_NAME if data.is_dir() else data
    rows = read_table(manifest, ("file", "label"), "manifest")
    states_fps = any(row["fps"] for row in rows)
    return [_entry(row, states_fps) for row in rows]


def _entry(row: Row, states_fps: bool) -> Entry:
    skeleton = row["skeleton"].lower()
    path = row.file("file")
    if path.suffix.lower() not in CLIP_SUFFIXES:
        raise row.error(f"{path.name} is neither a .bvh nor an .npy file.")
    is_array = path.suffix.lower() == ".npy"
    if is_array and skeleton and skeleton not in LAYOUTS:
        raise row.error(str(unknown_name("skeleton", skeleton, LAYOUTS)))
    # Where other rows give a rate, an empty cell is an oversight and not a wish for the default.
    fps = row.number("fps") if is_array and states_fps else FPS
    if not 1 <= fps <= 2000:
        raise row.error(f"fps is {fps:g}. Give frames a second, from 1 to 2000.")
    # Case is folded, since one actor taken for two could lie on both sides of a split.
    actor, recording = row["actor"].casefold(), row["recording"].casefold()
    simulated = row["source"].lower() == "simulated"
    return Entry(path, plain_label(row["label"]), actor, recording, skeleton, fps, simulated)


def _list_label_folders(data: Path) -> list[Entry]:
    entries = []
    for folder in sorted(path for path in data.iterdir() if path.is_dir() and path.name[0] not in "._"):
        clips = sorted(
            path for path in folder.rglob("*") if path.suffix.lower() in CLIP_SUFFIXES and path.name[0] != "."
        )
        if not clips:
            raise UserError(f"The class folder {folder} holds no .bvh or .npy clip. Add clips, or remove it.")
        entries += [Entry(path, plain_label(folder.name)) for path in clips]
    if not entries:
        raise UserError(f"{data} holds neither a {MANIFEST_NAME} nor a subfolder of clips for each label.")
    return entries
