"""The predict command."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eeg_intent.decoding.blocks import per_density
from eeg_intent.decoding.prediction import Prediction, predict_samples
from eeg_intent.decoding.store import Trained, read_models
from eeg_intent.features.computing import compute_study
from eeg_intent.features.study import FREE_SETTINGS, Study, plan_study
from eeg_intent.recordings.discovery import Inputs
from eeg_intent.reports.extraction import data_title
from eeg_intent.settings import ExtractSettings, PredictSettings
from hidden_state_tools.report import Report
from hidden_state_tools.runs import RunFormat
from hidden_state_tools.tables import write_table

PREDICTION_FORMAT = RunFormat("eeg-intent predict", 1, ("eeg-intent", "mne", "numpy"))


def predict(
    model: Path | str, inputs: Inputs, out: Path | str | None = None, settings: PredictSettings | None = None
) -> list[Prediction]:
    """Apply the pipeline in `model`, the folder that `classify` wrote, to new recordings.

    Recordings that cannot be used are named in a `UserError`, after `out` has received the others' predictions.
    """
    settings, trained = settings or PredictSettings(), read_models(Path(model))
    study = plan_study(
        inputs, _extraction(trained, settings), events_must_occur=bool(settings.event), sites=trained.sites
    )
    if out is None:
        with tempfile.TemporaryDirectory() as scratch:
            predictions = _predict(study, Path(scratch), trained, settings)
    else:
        fixed = study.settings.model_dump(exclude={*FREE_SETTINGS, "event"}) | {"model": Path(model).resolve()}
        with PREDICTION_FORMAT.open(Path(out), fixed, inputs=study.checksums()):
            predictions = _predict(study, Path(out), trained, settings)
            _write(Path(out), predictions, trained, any(source.header.simulated for source in study.sources()))
    study.report_problems(f"The others' predictions are in {out}. " if out else "")
    return predictions


def _write(folder: Path, predictions: Sequence[Prediction], trained: Trained, simulated: bool) -> None:
    rows = [prediction.row() for prediction in predictions]
    write_table(folder / "results.csv", rows)
    report = Report(folder, f"eeg-intent: predictions for {data_title(simulated)}")
    for model in trained.models:
        report.paragraph(
            f"The model {'without' if model.centring == 'none' else 'with'} centring had a held-out accuracy of "
            f"{model.accuracy:.1%} (chance {1 / len(model.classes):.1%}, p = {model.p_value:.2g})."
        )
    report.paragraph(
        "A row is a sample. Its event only said where the trials lie: the model does not see it. Each p is the "
        "probability of a class, if all are equally common."
    )
    report.table(rows)
    report.write()


def _predict(study: Study, folder: Path, trained: Trained, settings: PredictSettings) -> list[Prediction]:
    features = compute_study(study, folder)[0]
    if trained.record["settings"]["per_density"]:
        features = per_density(features, study.settings.keep_edges < 1)
    return predict_samples(features, trained, settings.all_conditions)


def _extraction(trained: Trained, settings: PredictSettings) -> ExtractSettings:
    """The settings of training, with what `settings` says about the new recordings."""
    stored = trained.record["settings"]
    values: dict[str, Any] = {
        name.removeprefix("extract "): stored[name] for name in stored if name.startswith("extract ")
    }
    # Training's files were named from its working folder.
    for name in ("forward", "labels", "montage"):
        path = Path(trained.record["working_folder"], values[name] or "")
        if values[name] and (name != "montage" or path.is_file()):
            values[name] = str(path)
    values |= {name: value for name, value in settings.model_dump(exclude={"all_conditions"}).items() if value}
    # More trials than in training would lower the bias of the features, which a model takes for a difference.
    most_trials = None if values["unit"] == "trial" else trained.trials[1]
    return ExtractSettings.load(**values).model_copy(update={"matrices": False, "most_trials": most_trials})
