"""The extract command."""

from pathlib import Path

import xarray as xr

from eeg_intent.features.computing import compute_study
from eeg_intent.features.store import FEATURES_FILE, FEATURES_FORMAT, write_dataset
from eeg_intent.features.study import FREE_SETTINGS, plan_study
from eeg_intent.features.tables import write_tidy_table
from eeg_intent.recordings.discovery import Inputs
from eeg_intent.reports.extraction import write_extraction_report
from eeg_intent.settings import ExtractSettings


def extract(inputs: Inputs, out: Path | str, settings: ExtractSettings) -> xr.Dataset:
    """Compute the features of the subjects that `out` does not hold yet, and return those of all `inputs`.

    Recordings that cannot be used are named in a `UserError`, but only after the others' results are written.
    """
    out, study = Path(out), plan_study(inputs, settings)
    fixed = study.settings.model_dump(exclude=FREE_SETTINGS)
    with FEATURES_FORMAT.open(out, fixed, inputs=study.checksums(), working_folder=Path.cwd()):
        features, notes = compute_study(study, out)
        write_dataset(out / FEATURES_FILE, features)
        write_tidy_table(out / "features.csv", features["global"])
        write_extraction_report(out, features, study, notes, fixed)
    study.report_problems(f"All the rest is stored in {out}, ready for classify, and will not be computed again. ")
    return features
