"""Matches the events that a user names to those of the recordings."""

from collections import Counter
from collections.abc import Iterable

from eeg_intent.recordings.reading import Header
from eeg_intent.settings import ExtractSettings
from hidden_state_tools.errors import UserError, unknown_name


def with_recorded_events(settings: ExtractSettings, headers: Iterable[Header]) -> ExtractSettings:
    """The settings with each event spelt as the recordings spell it."""
    counts = Counter[str]()
    for header in headers:
        counts.update({event: len(onsets) for event, onsets in header.onsets.items()})
    if not counts:
        raise UserError("The recordings have no events, neither as annotations nor on a trigger channel.")
    if not settings.event:
        listed = ", ".join(f"{event} ({count})" for event, count in counts.most_common(20))
        raise UserError(f"Name the conditions with --event EVENT=CONDITION. The recordings have {listed}.")
    events = [f"{_recorded(event, list(counts))}={condition}" for event, condition in settings.condition_of.items()]
    return settings.model_copy(update={"event": tuple(sorted(events))})


def _recorded(event: str, recorded: list[str]) -> str:
    """Case and spacing may differ, as in BrainVision's `Stimulus/S  1`, unless that leaves a choice."""
    if event in recorded:
        return event
    alike = [name for name in recorded if "".join(name.casefold().split()) == "".join(event.casefold().split())]
    if len(alike) > 1:
        raise UserError(f"The event '{event}' could be {' or '.join(map(repr, alike))}. Spell it exactly.")
    if not alike:
        raise unknown_name("event", event, recorded, where="in the recordings")
    return alike[0]


def condition_onsets(header: Header, settings: ExtractSettings) -> list[list[float]]:
    """For each of `settings.conditions`, its event times in this recording."""
    onsets: dict[str, set[float]] = {condition: set() for condition in settings.conditions}
    for event, condition in settings.condition_of.items():
        onsets[condition].update(header.onsets.get(event, ()))
    return [sorted(times) for times in onsets.values()]
