"""Computes a study's subjects one by one, so that a fault in one recording costs no other work."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import joblib
import mne
import numba
import numpy as np
import xarray as xr
from scipy import fft
from threadpoolctl import threadpool_limits

from eeg_intent.features.store import FEATURES_FORMAT, join_subjects, read_dataset, subject_file, write_dataset
from eeg_intent.features.study import Source, Study
from eeg_intent.features.subject import prepare, subject_features
from eeg_intent.recordings.formats import reading
from hidden_state_tools.console import log, track
from hidden_state_tools.errors import UserError
from hidden_state_tools.files import digest


def compute_study(study: Study, folder: Path) -> tuple[xr.Dataset, dict[str, list[str]]]:
    """The features, and notes on each subject. `folder` keeps the subjects, and `study` learns of their faults."""
    subjects, notes = [], {}
    # What MNE has to say about a file was logged when its header was read.
    with mne.use_log_level("error"), limit_cores(study.settings.jobs):
        for subject in track(list(study.subjects), "Subjects"):
            try:
                key = _stored_subject(study, subject, folder)
            except UserError as error:
                study.leave_out(error)
                del study.subjects[subject]
                continue
            own = read_dataset(subject_file(folder, key), without=["weights"])
            notes[subject] = json.loads(own.attrs["notes"])
            subjects.append(own.assign_coords(stored_as=("sample", np.full(own.sizes["sample"], key))))
    if not subjects:
        raise study.failure()
    features = join_subjects(subjects)
    conditions = set(features["condition"].values)
    within_subjects = any(len(set(own["condition"].values)) > 1 for own in subjects)
    for subject, own in zip(notes, subjects, strict=True):
        if within_subjects:
            notes[subject] += [f"has no '{name}' sample" for name in sorted(conditions - set(own["condition"].values))]
        for note in notes[subject]:
            log.warning("%s: %s", subject, note)
    return features, notes


def _stored_subject(study: Study, subject: str, folder: Path) -> str:
    """The key of the file that holds the subject, which is computed unless it is there."""
    sources = study.subjects[subject]
    if not subject_file(folder, _key(subject, sources, study)).exists():
        recordings = []
        for source in list(sources):
            try:
                with reading(source.header.path):
                    recordings.append(prepare(source, study.settings))
            except UserError as error:
                if sources == [source]:
                    raise
                study.leave_out(error)
                sources.remove(source)
        if not (path := subject_file(folder, _key(subject, sources, study))).exists():
            write_dataset(path, subject_features(subject, recordings, study.settings))
    return _key(subject, sources, study)


def _key(subject: str, sources: Sequence[Source], study: Study) -> str:
    runs = [source.header.recording.run for source in sources] if study.settings.unit != "condition" else []
    return digest(FEATURES_FORMAT.version, subject, runs, [source.checksum for source in sources])


@contextmanager
def limit_cores(jobs: int | None) -> Iterator[None]:
    before = numba.get_num_threads()
    cores = min(jobs or joblib.cpu_count(), numba.config.NUMBA_NUM_THREADS)
    numba.set_num_threads(cores)
    try:
        # Idle BLAS threads spin, and would take the cores from the kernels.
        with threadpool_limits(1, "blas"), fft.set_workers(cores):
            yield
    finally:
        numba.set_num_threads(before)
