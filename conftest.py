"""Fixtures for every member's tests."""

import os
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

# The suites run side by side. And a network's rounding follows its threads, which numba would change midway.
os.environ.update(OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HIDDEN_STATE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("HIDDEN_STATE_DATA"):
        pytest.skip("HIDDEN_STATE_DATA is not set, so there is no real data to test on")
    return Path(os.environ["HIDDEN_STATE_DATA"])


@pytest.fixture(scope="session")
def run_command():
    """Run a command and return its result, after checking its exit code."""

    def run(app, *arguments, code=0):
        result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def refusal(run_command, tmp_path):
    """The one message with which a command refuses, having written nothing."""

    def refuse(app, *arguments):
        result = run_command(app, *arguments, "--out", tmp_path / "refused", code=2)
        assert not (tmp_path / "refused").exists()
        assert result.stderr.count("Error:") == 1
        return result.stderr.partition("Error:")[2]

    return refuse


@pytest.fixture
def replays(monkeypatch):
    """Stands in for CUDA graphs on the processor, and lists their replays."""
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import tree_leaves

    class RecordedGraph(TorchDispatchMode):
        """As on a GPU, a replay repeats the recorded operations on the same memory, and no Python."""

        def __init__(self):
            super().__init__()
            self.operations, self.just_ran = [], True

        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            result = operation(*args, **(kwargs or {}))
            if operation.namespace != "profiler":
                assert "lift_fresh" not in str(operation), "host data cannot be captured"
                assert all(own is None or torch.is_tensor(own) for own in tree_leaves(result)), "reads to the host"
                self.operations.append((operation, args, kwargs or {}, tree_leaves(result)))
            return result

        @torch.no_grad()
        def replay(self):
            if self.just_ran:  # A real capture runs nothing, so here it stands for the first replay.
                self.just_ran = False
                return
            made.append(self)
            for operation, args, kwargs, results in self.operations:
                for recorded, new in zip(results, tree_leaves(operation(*args, **kwargs)), strict=True):
                    if new is not None and new.data_ptr() != recorded.data_ptr():
                        recorded.copy_(new)

    made = []
    for name in ("Stream", "stream", "synchronize"):
        monkeypatch.setattr(torch.cuda, name, lambda *_: nullcontext())
    monkeypatch.setattr(torch.cuda, "CUDAGraph", RecordedGraph)
    monkeypatch.setattr(torch.cuda, "graph", lambda graph: graph)
    return made
