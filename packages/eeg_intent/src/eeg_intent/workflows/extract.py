"""The extract command."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import joblib
import mne
import numba
import xarray as xr
from threadpoolctl import threadpool_limits

from eeg_intent.features.report import write_extraction_report
from eeg_intent.features.store import FEATURES_FILE, FEATURES_FORMAT, read_dataset, write_dataset, write_tidy_table
from eeg_intent.features.subject import FEWEST_TRIALS, subject_features
from eeg_intent.recordings.discovery import find_recordings
from eeg_intent.recordings.events import condition_onsets, with_recorded_events
from eeg_intent.recordings.reading import Header, read_headers
from eeg_intent.settings import ExtractSettings
from hidden_state_tools.console import log, track
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import digest

Study = Mapping[str, Sequence[Header]]


def extract(inputs: Sequence[Path | str] | Path | str, out: Path | str, settings: ExtractSettings) -> xr.Dataset:
    """Compute the features of the subjects that `out` does not hold yet, and return those of all `inputs`."""
    out = Path(out)
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, Path | str) else inputs)]
    study = {
        subject: read_headers((recording.path for recording in recordings), settings.space)
        for subject, recordings in find_recordings(paths, settings.subject_pattern).items()
    }
    _check_copies(study)
    settings = with_recorded_events(settings, _headers(study))
    _check_trial_counts(study, settings)
    _check_channels(study, settings)
    for subject, headers in study.items():
        log.info("%s: %s", subject, ", ".join(header.path.name for header in headers))

    fixed = settings.model_dump(exclude={"jobs", "subject_pattern"})
    checksums = {subject: {str(h.path): h.checksum for h in headers} for subject, headers in study.items()}
    files = {subject: out / "subjects" / f"{digest(subject, *own.values())}.nc" for subject, own in checksums.items()}
    with FEATURES_FORMAT.open(out, fixed, inputs=checksums):
        _compute({subject: study[subject] for subject in study if not files[subject].exists()}, files, settings)
        features = xr.concat([read_dataset(file) for file in files.values()], "sample")
        write_dataset(out / FEATURES_FILE, features)
        write_tidy_table(out / "features.csv", features)
        write_extraction_report(out, features, study, fixed)
    return features


def _compute(missing: Study, files: Mapping[str, Path], settings: ExtractSettings) -> None:
    """A subject that turns out unusable is reported at the end, so that it costs no other subject's work."""
    problems = []
    # What MNE has to say about a file was logged when its header was read.
    with mne.use_log_level("error"), _cores(settings.jobs) as cores:
        for subject in track(list(missing), "Subjects"):
            try:
                write_dataset(files[subject], subject_features(subject, missing[subject], settings, cores))
            except UserError as error:
                problems.append(str(error))
    if problems:
        raise UserError("\n".join([*problems, "The other subjects are stored, and will not be computed again."]))


@contextmanager
def _cores(jobs: int | None) -> Iterator[int]:
    before = numba.get_num_threads()
    cores = min(jobs or joblib.cpu_count(), numba.config.NUMBA_NUM_THREADS)
    numba.set_num_threads(cores)
    try:
        # Idle BLAS threads spin, and would take the cores from the kernels.
        with threadpool_limits(1, "blas"):
            yield cores
    finally:
        numba.set_num_threads(before)


def _headers(study: Study) -> list[Header]:
    return [header for headers in study.values() for header in headers]


def _check_copies(study: Study) -> None:
    seen: dict[str, Path] = {}
    for header in _headers(study):
        if seen.setdefault(header.checksum, header.path) != header.path:
            raise UserError(f"{header.path} is a copy of {seen[header.checksum]}. Leave one out.")


def _check_trial_counts(study: Study, settings: ExtractSettings) -> None:
    for subject, headers in study.items():
        onsets = [condition_onsets(header, settings) for header in headers]
        for condition, *found in zip(settings.conditions, *onsets, strict=True):
            if (count := sum(map(len, found))) < FEWEST_TRIALS:
                raise UserError(
                    f"{subject} has {count} '{condition}' events, and each subject needs {FEWEST_TRIALS} of every "
                    "condition. Add the missing recordings, or leave the subject out."
                )


def _check_channels(study: Study, settings: ExtractSettings) -> None:
    first, *others = headers = _headers(study)
    if left_out := sorted({name for header in headers for name in header.left_out}):
        log.warning("Channels without a 10-05 position are left out: %s", ", ".join(left_out))
    for header in others if settings.space == "sensor" else ():
        if differing := sorted(set(header.scalp.values()) ^ set(first.scalp.values())):
            raise UserError(
                f"{header.path} and {first.path} differ in the channels {', '.join(differing)}, so their sensor "
                "networks cannot be compared. Use --space source."
            )
