"""The report of `extract`: the trials kept, the networks over time, and the regions' cross-talk."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from eeg_intent.recordings.reading import Header
from eeg_intent.sources.head import head_model
from eeg_intent.sources.sloreta import cross_talk
from hidden_state_tools.intervals import mean_interval
from hidden_state_tools.report import Report


def data_title(features: xr.Dataset) -> str:
    return "simulated EEG" if features["simulated"].any() else "EEG"


def write_extraction_report(
    folder: Path, features: xr.Dataset, headers: Mapping[str, Sequence[Header]], settings: Mapping[str, Any]
) -> None:
    report = Report(folder, f"eeg-intent: network features of {data_title(features)}")
    draw_density(report, features)
    report.heading("Trials")
    report.paragraph(
        "Each condition shows its clean trials out of those found. All conditions of a subject then use the "
        "same number, because PLI and wPLI are biased by it."
    )
    report.table([_trial_row(subject, features, own) for subject, own in headers.items()])
    if settings["space"] == "source":
        _describe_cross_talk(report, min((h for own in headers.values() for h in own), key=lambda h: len(h.scalp)))
    report.settings(settings)
    report.write()


def draw_density(report: Report, features: xr.Dataset) -> None:
    density = features["global"].sel(estimator="wpli", metric="density")
    bands, seconds = density["band"].values, density["window"].values
    caption = "Density of the wPLI network in each window: the mean over subjects, with its 95% interval."
    report.heading("Networks over time")
    with report.figure("density", caption, (min(3 + 2.2 * len(bands), 11), 3)) as figure:
        panels = figure.subplots(1, len(bands), squeeze=False)[0]
        conditions = np.unique(density["condition"])
        for axes, band in zip(panels, bands, strict=True):
            lines = []
            for condition in conditions:
                values = density.sel(band=band).values[density["condition"].values == condition]
                lines += axes.plot(seconds, values.mean(axis=0), linewidth=1.2)
                axes.fill_between(seconds, *mean_interval(values), alpha=0.18, linewidth=0)
            axes.set(title=band, xlabel="Seconds from the event")
        panels[0].set_ylabel("Density")
        figure.legend(lines, conditions, loc="outside lower center", ncols=min(len(conditions), 6))


def _trial_row(subject: str, features: xr.Dataset, headers: Sequence[Header]) -> dict[str, Any]:
    own = features.isel(sample=features["subject"].values == subject)
    counts = zip(*(own[name].values for name in ("condition", "trials_clean", "trials_found")), strict=True)
    return {
        "Subject": subject,
        "Recordings": ", ".join(header.path.name for header in headers),
        "Limit (microvolts)": f"{own['reject_uv'].values[0]:.0f}",
        **{f"'{condition}'": f"{clean} of {found}" for condition, clean, found in counts},
        "Used of each": own["trials_used"].values[0],
    }


def _describe_cross_talk(report: Report, sparsest: Header) -> None:
    talk = cross_talk(*head_model(sorted(sparsest.scalp.values())))
    np.fill_diagonal(talk, np.nan)
    report.heading("Cross-talk")
    report.paragraph(
        f"{len(talk)} regions estimated from {len(sparsest.scalp)} channels share signal. If every source in the "
        f"brain were independent, two regions would correlate by {np.nanmedian(talk):.2f}, and a region with its "
        f"most similar one by {np.median(np.nanmax(talk, axis=1)):.2f} (medians). PLI and wPLI ignore this "
        "zero-lag mixing itself, but it spreads each true connection to the neighbours of its two ends."
    )
