"""The report of `extract`: the trials kept, the networks over time, and the regions' cross-talk."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from eeg_intent.features.study import Study
from eeg_intent.reports.time_courses import draw_time_courses
from eeg_intent.sources.nodes import Regions
from eeg_intent.sources.sloreta import cross_talk
from hidden_state_tools.report import Report


def data_title(simulated: ArrayLike) -> str:
    return "simulated EEG" if np.any(simulated) else "EEG"


def write_extraction_report(
    folder: Path, features: xr.Dataset, study: Study, notes: Mapping[str, Sequence[str]], settings: Mapping[str, Any]
) -> None:
    report = Report(folder, f"eeg-intent: network features of {data_title(features['simulated'])}")
    report.paragraph(
        f"{features.sizes['sample']:,} samples of {len(study.subjects):,} subjects, as networks of "
        f"{features.sizes['site']:,} nodes. To decode them, give this folder to eeg-intent classify."
    )
    if study.problems:
        report.heading("Left out")
        for problem in study.problems:
            report.caution(problem)
    describe_trials(report, features)
    report.heading("Recordings")
    report.table(
        [
            {
                "Subject": subject,
                "Recordings": ", ".join(source.header.path.name for source in own),
                "Channels": min(len(source.nodes.channels) for source in own),
                "Notes": "; ".join(notes[subject]),
            }
            for subject, own in study.subjects.items()
        ]
    )
    draw_time_courses(report, features, features["condition"].values)
    sparsest = min((source.nodes for source in study.sources()), key=lambda nodes: len(nodes.channels))
    if isinstance(sparsest, Regions):
        _describe_cross_talk(report, sparsest)
    report.settings(settings)
    report.write()


def describe_trials(report: Report, features: xr.Dataset) -> None:
    names = ["subject", "run", "condition", "trials_found", "trials_clean", "trials_used", "reject_uv"]
    samples = features.coords.to_dataset()[names].reset_coords()[names].to_dataframe()
    counts = (
        samples.drop_duplicates(names[:3]).groupby(["subject", "condition"])[["trials_clean", "trials_found"]].sum()
    )
    used = samples.groupby(["subject", "condition"])["trials_used"].sum()
    report.heading("Trials")
    report.paragraph(
        f"{counts['trials_clean'].sum():,} of {counts['trials_found'].sum():,} trials are clean, and {used.sum():,} "
        "are used. Each cell gives the trials used, clean and found. PLI and wPLI are biased by the number of trials "
        "that they pool, so by default a subject's samples all pool the same number."
    )
    cells = {key: f"{used[key]} / {clean} / {found}" for key, (clean, found) in counts.iterrows()}
    report.table(
        [
            {"Subject": subject, "Rejected beyond (microvolts)": f"{limit:.0f}"}
            | {f"'{name}'": cells.get((subject, name), "none") for name in np.unique(samples["condition"])}
            for subject, limit in samples.groupby("subject")["reject_uv"].first().items()
        ]
    )


def _describe_cross_talk(report: Report, nodes: Regions) -> None:
    talk = cross_talk(nodes.operator(nodes.channels), nodes.head(nodes.channels).brain_gram)
    np.fill_diagonal(talk, np.nan)
    report.heading("Cross-talk")
    report.paragraph(
        f"{len(talk)} regions estimated from {len(nodes.channels)} channels share signal. If every source in the "
        f"brain were independent, two regions would correlate by {np.nanmedian(talk):.2f}, and a region with its "
        f"most similar one by {np.median(np.nanmax(talk, axis=1)):.2f} (medians). PLI and wPLI ignore this "
        "zero-lag mixing itself, but it spreads each true connection to the neighbours of its two ends."
    )
