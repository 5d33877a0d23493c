"""Every long command, as a real process: Ctrl-C, a kill and a full disk."""

import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

resource = pytest.importorskip("resource", reason="These tests use the signals and limits of POSIX")
pytestmark = pytest.mark.usefixtures("in_studies")


class Case(NamedTuple):
    line: str
    stop_at: str  # The file that is being written.
    after: int = 0  # So many files of that pattern are whole by then.
    kept: str = ""  # Finished work, which must not be done again.
    reader: str = ""  # A command that must not take the stopped folder for a whole one.
    has_workers: bool = False


NETWORK = "--method sc-aae --epochs 2 --aae-epochs 2"
CASES = {
    "gesture simulate": Case("zsl-gesture simulate --clips 4", "*.npy", 15),
    "gesture train": Case("zsl-gesture train gestures", "model.safetensors", reader="zsl-gesture eval {}"),
    "gesture train sc-aae": Case(
        f"zsl-gesture train gestures {NETWORK}", "sc-aae*.ckpt", 1, reader="zsl-gesture predict {} gestures"
    ),
    "gesture benchmark": Case(
        "zsl-gesture benchmark gestures --method prototypes --splits 2 --jobs 2",
        "splits/1/*.json",
        1,
        "splits/*/*.json",
        has_workers=True,
    ),
    "eeg simulate": Case("eeg-intent simulate --subjects 3 --trials 2 --sfreq 100", "*.fif", 1, "*.fif"),
    "eeg extract": Case(
        "eeg-intent extract eeg --event drink --event move --band alpha --null-graphs 1 --tmax 1",
        "subjects/*.nc",
        2,
        "subjects/*.nc",
        "eeg-intent classify {} --out never",
    ),
    "eeg classify": Case(
        "eeg-intent classify features --classifier lda --permutations 20 --jobs 2",
        "metrics.json",
        reader="eeg-intent predict {} eeg",
        has_workers=True,
    ),
    "eeg predict": Case("eeg-intent predict decoder eeg", "subjects/*.nc", 2, "subjects/*.nc"),
    "eeg export": Case("eeg-intent export features", "*.csv", 2),
    "eeg export matrices": Case("eeg-intent export features --to connectivity", "*.nc", 2),
    "sweep": Case(
        "nstep-pomdp sweep --env Pendulum-v1 --agent ppo:lr=0.001/0.002/0.003 --seeds 1 --steps 300 --workers 2",
        "checkpoint.safetensors",
        1,
        "runs/*/checkpoint.safetensors",
        has_workers=True,
    ),
    "embed": Case("nstep-pomdp embed sweep --episodes 1", "results.csv"),
    "diagnose": Case("nstep-pomdp diagnose --env Pendulum-v1 --steps 1200", "results.csv"),
}
every_command = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def results(folder):
    files = (
        path for path in folder.rglob("*") if path.suffix in (".csv", ".safetensors") or path.name == "metrics.json"
    )
    return {path.relative_to(folder): path.read_bytes() for path in files}


def sizes(folder):
    return {path.relative_to(folder): path.stat().st_size for path in folder.rglob("*") if path.is_file()}


def finished_work(folder, case):
    whole = (path for path in folder.glob(case.kept or "nothing") if not path.name.startswith("."))
    return {(path, path.stat().st_mtime_ns) for path in whole}


def wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def family(process):
    """All that a command started, also after it has died."""
    members = []
    for own in psutil.process_iter():
        with suppress(psutil.Error, ProcessLookupError):
            if os.getsid(own.pid) == process.pid and own.status() != psutil.STATUS_ZOMBIE:
                members.append(own)
    return members


@pytest.fixture(scope="module")
def unbroken(shell, tmp_path_factory):
    folders = {}

    def folder(case):
        if case not in folders:
            shell(case.line, "--out", folders.setdefault(case, tmp_path_factory.mktemp("unbroken")))
        return folders[case]

    return folder


