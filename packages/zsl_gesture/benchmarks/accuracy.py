"""The default method on EBEDB: every protocol, the recordings that development set aside, and altered input.

Usage: accuracy.py EBEDB WORK, where EBEDB is the folder with clips.csv, and WORK keeps the finished splits.
"""

import csv
import hashlib
import sys
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

from hidden_state_tools.commands import print_table
from zsl_gesture import BenchmarkSettings, TrainSettings, benchmark
from zsl_gesture.evaluation.comparison import Estimate
from zsl_gesture.evaluation.scores import accuracies
from zsl_gesture.models.methods import Methods
from zsl_gesture.motion.clip import Motion
from zsl_gesture.motion.descriptors import Gesture
from zsl_gesture.motion.poses import FPS, normalise, upper_body
from zsl_gesture.motion.skeleton import LAYOUTS, Joint
from zsl_gesture.semantics.classes import Classes
from zsl_gesture.workflows.study import Study

SEEDS = range(10, 20)  # None of their class splits was used in development.
SET_ASIDE = 17  # Of 84 recordings: those whose names have the lowest SHA-256.
MILLIMETRE = 1 / 600  # Poses are in units of about 60 cm.
PROTOCOLS = {
    "by clip": {"split": "clip", "splits": 10},
    "by clip, inductive": {"split": "clip", "splits": 10, "inductive": True},
    "by clip, mixed pool": {"split": "clip", "splits": 10, "hide_labels": 0.5},
    "by recording": {"splits": 10},
    "by actor": {"split": "actor", "splits": 10},
}
KEYS = ("seen_accuracy", "unseen_accuracy", "harmonic_mean", "zsl_accuracy", "accuracy")


def protocols(data: Path, work: Path) -> None:
    rows = []
    for name, own in PROTOCOLS.items():
        settings = BenchmarkSettings(method="prototypes,supervised", seed=SEEDS[0], **own)
        comparison = benchmark(data, work / name.replace(",", "").replace(" ", "-"), settings)
        for method, estimates in (comparison.methods | {"lead over shuffled": comparison.lead_over_shuffled}).items():
            rows.append({"Protocol": name, "Method": method} | {key: str(estimates[key]) for key in KEYS})
    print_table(rows)


def set_aside_recordings(data: Path) -> None:
    """The same ten splits scored on their test clips from those recordings alone, and those recordings held out."""
    with (data / "clips.csv").open(newline="") as file:
        names = {row["recording"] for row in csv.DictReader(file)}
    lowest = sorted(names, key=lambda name: hashlib.sha256(name.encode()).hexdigest())[:SET_ASIDE]
    aside = {name.casefold() for name in lowest}
    results = {}
    for inductive in (False, True):
        study = Study(data, TrainSettings(split="clip", inductive=inductive))
        for seed in SEEDS:
            lesson, _, test = study.split(seed)
            classes, training = lesson.classes, [clip for clip in study.clips if clip not in test]
            sides = {
                "their share of the test clips": (training, [clip for clip in test if clip.recording in aside]),
                "held out whole": tuple([c for c in study.clips if (c.recording in aside) == own] for own in (0, 1)),
            }
            for name, (fitted, scored) in sides.items():
                lessons = {"inductive" if inductive else "transductive": classes}
                for regime, taught in (
                    lessons | ({} if inductive else {"supervised": Classes(classes.all, ())})
                ).items():
                    model = Methods(study.lesson(fitted, taught, seed)[0], Path()).fit(TrainSettings(), None, False)
                    truth = classes.indices([clip.label for clip in scored])
                    own = accuracies(truth, model.scores(scored, lesson.words), classes)
                    results.setdefault((name, regime), []).append(own)
    print_table(
        [
            {"Set-aside recordings": name, "Regime": regime}
            | {key: str(Estimate.of([own[key] for own in splits])) for key in KEYS}
            for (name, regime), splits in sorted(results.items())
        ]
    )


def altered_input(data: Path) -> None:
    """How often the ten-class answer stays the same, and its accuracy, when test clips arrive in another form."""
    generator = np.random.default_rng(0)

    def at_rate(fps):
        def alter(poses):
            seconds = np.arange(len(poses)) / FPS
            return Motion(CubicSpline(seconds, poses)(np.arange(0, seconds[-1], 1 / fps)), LAYOUTS["upper10"], fps)

        return alter

    def jittered(millimetres):
        return lambda poses: Motion(generator.normal(poses, millimetres * MILLIMETRE), LAYOUTS["upper10"], FPS)

    def without_neck_and_spine(poses):
        kept = [joint for joint in Joint if joint not in (Joint.NECK, Joint.SPINE)]
        return Motion(poses[:, kept], tuple(joint.name for joint in kept), FPS)

    changes = {
        "none": jittered(0),
        **{f"{fps} frames a second": at_rate(fps) for fps in (120, 50, 24, 15)},
        **{f"{millimetres} mm of jitter": jittered(millimetres) for millimetres in (1, 5)},
        "no neck or spine, as from MediaPipe": without_neck_and_spine,
    }
    study, results = Study(data, TrainSettings(split="clip")), {name: [] for name in changes}
    for seed in SEEDS:
        lesson, _, test = study.split(seed, supervised=True)
        model, answers = Methods(lesson, Path()).fit(TrainSettings(), None, False), {}
        truth = lesson.classes.indices([clip.label for clip in test])
        for name, alter in changes.items():
            gestures = [Gesture(normalise(upper_body(alter(clip.poses.astype(float)))[0])) for clip in test]
            answers[name] = model.scores(gestures, lesson.words).argmax(axis=1)
            accuracy = np.mean([(answers[name][truth == own] == own).mean() for own in set(truth)])
            results[name].append(((answers[name] == answers["none"]).mean(), accuracy))
    means = {name: np.mean(own, axis=0) for name, own in results.items()}
    print_table(
        [{"Change": name, "Same answer": f"{own[0]:.1%}", "Accuracy": f"{own[1]:.1%}"} for name, own in means.items()]
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    protocols(*map(Path, sys.argv[1:]))
    set_aside_recordings(Path(sys.argv[1]))
    altered_input(Path(sys.argv[1]))
