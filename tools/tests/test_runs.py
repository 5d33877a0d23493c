import json

import pytest

from hidden_state_tools.errors import UserError
from hidden_state_tools.files import atomic, derive_seed, digest, read_json, write_text
from hidden_state_tools.runs import RunFormat

FORMAT = RunFormat("tool job", 1, ("numpy",))


def fill(folder, settings, run_format=FORMAT, **details):
    with run_format.open(folder, settings, **details):
        write_text(folder / "result.txt", "done")


def test_a_folder_records_how_it_was_made_and_details_may_grow(tmp_path):
    fill(tmp_path, {"bands": ("a", "b")}, inputs=["x"])
    fill(tmp_path, {"bands": ("a", "b")}, inputs=["x", "y"])
    record = FORMAT.read(tmp_path)
    assert (record["settings"], record["inputs"], record["format_version"]) == ({"bands": ["a", "b"]}, ["x", "y"], 1)
    assert set(record["versions"]) == {"python", "numpy"}


def test_other_settings_are_refused_and_change_nothing(tmp_path):
    fill(tmp_path, {"seed": 1})
    with pytest.raises(UserError, match="seed was 1 and is now 2"):
        fill(tmp_path, {"seed": 2})
    assert FORMAT.read(tmp_path)["settings"] == {"seed": 1}


def test_an_attempt_that_stored_nothing_does_not_bind_the_next(tmp_path):
    with FORMAT.open(tmp_path, {"seed": 1}):
        pass
    fill(tmp_path, {"seed": 2})
    assert FORMAT.read(tmp_path)["settings"] == {"seed": 2}


def test_a_users_own_folder_is_left_alone(tmp_path):
    (tmp_path / "result.txt").write_text("mine")
    with pytest.raises(UserError, match="already holds other files"):
        fill(tmp_path, {})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_another_commands_folder_and_a_newer_format_are_refused(tmp_path):
    fill(tmp_path, {}, RunFormat("tool job", 2, ()))
    with pytest.raises(UserError, match="format version 2"):
        FORMAT.read(tmp_path)
    with pytest.raises(UserError, match="written by `tool job`"):
        fill(tmp_path, {}, RunFormat("tool other", 2, ()))


def test_two_commands_cannot_write_one_folder(tmp_path):
    with FORMAT.open(tmp_path, {}), pytest.raises(UserError, match="Another command"):
        fill(tmp_path, {})


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    def interrupted():
        with atomic(tmp_path / "a.json") as partial:
            partial.write_text("{")
            raise KeyboardInterrupt

    write_text(tmp_path / "a.json", json.dumps([1]))
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [read_json(path) for path in tmp_path.iterdir()] == [[1]]


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "a.json").write_text("{")
    with pytest.raises(UserError, match=r"a\.json\. It is missing or damaged"):
        read_json(tmp_path / "a.json")


def test_keys_never_change_since_stored_folders_are_named_by_them():
    assert digest("a", {"y": 1, "x": 2}) == digest("a", {"x": 2, "y": 1}) == "03603bb57d9559c3"
    assert derive_seed("a", 1) != derive_seed("a", 2)


def test_a_folder_of_an_earlier_version_has_the_settings_that_were_added_since(tmp_path):
    with RunFormat("tool run", 1, ()).open(tmp_path, {"seed": 1}):
        (tmp_path / "result").touch()
    later = RunFormat("tool run", 2, (), {"names": ()})
    with (
        pytest.raises(UserError, match=r"names was \[\] and is now \['a'\]"),
        later.open(tmp_path, {"seed": 1, "names": ("a",)}),
    ):
        pass
    with later.open(tmp_path, {"seed": 1, "names": ()}):
        assert later.read(tmp_path)["format_version"] == 2
