"""Every route of docs/installation.md in a new environment. `make test-install` runs this file, and CI does not."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")
JOBS = {
    "zsl_gesture": """
        zsl-gesture simulate --clips 10 --out gestures
        zsl-gesture train gestures --out model
        zsl-gesture train gestures --method sc-aae --epochs 1 --aae-epochs 1 --out zsl_gesture
        zsl-gesture predict model gestures/clips/joy-0001.npy
    """,
    "eeg_intent": """
        eeg-intent simulate --subjects 5 --trials 8 --sfreq 100 --out eeg
        eeg-intent extract eeg --event drink --event move --band alpha --null-graphs 1 --out features
        eeg-intent classify features --classifier lda --permutations 20 --jobs 2 --out eeg_intent
        eeg-intent export features --to connectivity --subject sub-01 --out matrices
    """,
    "nstep_pomdp": """
        nstep-pomdp sweep --env Hopper-v5 --agent td3:update_after=50 --steps 100 --workers 2 --out nstep_pomdp
        nstep-pomdp export nstep_pomdp --pick seed=0 --out policy.onnx
    """,
}
WITHOUT_FORK_OR_LINKS = """
import sys

def refuse(event, arguments):
    if event in ("os.fork", "os.forkpty", "os.symlink"):
        raise OSError(f"{event} is not available")

sys.addaudithook(refuse)
"""
# root writes anywhere, unless it gives that right up.
AS_A_USER = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []


def documented_routes():
    rows = (line.split(" | ") for line in (ROOT / "docs/installation.md").read_text().splitlines())
    return {
        row[0].split()[-1].lower(): [cell.strip("`| ") for cell in row[1:]]
        for row in rows
        if len(row) == 3 and "`pip install" in row[1]
    }


ROUTES = documented_routes()
assert list(ROUTES) == ["clone", "url", "wheels"]


def run(script, folder, variables, prefix=()):
    command = [*prefix, "bash", "-euc", script]
    done = subprocess.run(
        command, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, done.stdout[-5000:]
    return done.stdout


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    run(f"git clone --quiet '{ROOT}' . && make wheels PYTHON='{sys.executable}'", folder, os.environ)
    return folder / "dist"


@pytest.fixture(scope="module")
def decoys(tmp_path_factory):
    """Empty packages of our names, at our version and a higher one, as a stranger could publish them."""
    folder = tmp_path_factory.mktemp("decoys")
    for name in (*JOBS, "hidden_state_tools", "hidden_state"):
        for version in ("0.1.0", "99"):
            with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
                about = f"{name}-{version}.dist-info"
                wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
                wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
                wheel.writestr(f"{about}/RECORD", "")
    return folder


@pytest.fixture
def install(tmp_path, wheels, decoys):
    """Run an installing command in a clone, which is then deleted. Returns the variables of its environment."""
    environment, clone = tmp_path / "environment", tmp_path / "clone"

    def with_command(command, python=sys.executable):
        variables = {
            name: own for name, own in os.environ.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY", "PYTHONPATH")
        }
        variables |= {
            "VIRTUAL_ENV": str(environment),
            "PATH": os.pathsep.join([str(environment / "bin"), os.environ["PATH"]]),
            "PIP_FIND_LINKS": f"{os.environ.get('PIP_FIND_LINKS', '')} {decoys}",
            "UV_FIND_LINKS": str(decoys),
            "PIP_COMPILE": "0",
        }
        run(f"git clone --quiet '{ROOT}' clone && '{python}' -m venv environment", tmp_path, os.environ)
        shutil.copytree(wheels, clone / "dist")
        run(command.replace("URL", clone.as_uri()), clone, variables)
        shutil.rmtree(clone)
        return variables

    yield with_command
    shutil.rmtree(environment, ignore_errors=True)


def run_jobs(tools, folder, variables, prefix=()):
    (folder / "sitecustomize.py").write_text(WITHOUT_FORK_OR_LINKS)
    for tool in tools:
        assert "Traceback" not in run(JOBS[tool], folder, variables | {"PYTHONPATH": str(folder)}, prefix)
        assert "<figure" in (folder / tool / "report.html").read_text(encoding="utf-8")
    installed = {path.name for path in folder.glob("environment/lib/*/site-packages/*")}
    assert installed & set(JOBS) == set(tools)
    assert ("torch" in installed) == (set(tools) != {"eeg_intent"})


def command_for(installer, route, tool):
    together, alone = ROUTES[route]
    command = together if tool == "all" else alone.replace("eeg_intent", tool)
    return command if installer == "pip" else f"'{UV}' {command}"


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("installer", ["pip", "uv"])
class TestRoutes:
    @pytest.mark.parametrize("tool", ["all", *JOBS])
    def test_each_tool_runs_alone_and_with_the_others(self, install, tmp_path, installer, route, tool):
        run_jobs(JOBS if tool == "all" else [tool], tmp_path, install(command_for(installer, route, tool)))

    def test_eeg_intent_runs_on_a_newer_python(self, install, tmp_path, installer, route):
        variables = install(command_for(installer, route, "eeg_intent"), os.environ.get("NEWER_PYTHON", "python3.13"))
        run_jobs(["eeg_intent"], tmp_path, variables)


def test_the_oldest_libraries_that_the_tools_ask_for_serve(install, tmp_path):
    members = " ".join(["./tools", *(f"./packages/{tool}" for tool in JOBS)])
    run_jobs(JOBS, tmp_path, install(f"'{UV}' pip install --resolution lowest-direct {members}"))


def test_pip_takes_no_decoy_for_a_shared_package_that_was_left_out(install):
    with pytest.raises(AssertionError, match=r"No matching distribution found for hidden-state-tools==0\.1\.0\+repo"):
        install("pip install ./packages/eeg_intent")


def test_nothing_needs_a_writable_installation_or_home(install, tmp_path):
    variables = install("pip install --compile dist/*.whl")
    (home := tmp_path / "environment" / "home").mkdir()
    variables = {name: own for name, own in variables.items() if "CACHE" not in name and not name.startswith("XDG_")}
    run("chmod -R a-w environment", tmp_path, variables)
    try:
        run("if touch environment/home/file; then false; fi", tmp_path, variables, AS_A_USER)
        run_jobs(JOBS, tmp_path, variables | {"HOME": str(home)}, AS_A_USER)
    finally:
        run("chmod -R u+w environment", tmp_path, variables)
