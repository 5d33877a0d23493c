"""Labels for new samples, from the fitted model that suits what was recorded of their subject."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from eeg_intent.decoding.labels import sample_info
from eeg_intent.decoding.store import Trained
from hidden_state_tools.console import log

UNDECIDED = "undecided"
_SIGNIFICANT = 0.05
# A group's mean stands in for the subject's baseline only if no condition is rarer than this, against training.
_LEAST_RELATIVE_SHARE = 0.5


class Prediction(NamedTuple):
    subject: str
    run: str
    onset: float | None  # Of a single trial, in seconds.
    event: str  # The name under which the trials were cut. The model does not see it.
    predicted: str
    probabilities: dict[str, float]  # All equal if undecided.
    centred: bool

    def row(self) -> dict[str, Any]:
        fields = {
            name: value for name, value in self._asdict().items() if value is not None and name != "probabilities"
        }
        return fields | {f"p({name})": round(share, 3) for name, share in self.probabilities.items()}


def predict_samples(features: xr.Dataset, trained: Trained, all_conditions: bool) -> list[Prediction]:
    """A centred model needs samples of all conditions. Without them the uncentred one answers, if it ever could."""
    samples, main = sample_info(features), trained.models[0]
    groups = samples.groups("subject" if main.centring == "none" else main.centring)
    predictions = []
    for group in np.unique(np.asarray(groups)):
        own = features.isel(sample=groups == group)
        subject, events = str(own["subject"].values[0]), own["condition"].values.astype(str)
        model = main
        if main.centring != "none" and (lack := _lack(events, trained.condition_shares, all_conditions)):
            model = trained.models[1]
            log.warning(
                "%s %s, so the model without centring is used. Its held-out accuracy was %.1f%%.",
                subject,
                lack,
                100 * model.accuracy,
            )
        if not (decided := model.p_value <= _SIGNIFICANT):
            log.warning(
                "%s is %s: the model did not beat meaningless labels (p = %.2g).", subject, UNDECIDED, model.p_value
            )
        if subject in trained.subjects:
            log.warning(
                "A subject named %s was in training. If these are the same recordings, they are no test.", subject
            )
        onsets = own["onset"].values.tolist() if "onset" in own.coords else [None] * len(events)
        for run, onset, event, shares in zip(
            own["run"].values, onsets, events, model.probabilities(own, sample_info(own)), strict=True
        ):
            label = model.classes[shares.argmax()] if decided else UNDECIDED
            probabilities = {
                name: float(own if decided else shares.mean()) for name, own in zip(model.classes, shares, strict=True)
            }
            predictions.append(
                Prediction(subject, str(run), onset, str(event), label, probabilities, model.centring != "none")
            )
    return predictions


def _lack(events: Any, training_shares: Mapping[str, float], all_conditions: bool) -> str:
    """Why these samples cannot be centred. Empty if they can."""
    if len(events) < len(training_shares):
        return f"has {len(events)} samples for {len(training_shares)} conditions"
    if set(events) - set(training_shares):
        return (
            "" if all_conditions else "has events of unknown conditions (--all-conditions states that they cover all)"
        )
    rare = [name for name, share in training_shares.items() if np.mean(events == name) < _LEAST_RELATIVE_SHARE * share]
    return f"has few or no samples of {', '.join(map(repr, rare))}" if rare else ""
