"""Fixtures of the tests that take all three tools as a user does."""

import shlex
from contextlib import chdir

import pytest

import eeg_intent.cli
import nstep_pomdp.cli
import zsl_gesture.cli

APPS = {"zsl-gesture": zsl_gesture.cli.app, "eeg-intent": eeg_intent.cli.app, "nstep-pomdp": nstep_pomdp.cli.app}
SMALL_STUDIES = """
zsl-gesture simulate --clips 10 --out gestures
zsl-gesture train gestures --out model
eeg-intent simulate --subjects 5 --trials 8 --sfreq 100 --out eeg
eeg-intent extract eeg --event drink --event move --band alpha --null-graphs 1 --tmax 1 --out features
eeg-intent classify features --classifier none --permutations 20 --out decoder
nstep-pomdp sweep --env Pendulum-v1 --agent td3:hidden=16 --seeds 2 --steps 50 --workers 1 --out sweep
"""


@pytest.fixture(scope="session")
def apps():
    return APPS


@pytest.fixture(scope="session")
def shell(run_command):
    """Run a command line of one of the tools, in this process."""

    def run(line, *more, code=0):
        tool, *arguments = shlex.split(line, comments=True)
        return run_command(APPS[tool], *arguments, *more, code=code)

    return run


@pytest.fixture(scope="session")
def studies(tmp_path_factory, shell):
    """A folder of simulated data, and of each tool's results on them."""
    with chdir(folder := tmp_path_factory.mktemp("studies")):
        for line in SMALL_STUDIES.strip().splitlines():
            shell(line)
    return folder


@pytest.fixture
def in_studies(studies, monkeypatch):
    monkeypatch.chdir(studies)
