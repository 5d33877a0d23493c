"""Fixtures for every member's tests."""

import os
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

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
