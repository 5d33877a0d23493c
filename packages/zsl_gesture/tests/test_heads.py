import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence

from hidden_state_tools.graphs import captured
from zsl_gesture import TrainSettings, predict, train
from zsl_gesture.models.decision import Stakes
from zsl_gesture.models.interface import Lesson
from zsl_gesture.models.paper import heads, training
from zsl_gesture.models.paper.cada_vae import wasserstein_distance
from zsl_gesture.models.paper.extractors import Described
from zsl_gesture.models.paper.layers import divergence_from_normal
from zsl_gesture.models.paper.networks import GestureNetwork
from zsl_gesture.models.paper.recogniser import HEADS, directions
from zsl_gesture.models.paper.st_gcn import StGcnBlock, partitioned_adjacency
from zsl_gesture.semantics.classes import Classes, Words
from zsl_gesture.settings import PAPER_METHODS

NAMES = tuple("abcdefghijkl")
ANGLES = 2 * np.pi * np.array([0, 1, 2, 4, 5, 6, 8, 9, 10, 3, 7, 11]) / 12
WORDS = Words(NAMES, np.float32([np.cos(ANGLES), np.sin(ANGLES)]).T, None)


def planted(tmp_path, **settings):
    """A head's accuracy among three unseen words that lie on a circle between nine seen ones."""
    generator, truth = np.random.default_rng(0), np.arange(480) % 12
    features = np.float32(WORDS.vectors[truth] @ generator.normal(size=(2, 64)) + generator.normal(0, 0.5, (480, 64)))
    seen = truth < 9
    lesson = Lesson([], truth[seen], Classes(NAMES[:9], NAMES[9:]), WORDS)
    described = Described(features[seen], np.zeros((seen.sum(), 9)))
    model = training.train_head(lesson, None, described, TrainSettings(**settings), tmp_path / "head.ckpt")
    evidence = model.evidence(Described(features, np.zeros((480, 9))), directions(WORDS.vectors, WORDS))[0]
    return (9 + evidence[~seen, 9:].argmax(axis=1) == truth[~seen]).mean()


needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("method", HEADS)
def test_every_head_carries_a_planted_relation_over_to_unseen_words(method, device, tmp_path):
    assert planted(tmp_path, method=method, aae_epochs=25, device=device) > 0.9


@pytest.mark.parametrize("method", PAPER_METHODS)
def test_replayed_steps_train_as_eager_ones_do_and_every_epoch_is_stored(method, replays, monkeypatch, tmp_path):
    planted(tmp_path / "eager", method=method, aae_epochs=4, aae_batch=52)  # Batches of two sizes.
    monkeypatch.setattr(heads, "captured", lambda step, _: captured(step, "cpu:0"))
    planted(tmp_path / "replayed", method=method, aae_epochs=4, aae_batch=52)
    eager, replayed = (torch.load(tmp_path / name / "head.ckpt") for name in ("eager", "replayed"))
    assert (len(replays), replayed["epoch"]) == (20, 3)
    torch.testing.assert_close(replayed["state_dict"], eager["state_dict"])


@needs_gpu
@pytest.mark.parametrize("devices", [("cpu", "cuda"), ("cuda", "cpu"), ("cuda", "cuda")])
def test_a_heads_checkpoint_goes_on_on_any_device(devices, tmp_path):
    for epochs, device in zip((3, 25), devices, strict=True):
        accuracy = planted(tmp_path, method="sc-aae", aae_epochs=epochs, device=device)
        assert torch.load(tmp_path / "head.ckpt")["epoch"] == epochs - 1
    assert accuracy > 0.9


@needs_gpu
def test_a_model_from_the_gpu_predicts_on_the_processor(small, tmp_path):
    settings = TrainSettings(method="sc-aae", epochs=3, aae_epochs=3, choose_epoch=True, device="cuda")
    assert 0 < train(small, tmp_path, settings).zsl_accuracy <= 1
    assert len(predict(tmp_path, small)) == 100


def test_the_epoch_is_chosen_without_the_held_out_classes_labels(tmp_path, monkeypatch):
    calls, fit = [], training._fit

    def spy(examples, settings, epochs, *rest):
        calls.append((len(examples.targets.unique()), epochs))
        return fit(examples, settings, epochs, *rest)

    accuracies = iter([0.2, 0.7, 0.5, 0.4])
    monkeypatch.setattr(training, "_fit", spy)
    monkeypatch.setattr(training, "stakes", lambda *_: Stakes(None, None, np.array(next(accuracies))))
    planted(tmp_path, method="sc-aae", aae_epochs=4, choose_epoch=True)
    assert calls == [(6, 4), (9, 2)]


def test_the_gaussian_terms_by_hand_and_by_torch():
    mean, log_variance = torch.randn(2, 5, 3, generator=torch.Generator().manual_seed(0))
    expected = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).sum(dim=1)
    torch.testing.assert_close(divergence_from_normal(mean, log_variance), expected)
    zero = torch.zeros(1, 1)
    assert wasserstein_distance((zero + 3, (zero + 25).log()), (zero, zero)).item() == pytest.approx(5)


@pytest.mark.parametrize(
    ("name", "size", "affective"), [("st-gcn", 256, False), ("step", 128, True), ("fs-ger", 64, True)]
)
def test_only_step_and_fs_ger_read_the_affective_features(name, size, affective):
    network, poses = GestureNetwork(name, 7).eval(), torch.randn(1, 16, 10, 3)
    (features, logits), (_, other) = network(poses, torch.zeros(1, 18)), network(poses, torch.ones(1, 18))
    assert (features.shape, logits.shape, not logits.equal(other)) == ((1, size), (1, 7), affective)


def test_a_block_equals_the_published_form_of_st_gcn():
    torch.manual_seed(0)
    block, joints = StGcnBlock(4, 6, stride=2).eval(), torch.randn(2, 11, 10, 4)
    adjacency, kernels = partitioned_adjacency(), block.spatial.weight.view(6, 3, 4)
    spatial = torch.einsum("ntwc,okc,vkw->notv", joints, kernels, adjacency)
    expected = (block.temporal(spatial).permute(0, 2, 3, 1) + block.shortcut(joints[:, ::2])).relu()
    torch.testing.assert_close(block(joints), expected)
    # The neck reads itself, the spine, and the head and both shoulders.
    assert [partition.nonzero().flatten().tolist() for partition in adjacency[2]] == [[2], [1], [3, 4, 7]]
