"""Every table that users type, as spreadsheets and Windows save it, and labels that look like code."""

import csv
import html
import io
import os
import re
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from matplotlib.text import Text

from eeg_intent import ClassifySettings, InputSettings, inspect, load_features
from eeg_intent.decoding.labels import labelled_features
from eeg_intent.recordings.discovery import find_recordings
from nstep_pomdp.diagnosis.logs import read_log
from zsl_gesture.datasets.listing import list_clips
from zsl_gesture.semantics.lexicon import read_lexicon

pytestmark = pytest.mark.usefixtures("in_studies")
LABELS = ["<script>alert(1)</script>", r"$\nosuch{$", "[red]", "=1+1", "$x$"]


def as_text(rows, separator=",", ending="\n"):
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=ending).writerows(rows)
    return text.getvalue()


def each(rows, change):
    return [[change(cell) for cell in row] for row in rows]


def with_comma(cell):
    return cell.replace(".", ",") if re.fullmatch(r"-?\d+\.\d+", cell) else cell


SAVINGS = {
    "byte-order mark": lambda rows: as_text(rows).encode("utf-8-sig"),
    "CRLF": lambda rows: as_text(rows, ending="\r\n").encode(),
    "European Excel": lambda rows: as_text(each(rows, with_comma), ";", "\r\n").encode("cp1252"),
    "Unicode text": lambda rows: as_text(rows, "\t", "\r\n").encode("utf-16"),
    "capital header": lambda rows: as_text([*each(rows[:1], str.upper), *rows[1:]]).encode(),
    "one row in capitals": lambda rows: as_text([*rows[:-1], *each(rows[-1:], str.upper)]).encode(),
    "spaces": lambda rows: as_text(each(rows, " {} ".format)).encode(),
    "empty rows": lambda rows: as_text([own for row in rows for own in (row, [], [""] * len(row))]).encode(),
    "title": lambda rows: as_text([["My study; spring, 2026"], [], *rows]).encode(),
    "backslashes": lambda rows: as_text(each(rows, lambda cell: cell.replace("/", "\\"))).encode(),
    "accents from macOS": lambda rows: as_text(
        each(rows, lambda cell: unicodedata.normalize("NFD", cell) if "/" in cell else cell)
    ).encode(),
}
RECORDING = "données/sub-01_simulated_eeg.fif"
# Each table, and what a tool makes of it.
TABLES = {
    "clips": (
        "file,label,actor,fps\ndonnées/a.npy,colère,Zoé,29.97\ndonnées/b.npy,colère,Zoé,30",
        list_clips,
    ),
    "lexicon": (
        "word,valence,arousal,dominance\ncolère,1.5,7.25,6\njoie,8.5,6,5.5",
        lambda path: {word: own.tolist() for word, own in read_lexicon(path, ["colère", "joie"]).items()},
    ),
    "recordings": (
        "file,subject,run,condition\ndonnées/a.fif,7,matin,repos\ndonnées/b.fif,7,matin,repos\ndonnées/c.fif,7,matin,repos",
        lambda path: find_recordings(path, None),
    ),
    "events": (
        f"file,onset,event\n{RECORDING},2.5,levé\n{RECORDING},7.25,levé\n{RECORDING},11.5,1",
        lambda path: inspect(path.parent / RECORDING, InputSettings(events_table=path))[0].events,
    ),
    "groups": (
        "subject,group\nsub-01,témoin\nsub-02,patient\nsub-03,patient\nsub-04,patient",
        lambda path: labelled_features(load_features("features"), ClassifySettings(groups=path))[1].tolist(),
    ),
    "log": (
        "episode,step,obs_0,action_0,reward\nété,0,0.5,-1.25,1\nété,1,0.75,0.5,2\nété,2,1.5,0.25,3",
        lambda path: [np.asarray(own).tolist() for own in vars(read_log(path)).values()],
    ),
}


@pytest.fixture(scope="module")
def folder(studies, tmp_path_factory):
    (folder := tmp_path_factory.mktemp("tables") / "Étude 1" / "données").mkdir(parents=True)
    for name in ("a.npy", "b.npy", "a.fif", "b.fif", "c.fif"):
        (folder / name).touch()
    shutil.copy(studies / "eeg" / Path(RECORDING).name, folder)
    return folder.parent


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("kind", TABLES)
def test_a_table_as_people_save_it_gives_what_a_clean_one_does(folder, kind, saving):
    (text, read), path = TABLES[kind], folder / "table.csv"
    path.write_text(text, encoding="utf-8")
    clean = read(path)
    path.write_bytes(SAVINGS[saving]([line.split(",") for line in text.splitlines()]))
    assert len(clean)
    assert read(path) == clean


TAKES_A_TABLE = [
    "zsl-gesture train {}",
    "zsl-gesture train gestures --lexicon {}",
    "eeg-intent extract {} --event drink",
    "eeg-intent extract eeg --event drink --events-table {}",
    "eeg-intent classify features --groups {}",
    "nstep-pomdp diagnose --data {}",
]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header row"),
        (b"other,columns\n1,2\n", "no header row"),
        (b"PK\x03\x04" + bytes(range(256)) + b"\0", "as CSV"),
    ],
    ids=["empty", "another table", "a workbook"],
)
@pytest.mark.parametrize("line", TAKES_A_TABLE)
def test_a_file_that_is_no_such_table_is_named(shell, tmp_path, line, content, cause):
    (path := tmp_path / "table.csv").write_bytes(content)
    said = shell(line.format(path), "--out", tmp_path / "out", code=2).stderr
    assert str(path) in said
    assert cause in said


