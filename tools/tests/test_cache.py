import os

import numpy as np
import pytest

from hidden_state_tools import cache


@pytest.fixture
def made(tmp_path, monkeypatch):
    monkeypatch.setenv("HIDDEN_STATE_CACHE", str(tmp_path / "cache"))
    return []


def fetch(made, source, kind="bytes"):
    def make():
        made.append(source)
        return {"values": np.array([list(source)] * 2).T}

    assert cache.cached(kind, source, make)["values"].tolist() == [[byte, byte] for byte in source]


def test_an_entry_is_made_once_for_each_content_and_kind(made):
    for source, kind in ((b"ab", "one"), (b"ab", "one"), (b"ac", "one"), (b"ab", "two"), (b"ac", "one")):
        fetch(made, source, kind)
    assert made == [b"ab", b"ac", b"ab"]


@pytest.mark.parametrize("damage", [lambda own: own[:-1], lambda own: own[:-16] + bytes(16), lambda own: b""])
def test_a_damaged_entry_is_made_again(made, tmp_path, damage):
    fetch(made, b"ab")
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    for _ in range(2):
        fetch(made, b"ab")
    assert len(made) == 2


def test_a_folder_that_cannot_be_written_only_costs_time(made, tmp_path):
    (tmp_path / "cache").write_text("a file in its place")
    for _ in range(2):
        fetch(made, b"ab")
    assert len(made) == 2


def test_the_oldest_entries_make_room_and_no_other_file_does(made, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 250)
    (tmp_path / "cache").mkdir()
    for age, name in enumerate(("new.cached-arrays", "middle.cached-arrays", "old.cached-arrays", "notes.txt")):
        (tmp_path / "cache" / name).write_bytes(bytes(100))
        os.utime(tmp_path / "cache" / name, (0, 1000 - age))
    fetch(made, b"ab")
    assert {path.stem[:5] for path in (tmp_path / "cache").iterdir()} == {"new", "middl", "notes", "bytes"}
