from pathlib import Path

import numpy as np
import pybvh
import pytest

from zsl_gesture import TrainSettings, inspect, predict, train
from zsl_gesture.datasets.clips import load_clips
from zsl_gesture.datasets.listing import list_clips
from zsl_gesture.datasets.manifest import Entry
from zsl_gesture.motion.bvh import parse_bvh
from zsl_gesture.motion.poses import has_like_arms
from zsl_gesture.motion.skeleton import LAYOUTS
from zsl_gesture.semantics.meanings import open_semantics
from zsl_gesture.semantics.word_vectors import read_word_vectors

VECTORS = "vectors/googlenews-emotions-300d.txt"


def test_every_ebedb_bvh_gives_the_published_positions_and_the_same_poses(real_data):
    files = sorted(real_data.glob("ebedb-bvh/*.bvh"))
    assert len(files) == 38
    for file in files:
        array = real_data / "ebedb" / "clips" / f"{file.stem}.npy"
        motion = parse_bvh(file.read_text())
        positions = motion.positions[1::4, [motion.joint_names.index(name) for name in LAYOUTS["xsens23"]]]
        assert np.isfinite(positions).mean() > 0.99
        assert np.nanmax(np.abs(positions - np.load(array))) < 0.006
        from_bvh, from_array = load_clips([Entry(file, "x"), Entry(array, "x")])
        # The two repair a missing value differently.
        assert np.quantile(np.abs(from_bvh.poses - from_array.poses), 0.99) < 1e-3


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", ["cmu_3dsmax_09_01", "cmu_motionbuilder_09_01", "pymo_walk", "video2bvh_cxk", "bvhtoolbox_walk01"]
)
def test_other_producers_files_agree_with_pybvh(real_data, name):
    path = real_data / "motion-formats" / f"{name}.bvh"
    np.testing.assert_allclose(
        parse_bvh(path.read_text()).positions, pybvh.read_bvh_file(path).joint_positions(), atol=1e-6
    )


@pytest.mark.parametrize(
    "name", ["bandai_walk_angry", "cmu_3dsmax_09_01", "cmu_motionbuilder_09_01", "bvhtoolbox_walk01", "pybvh_test2"]
)
def test_other_producers_skeletons_stand_upright_with_like_arms(real_data, name):
    (clip,) = load_clips([Entry(real_data / "motion-formats" / f"{name}.bvh", "x")])
    assert has_like_arms(clip.poses)
    assert (np.diff(clip.poses[:, :4, 1].mean(axis=0)) > 0).all()


def test_real_word_vectors_are_read_in_the_order_asked(real_data):
    sadness, sorrow, amusement = read_word_vectors(
        str(real_data / VECTORS), ["sadness", "sorrow", "amusement"]
    ).values()
    assert amusement[:2] == pytest.approx([0.100792, -0.058421])
    assert sadness @ sorrow > sadness @ amusement


def test_word2vec_read_along_the_affect_axes_parts_joy_from_sadness(real_data):
    labels = ["joy", "sadness", "pride", "masculine"]
    words = open_semantics(TrainSettings(vectors=real_data / VECTORS), None, labels).words(labels)
    assert (words.vectors[1:] @ words.vectors[0]).argmax() == 0
    assert np.linalg.norm(words.affect[1:] - words.affect[0], axis=1).argmax() == 0


def test_file_names_give_ebedbs_labels_actors_and_recordings(real_data):
    def described(data):
        return {entry.path.name: (entry.label, entry.actor, entry.recording) for entry in list_clips(data)}

    assert described(real_data / "ebedb" / "clips") == described(real_data / "ebedb")


def test_inspect_finds_the_repairs_and_the_copy_among_the_originals(real_data):
    found = inspect(real_data / "ebedb-bvh")
    assert (found.clips, len(found.classes), found.frame_rates, found.problems) == (38, 10, [120], [])
    assert [len(files) for files in found.repairs.values()] == [38, 1]  # Three more gaps are in the feet.
    assert [skeleton.clips for skeleton in sorted(found.skeletons, key=lambda own: own.joints)] == [36, 2]
    assert found.copies == [[f"NoVo_s1_ft_{take}_t1_fear_24284-25290.bvh" for take in ("ca", "nr")]]


@pytest.fixture(scope="module")
def ebedb_run(real_data, tmp_path_factory):
    run = tmp_path_factory.mktemp("ebedb")
    return run, train(real_data / "ebedb", run, TrainSettings(unseen="anger,joy,sadness,shame", split="clip"))


def test_the_default_method_recognises_seen_and_unseen_emotions_in_ebedb(ebedb_run):
    _, scores = ebedb_run
    assert np.sum(scores.confusion) == pytest.approx(1356 / 5, abs=2)
    assert scores.interval["harmonic_mean"][0] > 2 * scores.chance["harmonic_mean"]
    assert scores.interval["zsl_accuracy"][0] > scores.chance["zsl_accuracy"]


def test_an_original_and_its_array_get_the_same_answer(real_data, ebedb_run):
    originals = predict(ebedb_run[0], real_data / "ebedb-bvh")
    arrays = predict(ebedb_run[0], [real_data / "ebedb/clips" / f"{Path(own.file).stem}.npy" for own in originals])
    assert len({own.label for own in originals}) > 5
    for original, array in zip(originals, arrays, strict=True):
        assert original.scores == pytest.approx(array.scores, abs=0.05)


def test_every_other_format_gets_a_label_but_the_one_of_two_frames(real_data, ebedb_run):
    folder = real_data / "motion-formats"
    (problem,) = inspect(folder).problems
    assert "bvhio_example.bvh: it is too short: 2 frames" in problem
    files = [file for file in sorted(folder.glob("*.[bn]*")) if file.name != "bvhio_example.bvh"]
    answers = {Path(own.file).stem: own for own in predict(ebedb_run[0], files)}
    assert len(answers) == 9
    assert all(sum(own.scores.values()) == pytest.approx(1) for own in answers.values())
    # One run on two rigs, whose necks differ.
    assert answers["cmu_3dsmax_09_01"].scores == pytest.approx(answers["cmu_motionbuilder_09_01"].scores, abs=0.15)
    assert answers["videopose3d_cxk"].timeline[-1].end == 30
    assert answers["pymo_walk"].repairs == ["neck placed between other joints"]
