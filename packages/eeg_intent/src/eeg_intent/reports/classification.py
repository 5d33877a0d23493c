"""The files and the report of `classify`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from eeg_intent.decoding.ranking import SHARES
from eeg_intent.decoding.result import Decoding
from eeg_intent.decoding.scores import SIGNIFICANT, Score
from eeg_intent.findings.search import Finding
from eeg_intent.reports.accuracy_figures import draw_band_confusions, draw_block_accuracies, draw_curves
from eeg_intent.reports.brain_figures import describe_findings
from eeg_intent.reports.extraction import data_title, describe_trials
from eeg_intent.reports.time_courses import draw_time_courses
from eeg_intent.settings import ClassifySettings
from hidden_state_tools.files import write_json
from hidden_state_tools.report import Report
from hidden_state_tools.tables import write_table

_WHAT_A_CONTROL_MEANS = {
    "eyes": "The eye signals alone tell the classes apart ({}). Eye movements follow the task, and whatever their "
    "correction missed can pass for brain activity.",
    "before_cue": "The signal before the cue already tells the classes apart ({}). That can be carry-over from the "
    "previous trial, expectation, or slow activity that the zero-phase filters spread back in time.",
}


def write_results(
    folder: Path, decoding: Decoding, findings: Sequence[Finding], features: xr.Dataset, settings: ClassifySettings
) -> None:
    """`metrics.json`, the curves as `results.csv`, and the held-out predictions as `predictions.csv`."""
    classes, design = decoding.classes, decoding.design
    write_json(
        folder / "metrics.json",
        _summary(decoding.result)
        | {
            "chance": decoding.chance,
            "validation": settings.validation,
            "scheme": decoding.scheme,
            "features": settings.features,
            "centred": design.centring != "none",
            "simulated": bool(features["simulated"].any()),
            "classes": classes,
            "pairs": [{"classes": [classes[a], classes[b]], "accuracy": own} for (a, b), own in decoding.pairs.items()],
            "families": {name: _summary(own) for name, own in decoding.families.items()},
            "controls": {name: _summary(own) for name, own in decoding.controls.items()},
            "models": {
                name: _summary(own) | {"choices": [{"band": band, "share": share} for band, share in own.choices]}
                for name, own in decoding.models.items()
            },
            "findings": [{name: value for name, value in vars(own).items() if name != "by_site"} for own in findings],
        },
    )
    write_table(
        folder / "results.csv",
        (
            {
                "model": name,
                "band": decoding.bands[band],
                "share": SHARES[share],
                "condition": classes[label],
                "accuracy": value,
            }
            for name, own in decoding.models.items()
            for (band, share, label), value in np.ndenumerate(own.curves)
        ),
    )
    held_out = (decoding.families["graph"] if decoding.leaks else decoding.result).held_out
    columns = {name: features[name].values.tolist() for name in ("subject", "run", "onset") if name in features.coords}
    columns |= {
        "fold": design.fold_of.tolist(),
        "label": [classes[label] for label in design.labels],
        "predicted": [classes[label] for label in held_out.argmax(axis=1)],
    }
    write_table(
        folder / "predictions.csv",
        (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)),
    )


def _summary(score: Score) -> dict[str, Any]:
    shuffled = {} if score.shuffled is None else {"p_value": score.p_value, "shuffled_accuracy": score.shuffled.mean()}
    return {"accuracy": score.accuracy, "interval": score.interval, **shuffled, "confusion": score.confusion.tolist()}


def cautions(decoding: Decoding) -> list[str]:
    """What a reviewer would ask about this result."""
    found = [
        text.format(f"{control.accuracy:.1%}")
        for name, text in _WHAT_A_CONTROL_MEANS.items()
        if (control := decoding.controls.get(name)) and (control.p_value or 1) <= SIGNIFICANT
    ]
    if decoding.design.counts_could_tell:
        found.append(
            "The classes pool different numbers of trials, which biases their features, so that number is regressed "
            "out. True differences that follow it are lost too: extract with --trials N to keep them."
        )
    return found


def write_report(
    folder: Path,
    decoding: Decoding,
    findings: Sequence[Finding],
    features: xr.Dataset,
    features_folder: Path,
    notes: Sequence[str],
    settings: ClassifySettings,
) -> None:
    classes, design = decoding.classes, decoding.design
    report = Report(folder, f"eeg-intent: decoding {', '.join(classes)} from {data_title(features['simulated'])}")
    _describe_result(report, decoding, [*cautions(decoding), *(f"Left out: {note}." for note in notes)])
    report.confusion(decoding.result.confusion, classes, "The result's predictions for held-out samples.")
    if len(classes) > 2:
        report.table(
            [
                {"Pair (chance 50%)": f"{classes[a]} against {classes[b]}", "Accuracy": f"{own:.1%}"}
                for (a, b), own in decoding.pairs.items()
            ]
        )
    if "strength" in features:
        describe_findings(report, findings, features, features_folder, design)
    if decoding.block_accuracies:
        draw_block_accuracies(report, decoding, features)
    coupled = [own.band for own in sorted(findings, key=lambda own: -own.effect) if own.measure == "coupling"]
    draw_time_courses(report, features, np.array(classes)[design.labels], next(iter(coupled), None))
    report.heading("The paper's graph features by band, share and classifier")
    draw_curves(report, decoding)
    draw_band_confusions(report, decoding)
    describe_trials(report, features)
    report.settings(settings.model_dump(exclude={"jobs"}))
    report.write()


def _describe_result(report: Report, decoding: Decoding, doubts: Sequence[str]) -> None:
    design, shuffled = decoding.design, decoding.shuffled_accuracies
    verdict = "beats" if decoding.p_value <= SIGNIFICANT else "does not clearly beat"
    where = "By the paper's scheme" if decoding.leaks else f"In held-out {design.held_out}s"
    report.paragraph(
        f"{where} the accuracy is {decoding.accuracy:.1%}, where chance is {decoding.chance:.1%}. That {verdict} "
        f"meaningless labels (p = {decoding.p_value:.2g}): over {len(shuffled)} shuffles, with every choice repeated, "
        f"they score {shuffled.mean():.1%} on average."
    )
    if decoding.leaks:
        report.caution(
            "This scheme leaks. Set its accuracy against the meaningless labels, not against chance, and do not "
            "report it as what the method would reach in new people. The rows with subjects held out say that."
        )
    for text in doubts:
        report.caution(text)
    report.table(decoding.table())
    report.paragraph(
        f"Validation: {decoding.scheme}. Accuracy is the mean over classes, and intervals come from resampling "
        "subjects."
        + (
            ""
            if decoding.leaks
            else " The first row is the result: picking the best would be a choice on the test data."
        )
    )
    if design.centring != "none":
        report.paragraph(
            f"Centring uses no labels, but it needs a {design.centring}'s samples of all conditions. The accuracy "
            "therefore holds for new data that include them all. For other data, see the row without centring."
        )
