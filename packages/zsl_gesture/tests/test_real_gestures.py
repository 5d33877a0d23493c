import numpy as np
import pybvh
import pytest

from hidden_state_tools.errors import UserError
from zsl_gesture import TrainSettings, train
from zsl_gesture.datasets.clips import load_clips
from zsl_gesture.datasets.manifest import Entry, list_clips
from zsl_gesture.motion.bvh import parse_bvh
from zsl_gesture.motion.poses import has_like_arms
from zsl_gesture.motion.skeleton import LAYOUTS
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


def test_a_skeleton_without_a_neck_is_refused(real_data):
    with pytest.raises(UserError, match=r"pymo_walk\.bvh.*no joint for the neck"):
        load_clips([Entry(real_data / "motion-formats/pymo_walk.bvh", "x")])


def test_real_word_vectors_are_read_in_the_order_asked(real_data):
    sadness, sorrow, amusement = read_word_vectors(real_data / VECTORS, ["sadness", "sorrow", "amusement"])
    assert amusement[:2] == pytest.approx([0.100792, -0.058421])
    assert sadness @ sorrow > sadness @ amusement


def test_ebedb_holds_one_clip_twice(real_data):
    clips = load_clips(list_clips(real_data / "ebedb"))
    assert (len(clips), len({clip.fingerprint for clip in clips})) == (1356, 1355)


def test_a_short_training_on_ebedb_beats_guessing(real_data, tmp_path):
    settings = TrainSettings(vectors=real_data / VECTORS, unseen="fear,pride,shame,surprise", epochs=5, split="clip")
    scores = train(real_data / "ebedb" / "clips.csv", tmp_path, settings)
    assert np.sum(scores.confusion) == pytest.approx(1356 / 5, abs=2)
    assert scores.seen_accuracy > scores.chance["seen_accuracy"]
    assert scores.harmonic_mean > scores.chance["harmonic_mean"]
