import unicodedata

from hidden_state_tools.spelling import typed_path, usual_spellings


def test_a_path_is_found_in_any_case_and_encoding_of_its_accents(tmp_path):
    real = tmp_path / unicodedata.normalize("NFD", "Données") / "Clip.NPY"
    real.parent.mkdir()
    real.touch()
    assert typed_path("DONNÉES\\clip.npy", tmp_path).samefile(real)
    assert not typed_path("donnees/clip.npy", tmp_path).exists()


def test_of_two_files_that_differ_in_case_neither_is_guessed(tmp_path):
    for name in ("ab", "AB"):
        (tmp_path / name).touch()
    assert [typed_path(name, tmp_path).name for name in ("ab", "AB", "Ab")] == ["ab", "AB", "Ab"]


def test_the_most_common_spelling_wins():
    assert usual_spellings(["Rest", "rest", "rest.", "rest", "move"]) == dict.fromkeys(
        ("Rest", "rest", "rest."), "rest"
    ) | {"move": "move"}
