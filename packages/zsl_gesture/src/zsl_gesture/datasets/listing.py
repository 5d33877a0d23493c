"""Lists a data set's clips without opening them, whichever way it is laid out."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from hidden_state_tools.errors import UserError, require_file
from hidden_state_tools.files import read_text
from hidden_state_tools.spelling import typed_path
from hidden_state_tools.tables import read_table
from zsl_gesture.datasets import ebedb
from zsl_gesture.datasets.manifest import MANIFEST_NAME, VECTORS_NAME, Entry, read_manifest
from zsl_gesture.motion.files import CLIP_SUFFIXES
from zsl_gesture.settings import plain_label


def list_clips(data: Path, emotions: str = "intended") -> list[Entry]:
    """The clips of a manifest, of a folder of label folders, or of EBEDB in one of its layouts."""
    if data.is_dir() and (manifest := typed_path(MANIFEST_NAME, data)).exists():
        data = manifest
    numbered = _clip_files(((data if data.is_dir() else data.parent) / "bvh").glob("*"))
    if numbered and (entries := _list_numbered(data, numbered, emotions)):
        return entries
    if emotions == "perceived":
        raise UserError(f"{data} has one label a clip. --emotions perceived needs EBEDB's metadata table or its tags.")
    if data.is_dir():
        return ebedb.with_origins(_list_folder(data))
    if data.suffix.lower() in CLIP_SUFFIXES:
        return [Entry(require_file(data, "clip"), ebedb.emotion_in_name(data))]
    return read_manifest(data)


def list_inputs(paths: Sequence[Path]) -> list[Entry]:
    """Clips whose labels do not matter: files, everything below a folder, or the rows of a manifest."""
    entries = []
    for path in paths:
        manifest = typed_path(MANIFEST_NAME, path) if path.is_dir() else path
        if path.suffix.lower() in CLIP_SUFFIXES:
            entries.append(Entry(require_file(path, "clip")))
        elif manifest.exists() or not path.is_dir():
            entries += read_manifest(manifest, labelled=False)
        elif files := _clip_files(path.rglob("*")):
            entries += map(Entry, files)
        else:
            raise UserError(f"{path} holds no .bvh or .npy clip.")
    return entries


def vectors_beside(data: Path) -> Path | None:
    """The data set's own word vectors, if it has any."""
    path = (data if data.is_dir() else data.parent) / VECTORS_NAME
    return path if path.exists() else None


def _list_numbered(data: Path, files: Sequence[Path], emotions: str) -> list[Entry]:
    for names_file in (data / ebedb.TAG_NAMES, data / "tags" / ebedb.TAG_NAMES):
        if names_file.is_file():
            return ebedb.read_tags(data, names_file, files, emotions)
    candidates = sorted(data.glob("[!.]*.[cCtT][sS][vV]")) if data.is_dir() else [data]
    tables = [path for path in candidates if "motion_id" in read_text(path, "table").lower().replace(" ", "_")]
    if tables == [data] and _is_manifest(data):
        return []
    if len(tables) > 1:
        raise UserError(f"{data} has several tables with a motion_id column. Give one, such as {tables[0]}.")
    return ebedb.read_metadata(tables[0], files, emotions) if tables else []


def _is_manifest(table: Path) -> bool:
    try:
        return bool(read_table(table, ("file", "label")))
    except UserError:
        return False


def _list_folder(data: Path) -> list[Entry]:
    folders = sorted(path for path in data.iterdir() if path.is_dir() and path.name[0] not in "._")
    held = {folder: _clip_files(folder.rglob("*")) for folder in folders}
    loose, nested = _clip_files(data.iterdir()), [file for files in held.values() for file in files]
    if not loose and not folders:
        raise UserError(f"{data} holds neither a {MANIFEST_NAME}, nor clips, nor a subfolder of clips for each label.")
    # EBEDB's originals name their emotion, and may lie in one folder or in their actors'. Other folders are labels.
    origins = ebedb.with_origins([Entry(file) for file in nested])
    single = sum(map(bool, held.values())) < 2 and not any(map(ebedb.emotion_in_name, folders))
    by_actor = all(entry.actor == entry.path.relative_to(data).parts[0].casefold() for entry in origins)
    if (loose or nested) and all(entry.recording for entry in origins) and (single or by_actor):
        return [Entry(file, ebedb.emotion_in_name(file)) for file in loose + nested]
    for folder, files in held.items():
        if not files:
            raise UserError(f"The class folder {folder} holds no .bvh or .npy clip. Add clips, or remove it.")
    return [Entry(file, plain_label(folder.name)) for folder, files in held.items() for file in files]


def _clip_files(paths: Iterable[Path]) -> list[Path]:
    return sorted(path for path in paths if path.suffix.lower() in CLIP_SUFFIXES and path.name[0] != ".")
