"""What words mean to a model, whichever source says so."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hidden_state_tools.errors import UserError, unknown_name
from zsl_gesture.motion.poses import unit
from zsl_gesture.semantics.classes import Words
from zsl_gesture.semantics.lexicon import BUILT_IN_TABLE, Vocabulary, built_in_lexicon, read_lexicon
from zsl_gesture.semantics.sentences import encode_phrases
from zsl_gesture.semantics.word_vectors import read_word_vectors
from zsl_gesture.settings import StudySettings

Kind = Literal["vad", "word2vec", "sentences"]
SOURCE_OPTIONS: dict[Kind, str] = {"vad": "lexicon", "word2vec": "vectors", "sentences": "encoder"}
_DEFAULT_SOURCES = {
    "vad": "",
    "word2vec": "fse/word2vec-google-news-300",
    "sentences": "sentence-transformers/all-mpnet-base-v2",
}
_FEWEST_WORDS_FOR_AFFECT = 40


@dataclass(frozen=True)
class Semantics:
    """`known` travels with a model. Only other words need the `source` again."""

    kind: Kind
    source: str
    known: Vocabulary
    to_affect: NDArray[Any] | None = None  # From a unit vector and a constant to valence, arousal and dominance.

    def words(self, names: Sequence[str]) -> Words:
        new = [name for name in names if name not in self.known]
        found = self.known | (self._look_up(new) if new else {})
        vectors = np.array([found[name] for name in names], np.float32)
        if self.kind == "vad":
            return Words(tuple(names), vectors, vectors)
        vectors = unit(vectors)  # A word vector's length tells its frequency, not its meaning.
        affect = None if self.to_affect is None else vectors @ self.to_affect[:-1] + self.to_affect[-1]
        return Words(tuple(names), vectors, affect)

    def _look_up(self, names: list[str]) -> Vocabulary:
        if self.kind == "vad":
            error = unknown_name("word", names[0], self.known, where=f"in {self.source or 'the built-in table'}")
            raise UserError(
                f"{error} For other words, train with --vectors or --encoder, or with a --lexicon such as a longer "
                f"copy of {BUILT_IN_TABLE}."
            )
        if not self.source:
            error = unknown_name("word", names[0], self.known, where="for this model")
            raise UserError(f"{error} For other words, give the training's --vectors.")
        anchor = next(iter(self.known))
        found = _read(self.kind, self.source, [anchor, *names])
        stored, now = self.known[anchor], found[anchor]
        if stored.shape != now.shape or unit(stored) @ unit(now) < 0.999:
            raise UserError(f"{self.source} has other vectors than the model was trained with. Give the same ones.")
        return {name: found[name] for name in names}


def open_semantics(settings: StudySettings, own_vectors: Path | None, labels: Sequence[str]) -> Semantics:
    """The source that the settings name, or else the data's `own_vectors`, with the `labels` and what it has of the
    built-in table's words.
    """
    given = {kind: str(source) for kind, option in SOURCE_OPTIONS.items() if (source := getattr(settings, option))}
    asked = set(given) if settings.semantics == "auto" else {*given, settings.semantics}
    if len(asked) > 1:
        options = " and ".join(f"{kind} (--{SOURCE_OPTIONS[kind]})" for kind in sorted(asked))
        raise UserError(f"The settings ask for two kinds of semantics: {options}. Choose one.")
    if own_vectors:
        given.setdefault("word2vec", str(own_vectors))
    kind: Kind = next(iter(asked or given), "vad")
    source = given.get(kind, _DEFAULT_SOURCES[kind])
    if source and Path(source).exists():
        source = str(Path(source).absolute())
    if kind == "vad":
        return Semantics(kind, source, read_lexicon(Path(source), labels) if source else built_in_lexicon())
    known = _read(kind, source, labels, list(built_in_lexicon()))
    return Semantics(kind, source, known, _affect_axes(known))


def _read(kind: Kind, source: str, required: Sequence[str], optional: Sequence[str] = ()) -> Vocabulary:
    if kind == "word2vec":
        return read_word_vectors(source, required, optional)
    return encode_phrases(source, [*required, *optional])


def _affect_axes(vectors: Vocabulary) -> NDArray[Any] | None:
    """Ridge regression from the vectors to the built-in table, if they have enough of its words.

    Raw vectors put "joy" nearest to "sadness". Along these axes, the two lie far apart.
    """
    from sklearn.linear_model import RidgeCV

    table = built_in_lexicon()
    shared = [word for word in table if word in vectors]
    if len(shared) < _FEWEST_WORDS_FOR_AFFECT:
        return None
    ridge = RidgeCV(np.logspace(-2, 2, 9)).fit(unit(np.array([vectors[w] for w in shared])), [table[w] for w in shared])
    return np.vstack([ridge.coef_.T, ridge.intercept_])
