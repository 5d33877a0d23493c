import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidden_state_tools.errors import UserError
from hidden_state_tools.tables import read_table, write_table

CLEAN = "file,label,fps\na.npy,colère,29.97\nb.npy,joy,30\n"


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode(encoding))
    return read_table(path, ["file", "label"])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN, "utf-8-sig"),
        (CLEAN, "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (CLEAN.replace(",", ";").replace("29.97", "29,97"), "utf-8"),
        (CLEAN.replace(",", " , "), "utf-8"),
        (CLEAN.replace("file,label,fps", "FILE,Label,Fps"), "utf-8"),
        ("My clips; spring, 2026\n\n" + CLEAN.replace("\nb", "\n,,\n\nb") + "\n\n", "utf-8"),
        (CLEAN.replace("\nb", "\nfile,label,fps\nb"), "utf-8"),
        (CLEAN.replace("\n", ",,\n"), "utf-8"),
        ('"file";"label";"fps"\n"a.npy";"colère";"29,97"\n"b.npy";"joy";"30"', "utf-8"),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, text, encoding):
    rows = [(row["file"], row["label"], row.number("fps")) for row in read(tmp_path, text, encoding)]
    assert rows == [("a.npy", "colère", 29.97), ("b.npy", "joy", 30)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row with the columns file, label"),
        ("file,emotion\na,b\n", "no header row"),
        ("file,label\n", "no rows"),
        ("file,label,Label\na,b,c\n", "two columns named 'label'"),
        ("title\nfile,label\na,b\nc,d,e\n", "line 4: more cells"),
        ('file,label\na,"b\nc,d\n', "line 2.*quotation marks"),
    ],
)
def test_a_broken_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("cell", "message"), [("1,200", "1200 or 1.200"), ("fast", "not a number"), ("inf", "not a number"), ("", "empty")]
)
def test_a_doubtful_number_is_never_guessed(tmp_path, cell, message):
    with pytest.raises(UserError, match=f"line 2.*{message}"):
        read(tmp_path, f"file;label;fps\na;b;{cell}\n")[0].number("fps")


def test_paths_count_from_the_table_and_may_use_backslashes(tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips" / "a.npy").touch()
    present, absent = read(tmp_path, "file,label\nclips\\a.npy,x\nb.npy,y\n")
    assert present.file("file") == tmp_path / "clips" / "a.npy"
    with pytest.raises(UserError, match=r"line 3.*b\.npy does not exist"):
        absent.file("file")


cells = st.text("abé中ß ,;\t|\"'=0", min_size=1, max_size=8).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(cells, cells), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_cells_survive_any_separator(tmp_path_factory, rows, separator, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("file", "label"), *rows])
    read_back = read(tmp_path_factory.mktemp("table"), text.getvalue(), encoding)
    assert [(row["file"], row["label"]) for row in read_back] == rows


def test_written_text_is_no_formula_but_numbers_keep_their_sign(tmp_path):
    write_table(tmp_path / "out.csv", [{"label": "=1+1", "value": -2.5, "missing": None}])
    assert (tmp_path / "out.csv").read_text().splitlines() == ["label,value,missing", "'=1+1,-2.5,"]


def test_another_cell_of_the_column_settles_a_decimal_comma(tmp_path):
    (tmp_path / "t.csv").write_text("onset;count\n12,345;1,200\n0,500;7\n")
    first, _ = read_table(tmp_path / "t.csv", ["onset"])
    assert first.number("onset") == 12.345
    with pytest.raises(UserError, match="could be 1200 or"):
        first.number("count")


def test_a_required_column_may_have_several_names(tmp_path):
    (tmp_path / "t.csv").write_text("Subject,age\nann,30\n")
    assert read_table(tmp_path / "t.csv", [("id", "subject"), "age"])[0]["subject"] == "ann"
    with pytest.raises(UserError, match="columns id or name, age"):
        read_table(tmp_path / "t.csv", [("id", "name"), "age"])


def test_utf_8_with_one_unusual_character_is_not_taken_for_windows_1252(tmp_path):
    rows = [
        "episode,step,obs_0,obs_1,action_0,reward",
        "first,0,0.5,\N{MINUS SIGN}1.25,0.1,1.5",
        "second,0,1.5,2.5,0.4,1",
    ]
    (tmp_path / "t.csv").write_text("\n".join(rows), encoding="utf-8")
    assert read_table(tmp_path / "t.csv", ["episode"])[0].number("obs_1") == -1.25
