from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidden_state_tools.errors import UserError
from zsl_gesture.datasets.clips import Clip
from zsl_gesture.datasets.splits import hold_out, resolve_split, training_targets, units
from zsl_gesture.evaluation.scores import score
from zsl_gesture.models.paper.batching import LikeLengthCrops
from zsl_gesture.semantics.classes import Classes, choose_classes

CLASSES = Classes(("a", "b"), ("c", "d"))
CLIPS = [
    Clip(np.float32([[number]]), str(number), "abcd"[number % 4], f"actor{number // 40}", f"take{number // 8}", True)
    for number in range(200)
]


@given(st.integers(0, 10**6), st.sampled_from(["clip", "recording", "actor"]))
def test_no_unit_and_no_copy_lies_on_both_sides(seed, split):
    copies = [replace(clip, poses=clip.poses + 1e-4, actor="other", recording="other") for clip in CLIPS[:2]]
    training, test = hold_out(CLIPS + copies, CLASSES, split, seed)
    assert len(training) + len(test) == 202
    assert 0.15 < len(test) / 202 < 0.25
    for field in {"name", split} - {"clip"}:
        assert not {getattr(clip, field) for clip in training} & {getattr(clip, field) for clip in test}


def test_five_seeds_hold_out_every_actor_however_unequal():
    clips = [replace(clip, actor=f"actor{int(number**0.5) // 3}") for number, clip in enumerate(CLIPS)]
    assert len({clip.actor for seed in range(5) for clip in hold_out(clips, CLASSES, "actor", seed)[1]}) == 5


def test_an_actor_in_other_spellings_is_one_actor():
    spellings = ["Ann Lee", "annlee", "ann lee.", "Bo"]
    assert units([replace(CLIPS[n], actor=name) for n, name in enumerate(spellings)], "actor") == [0, 0, 0, 1]


def test_unlabelled_clips_train_unless_their_recording_is_held_out():
    clips = [clip if clip.label in CLASSES.seen else replace(clip, label="") for clip in CLIPS]
    training, test = hold_out(clips, CLASSES, "clip", 0)
    assert (sum(not clip.label for clip in training), len(test)) == (100, 20)
    training, test = hold_out(clips, CLASSES, "recording", 0)
    assert all(clip.label for clip in test)
    assert not {clip.recording for clip in training} & {clip.recording for clip in test}


def test_hidden_labels_join_the_pool_class_by_class():
    assert np.bincount(training_targets(CLIPS, CLASSES, 0.4, seed=0)).tolist() == [30, 30, 140]


def test_the_default_split_is_the_strictest_kind_that_leaves_many_units():
    no_takes = [replace(clip, recording="") for clip in CLIPS]
    anonymous = [replace(clip, actor="") for clip in no_takes]
    assert [resolve_split(clips, "auto") for clips in (CLIPS, no_takes, anonymous)] == ["recording", "actor", "clip"]
    with pytest.raises(UserError, match="1 have none"):
        resolve_split([*CLIPS, no_takes[0]], "auto")


def test_a_class_in_one_recording_is_refused():
    with pytest.raises(UserError, match="'b' has only one recording"):
        hold_out([clip for clip in CLIPS if clip.label != "b" or clip.recording == "take0"], CLASSES, "recording", 0)


def test_drawn_classes_follow_the_papers_shares():
    for count, unseen in ((10, 4), (11, 5)):
        splits = {choose_classes(list("abcdefghijk"[:count]), (), seed) for seed in range(5)}
        assert len(splits) > 3
        assert {(len(classes.seen), len(classes.unseen)) for classes in splits} == {(6, unseen)}


def test_scores_by_hand_are_means_over_classes():
    truth = np.array([0, 0, 0, 0, 1, 2, 2, 3])
    best, second = [0, 0, 0, 1, 1, 2, 0, 1], [2, 2, 2, 2, 2, 3, 3, 3]
    scores = score(truth, 2 * np.eye(4)[best] + np.eye(4)[second], CLASSES, list(range(8)), "")
    assert (scores.seen_accuracy, scores.unseen_accuracy, scores.zsl_accuracy) == (0.875, 0.25, 0.75)
    assert scores.harmonic_mean == pytest.approx(2 * 0.875 * 0.25 / 1.125)
    assert (scores.chance["harmonic_mean"], scores.chance["zsl_accuracy"]) == (0.25, 0.5)
    assert scores.confusion[2] == [1, 0, 1, 0]


def test_all_hits_or_none_still_leave_doubt():
    truth = np.repeat(np.arange(4), 10)
    interval = score(truth, np.eye(4)[truth % 2], CLASSES, list(range(40)), "").interval
    wilson = 1.96**2 / (20 + 1.96**2)
    assert interval["seen_accuracy"] == pytest.approx((1 - wilson, 1), abs=1e-4)
    assert interval["unseen_accuracy"] == pytest.approx((0, wilson), abs=1e-4)
    assert interval["harmonic_mean"] == pytest.approx((0, 2 * wilson / (1 + wilson)), abs=1e-4)


def test_without_unseen_test_clips_nothing_is_claimed_about_them():
    scores = score(np.array([0, 1]), np.eye(4)[:2], CLASSES, [0, 1], "")
    assert (scores.seen_accuracy, scores.unseen_accuracy, scores.harmonic_mean) == (1, None, None)


@given(st.lists(st.integers(8, 510), min_size=2, max_size=200), st.integers(2, 64))
def test_an_epoch_crops_every_clip_once_within_its_frames(lengths, batch):
    batches = list(LikeLengthCrops(lengths, batch, seed=0))
    assert sorted(clip for crops in batches for clip, _, _ in crops) == list(range(len(lengths)))
    for crops in batches:
        assert len(crops) <= batch
        assert len({frames for _, _, frames in crops}) == 1
        assert all(0 <= start < start + frames <= lengths[clip] for clip, start, frames in crops)


def test_like_lengths_lose_few_frames_and_epochs_differ():
    lengths = np.random.default_rng(0).lognormal(np.log(130), 0.35, 1000).astype(int)
    sampler = LikeLengthCrops(lengths, 32, seed=0)
    first = list(sampler)
    assert sum(frames for crops in first for _, _, frames in crops) > 0.8 * lengths.sum()
    assert list(sampler) == first
    sampler.set_epoch(1)
    assert list(sampler) != first
