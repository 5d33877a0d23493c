import pickle
import sys

import numpy as np
import pytest
from gensim.models import KeyedVectors
from huggingface_hub import constants
from hypothesis import given
from hypothesis import strategies as st

from hidden_state_tools.errors import UserError
from zsl_gesture import TrainSettings
from zsl_gesture.semantics.hub import is_hub_name
from zsl_gesture.semantics.lexicon import built_in_lexicon, read_lexicon
from zsl_gesture.semantics.meanings import open_semantics
from zsl_gesture.semantics.word_vectors import read_word_vectors

RATINGS = {"joy": (1, 0.5, 0.5), "sadness": (-1, -0.5, -0.5), "quiet awe": (0.5, 0, -0.5)}


@pytest.fixture
def vectors():
    keyed = KeyedVectors(3)
    keyed.add_vectors(["joy", "Sadness", "quiet_awe", "void"], np.float32([*RATINGS.values(), (0, 0, 0)]))
    return keyed


def test_the_built_in_table_has_the_papers_labels_and_suggests_spellings(tmp_path):
    labels = "amusement anger disgust fear joy neutral pride relief sadness shame surprise sad".split()  # noqa: SIM905
    semantics = open_semantics(TrainSettings(), None, labels)
    words = semantics.words(labels)
    assert len(np.unique(list(built_in_lexicon().values()), axis=0)) > 100
    assert np.abs(words.affect).max() <= 1
    assert words.take(np.arange(11)).index("sad", words.vectors[-1]) == labels.index("sadness")
    with pytest.raises(UserError, match=r"Did you mean 'surprise'.*--lexicon"):
        semantics.words(["suprise"])


@given(
    st.floats(0.5, 50),
    st.floats(-5, 50),
    st.sampled_from(["Word,Valence,Arousal,Dominance", "term\tv\ta\td", "Word;V.Mean.Sum;A.Mean.Sum;D.Mean.Sum"]),
)
def test_a_lexicon_means_the_same_on_any_rating_scale(tmp_path_factory, scale, middle, header):
    path, separator = tmp_path_factory.mktemp("lexicon") / "words.csv", header[4]
    rows = [[word.upper(), *(str(scale * value + middle) for value in values)] for word, values in RATINGS.items()]
    path.write_text("\n".join([header, *map(separator.join, [*rows, ["Total", "999", "999", "999"]])]))
    lexicon = read_lexicon(path, ["joy", "sadness"])
    np.testing.assert_allclose([lexicon[word] for word in RATINGS], list(RATINGS.values()), atol=1e-4)


@pytest.mark.parametrize(
    ("rows", "message"), [("joy,1,2,3\nJoy,3,2,1", "line 3.*earlier row"), ("joy,1,2,3\nawe,1,2,3", "same ratings")]
)
def test_a_lexicon_that_contradicts_itself_or_says_nothing_is_refused(tmp_path, rows, message):
    (tmp_path / "words.csv").write_text(f"word,valence,arousal,dominance\n{rows}")
    with pytest.raises(UserError, match=message):
        read_lexicon(tmp_path / "words.csv", ["joy", "awe"])


@pytest.mark.parametrize("name", ["a.txt", "a.bin", "a.bin.gz", "a.kv", "a.model"])
def test_every_kind_of_word2vec_file_gives_the_same_vectors_and_never_a_zero(vectors, tmp_path, name):
    path = str(tmp_path / name)
    if name.endswith((".kv", ".model")):
        vectors.save(path, sep_limit=0 if name == "a.model" else 10**6)
    else:
        vectors.save_word2vec_format(path, binary=".bin" in name)
    found = read_word_vectors(path, list(RATINGS), ["void", "absent"])
    assert {word: tuple(vector) for word, vector in found.items()} == RATINGS
    for word, message in (("void", "zero"), ("sadnes", "Did you mean 'Sadness'")):
        with pytest.raises(UserError, match=message):
            read_word_vectors(path, [word])


def test_a_gensim_file_cannot_name_code(tmp_path):
    (tmp_path / "a.model").write_bytes(pickle.dumps(print))
    with pytest.raises(UserError, match=r"would run builtins\.print"):
        read_word_vectors(str(tmp_path / "a.model"), ["joy"])


def test_a_hub_name_is_served_from_the_cache_and_a_path_is_never_one(vectors, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    repository = tmp_path / "models--lab--vectors"
    snapshot = repository / "snapshots" / ("0" * 40)
    snapshot.mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(snapshot.name)
    vectors.save(str(snapshot / "news.model"), sep_limit=0)
    assert tuple(read_word_vectors("lab/vectors", ["joy"])["joy"]) == RATINGS["joy"]
    vectors.save_word2vec_format(str(snapshot / "news.txt"))
    assert tuple(read_word_vectors("lab/vectors:news.txt", ["joy"])["joy"]) == RATINGS["joy"]
    for name, message in (("lab/vectors", "several: news.model, news.txt"), ("lab/other", "neither from disk nor")):
        with pytest.raises(UserError, match=message):
            read_word_vectors(name, ["joy"])
    assert not any(map(is_hub_name, ["data/vectors.bin.gz", "vectors", "/lab/vectors", "../vectors", "a/b/c"]))


def test_a_sentence_encoder_gives_phrases_the_affect_of_their_words(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    table = built_in_lexicon()
    tokenizer = Tokenizer(models.WordLevel({word: row for row, word in enumerate(["?", *table])}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    weights = np.float32([[0, 0, 0, 3], *([*values, 3] for values in table.values())])
    SentenceTransformer(modules=[StaticEmbedding(tokenizer, weights)]).save(str(tmp_path), create_model_card=False)
    semantics = open_semantics(TrainSettings(encoder=tmp_path), None, ["joy"])
    np.testing.assert_allclose(semantics.words(["very sad"]).affect[0], table["sad"] / 2, atol=0.1)


def test_without_the_extra_the_encoder_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(UserError, match=r"zsl_gesture\[sentences\]"):
        open_semantics(TrainSettings(semantics="sentences"), None, ["joy"])
