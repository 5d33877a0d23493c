"""word2vec vectors, from a file in the original format or in gensim's."""

import pickle
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hidden_state_tools.errors import UserError, reading, require_file, unknown_name
from zsl_gesture.semantics.hub import fetch_vectors, is_hub_name
from zsl_gesture.semantics.lexicon import Vocabulary

# Files list words by frequency, so their start nearly always has the labels: GoogleNews is 3,000,000 words long.
_FREQUENT_WORDS = 200_000
_MOST_WORDS, _MOST_DIMENSIONS = 20_000_000, 10_000
_FORMS = (
    "It is not a whole word2vec file. The first line of one holds the number of words and their size, the binary form "
    "must be named .bin or .bin.gz, and gensim's KeyedVectors .kv or .model."
)


def read_word_vectors(source: str, required: Sequence[str], optional: Iterable[str] = ()) -> Vocabulary:
    """The vectors of all `required` words, and of those `optional` ones that are among the frequent words."""
    path = fetch_vectors(source) if is_hub_name(source) else require_file(Path(source), "word vector file")
    words, vectors = _load(path, _FREQUENT_WORDS)
    rows = {word: row for row, word in enumerate(words)}
    if len(words) == _FREQUENT_WORDS and any(_row(word, rows) is None for word in required):
        words, vectors = _load(path, None)
        rows = {word: row for row, word in enumerate(words)}
    found = {word: np.array(vectors[row]) for word in (*required, *optional) if (row := _row(word, rows)) is not None}
    usable = {word: vector for word, vector in found.items() if 0 < np.linalg.norm(vector) < np.inf}
    for word in required:
        if word not in found:
            raise unknown_name("word", word, words[:_FREQUENT_WORDS], where=f"in {source}")
        if word not in usable:
            raise UserError(f"The vector of '{word}' in {source} is zero or not finite. Give other --vectors.")
    return usable


def _row(label: str, rows: Mapping[str, int]) -> int | None:
    """A label of several words is looked up joined by underscores, as in GoogleNews."""
    word = label.replace(" ", "_")
    return next((rows[form] for form in (word, word.title(), word.upper()) if form in rows), None)


def _load(path: Path, limit: int | None) -> tuple[list[str], Any]:
    with reading(path, _FORMS):
        if path.suffix.lower() in (".model", ".kv"):
            return _load_saved_by_gensim(path)
        import gensim

        # gensim takes the memory that the first line claims.
        with gensim.utils.open(str(path.absolute()), "rb") as file:
            words, size = map(int, file.readline(100).decode("utf-8-sig").split())
        if words > _MOST_WORDS or size > _MOST_DIMENSIONS:
            raise UserError(
                f"{path} claims {words:,} words of size {size:,}, over the limit of {_MOST_WORDS:,} words of size "
                f"{_MOST_DIMENSIONS:,}."
            )
        loaded = gensim.models.KeyedVectors.load_word2vec_format(
            str(path.absolute()), binary=".bin" in map(str.lower, path.suffixes), limit=limit, encoding="utf-8-sig"
        )
    return loaded.index_to_key, loaded.vectors


def _load_saved_by_gensim(path: Path) -> tuple[list[str], Any]:
    with path.open("rb") as file:
        saved = _DataUnpickler(file).load()
    beside = path.with_name(f"{path.name}.vectors.npy")
    vectors = np.load(beside, mmap_mode="r") if beside.exists() else saved.vectors
    return getattr(saved, "index_to_key", None) or saved.index2word, vectors


class _Attributes:
    """Takes the place of gensim's classes, and does nothing but hold their data."""


class _DataUnpickler(pickle.Unpickler):
    """gensim's own loader would run whatever a downloaded file asks for."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("gensim."):
            return _Attributes
        if module.partition(".")[0] == "numpy" and name in ("ndarray", "dtype", "_reconstruct", "scalar"):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"it would run {module}.{name}")
