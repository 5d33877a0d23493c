"""The classify command."""

from pathlib import Path
from typing import Literal

from eeg_intent.decoding.analysis import analyse, decoded_periods
from eeg_intent.decoding.blocks import per_density
from eeg_intent.decoding.design import make_design
from eeg_intent.decoding.labels import labelled_features, sample_info
from eeg_intent.decoding.result import Decoding
from eeg_intent.decoding.store import DECODING_FORMAT, write_models
from eeg_intent.features.store import FEATURES_FORMAT, load_features
from eeg_intent.findings.search import find_differences
from eeg_intent.reports.classification import cautions, write_report, write_results
from eeg_intent.settings import ClassifySettings
from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError

# Beside the paper's scheme, with its few costly shuffles, the closed-form rows still get their usual number.
_USUAL_PERMUTATIONS = ClassifySettings.model_fields["permutations"].default


def classify(features: Path | str, out: Path | str, settings: ClassifySettings | None = None) -> Decoding:
    """Decode the folder that `extract` wrote, in subjects or runs that no model or choice has seen."""
    settings, folder, out = settings or ClassifySettings(), Path(features), Path(out)
    extraction = FEATURES_FORMAT.read(folder)
    single_trials = extraction["settings"]["unit"] == "trial"
    if single_trials and settings.validation == "paper":
        raise UserError(
            "--validation paper is for the paper's samples, which pool trials. Extract with --unit condition."
        )
    dataset, names, notes = labelled_features(load_features(folder), settings)
    all_families = "power" in dataset
    if not all_families and settings.features == "all":
        log.warning(
            "%s is of an earlier release and holds only graph features. Run extract again for the others.", folder
        )
        settings = settings.model_copy(update={"features": "graph"})
    permutations = max(settings.permutations, _USUAL_PERMUTATIONS if settings.validation == "paper" else 0)
    held_out: Literal["subject", "run"] = "run" if settings.validation == "run" else "subject"
    design = make_design(
        sample_info(dataset), names, held_out, settings.centre, settings.folds, permutations, settings.seed
    )
    start = float(dataset["period_start"][decoded_periods(dataset, settings.start)[0]]) if all_families else 0.0

    # The list of subjects may grow, but features of other settings are another analysis.
    fixed = settings.model_dump(exclude={"jobs"}) | {"classifier": settings.classifiers(single_trials)}
    fixed |= {f"extract {name}": value for name, value in extraction["settings"].items()}
    details = {name: extraction[name] for name in ("inputs", "working_folder") if name in extraction}
    with DECODING_FORMAT.open(out, fixed, **details):
        decoded = per_density(dataset, extraction["settings"]["keep_edges"] < 1) if settings.per_density else dataset
        decoding = analyse(decoded, design, settings, single_trials)
        findings = find_differences(dataset, design, start, settings.seed) if all_families else []
        if all_families:
            write_models(out, decoding.fitted, dataset, design)
        write_results(out, decoding, findings, dataset, settings)
        write_report(out, decoding, findings, dataset, folder, notes, settings)
    for caution in cautions(decoding):
        log.warning("%s", caution)
    return decoding
