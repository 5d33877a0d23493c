"""A recording's events, and their match with those that a user names."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

import mne
import numpy as np

from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError, unknown_name
from hidden_state_tools.spelling import plain_name, typed_path
from hidden_state_tools.tables import Row, read_table

Onsets = Mapping[str, Sequence[float]]  # For each event, in seconds from the recording's first sample.

_EVENT_COLUMNS = ("event", "trial_type", "condition", "description", "type", "label", "value")
_BIDS_MISSING = "n/a"


def recorded_onsets(raw: mne.io.BaseRaw) -> Onsets:
    """Annotations by their text, and trigger pulses by their code."""
    onsets = defaultdict(list)
    for onset, description in zip(raw.annotations.onset, raw.annotations.description, strict=True):
        if description != "BAD_margin":
            onsets[str(description).strip()].append(float(onset - raw.first_time))
    if "stim" in raw:
        # BioSemi uses the bits above the sixteenth for its own status.
        for sample, _, code in mne.find_events(raw, consecutive=True, shortest_event=1, mask=2**16 - 1):
            onsets[str(code)].append(float((sample - raw.first_samp) / raw.info["sfreq"]))
    return dict(onsets)


def bad_spans(raw: mne.io.BaseRaw) -> list[tuple[float, float]]:
    """Onset and duration of each stretch that is marked bad, and of each seam where pieces were joined."""
    marks = raw.annotations
    # The duration of EEGLAB's "boundary" is that of what was cut away.
    return [
        (float(onset - raw.first_time), 0.0 if name == "boundary" else float(np.nan_to_num(duration)))
        for onset, duration, name in zip(marks.onset, marks.duration, marks.description, strict=True)
        if name == "boundary" or name.casefold().startswith("bad")
    ]


def read_events_table(path: Path) -> list[Row]:
    rows = read_table(path, ("onset",), "events table")
    if not any(column in row.cells for row in rows for column in _EVENT_COLUMNS):
        raise UserError(f"{path} has no column that names the events. Call it event or trial_type.")
    return rows


def rows_by_recording(table: Path, recordings: Sequence[Path]) -> dict[Path, list[Row]]:
    """Share out one table by its column `file`: a path from the table's folder, or a name that one recording has."""
    by_path = {recording.resolve(): recording for recording in recordings}
    by_name = defaultdict(list)
    for recording in recordings:
        for name in {recording.name.casefold(), recording.stem.casefold()}:
            by_name[name].append(recording)
    rows, shared = read_events_table(table), {recording: list[Row]() for recording in recordings}
    if not any(row["file"] for row in rows):
        if len(recordings) > 1:
            raise UserError(f"{table} needs a column file, which says whose events they are.")
        return {recordings[0]: rows}
    unknown, located = set(), cache(lambda name: typed_path(name, table.parent).resolve())
    for row in rows:
        name = row.required("file")
        exact = by_path.get(path := located(name))
        owners = [exact] if exact else by_name[name.casefold()]
        if len(owners) > 1:
            raise row.error(f"'{name}' could be {owners[0]} or {owners[1]}. Give its path from the table's folder.")
        for owner in owners:
            shared[owner].append(row)
        if not owners and not path.exists():
            unknown.add(name)
    if unknown:
        log.warning("%s has events of files that are not in the input: %s", table, ", ".join(sorted(unknown)[:10]))
    return shared


def table_onsets(rows: Sequence[Row], seconds: float) -> Onsets:
    """`seconds` is the recording's length."""
    column = next((name for name in _EVENT_COLUMNS if any(row[name] not in ("", _BIDS_MISSING) for row in rows)), "")
    onsets = defaultdict(list)
    for row in rows:
        if row[column] not in ("", _BIDS_MISSING) and row["onset"] != _BIDS_MISSING:
            if (onset := row.number("onset")) > seconds + 1:
                raise row.error(f"onset {onset:g} is past the recording's {seconds:.0f} s. Give onsets in seconds.")
            onsets[row[column]].append(onset)
    return dict(onsets)


def count_events(recordings: Iterable[Onsets]) -> Counter[str]:
    counts = Counter[str]()
    for onsets in recordings:
        counts.update({event: len(times) for event, times in onsets.items()})
    return counts


def recorded_spelling(event: str, recorded: Iterable[str]) -> str:
    """Case and spacing may differ, and `S1` finds BrainVision's `Stimulus/S  1`, unless that leaves a choice.

    `left` also stands for `left/1` and `left/2`, as MNE-BIDS names a trial type with several values.
    """
    names = sorted({spelling for name in recorded for spelling in (name, name.partition("/")[0])})
    if event in names:
        return event
    alike = [name for name in names if plain_name(name) == plain_name(event)]
    alike = alike or [name for name in names if plain_name(name.rpartition("/")[2]) == plain_name(event)]
    if len(alike) > 1:
        raise UserError(f"The event '{event}' could be {' or '.join(map(repr, alike))}. Spell it exactly.")
    if not alike:
        raise unknown_name("event", event, names, where="in the recordings")
    return alike[0]


def other_spellings(
    condition_of: Mapping[str, str], recorded: Iterable[str], distinct: Iterable[Onsets]
) -> dict[str, str]:
    """The conditions of the `recorded` events that are a named one, typed differently.

    Two spellings are two events if they are single letters, or meet in one of the `distinct` recordings.
    """
    named, together = defaultdict(list), list(distinct)
    for event in condition_of:
        named[plain_name(event)].append(event)
    return {
        name: condition_of[alike[0]]
        for name in recorded
        if name not in condition_of and len(name) > 1 and len(alike := named[plain_name(name)]) == 1
        if not any(name in onsets and alike[0] in onsets for onsets in together)
    }


def condition_onsets(onsets: Onsets, condition_of: Mapping[str, str]) -> Onsets:
    """The event times of each condition that the recording has."""
    times = defaultdict[str, set[float]](set)
    for event, own in onsets.items():
        family = event.partition("/")[0]
        if condition := condition_of.get(event if event in condition_of or family in onsets else family):
            times[condition].update(own)
    return {condition: sorted(own) for condition, own in sorted(times.items())}
