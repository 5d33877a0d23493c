"""What there is to compute: each subject's usable recordings, with their nodes and trials' times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import joblib
import numpy as np

from eeg_intent.recordings.channels import channel_key
from eeg_intent.recordings.discovery import Inputs, find_recordings
from eeg_intent.recordings.events import Onsets, condition_onsets, count_events, other_spellings, recorded_spelling
from eeg_intent.recordings.reading import Header, read_headers
from eeg_intent.settings import ANALYSIS_RATE, ExtractSettings
from eeg_intent.sources.nodes import Nodes, find_nodes
from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError, unknown_name
from hidden_state_tools.files import checksum, digest

UNLABELLED = "all"
# These choose the input or the effort, and may change between runs in one folder.
FREE_SETTINGS = {"jobs", "subject_pattern", "events_table", "skip_broken"}


@dataclass(frozen=True)
class Source:
    """A recording that can be used."""

    header: Header
    nodes: Nodes
    onsets: Onsets  # By condition.
    signal_checksum: str

    @property
    def checksum(self) -> str:
        """Of all that its features depend on, sidecars and tables included."""
        header = self.header
        directions = {name: own.round(4).tolist() for name, own in header.directions.items()}
        channels = header.scalp, header.ocular, header.bad, directions, self.nodes.contents
        own_file = "" if header.path.resolve() in header.signal_files else checksum(header.path)
        return digest(self.signal_checksum, own_file, self.onsets, header.bad_spans, channels)


@dataclass
class Study:
    settings: ExtractSettings  # With the events spelt as the recordings spell them.
    subjects: dict[str, list[Source]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # Why recordings or subjects are left out.

    def sources(self) -> Iterator[Source]:
        return (source for own in self.subjects.values() for source in own)

    def checksums(self) -> dict[str, dict[str, str]]:
        return {
            subject: {str(source.header.path): source.signal_checksum for source in own}
            for subject, own in self.subjects.items()
        }

    def leave_out(self, error: UserError | str) -> None:
        if str(error) not in self.problems:
            self.problems.append(str(error))

    def failure(self) -> UserError:
        return UserError("\n".join(self.problems))

    def report_problems(self, about_the_rest: str) -> None:
        """Raises them, unless the user has accepted that recordings are left out."""
        if self.problems and not self.settings.skip_broken:
            raise UserError(f"{self.failure()}\n{about_the_rest}--skip-broken goes on without these.")
        for problem in self.problems:
            log.warning("%s", problem)


def plan_study(
    inputs: Inputs, settings: ExtractSettings, events_must_occur: bool = True, sites: Sequence[str] = ()
) -> Study:
    """Reads headers only. A mistake in the command is raised, and a fault of one recording leaves that one out.

    `sites` are the nodes of a trained model, which every recording must then provide.
    """
    found = find_recordings(inputs, settings.subject_pattern)
    study, usable = Study(settings), []
    for header in read_headers([recording for own in found.values() for recording in own], settings).values():
        try:
            if isinstance(header, UserError):
                raise header
            _check_epochs(header, settings)
            usable.append((header, _nodes(header, settings, sites)))
        except UserError as error:
            study.leave_out(error)
    if not usable:
        raise study.failure()
    headers = [header for header, _ in usable]
    if not sites:
        _check_dropped_channels(headers, settings)
    if not settings.segments:
        study.settings = _with_recorded_events(settings, headers, events_must_occur)

    trials = _trial_onsets(headers, study.settings)
    files = [file for header in compress(headers, trials) for file in header.signal_files]
    checksums = joblib.Parallel(settings.jobs or -1, "threading")(map(joblib.delayed(checksum), files))
    checksum_of = dict(zip(files, checksums, strict=True))
    for (header, nodes), onsets in zip(usable, trials, strict=True):
        if onsets:
            source = Source(header, nodes, onsets, digest([checksum_of[file] for file in header.signal_files]))
            study.subjects.setdefault(header.recording.subject, []).append(source)
        else:
            log.info("%s has none of the trials", header.path)
    for subject in dict.fromkeys(header.recording.subject for header in headers):
        if subject in study.subjects:
            log.info("%s: %s", subject, ", ".join(source.header.path.name for source in study.subjects[subject]))
        else:
            study.leave_out(f"{subject} has no recording with any of the trials. Check the events, or leave them out.")
    if not study.subjects:
        raise study.failure()
    _check_copies(study)
    _check_nodes(study)
    return study


def _nodes(header: Header, settings: ExtractSettings, sites: Sequence[str]) -> Nodes:
    scalp = [name for name in header.scalp.values() if name in sites or not sites or settings.space == "source"]
    nodes = find_nodes(scalp, header.directions, settings, header.path, header.recording.subject)
    if sites and nodes.names != list(sites):
        missing = ", ".join(sorted(set(sites) ^ set(nodes.names))) or "their order"
        raise UserError(
            f"{header.path} does not have the nodes that the model was trained on. They differ in {missing}."
        )
    return nodes


def _with_recorded_events(settings: ExtractSettings, headers: Sequence[Header], must_occur: bool) -> ExtractSettings:
    counts = count_events(header.onsets for header in headers)
    if not counts:
        raise UserError(
            "The recordings have no events, neither as annotations nor on a trigger channel. Give --events-table, "
            "or --segments for recordings without a task."
        )
    listed = ", ".join(f"{event} ({count})" for event, count in counts.most_common(20))
    events = []
    for event, condition in settings.condition_of.items():
        try:
            events.append(f"{recorded_spelling(event, counts)}={condition}")
        except UserError:
            if must_occur:
                raise
    if not events:
        raise UserError(f"Name the conditions with --event EVENT=CONDITION. The recordings have {listed}.")
    return settings.model_copy(update={"event": tuple(sorted(events))})


def _trial_onsets(headers: Sequence[Header], settings: ExtractSettings) -> list[Onsets]:
    if settings.segments:
        return [_segments(header, settings) for header in headers]
    recorded = count_events(header.onsets for header in headers)
    written = (header.onsets for header in headers if not header.typed_events)
    others = other_spellings(settings.condition_of, recorded, written)
    for name, condition in others.items():
        log.warning("The event '%s' is taken for another spelling, and counts as '%s'.", name, condition)
    return [condition_onsets(header.onsets, settings.condition_of | others) for header in headers]


def _segments(header: Header, settings: ExtractSettings) -> Onsets:
    condition = header.recording.condition or UNLABELLED
    if header.epoch_span:
        return {condition: sorted({onset for own in header.onsets.values() for onset in own})}
    onsets = np.arange(-settings.tmin, header.seconds - settings.tmax, settings.tmax - settings.tmin)
    return {condition: onsets.tolist()} if len(onsets) else {}


def _check_epochs(header: Header, settings: ExtractSettings) -> None:
    if header.epoch_span:
        start, end = header.epoch_span
        # An epoch's last sample lies one step before its end.
        if settings.tmin < start - 1 / ANALYSIS_RATE or settings.tmax > end + 1 / header.sfreq + 1 / ANALYSIS_RATE:
            raise UserError(
                f"{header.path} holds epochs from {start:g} to {end:g} s. Set --tmin and --tmax within that."
            )


def _check_dropped_channels(headers: Sequence[Header], settings: ExtractSettings) -> None:
    names = {channel_key(name): name for header in headers for name in header.scalp.values()}
    for name in settings.drop_channel:
        if channel_key(name) not in names:
            raise unknown_name("EEG channel", name, names.values(), where="in --drop-channel")


def _check_copies(study: Study) -> None:
    seen: dict[str, Path] = {}
    for source in study.sources():
        if seen.setdefault(source.signal_checksum, source.header.path) != source.header.path:
            raise UserError(f"{source.header.path} is a copy of {seen[source.signal_checksum]}. Leave one out.")


def _check_nodes(study: Study) -> None:
    first, *others = sources = list(study.sources())
    dropped = set(map(channel_key, study.settings.drop_channel))
    unused = {name for own in sources for name in set(own.header.scalp.values()) - set(own.nodes.channels)}
    if unplaced := sorted(name for name in unused if channel_key(name) not in dropped):
        log.warning("Channels without a position on the head model are left out: %s", ", ".join(unplaced))
    for source in others:
        if source.nodes.names != first.nodes.names:
            differing = ", ".join(sorted(set(source.nodes.names) ^ set(first.nodes.names))) or "(their order)"
            sensors = study.settings.space == "sensor"
            raise UserError(
                f"{source.header.path} and {first.header.path} differ in the {'channels' if sensors else 'regions'} "
                f"{differing}, so their networks cannot be compared. "
                + ("Use --space source, or --drop-channel." if sensors else "Give everyone the same labels.")
            )
