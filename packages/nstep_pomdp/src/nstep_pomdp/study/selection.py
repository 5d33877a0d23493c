"""Finds the runs that a user means."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hidden_state_tools.errors import UserError, unknown_name
from nstep_pomdp.agents.options import parse_agent
from nstep_pomdp.study.store import RunResult, all_results
from nstep_pomdp.tasks.variants import variant_name


def pick_runs(path: Path, words: Sequence[str]) -> tuple[Path, dict[str, RunResult]]:
    """The sweep's folder, and by key the runs in it that `path` and `words` name.

    `path` is a sweep's folder or one of its `runs/KEY`. A word is an env, a variant, an agent or `seed=N`.
    Words of one kind add up, and words of different kinds narrow down.
    """
    single = (path / "result.json").is_file()
    folder = path.resolve().parents[1] if single else path
    results = all_results(folder)
    if single:
        results = {key: result for key, result in results.items() if key == path.resolve().name}
    names = {key: (own.env, own.variant, own.agent, f"seed={own.seed}") for key, own in results.items()}
    by_kind = [dict.fromkeys(kind) for kind in zip(*names.values(), strict=True)]
    known = {_meaning(name): (kind, name) for kind, own in enumerate(by_kind) for name in own}
    wanted: dict[int, set[str]] = {}
    for word in words:
        if _meaning(word) not in known:
            raise unknown_name("word", word, [name for _, name in known.values()], where=f"for the runs in {folder}")
        kind, name = known[_meaning(word)]
        wanted.setdefault(kind, set()).add(name)
    picked = {key: results[key] for key, own in names.items() if all(own[kind] in wanted[kind] for kind in wanted)}
    if not picked:
        raise UserError(f"No run in {folder} fits all of {', '.join(words)}. See its results.csv.")
    return folder, picked


def _meaning(word: str) -> object:
    """Equal for two spellings of one agent or variant."""
    for parse in (variant_name, parse_agent):
        with suppress(UserError):
            return parse(word)
    return word.casefold()
