"""The default model beside two usual pipelines on PhysioNet's eegmmidb, with the same cleaned trials and folds.
Then the other schemes of validation, and meaningless labels.

    python accuracy.py EEGMMIDB WORK_FOLDER

Each peer is shown at the best of several settings, picked on the test folds, which flatters it.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import mne
import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from eeg_intent import ClassifySettings, Decoding, ExtractSettings, classify, extract, load_features
from eeg_intent.decoding.analysis import analyse
from eeg_intent.decoding.design import make_design
from eeg_intent.decoding.labels import sample_info
from eeg_intent.decoding.nuisance import centre_within
from eeg_intent.features.sampling import draw_samples
from eeg_intent.features.study import plan_study
from eeg_intent.features.subject import prepare
from eeg_intent.settings import ANALYSIS_RATE, BANDS
from hidden_state_tools.commands import print_table
from hidden_state_tools.tables import write_table

EVENTS = ("T0=rest", "T1=left", "T2=right")
LAST_DEVELOPMENT_SUBJECT = "S010"
AFTER_THE_CUE = np.arange(104, 504)

Samples = list[NDArray]  # One subject's, each as trials x channels x time.


def filtered_samples(
    data: Path, settings: ExtractSettings, bands: list[tuple[float, float]]
) -> Iterator[list[Samples]]:
    """For each subject and band, the trials that `extract` uses. All channels stay, with bad ones interpolated."""
    study = plan_study(data, settings)
    sensors = plan_study(data, settings.model_copy(update={"space": "sensor"}))
    for subject, sources in study.subjects.items():
        trials = [prepare(source, settings).trials for source in sources]
        samples = draw_samples(subject, [source.header.recording.run for source in sources], trials, settings)
        signals = [prepare(source, sensors.settings).signals.astype(float) for source in sensors.subjects[subject]]
        by_band = []
        for band in bands:
            cuts = [
                mne.filter.filter_data(own, ANALYSIS_RATE, *band)[:, starts[:, None] + AFTER_THE_CUE]
                for own, starts in zip(signals, samples.starts, strict=True)
            ]
            by_band.append([np.concatenate(cuts, axis=1).swapaxes(0, 1)[own] for own in samples.members])
        yield by_band


def band_power(data: Path, settings: ExtractSettings) -> list[NDArray]:
    """Alpha and beta log power of each channel, centred within the subject: of the mean power, or the mean of it."""
    variants = []
    for by_band in filtered_samples(data, settings, [BANDS["alpha"], BANDS["beta"]]):
        powers = np.array([[trials.var(axis=-1) for trials in own] for own in by_band]).transpose(1, 2, 0, 3)
        logs = np.log(powers.mean(axis=1)), np.log(powers).mean(axis=1)
        variants.append([centre_within(own.reshape(len(own), -1), np.zeros(len(own))) for own in logs])
    return [np.concatenate(own) for own in zip(*variants, strict=True)]


def recentred_tangent_space(data: Path, settings: ExtractSettings) -> list[NDArray]:
    """At each subject's Riemannian mean: in 8-30 Hz, and in 1-30 Hz."""
    pipeline = make_pipeline(Covariances("oas"), TangentSpace())
    variants = [
        [pipeline.fit_transform(np.concatenate(own)) for own in by_band]
        for by_band in filtered_samples(data, settings, [(8, 30), (1, 30)])
    ]
    return [np.concatenate(own) for own in zip(*variants, strict=True)]


def peer_predictions(variants: list[NDArray], labels: NDArray, folds: NDArray) -> Iterator[NDArray]:
    models = [LogisticRegression(C=penalty, class_weight="balanced", max_iter=1000) for penalty in (0.01, 0.1, 1)]
    if len(labels) < 500:
        models.append(LinearDiscriminantAnalysis("lsqr", shrinkage="auto"))
        models = [make_pipeline(StandardScaler(), model) for model in models]
    for values in variants:
        yield from (cross_val_predict(model, values, labels, cv=PredefinedSplit(folds)) for model in models)


def null_row(title: str, decodings: list[Decoding]) -> dict[str, str]:
    return {
        "Meaningless labels": title,
        "Mean accuracy": f"{np.mean([own.accuracy for own in decodings]):.1%}",
        "Graph features": f"{np.mean([own.families['graph'].accuracy for own in decodings]):.1%}",
        "p <= 0.05": f"{sum(own.p_value <= 0.05 for own in decodings)} of {len(decodings)}",
    }


def decode(features: xr.Dataset, labels: NDArray, seed: int) -> Decoding:
    """The default analysis, without its report and the paper's classifiers."""
    design = make_design(sample_info(features), labels, "subject", True, 5, 200, seed)
    return analyse(features, design, ClassifySettings(classifier="none"), single_trials=False)


def shuffled_after_extraction(folder: Path, draws: int) -> Iterator[Decoding]:
    features = load_features(folder)
    for seed in range(1000, 1000 + draws):
        labels = np.random.default_rng(seed).permuted(features["condition"].values.reshape(-1, 3), axis=1).ravel()
        yield decode(features, labels, seed)


def shuffled_before_extraction(data: Path, draws: int) -> Iterator[Decoding]:
    """Each run's events trade places, so rest keeps twice the trials of either fist."""
    for seed in range(draws):
        generator, rows = np.random.default_rng(seed), []
        for file in sorted(data.rglob("*.edf")):
            marks = mne.read_annotations(file)
            events = zip(marks.onset, generator.permutation(marks.description), strict=True)
            rows += [{"file": file.name, "onset": onset, "event": event} for onset, event in events]
        with tempfile.TemporaryDirectory() as folder:
            write_table(table := Path(folder, "events.csv"), rows)
            settings = ExtractSettings(event=EVENTS, events_table=table, null_graphs=1, matrices=False)
            features = extract(data, Path(folder, "features"), settings)
        yield decode(features, features["condition"].values, seed)


def main(data: Path, work: Path) -> None:
    rows = []
    for unit, peer in (("condition", band_power), ("trial", recentred_tangent_space)):
        settings = ExtractSettings(event=EVENTS, unit=unit)
        extract(data, work / f"{unit}-features", settings)
        decoding = classify(work / f"{unit}-features", work / f"{unit}-result", ClassifySettings())
        print_table(decoding.table())
        design, own = decoding.design, decoding.result.held_out.argmax(axis=1)
        with mne.use_log_level("error"):
            theirs = list(peer_predictions(peer(data, settings), design.labels, design.fold_of))
        fresh = design.samples.subjects > LAST_DEVELOPMENT_SUBJECT
        for title, chosen in (("all", np.ones_like(fresh)), (f"after {LAST_DEVELOPMENT_SUBJECT}", fresh)):
            ours, *peers = (balanced_accuracy_score(design.labels[chosen], guess[chosen]) for guess in (own, *theirs))
            peer_cell = f"{max(peers):.1%} ({peer.__name__.replace('_', ' ')}; its worst setting {min(peers):.1%})"
            rows.append({"Unit": unit, "Subjects": title, "eeg-intent": f"{ours:.1%}", "Peer": peer_cell})
    print_table(rows)
    for unit, validation in (("condition", "paper"), ("trial", "run")):
        settings = ClassifySettings(validation=validation)
        print_table(classify(work / f"{unit}-features", work / f"{validation}-result", settings).table())
    after = null_row("within each subject", list(shuffled_after_extraction(work / "condition-features", 100)))
    print_table([after, null_row("of trials, before extraction", list(shuffled_before_extraction(data, 40)))])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
