"""Labels for new samples, from the fitted model that suits what was recorded of their subject."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from eeg_intent.decoding.labels import sample_info
from eeg_intent.decoding.linear_model import LinearModel
from eeg_intent.decoding.scores import SIGNIFICANT
from eeg_intent.decoding.store import Trained
from hidden_state_tools.console import log

UNDECIDED = "undecided"
# A group's mean stands in for the subject's baseline only if no condition is rarer than this, against training.
_LEAST_RELATIVE_SHARE = 0.5
# Of the fewest trials in a training sample. Below it, their bias misleads a model without centring.
_LEAST_RELATIVE_TRIALS = 0.75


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
    samples, centring = sample_info(features), trained.models[0].centring
    groups = np.asarray(samples.groups("subject" if centring == "none" else centring))
    return [
        prediction
        for group in np.unique(groups)
        for prediction in _predict_group(features.isel(sample=groups == group), trained, all_conditions)
    ]


def _predict_group(features: xr.Dataset, trained: Trained, all_conditions: bool) -> Iterator[Prediction]:
    """A centred model needs samples of all conditions. Without them the uncentred one answers, if it can."""
    samples, events, model = sample_info(features), features["condition"].values.astype(str), trained.models[0]
    subject = str(samples.subjects[0])
    if subject in trained.subjects:
        log.warning("A subject named %s was in training. If these are the same recordings, they are no test.", subject)
    if model.centring != "none" and (lack := _lack(events, trained.condition_shares, all_conditions)):
        model = trained.models[1]
        message = "%s %s, so the model without centring is used. Its held-out accuracy was %.1f%%."
        log.warning(message, subject, lack, 100 * model.accuracy)
    probabilities = model.probabilities(features, samples)
    if doubt := _doubt(model, int(samples.trials.min()), trained.trials[0]):
        log.warning("%s is %s: %s.", subject, UNDECIDED, doubt)
        probabilities[:] = 1 / len(model.classes)
    onsets = features["onset"].values.tolist() if "onset" in features.coords else [None] * len(events)
    for run, onset, event, own in zip(samples.runs.tolist(), onsets, events.tolist(), probabilities, strict=True):
        label, by_class = model.classes[own.argmax()], dict(zip(model.classes, own.tolist(), strict=True))
        yield Prediction(subject, run, onset, event, UNDECIDED if doubt else label, by_class, model.centring != "none")


def _doubt(model: LinearModel, trials: int, fewest_in_training: int) -> str:
    """Why the model's answer would not be worth having. Empty if it is."""
    # With very few subjects or shuffles no p-value can be small, and the interval must speak.
    if model.p_value > SIGNIFICANT and model.lowest_accuracy <= 1 / len(model.classes):
        return f"the model did not beat meaningless labels (p = {model.p_value:.2g})"
    if model.centring == "none" and trials < _LEAST_RELATIVE_TRIALS * fewest_in_training:
        return (
            f"a sample pools {trials} trials, and those of training {fewest_in_training} or more. Without centring, "
            f"the model would take that for a difference. Record more, or train on features with --trials {trials}"
        )
    return ""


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
