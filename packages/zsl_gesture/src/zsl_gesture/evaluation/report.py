"""The files and the report of an evaluation."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from hidden_state_tools.files import write_json
from hidden_state_tools.metrics import per_class_accuracy
from hidden_state_tools.report import Report
from hidden_state_tools.tables import write_table
from zsl_gesture.datasets.clips import Clip
from zsl_gesture.evaluation.scores import Scores


def write_evaluation(
    folder: Path, scores: Scores, clips: Sequence[Clip], predicted: Sequence[str], settings: Mapping[str, Any]
) -> None:
    """Write `metrics.json`, each clip's prediction as `results.csv`, and the report."""
    simulated = any(clip.simulated for clip in clips)
    write_json(folder / "metrics.json", asdict(scores) | {"simulated": simulated})
    write_table(
        folder / "results.csv",
        (
            {"file": clip.name, "label": clip.label, "predicted": guess, "unseen": clip.label in scores.unseen}
            for clip, guess in zip(clips, predicted, strict=True)
        ),
    )

    report = Report(folder, f"zsl-gesture: emotions in {'simulated ' if simulated else ''}gestures")
    report.paragraph(
        f"The model had labelled clips of {', '.join(scores.seen)}, and none of {', '.join(scores.unseen)}. "
        f"Validation: {scores.validation}. Accuracies are means over classes."
    )
    report.table(scores.table())
    if not settings["inductive"]:
        report.paragraph(
            "Training saw clips of the unseen classes without their labels. That alone teaches it to tell seen "
            "from unseen, which can lift the unseen accuracy above chance whatever the words mean. The last row "
            "is the one that shows what the word vectors carry over."
        )
    confusion = np.array(scores.confusion)
    names = scores.seen + [f"{label} *" for label in scores.unseen]
    report.heading("By class")
    report.confusion(confusion, names, "Test clips by true and predicted class. A star marks an unseen class.")
    rows = zip(scores.seen + scores.unseen, confusion.sum(axis=1), per_class_accuracy(confusion), strict=True)
    report.table(
        [
            {
                "Class": label,
                "Kind": "unseen" if label in scores.unseen else "seen",
                "Test clips": count,
                "Accuracy": f"{accuracy:.1%}" if count else "left out of the means",
            }
            for label, count, accuracy in rows
        ]
    )
    report.settings(settings)
    report.write()
