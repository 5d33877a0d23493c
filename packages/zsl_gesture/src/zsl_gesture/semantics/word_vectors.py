"""word2vec vectors of the class labels, through gensim."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models import KeyedVectors
from numpy.typing import NDArray

from hidden_state_tools.errors import UserError, require_file, unknown_name

# Files list words by frequency, so their start nearly always has the labels: GoogleNews is 3,000,000 words long.
_FREQUENT_WORDS = 200_000


def read_word_vectors(path: Path, labels: Sequence[str]) -> NDArray[np.float32]:
    """A row for each label. A label of several words is looked up joined by underscores, as in GoogleNews."""
    require_file(path, "word vector file")
    words = [label.replace(" ", "_") for label in labels]
    vectors = _load(path, _FREQUENT_WORDS)
    if len(vectors) == _FREQUENT_WORDS and not all(word in vectors for word in words):
        vectors = _load(path, None)
    rows = []
    for word in words:
        spelling = next((form for form in (word, word.title(), word.upper()) if form in vectors), None)
        if spelling is None:
            raise unknown_name("word", word, vectors.index_to_key[:_FREQUENT_WORDS], where=f"in {path}")
        if not 0 < np.linalg.norm(vectors[spelling]) < np.inf:
            raise UserError(f"The vector of '{word}' in {path} is zero or not finite. Give other --vectors.")
        rows.append(vectors[spelling])
    return np.array(rows)


def _load(path: Path, limit: int | None) -> Any:
    try:
        return KeyedVectors.load_word2vec_format(
            str(path.resolve()), binary=".bin" in path.suffixes, limit=limit, encoding="utf-8-sig"
        )
    except (ValueError, EOFError) as error:
        raise UserError(
            f"{path} is not a whole word2vec file ({error}). Its first line holds the number of words and "
            "their size, and the binary form must be named .bin or .bin.gz."
        ) from None
