"""Carries users' tasks to other processes."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from gymnasium.envs.registration import EnvSpec, registry


@dataclass(frozen=True)
class KnownTasks:
    """A new process knows neither where the tasks' modules are nor what its parent registered."""

    import_path: Sequence[str]
    registered: Mapping[str, EnvSpec]

    @classmethod
    def here(cls, envs: Sequence[str]) -> Self:
        return cls(list(sys.path), {env: registry[env] for env in envs if env in registry})

    def install(self) -> None:
        sys.path += [entry for entry in self.import_path if entry not in sys.path]
        registry.update(self.registered)
