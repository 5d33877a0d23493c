"""The nodes of the networks: electrodes, Brodmann regions on the template head, or a lab's own regions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eeg_intent.recordings.channels import channel_key
from eeg_intent.recordings.electrodes import HEAD_RADIUS_METRES, Directions
from eeg_intent.settings import FEWEST_SOURCE_CHANNELS, ExtractSettings
from eeg_intent.sources.head import HeadModel, paper_cap_head, template_head
from eeg_intent.sources.lab_model import label_files, read_lab_model
from eeg_intent.sources.regions import region_names, region_positions
from eeg_intent.sources.sloreta import best_axes, region_operator
from hidden_state_tools.errors import UserError, require_file
from hidden_state_tools.files import checksum, digest
from hidden_state_tools.spelling import typed_path

# Covariances are taken between this many mixtures of the nodes. 84 regions hold fewer independent signals than that
# once a cap is sparse, and half a second of a trial cannot fill a larger matrix.
MODES = 24


class Nodes(ABC):
    """The nodes of one recording."""

    names: list[str]
    positions: NDArray[np.float64]  # Nodes x 3, in metres. NaN where unknown.
    channels: list[str]  # Those of the recording that reach the nodes.
    contents = ""  # The checksum of the user's files behind them.

    @abstractmethod
    def operator(self, channels: Sequence[str]) -> NDArray[np.float64] | None:
        """Nodes x `channels`, for the good ones. None if the channels are the nodes."""

    def modes(self) -> NDArray[np.float64]:
        """Modes x nodes. The same for everyone with these nodes, whatever their cap."""
        if self.names == region_names():
            return _template_modes()
        return np.eye(len(self.names))[np.linspace(0, len(self.names) - 1, min(MODES, len(self.names)), dtype=int)]

    def require(self, fewest: int, owner: Path | str, kind: str, advice: str) -> None:
        if len(self.channels) < fewest:
            raise UserError(f"{owner} has {len(self.channels)} EEG channels{kind}, and {fewest} are needed. {advice}")


class Electrodes(Nodes):
    def __init__(self, channels: Sequence[str], directions: Directions) -> None:
        self.names = self.channels = sorted(channels)
        unknown = np.full(3, np.nan)
        self.positions = HEAD_RADIUS_METRES * np.array([directions.get(name, unknown) for name in self.names])

    def operator(self, channels: Sequence[str]) -> None:
        return None


class Regions(Nodes):
    _axes: NDArray[np.float64]  # Fixed beforehand, so that neither a condition nor a bad channel turns a region.

    @abstractmethod
    def head(self, channels: Sequence[str]) -> HeadModel: ...

    def operator(self, channels: Sequence[str]) -> NDArray[np.float64]:
        return region_operator(*self.head(channels), self._axes)

    def point_spread(self) -> NDArray[np.float64]:
        """Regions x modes x 3: how a dipole in each region shows in the modes."""
        return self.modes() @ self.operator(self.channels) @ self.head(self.channels).lead_fields


class TemplateRegions(Regions):
    def __init__(self, channels: Sequence[str], directions: Directions) -> None:
        self.names, self.positions = region_names(), region_positions()
        self.channels = sorted(name for name in channels if name in directions)
        self._directions, self._axes = directions, _template_axes()

    def head(self, channels: Sequence[str]) -> HeadModel:
        return template_head([self._directions[name] for name in channels])


class LabRegions(Regions):
    def __init__(self, channels: Sequence[str], forward: Path, labels: Path | None) -> None:
        files = [require_file(forward, "forward model"), *(label_files(labels) if labels else ())]
        self.contents = digest([checksum(file) for file in files])
        self._model = model = read_lab_model(forward, labels, self.contents)
        self.names, self.positions = model.names, model.positions
        self.channels = sorted(name for name in channels if channel_key(name) in model.channels)
        whole_cap = model.head.seen_through(np.eye(len(model.channels)))
        self._axes = best_axes(*whole_cap, model.positions @ model.orientation.T)

    def head(self, channels: Sequence[str]) -> HeadModel:
        rows = [self._model.channels.index(channel_key(name)) for name in channels]
        return self._model.head.seen_through(np.eye(len(self._model.channels))[rows])


def find_nodes(
    scalp: Sequence[str], directions: Directions, settings: ExtractSettings, owner: Path | str, subject: str = ""
) -> Nodes:
    """For the `scalp` channels of `owner`, which an error names."""
    dropped = set(map(channel_key, settings.drop_channel))
    channels = [name for name in scalp if channel_key(name) not in dropped]
    nodes: Nodes
    if settings.space == "sensor":
        nodes = Electrodes(channels, directions)
        nodes.require(3, owner, "", "Leave it out.")
    elif settings.forward:
        forward, labels = (
            text and typed_path(text.replace("{subject}", subject)) for text in (settings.forward, settings.labels)
        )
        nodes = LabRegions(channels, Path(forward or ""), labels or None)
        nodes.require(FEWEST_SOURCE_CHANNELS, owner, f" that {forward} has too", "Check their names.")
    else:
        nodes = TemplateRegions(channels, directions)
        advice = "Give 10-05 names, or electrode positions with --montage (such as GSN-HydroCel-256 or biosemi128)"
        nodes.require(
            FEWEST_SOURCE_CHANNELS, owner, " with known positions for source space", f"{advice}, or use --space sensor."
        )
    return nodes


@cache
def _template_axes() -> NDArray[np.float64]:
    return best_axes(*paper_cap_head(), region_positions())


@cache
def _template_modes() -> NDArray[np.float64]:
    """The patterns of regions that the paper's cap resolves best, scaled to equal variance for a white brain."""
    operator = region_operator(*paper_cap_head(), _template_axes())
    variances, patterns = np.linalg.eigh(operator @ paper_cap_head().brain_gram @ operator.T)
    modes = (patterns / np.sqrt(np.abs(variances))).T[: -MODES - 1 : -1]
    # An eigenvector's sign is arbitrary, and a stored model must meet the same one on another machine.
    return modes * np.sign(modes @ np.arange(len(operator)))[:, None]