@pytest.mark.parametrize(
    ("line", "key", "meant"),
    [
        ("zsl-gesture train gestures", "unsen", "unseen"),
        ("eeg-intent extract eeg", "Null-Graph", "null_graphs"),
        ("nstep-pomdp sweep", "agents", "agent"),
    ],
)
def test_a_misspelt_key_gets_a_suggestion(shell, tmp_path, line, key, meant):
    (tmp_path / "c.toml").write_text(f"{key} = 1\r\n", encoding="utf-8-sig")
    assert (
        f"Did you mean '{meant}'"
        in shell(line, "--config", tmp_path / "c.toml", "--out", tmp_path / "out", code=2).stderr
    )


@pytest.fixture
def stays_text(monkeypatch):
    """Checks the console, pages, figures and tables of a folder."""
    drawn, draw = {}, Text.draw
    monkeypatch.setattr(
        Text,
        "draw",
        lambda text, renderer: drawn.update({text.get_text(): text.get_parse_math()}) or draw(text, renderer),
    )

    def check(folder, printed, labels):
        pages = "".join(page.read_text(encoding="utf-8") for page in folder.rglob("report.html"))
        cells = {
            cell
            for table in folder.glob("*/*.csv")
            for row in csv.reader(table.read_text("utf-8").splitlines())
            for cell in row
        }
        assert "<script>" not in pages
        assert not [cell for cell in cells if cell.startswith("=")]
        assert "'=1+1" in cells
        for label in labels:
            assert label in printed
            assert label in html.unescape(pages)
            assert {as_mathematics for text, as_mathematics in drawn.items() if label in text} == {False}

    return check


def test_labels_of_gestures_stay_text(shell, stays_text, tmp_path):
    clips = list_clips(Path("gestures").absolute())[:50]
    label_of = dict(zip(dict.fromkeys(clip.label for clip in clips), LABELS * 2, strict=True))
    (tmp_path / "clips.csv").write_text(
        as_text([["file", "label"], *([own.path, label_of[own.label]] for own in clips)])
    )
    words = [[label, number, number % 2, number % 3] for number, label in enumerate(LABELS)]
    (tmp_path / "words.csv").write_text(as_text([["word", "valence", "arousal", "dominance"], *words]))
    options = tmp_path / "clips.csv", "--lexicon", tmp_path / "words.csv", "--unseen", "=1+1,$x$"
    printed = shell("zsl-gesture train", *options, "--out", tmp_path / "run").output
    shell("zsl-gesture benchmark --method prototypes --splits 1", *options, "--out", tmp_path / "benchmark")
    stays_text(tmp_path, printed, LABELS)


def test_conditions_of_eeg_stay_text(shell, stays_text, tmp_path):
    events = [f"--event={event}={label}" for event, label in zip(("drink", "move", "touch"), LABELS, strict=False)]
    rows = zip(sorted(Path("eeg").absolute().glob("*.fif")), ["=1+1", "$x$", "[b]", "@a", "-b"], strict=True)
    (tmp_path / "study.csv").write_text(as_text([["file", "subject"], *rows]))
    shell(
        "eeg-intent extract --band alpha --null-graphs 1 --tmax 1",
        tmp_path / "study.csv",
        *events,
        "--out",
        tmp_path / "f",
    )
    shell("eeg-intent classify --classifier none --permutations 20", tmp_path / "f", "--out", tmp_path / "model")
    shell("eeg-intent export --family evoked", tmp_path / "f", "--out", tmp_path / "tables")
    printed = shell("eeg-intent predict", tmp_path / "model", tmp_path / "study.csv", "--out", tmp_path / "new").stdout
    stays_text(tmp_path, printed, LABELS[:3])


def test_columns_of_a_log_stay_text(shell, stays_text, tmp_path):
    generator = np.random.default_rng(0)
    actions = generator.normal(size=1200)
    readings = np.roll(actions, 2)[:, None] + generator.normal(0, 0.1, (1200, len(LABELS)))
    rows = np.column_stack([np.arange(1200) // 30, actions, readings]).tolist()
    (tmp_path / "log.csv").write_text(as_text([["episode", "action", *LABELS], *rows]))
    named = [f"--observation={label}" for label in LABELS]
    stays_text(
        tmp_path,
        shell("nstep-pomdp diagnose --data", tmp_path / "log.csv", *named, "--out", tmp_path / "out").stdout,
        LABELS,
    )


def test_a_console_that_cannot_encode_a_name_still_gets_the_result(tmp_path):
    clip = shutil.copy("gestures/clips/joy-0001.npy", tmp_path / "喜び.npy")
    command = [shutil.which("zsl-gesture", path=Path(sys.executable).parent), "predict", "model", clip]
    assert rb"\u559c" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems have no such names")
def test_a_name_that_is_not_utf_8_is_named(shell, tmp_path):
    data = shutil.copytree("gestures", tmp_path / os.fsdecode(b"caf\xe9"))
    assert "not valid UTF-8" in shell("zsl-gesture train", data, "--out", tmp_path / "out", code=2).stderr
