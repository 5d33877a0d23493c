import csv

import pytest

from zsl_gesture import SimulateSettings, TrainSettings, simulate, train


@pytest.fixture(scope="session")
def read_rows():
    def read(path):
        with path.open(newline="") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """The manifest of 100 simulated clips."""
    return simulate(tmp_path_factory.mktemp("small"), SimulateSettings(clips=10))


@pytest.fixture(scope="session")
def gestures(tmp_path_factory):
    """The manifest of 300 simulated clips."""
    return simulate(tmp_path_factory.mktemp("gestures"), SimulateSettings(clips=30, seed=5))


@pytest.fixture(scope="session")
def trained(gestures, tmp_path_factory):
    """The default method with the built-in table, and no clip of fear, joy or sadness."""
    run = tmp_path_factory.mktemp("trained")
    train(gestures, run, TrainSettings(unseen="fear,joy,sadness", inductive=True, semantics="vad"))
    return run
