"""What is to be decoded: each sample's condition, or a label of its subject."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from eeg_intent.decoding.design import SampleInfo, codes, has_one_label
from eeg_intent.recordings.discovery import plain_subject
from eeg_intent.settings import ClassifySettings
from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError, unknown_name
from hidden_state_tools.spelling import usual_spellings
from hidden_state_tools.tables import column_name, read_table

MOST_CLASSES = 50


def sample_info(features: xr.Dataset) -> SampleInfo:
    return SampleInfo(
        features["subject"].values.astype(str), features["run"].values.astype(str), features["trials_used"].values
    )


def labelled_features(
    features: xr.Dataset, settings: ClassifySettings
) -> tuple[xr.Dataset, NDArray[np.str_], list[str]]:
    """The samples that can be decoded, their classes, and why any subject is left out."""
    subjects, names, notes = sample_info(features).subjects, features["condition"].values.astype(str), []
    usable = np.ones(len(subjects), bool)
    if settings.groups:
        group_of = _read_groups(settings.groups, settings.group_column)
        names = np.array([group_of.get(plain_subject(subject), "") for subject in subjects])
        if not (usable := names != "").any():
            raise UserError(f"{settings.groups} labels none of the subjects, whose names are such as '{subjects[0]}'.")
        notes += [f"{subject} has no label in {settings.groups.name}" for subject in np.unique(subjects[~usable])]
    elif settings.centre:
        several = ~has_one_label(codes(subjects), codes(names))
        if several.any():
            usable = several[codes(subjects)]
            notes += [
                f"{subject} has only one condition, which centring would erase"
                for subject in np.unique(subjects[~usable])
            ]
    for note in notes:
        log.warning("Left out: %s", note)
    _check_classes(np.unique(names[usable]), settings)
    return (features if usable.all() else features.isel(sample=usable)), names[usable], notes


def _check_classes(classes: NDArray[Any], settings: ClassifySettings) -> None:
    if len(classes) < 2:
        advice = (
            f"Check {settings.groups}." if settings.groups else "Extract two or more with --event, or give --groups."
        )
        raise UserError(f"All samples have the class '{classes[0]}'. {advice}")
    if len(classes) > MOST_CLASSES:
        raise UserError(f"There are {len(classes)} classes, over the limit of {MOST_CLASSES}.")


def _read_groups(path: Path, column: str) -> dict[str, str]:
    rows, column = read_table(path, [("participant_id", "subject")], "table of groups"), column_name(column)
    if column not in (columns := {name for row in rows for name in row.cells if name}):
        raise unknown_name("--group-column", column, columns, where=f"for {path}")
    group_of: dict[str, str] = {}
    spellings = usual_spellings(row[column] for row in rows)
    for row in (row for row in rows if row[column] not in ("", "n/a")):
        group = spellings[row[column]]
        subject = row["participant_id"] or row.required("subject")
        if group_of.setdefault(plain_subject(subject), group) != group:
            raise row.error(f"{subject} is in both '{group_of[plain_subject(subject)]}' and '{group}'.")
    return group_of
