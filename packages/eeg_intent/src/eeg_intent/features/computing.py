"""Computes a study's subjects one by one, so that a fault in one recording costs no other work."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import joblib
import mne
import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from eeg_intent.features.store import FEATURES_FORMAT, join_subjects, read_dataset, subject_file, write_dataset
from eeg_intent.features.study import Source, Study
from eeg_intent.features.subject import CleanRecording, prepare, subject_features
from eeg_intent.settings import ExtractSettings
from hidden_state_tools.console import log, track
from hidden_state_tools.errors import UserError, reading
from hidden_state_tools.files import digest


class _Prepared(NamedTuple):
    sources: Sequence[Source]  # Those that can be used.
    recordings: list[CleanRecording]  # None are needed if the folder holds the subject.
    faults: list[UserError]


def compute_study(study: Study, folder: Path, without: Sequence[str] = ()) -> tuple[xr.Dataset, dict[str, list[str]]]:
    """The features, and notes on each subject. `folder` keeps the subjects, and `study` learns of their faults."""
    subjects, notes = [], {}
    for subject, key in _stored_subjects(study, folder).items():
        own = read_dataset(subject_file(folder, key), without=["weights"]).drop_vars(without)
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


def _stored_subjects(study: Study, folder: Path) -> dict[str, str]:
    """The keys of the subjects' files. A subject's bands are computed while the next one's recordings are cleaned."""
    settings, subjects, keys = study.settings, list(study.subjects), {}
    with computing_threads(settings.jobs) as threads:
        ahead = threads.submit(_prepare, subjects[0], study.subjects[subjects[0]], settings, folder)
        for subject, following in track(list(pairwise([*subjects, None])), "Subjects"):
            assert subject is not None
            sources, recordings, faults = ahead.result()
            if following is not None:
                ahead = threads.submit(_prepare, following, study.subjects[following], settings, folder)
            key = _key(subject, sources, settings)
            if sources and not subject_file(folder, key).exists():
                try:
                    features = subject_features(subject, recordings, settings, threads)
                except UserError as error:
                    sources, faults = [], [*faults, error]
                else:  # A full disk is no fault of the subject's, and must not leave them out.
                    write_dataset(subject_file(folder, key), features)
                    del features
            recordings.clear()
            for fault in faults:
                study.leave_out(fault)
            if sources:
                keys[subject], study.subjects[subject] = key, list(sources)
            else:
                del study.subjects[subject]
    return keys


def _prepare(subject: str, sources: Sequence[Source], settings: ExtractSettings, folder: Path) -> _Prepared:
    if subject_file(folder, _key(subject, sources, settings)).exists():
        return _Prepared(sources, [], [])
    recordings, faults = [], []
    for source in sources:
        try:
            with reading(source.header.path):
                recordings.append(prepare(source, settings))
        except UserError as error:
            faults.append(error)
    return _Prepared([recording.source for recording in recordings], recordings, faults)


def _key(subject: str, sources: Sequence[Source], settings: ExtractSettings) -> str:
    runs = [source.header.recording.run for source in sources] if settings.unit != "condition" else []
    return digest(FEATURES_FORMAT.version, subject, runs, [source.checksum for source in sources])


@contextmanager
def computing_threads(jobs: int | None) -> Iterator[Executor]:
    """Idle BLAS threads would spin on their cores. What MNE has to say of a file was logged with its header."""
    threads = ThreadPoolExecutor(jobs or joblib.cpu_count())
    with mne.use_log_level("error"), threadpool_limits(1, "blas"):
        try:
            yield threads
        finally:
            threads.shutdown(cancel_futures=True)
