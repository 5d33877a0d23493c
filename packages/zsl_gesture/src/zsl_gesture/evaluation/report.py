"""The files and the report of an evaluation."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hidden_state_tools.files import write_json
from hidden_state_tools.metrics import per_class_accuracy
from hidden_state_tools.report import Report
from hidden_state_tools.tables import write_table
from zsl_gesture.datasets.clips import Clip
from zsl_gesture.evaluation.figures import draw_embedding, draw_strips, draw_trade_off
from zsl_gesture.evaluation.scores import Scores
from zsl_gesture.models.decision import stakes
from zsl_gesture.motion.clip import Array
from zsl_gesture.motion.poses import FPS, Poses
from zsl_gesture.settings import DEFAULT_METHOD, NETWORK_SETTINGS

_STRIPS_OF_A_KIND = 2


class Evaluation(NamedTuple):
    scores: Scores
    clips: Sequence[Clip]
    truth: Array
    class_scores: Array
    clip_points: Array
    word_points: Array


def write_evaluation(
    folder: Path, evaluation: Evaluation, repairs: Mapping[str, int], settings: Mapping[str, Any]
) -> None:
    """Write `metrics.json`, each clip's prediction as `results.csv`, and the report."""
    scores, clips, truth, class_scores, clip_points, word_points = evaluation
    labels, simulated = scores.seen + scores.unseen, any(clip.simulated for clip in clips)
    write_json(folder / "metrics.json", asdict(scores) | {"simulated": simulated})
    write_table(
        folder / "results.csv",
        (
            {"file": clip.name, "label": clip.label, "predicted": labels[best], "unseen": clip.label in scores.unseen}
            for clip, best in zip(clips, class_scores.argmax(axis=1), strict=True)
        ),
    )

    report = Report(folder, f"zsl-gesture: emotions in {'simulated ' if simulated else ''}gestures")
    without = f", and none of {', '.join(scores.unseen)} (the unseen ones)" if scores.unseen else ""
    report.paragraph(
        f"The {settings['method']} model had labelled clips of {', '.join(scores.seen)} (the seen classes){without}."
    )
    report.table(scores.table())
    report.paragraph(f"Validation: {scores.validation}. Accuracies are means over classes.")
    if scores.seen_accuracy is not None and scores.unseen_accuracy is not None:
        if not settings["inductive"]:
            report.paragraph(
                "Training saw clips of the unseen classes without their labels. That alone teaches it to tell seen "
                "from unseen, which can lift the unseen accuracy above chance whatever the words mean. The last row "
                "is the one that shows what the words carry over."
            )
        report.heading("Seen against unseen")
        caption = (
            "What other biases for the unseen words would give on the test clips. Training chose without them. Grey "
            "lines join equal harmonic means (H)."
        )
        with report.figure("trade-off", caption, (4.8, 4.4)) as figure:
            chosen = scores.seen_accuracy, scores.unseen_accuracy
            draw_trade_off(figure, stakes(class_scores, truth, len(scores.seen)), chosen, 1 / len(labels))

    names = scores.seen + [f"{label} *" for label in scores.unseen]
    star = " A star marks an unseen class." if scores.unseen else ""
    report.heading("By class")
    report.confusion(np.array(scores.confusion), names, f"Test clips by true and predicted class.{star}")
    report.table(_class_rows(scores))

    report.heading("Clips and words")
    caption = f"Test clips (dots, coloured by true class) and words (diamonds) in the model's space.{star}"
    with report.figure("embedding", caption, (10.5, 4.4)) as figure:
        draw_embedding(figure, clip_points, word_points, truth, names)

    report.heading("Hits and misses")
    strips = _strips(evaluation, names)
    caption = f"The surest hits (blue) and misses (red), each from its start to its end.{star}"
    with report.figure("strips", caption, (8.5, 1.35 * len(strips))) as figure:
        draw_strips(figure, strips)
    if repairs:
        report.heading("Repairs")
        report.table([{"Repair": repair, "Clips": count} for repair, count in repairs.items()])
    idle = NETWORK_SETTINGS if settings["method"] == DEFAULT_METHOD else ()
    report.settings({name: value for name, value in settings.items() if name not in idle})
    report.write()


def _class_rows(scores: Scores) -> list[dict[str, Any]]:
    confusion = np.array(scores.confusion)
    rows = zip(scores.seen + scores.unseen, confusion.sum(axis=1), per_class_accuracy(confusion), strict=True)
    return [
        {
            "Class": label,
            "Kind": "unseen" if label in scores.unseen else "seen",
            "Test clips": count,
            "Accuracy": f"{accuracy:.1%}" if count else "left out of the means",
        }
        for label, count, accuracy in rows
    ]


def _strips(evaluation: Evaluation, names: Sequence[str]) -> list[tuple[str, Poses, bool]]:
    truth, predicted = evaluation.truth, evaluation.class_scores.argmax(axis=1)
    runner_up, best = np.sort(evaluation.class_scores, axis=1)[:, -2:].T
    order, strips = np.argsort(runner_up - best), []
    for hit, unseen in product((True, False), (False, True)):
        kind = ((truth == predicted) == hit) & ((truth >= len(evaluation.scores.seen)) == unseen)
        # Of different classes, to show more than one emotion.
        surest = {truth[index]: index for index in reversed(order[kind[order]])}
        for index in [index for index in order if index in surest.values()][:_STRIPS_OF_A_KIND]:
            clip, verdict = evaluation.clips[index], "recognised" if hit else f"taken for {names[predicted[index]]}"
            title = f"{names[truth[index]]}, {verdict} ({clip.name[-70:]}, {len(clip.poses) / FPS:.1f} s)"
            strips.append((title, clip.poses, hit))
    return strips