@pytest.fixture
def start(tmp_path):
    """Start a command in a session of its own, as a terminal would."""
    started = []

    def begin(case, room=resource.RLIM_INFINITY, **options):
        def prepare():
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # Tests that run in the background ignore it.
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        tool, *arguments = shlex.split(case.line)
        command = [Path(sys.executable).with_name(tool), *arguments, "--out", tmp_path / "out"]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, start_new_session=True, preexec_fn=prepare, **pipes, **options))
        return started[-1]

    yield begin
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def held(start, tmp_path):
    def hold(case):
        gate = tmp_path / "gate"
        gate.unlink(missing_ok=True)
        where = {"HOLD_GATE": str(gate), "HOLD_AT": case.stop_at, "HOLD_AFTER": str(case.after)}
        process = start(case, env=os.environ | where | {"PYTHONPATH": str(Path(__file__).with_name("holding"))})
        wait_for(lambda: gate.exists() or process.poll() is not None, 180)
        assert process.poll() is None, process.stderr.read()
        return process

    return hold


def last_words(process):
    """Once the command and all its workers have ended."""
    said = process.communicate(timeout=120)[1]
    wait_for(lambda: not family(process), 20)
    assert "Traceback" not in said, said
    return said


@pytest.fixture
def ends_as_unbroken(shell, unbroken, tmp_path):
    def check(case):
        out = tmp_path / "out"
        assert (out / "UNFINISHED.txt").exists()
        if case.reader:
            assert "has not finished" in shell(case.reader.format(out), code=2).stderr
        before = finished_work(out, case)
        shell(case.line, "--out", out)
        assert before <= finished_work(out, case)
        assert results(out) == results(unbroken(case))
        untimed = ({name for name in sizes(own) if name.parts[0] != "tensorboard"} for own in (out, unbroken(case)))
        assert next(untimed) == next(untimed)

    return check


@every_command
def test_after_ctrl_c_and_after_a_kill_the_same_command_goes_on(case, held, ends_as_unbroken, tmp_path):
    process, before = held(case), set()
    assert len(family(process)) > 2 or not case.has_workers
    # The rest have no workers, threads or framework, and meet Ctrl-C as these do.
    if case.has_workers or case.kept or NETWORK in case.line:
        os.killpg(process.pid, signal.SIGINT)
        assert "Interrupted" in last_words(process)
        assert process.returncode == 130
        before = finished_work(tmp_path / "out", case)
        assert before or not case.kept
        process = held(case._replace(after=0))
    process.kill()
    last_words(process)
    assert before <= finished_work(tmp_path / "out", case)
    ends_as_unbroken(case)


@every_command
def test_a_full_disk_is_named_and_the_same_command_goes_on_when_there_is_room(case, start, unbroken, ends_as_unbroken):
    """The system's limit on a file's size stands in for the disk, and fails the same writes."""
    process = start(case, room=max(sizes(unbroken(case)).values()) // 2)
    said = last_words(process)
    assert (process.returncode, said.count("Error:")) == (2, 1), said
    assert "Cannot write" in said.partition("Error:")[2]
    ends_as_unbroken(case)


def test_a_training_that_a_scheduler_terminates_does_not_claim_success(held, tmp_path):
    process = held(CASES["gesture train sc-aae"]._replace(stop_at="fs-ger*.ckpt", after=0))
    process.terminate()
    (tmp_path / "gate").unlink()
    last_words(process)
    assert process.returncode == 128 + signal.SIGTERM


def test_ctrl_c_while_the_workers_start_shows_no_traceback(start):
    process = start(CASES["gesture benchmark"])
    wait_for(lambda: len(family(process)) > 3, 180)
    os.killpg(process.pid, signal.SIGINT)
    last_words(process)
    assert process.returncode == 130


def test_features_that_were_stopped_while_they_grew_are_not_taken_for_the_whole_study(shell, held, tmp_path):
    case = CASES["eeg extract"]
    shell(case.line.replace(" eeg ", " eeg/sub-01_simulated_eeg.fif "), "--out", tmp_path / "out")
    held(case).kill()
    assert "has not finished" in shell("eeg-intent export", tmp_path / "out", "--out", tmp_path / "csv", code=2).stderr
