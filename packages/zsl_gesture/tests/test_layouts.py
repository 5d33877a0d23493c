import json

import numpy as np
import pytest

from hidden_state_tools.errors import UserError
from zsl_gesture.cli import app
from zsl_gesture.datasets.listing import list_clips
from zsl_gesture.motion.drawing import text_picture


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, newline="")
    return folder


def listed(data, emotions="intended"):
    return [(entry.path.stem, entry.label, entry.actor, entry.recording) for entry in list_clips(data, emotions)]


@pytest.mark.parametrize("folder", ["", "bvh/", "actors/one/"])
def test_original_names_give_emotion_actor_and_recording(tmp_path, folder):
    first, second = "AbCd_01_ftf_t3-001_4_100_200_100_Anger", "EfGh_ft_nr_relief_11350-12160"
    lay_out(tmp_path, {f"{folder}{first}.bvh": "", f"{folder}{second}.BVH": "", f"{folder}._{first}.bvh": ""})
    assert listed(tmp_path) == [
        (first, "anger", "abcd", "abcd_01_ftf_t3-001"),
        (second, "relief", "efgh", "efgh_ft_nr"),
    ]


def test_a_name_needs_one_whole_emotion_and_a_label_folder_comes_first(tmp_path):
    assert listed(lay_out(tmp_path / "a", {"JOY-1.bvh": "", "enjoy.bvh": ""})) == [
        ("JOY-1", "joy", "", ""),
        ("enjoy", "", "", ""),
    ]
    assert listed(lay_out(tmp_path / "b", {"Pride/AbCd_nr_joy_1-2.bvh": ""}))[0][1:] == ("pride", "abcd", "abcd_nr")
    with pytest.raises(UserError, match="both fear and joy"):
        listed(lay_out(tmp_path / "c", {"joy_then_fear.bvh": ""}))


def test_a_metadata_table_gives_intended_or_perceived_labels(tmp_path):
    table = "Motion ID;intended_emotion;modal_category;actor\r\n1;Anger;disgust;A\r\n000010;joy;;B\r\n"
    lay_out(tmp_path, {"bvh/000001.bvh": "", "bvh/000010.bvh": "", "metadata.csv": table, "notes.csv": "a,b"})
    assert listed(tmp_path) == [("000001", "anger", "a", ""), ("000010", "joy", "b", "")]
    assert [entry[1] for entry in listed(tmp_path / "metadata.csv", "perceived")] == ["disgust", ""]
    with pytest.raises(UserError, match=r"line 4.*no file for the motion_id 7"):
        listed(lay_out(tmp_path, {"metadata.csv": table + "7;joy;joy;A"}))


@pytest.mark.parametrize("names", ["tag_names.txt", "tags/tag_names.txt"])
def test_tags_give_intended_or_perceived_labels(tmp_path, names):
    files = {names: "ID\r\nText\r\nIntended emotion\r\nPerceived category\r\nActor\r\n\r\n", "bvh/000001.bvh": ""}
    lay_out(tmp_path, files | {"tags/000001.txt": "000001\n\nJoy \npride\nA\n"})
    assert listed(tmp_path) + listed(tmp_path, "perceived") == [
        ("000001", label, "a", "") for label in ("joy", "pride")
    ]
    with pytest.raises(UserError, match="ends before line 3"):
        listed(lay_out(tmp_path, {"tags/000001.txt": "000001\n"}))


def test_inspect_reports_repairs_copies_and_every_broken_file(small, run_command, tmp_path):
    positions = np.load(small.parent / "clips/joy-0001.npy")[:45]
    gappy = np.load(small.parent / "clips/fear-0001.npy")[:30]
    gappy[5] = np.nan
    for name, array in {
        "joy_1": positions,
        "joy_2": positions / 2.54,
        "fear": gappy,
        "a": gappy[:2],
        "b": gappy[0],
    }.items():
        np.save(tmp_path / name, array)
    found = json.loads(run_command(app, "inspect", tmp_path, "--json").stdout)
    assert (found["clips"], found["classes"], len(found["problems"])) == (3, {"fear": 1, "joy": 2}, 2)
    assert found["seconds"] == {"shortest": 1, "median": 1.5, "longest": 1.5}
    assert (found["repairs"], found["copies"]) == (
        {"missing values interpolated": ["fear.npy"]},
        [["joy_1.npy", "joy_2.npy"]],
    )
    result = run_command(app, "inspect", tmp_path)
    assert found["skeletons"][0]["picture"] in result.stdout
    assert "a.npy: it is too short: 2 frames" in result.stderr
    assert "not frames x joints" in run_command(app, "inspect", tmp_path / "b.npy", code=2).stderr


def test_the_picture_shows_a_raised_left_hand_top_right():
    pose = np.array(
        [
            [0, 0, 0],
            [0, 2, 0],
            [0, 4, 0],
            [0, 5, 0],
            [1, 4, 0],
            [2, 5, 0],
            [2, 7, 0],
            [-1, 4, 0],
            [-1, 2, 0],
            [-1, 2, 2],
        ]
    )
    rows = text_picture(pose).splitlines()
    assert rows[0].index("L") > next(row for row in rows if "O" in row).index("O")
    assert next(row for row in rows if "R" in row).startswith("R")


def test_your_own_label_folders_win_over_the_names_of_originals(tmp_path):
    names = "AbCd_nr_joy_1-2.bvh", "EfGh_nr_fear_1-2.bvh"
    for folders, labels in ((("positive", "negative"), ["negative", "positive"]), (("AbCd", "EfGh"), ["joy", "fear"])):
        data = lay_out(tmp_path / folders[0], {f"{own}/{name}": "" for own, name in zip(folders, names, strict=True)})
        assert [entry[1] for entry in listed(data)] == labels


def test_a_manifest_that_keeps_ebedbs_columns_is_still_a_manifest(tmp_path):
    table = "file,label,motion_id,intended_emotion\nbvh/000001.bvh,awe,1,joy\n"
    assert listed(lay_out(tmp_path, {"bvh/000001.bvh": "", "clips.csv": table})) == [("000001", "awe", "", "")]
