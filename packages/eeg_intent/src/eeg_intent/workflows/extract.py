"""The extract command."""

from pathlib import Path

import xarray as xr

from eeg_intent.features.computing import compute_study
from eeg_intent.features.store import FEATURES_FORMAT, LARGE_FAMILIES, load_features, write_features
from eeg_intent.features.study import FREE_SETTINGS, plan_study
from eeg_intent.features.tables import write_tidy_table
from eeg_intent.recordings.discovery import Inputs
from eeg_intent.reports.extraction import write_extraction_report
from eeg_intent.settings import ExtractSettings


def extract(inputs: Inputs, out: Path | str, settings: ExtractSettings, load: bool = True) -> xr.Dataset:
    """Compute the features of the subjects that `out` does not hold yet, and return those of all `inputs`.

    Recordings that cannot be used are named in a `UserError`, but only after the others' results are written.
    Without `load`, the result lacks the families that fill the memory in a large study. `out` holds them all.
    """
    out, study = Path(out), plan_study(inputs, settings)
    fixed = study.settings.model_dump(exclude=FREE_SETTINGS)
    with FEATURES_FORMAT.open(out, fixed, inputs=study.checksums(), working_folder=Path.cwd()):
        features, notes = compute_study(study, out, without=LARGE_FAMILIES)
        write_features(out, features)
        write_tidy_table(out / "features.csv", features["global"])
        write_extraction_report(out, features, study, notes, fixed)
    study.report_problems(f"All the rest is stored in {out}, ready for classify, and will not be computed again. ")
    return load_features(out).drop_attrs() if load else features
