"""What leaks and lenient scoring would make of the paper's method on EBEDB. None of these figures is a result.

Usage: gap.py EBEDB VECTORS WORK, where VECTORS is a word2vec file, and WORK keeps the trained extractors.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hidden_state_tools.commands import print_table
from hidden_state_tools.metrics import harmonic_mean
from zsl_gesture import TrainSettings
from zsl_gesture.evaluation.scores import accuracies
from zsl_gesture.models.decision import stakes, trade_off
from zsl_gesture.models.methods import Methods
from zsl_gesture.models.paper.training import train_head
from zsl_gesture.workflows.study import Study

SEEDS = (10, 11)
EPOCHS = 100  # Long enough for FS-GER to learn its training clips by heart.


def probes(study: Study, settings: TrainSettings, folder: Path) -> dict[str, float]:
    lesson, training, test = study.split(settings.seed)
    classes, extractor = lesson.classes, Methods(lesson, folder).network("fs-ger", settings)

    def scored(fitted, clips):
        own = study.lesson(fitted, classes, settings.seed)[0]
        with TemporaryDirectory() as scratch:
            model = train_head(own, extractor, extractor.describe(fitted), settings, Path(scratch, "head.ckpt"))
        return model.scores(clips, own.words), classes.indices([clip.label for clip in clips])

    def best_bias_on(scores, truth):
        return harmonic_mean(*trade_off(stakes(scores, truth, lesson.seen))[1:]).max()

    def network_accuracy(clips):
        return np.mean(extractor.describe(clips).logits.argmax(axis=1) == [classes.target(own.label) for own in clips])

    scores, truth = scored(training, test)
    honest = accuracies(truth, scores, classes)
    # The extractor has trained on these clips, as it would have on all if features were made before the split.
    known = np.random.default_rng(settings.seed).permutation(len(training)) < len(training) // 5
    leaked_scores, leaked_truth = scored(
        *([clip for clip, own in zip(training, known, strict=True) if own == side] for side in (0, 1))
    )
    leaked = accuracies(leaked_truth, leaked_scores, classes)
    among_seen = stakes(scores, truth, lesson.seen).seen.sum()
    return {
        "Table 1, test clips": network_accuracy(test),
        "Table 1, training and test clips together": network_accuracy(training + test),
        "Table 2, test clips": honest["harmonic_mean"],
        "Table 2, the bias chosen on the test clips": best_bias_on(scores, truth),
        "Table 2, told whether a clip is seen": float(harmonic_mean(among_seen, honest["zsl_accuracy"])),
        "Table 2, test clips that the extractor trained on": leaked["harmonic_mean"],
        "The same, the bias chosen on them": best_bias_on(leaked_scores, leaked_truth),
        "The same, their seen accuracy": leaked["seen_accuracy"],
        "The same, their unseen accuracy": leaked["unseen_accuracy"],
    }


def main(data: Path, vectors: Path, folder: Path) -> None:
    settings = TrainSettings(method="sc-aae", split="clip", vectors=vectors, epochs=EPOCHS)
    study = Study(data, settings)
    splits = {seed: probes(study, settings.model_copy(update={"seed": seed}), folder) for seed in SEEDS}
    print_table(
        [
            {"Probe": name} | {f"Seed {seed}": f"{own[name]:.1%}" for seed, own in splits.items()}
            for name in splits[SEEDS[0]]
        ]
    )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
