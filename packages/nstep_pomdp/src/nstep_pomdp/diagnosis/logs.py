"""Reads logged trajectories, from a table or an .npz file."""

import re
import zipfile
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hidden_state_tools.columns import read_columns
from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError, reading, require_file, unknown_name
from hidden_state_tools.spelling import plain_name, usual_spellings
from hidden_state_tools.tables import column_name, open_table
from nstep_pomdp.diagnosis.transitions import Matrix, Transitions, require_modest_width

_EPISODE = ("episode", "episodes", "episode_id", "episode_ids", "episode_index", "trajectory")
_STEP, _REWARD = ("step", "steps", "timestep", "t"), ("reward", "rewards", "rew")
_ENDS = ("done", "dones", "terminals", "terminated", "terminations", "timeouts", "truncated", "truncations")
_USUAL_NAMES = {
    "observation": re.compile(r"(?!.*next)((obs|observation|state)s?([\W_\d].*)?|[os]_?\d+)"),
    "action": re.compile(r"(?!.*(next|prev))((act|action)s?([\W_\d].*)?|[au]_?\d*)"),
}
_MOST_ARRAY_BYTES = 4 * 10**9


class _Log(NamedTuple):
    """A row for each observation. Values that are absent are NaN."""

    episodes: NDArray[Any]
    order: Matrix | None
    observations: Matrix
    actions: Matrix
    rewards: Matrix  # One column, or none.
    names: list[str]


def read_log(path: Path, observation: Sequence[str] = (), action: Sequence[str] = ()) -> Transitions:
    """Each row holds an observation, the action taken on it, and the reward that followed.

    `observation` and `action` name the columns or arrays, with `*` for any text, if theirs are not the usual names.
    """
    reader = _read_arrays if require_file(path, "log").suffix.lower() == ".npz" else _read_columns
    return _transitions(path, reader(path, {"observation": observation, "action": action}))


def _roles(path: Path, names: Sequence[str], wanted: Mapping[str, Sequence[str]]) -> tuple[list[str], list[str]]:
    """The names of the observations, and of the actions."""
    free = [name for name in names if name and name not in (*_EPISODE, *_ENDS, *_first(names, _REWARD))]
    free.sort(key=_natural_order)  # So that the order of the columns changes nothing.
    named: dict[str, list[str]] = {}
    for role, patterns in wanted.items():
        named[role] = []
        for pattern in map(column_name, patterns):
            if not (found := [name for name in free if name == pattern or fnmatchcase(name, pattern)]):
                raise unknown_name(role, pattern, free, where=f"in {path}")
            named[role] += [name for name in found if name not in named[role]]
    if both := set(named["observation"]) & set(named["action"]):
        raise UserError(f"--observation and --action both name '{min(both)}' in {path}. Narrow one of them.")
    free = [name for name in free if not any(name in own for own in named.values())]
    for role, own in named.items():
        own += [] if own else filter(_USUAL_NAMES[role].fullmatch, free)
        if not own:
            raise UserError(f"{path} has no {role}s under a name like {role}_0. Give their names with --{role}.")
        log.info("%ss: %s", role.capitalize(), ", ".join(own))
    used = {*named["observation"], *named["action"], *_STEP}
    if unused := [name for name in free if name not in used]:
        log.info("Not used: %s", ", ".join(unused))
    return named["observation"], named["action"]


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def _first(names: Sequence[str], choices: Sequence[str]) -> list[str]:
    return [choice for choice in choices if choice in names][:1]


def _read_columns(path: Path, wanted: Mapping[str, Sequence[str]]) -> _Log:
    table = open_table(path, [_EPISODE], "log")
    columns = table.header
    observations, actions = _roles(path, columns, wanted)
    require_modest_width(len(observations), len(actions))
    (episode,), step = _first(columns, _EPISODE), _first(list(set(columns) - {*observations, *actions}), _STEP)
    episodes, values = read_columns(table, episode, [*step, *observations, *actions, *_first(columns, _REWARD)])
    order, seen, taken, rewards = np.hsplit(values, np.cumsum([len(step), len(observations), len(actions)]))
    return _Log(_in_one_spelling(episodes), order if step else None, seen, taken, rewards, observations)


def _in_one_spelling(labels: NDArray[Any]) -> NDArray[Any]:
    """Two spellings are one episode if they ever meet in neighbouring rows. If not they are two, as ids can be."""
    changes = np.flatnonzero(labels[1:] != labels[:-1])
    pairs = set(zip(labels[changes], labels[changes + 1], strict=True))
    mixed = {plain_name(first) for first, second in pairs if plain_name(first) == plain_name(second)}
    if not mixed:
        return labels
    usual = usual_spellings(labels)
    return np.array([usual[label] if plain_name(label) in mixed else label for label in labels], object)


