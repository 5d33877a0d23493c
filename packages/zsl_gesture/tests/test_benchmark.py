import json

import numpy as np
import pytest

from hidden_state_tools.errors import UserError
from zsl_gesture import BenchmarkSettings, TrainSettings, benchmark, train
from zsl_gesture.cli import app
from zsl_gesture.models.paper.lightning import Resumable

KEYS = ["seen_accuracy", "unseen_accuracy", "harmonic_mean", "zsl_accuracy"]
HEADS = ["sc-aae", "cada-vae", "f-clswgan", "cvae-zsl"]


def test_both_tables_are_filled_from_one_extractor_and_the_grid_can_grow(
    small, run_command, read_rows, tmp_path, monkeypatch
):
    trained, start = [], Resumable.on_train_epoch_start
    monkeypatch.setattr(Resumable, "on_train_epoch_start", lambda self: (trained.append(self._stream), start(self)))
    command = ["benchmark", small, "--out", tmp_path / "out", "--splits", 1, "--epochs", 1, "--aae-epochs", 1]
    printed = run_command(app, *command).stdout
    first = read_rows(tmp_path / "out/results.csv")
    assert list(first[0])[:6] == ["method", "split", *KEYS]
    expected = ["prototypes", "linear", "shuffled", "supervised", *HEADS, *(f"{head} on statistics" for head in HEADS)]
    assert [row["method"] for row in first] == expected
    assert [row["method"] for row in read_rows(tmp_path / "out/networks.csv")] == ["st-gcn", "step", "fs-ger"]
    assert (trained.count("dropout"), trained.count("head")) == (3, 8)
    for published in ("58.43", "77.61"):
        assert published in printed
        assert published in (tmp_path / "out/report.html").read_text()

    sweep = ["--gamma", 0, "--gamma", 1, "--latent", 2, "--latent", 16]
    run_command(app, *command, "--method", "SC-AAE", "--features", "fs-ger", *sweep)
    grown = read_rows(tmp_path / "out/results.csv")
    added = {"sc-aae gamma=0.0", "sc-aae latent=2", "sc-aae gamma=0.0 latent=2"}
    assert [row for row in grown if row["method"] not in added] == first
    assert (len(grown), trained.count("dropout"), trained.count("head")) == (15, 3, 11)
    assert (tmp_path / "out/figures/sweeps.png").exists()

    alone = train(small, tmp_path / "run", TrainSettings(method="sc-aae", epochs=1, aae_epochs=1, latent=2))
    (row,) = [row for row in grown if row["method"] == "sc-aae latent=2"]
    assert [float(row[key]) for key in KEYS] == [getattr(alone, key) for key in KEYS]


def test_the_controls_always_run_and_shuffled_words_lose_the_unseen_classes(gestures, read_rows, tmp_path):
    comparison = benchmark(gestures, tmp_path, BenchmarkSettings(method="prototypes", splits=4))
    assert comparison.splits == {"prototypes": 4, "linear": 4, "shuffled": 4}
    assert comparison.methods["prototypes"]["zsl_accuracy"].mean > 0.85
    assert comparison.methods["shuffled"]["zsl_accuracy"].mean == pytest.approx(0.25, abs=0.15)
    assert comparison.lead_over_shuffled["harmonic_mean"].interval[0] > 0
    rows = [row for row in read_rows(tmp_path / "results.csv") if row["method"] == "shuffled"]
    assert len({row["unseen"] for row in rows}) == 4
    means = [float(row["harmonic_mean"]) for row in rows]
    stored = json.loads((tmp_path / "metrics.json").read_text())["methods"]["shuffled"]["harmonic_mean"]
    assert stored["interval"][1] == pytest.approx(np.mean(means) + 3.182 * np.std(means, ddof=1) / 2, abs=1e-3)
    with pytest.raises(UserError, match="inductive was False"):
        benchmark(gestures, tmp_path, BenchmarkSettings(method="prototypes", inductive=True))


def test_mistakes_are_refused_before_anything_runs(small, refusal):
    assert "Did you mean 'cada-vae'" in refusal(app, "benchmark", small, "--method", "cadavae")
    assert "labelled clips of the unseen" in refusal(app, "benchmark", small, "--semantics", "vad", "--unseen", "awe")


def test_splits_in_processes_give_the_same_rows_and_jobs_may_change(small, read_rows, tmp_path):
    for out, jobs in (("alone", 1), ("shared", 2), ("shared", 1)):
        benchmark(small, tmp_path / out, BenchmarkSettings(method="prototypes", splits=2, jobs=jobs))
    assert read_rows(tmp_path / "shared/results.csv") == read_rows(tmp_path / "alone/results.csv")