def _read_arrays(path: Path, wanted: Mapping[str, Sequence[str]]) -> _Log:
    with reading(path, "It is not an .npz of arrays of numbers. Save it with numpy.savez."):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_ARRAY_BYTES:
                raise UserError(f"The log {path} unpacks to over the limit of {_MOST_ARRAY_BYTES // 10**9} GB.")
        with np.load(path) as file:
            keys = {column_name(key): key for key in file}
            observations, actions = _roles(path, list(keys), wanted)
            read = {*observations, *actions, *_EPISODE, *_ENDS, *_REWARD} & keys.keys()
            arrays = {name: file[keys[name]] for name in read}
        return _from_arrays(path, arrays, observations, actions)


def _from_arrays(path: Path, arrays: Mapping[str, NDArray[Any]], observations: list[str], actions: list[str]) -> _Log:
    held, leading = list(arrays), arrays[observations[0]].shape[:1]
    if label := _first(held, _EPISODE):
        episodes = arrays[label[0]].ravel()
    elif arrays[observations[0]].ndim == 3:
        leading = arrays[observations[0]].shape[:2]
        episodes = np.repeat(np.arange(leading[0]), leading[1])
    elif ends := [arrays[name].ravel() != 0 for name in _ENDS if name in arrays]:
        ended = np.any(ends, axis=0)
        episodes = ended.cumsum() - ended
    else:
        raise UserError(
            f"The log {path} does not say where episodes end. Add an array 'episode', with one number a row."
        )

    def matrix(name: str) -> Matrix:
        values = arrays[name].astype(float)
        if len(leading) == 2 and values.shape[:2] == (leading[0], leading[1] - 1):  # No action follows the last one.
            values = np.insert(values, leading[1] - 1, np.nan, axis=1)
        if values.shape[: len(leading)] != leading or len(episodes) != np.prod(leading):
            raise UserError(
                f"In {path}, '{name}' has the shape {arrays[name].shape}, '{observations[0]}' has "
                f"{arrays[observations[0]].shape} and the episodes have {len(episodes):,} rows. Align them."
            )
        return values.reshape(len(episodes), np.prod(values.shape[len(leading) :], dtype=int))

    parts = [[matrix(name) for name in names] for names in (observations, actions, _first(held, _REWARD))]
    names = [
        name if part.shape[1] == 1 else f"{name}_{index}"
        for name, part in zip(observations, parts[0], strict=True)
        for index in range(part.shape[1])
    ]
    seen, taken, rewards = (np.hstack([np.empty((len(episodes), 0)), *own]) for own in parts)
    if rewards.shape[1] > 1:
        raise UserError(f"The log {path} has {rewards.shape[1]} rewards a step. Give one, or none.")
    return _Log(episodes, None, seen, taken, rewards, names)


def _transitions(path: Path, logged: _Log) -> Transitions:
    """Pair each row with its episode's next one. A gap, in the steps or the values, starts a new episode."""
    require_modest_width(logged.observations.shape[1], logged.actions.shape[1])
    for name, values in zip(logged.names, logged.observations.T, strict=True):
        if np.isnan(values).all():
            raise UserError(f"In {path}, '{name}' has no values. Remove it, or name the others with --observation.")
    _, first_rows, labels = np.unique(logged.episodes, return_index=True, return_inverse=True)
    episodes = first_rows[labels]  # In the file's order, however they are spelt.
    rows = np.lexsort([episodes] if logged.order is None else [logged.order[:, 0], episodes])
    observations, actions, rewards = logged.observations[rows], logged.actions[rows], logged.rewards[rows]
    same = np.diff(episodes[rows]) == 0
    follows = same.copy()
    if logged.order is not None and same.any():
        strides = np.diff(logged.order[rows, 0])
        if (wrong := same & ~(strides > 0)).any():
            raise UserError(
                f"In {path}, the episode '{logged.episodes[rows[wrong.argmax()]]}' has a step that is empty or occurs "
                "twice. Give each episode a name of its own, and each of its rows a step."
            )
        follows &= strides < 1.5 * np.median(strides[same])
    if np.isnan(rewards).all():
        rewards = rewards[:, :0]
    starts = np.r_[True, ~same][: len(rows)]
    # If no episode's first row has one, the log gives each with the observation that it led to.
    actions, rewards = (own[1:] if np.isnan(own[starts]).all() else own[:-1] for own in (actions, rewards))
    outcomes = np.hstack([observations[1:], rewards])
    usable = follows & np.isfinite(np.hstack([observations[:-1], actions, outcomes])).all(1)
    if lost := np.count_nonzero(same & ~usable):
        log.warning("%s: %d of %d steps have a gap or a missing value, and are left out.", path, lost, same.sum())
    names = [*logged.names, "reward"][: outcomes.shape[1]]
    return Transitions(np.cumsum(~usable)[usable], observations[:-1][usable], actions[usable], outcomes[usable], names)
