"""The manual's commands run, its links lead somewhere, and its lists are whole."""

import importlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer

ROOT = Path(__file__).parents[1]
TOOLS = ("zsl-gesture", "eeg-intent", "nstep-pomdp")
PAGES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "tools/*.md", "packages/*/*.md")
    for path in sorted(ROOT.glob(pattern))
]
BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\n)?```(\w+)\n(.*?)```", re.DOTALL)
# Added to a command, since the last flag wins.
BRIEF_TRAINING = "--steps 20 --eval-episodes 1"
SHORTER = {
    "zsl-gesture simulate": "--clips 10",
    "zsl-gesture benchmark": "--splits 1",
    "eeg-intent simulate": "--trials 6 --sfreq 100",
    "eeg-intent extract": "--band alpha --band beta --null-graphs 1 --window 0.5 --tmin -0.5 --tmax 1.5",
    "eeg-intent classify": "--permutations 20 --classifier none",
    "nstep-pomdp sweep": f"{BRIEF_TRAINING} --seeds 1 --workers 1",
    "nstep-pomdp train": BRIEF_TRAINING,
    "nstep-pomdp eval": "--episodes 1",
    "nstep-pomdp diagnose": "--steps 900",
}


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def copy(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    (shutil.copytree if source.is_dir() else shutil.copy)(source, target)


def supply_what_the_reader_brings(page, fixture):
    """Downloads are put in place, so nothing is fetched."""
    if page == "docs/zsl-gesture/walkthrough.md":
        copy(fixture("real_data") / "ebedb", "ebedb")
        copy(min(fixture("real_data").glob("ebedb-bvh/*.bvh")), "take.bvh")
    elif page == "docs/eeg-intent/walkthrough.md":
        copy(fixture("real_data") / "eegmmidb", "physionet/MNE-eegbci-data/files/eegmmidb/1.0.0")
    elif page == "docs/zsl-gesture/your-data.md":
        takes = "session-1/take-01.bvh", "session-1/take-02.bvh", "session-2/take-01.bvh"
        for source, name in zip(sorted(fixture("real_data").glob("ebedb-bvh/*.bvh")), takes, strict=False):
            copy(source, name)
    elif page == "docs/eeg-intent/your-data.md":
        for source, name in zip(sorted(fixture("studies").glob("eeg/*.fif")), ("first", "second"), strict=False):
            copy(source, f"monday/{name}.fif")
    elif page == "docs/nstep-pomdp/diagnose.md":
        rows = np.random.default_rng(0).normal(size=(50, 3)) * [0, 1, 1]
        np.savetxt("robot.csv", rows, delimiter=",", header="episode,joint_hip,torque_hip", comments="")
    copy(ROOT / "packages/nstep_pomdp/studies", "packages/nstep_pomdp/studies")


def run_line(line, shell):
    words = shlex.split(line, comments=True)
    if words[0] in TOOLS:
        # No test may submit to a real cluster.
        more = "--cluster local --dry-run" if "slurm" in words else SHORTER.get(" ".join(words[:2]), "")
        part_of_a_study = ["--env", "HalfCheetah-v5", "--variant", "rv"] * ("/studies/" in line)
        said = shell(line, *more.split(), *part_of_a_study)
        assert said.stdout
        assert "Cannot" not in said.stderr
    elif words[0] == "make":
        assert re.search(rf"(?m)^({words[1]}|{words[1].partition('-')[0]}-%):", text_of("Makefile"))
    elif words[0] == "python":
        assert (ROOT / words[1]).is_file()
    else:
        assert "pip install" in line or "-m venv" in line, "installing.py tries these"


@pytest.mark.parametrize("page", [page for page in PAGES if re.search("```(sh|python)", text_of(page))])
def test_a_pages_commands_run_in_order(page, shell, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("pooch.Pooch.fetch", lambda *_, **__: pytest.fail("a download"))
    supply_what_the_reader_brings(page, request.getfixturevalue)
    for file, language, block in sorted(BLOCK.findall(text_of(page)), key=lambda own: not own[0]):
        if file:
            Path(file).write_text(block, encoding="utf-8")
        elif language == "python":
            exec(block, {})
        elif language == "sh":
            for line in block.splitlines():
                run_line(line, shell)


def flags_of(app):
    commands = typer.main.get_command(app).commands.values()
    return {flag for command in commands for own in command.params for flag in (*own.opts, *own.secondary_opts)}


@pytest.mark.parametrize("page", PAGES)
def test_a_page_names_only_flags_scripts_and_places_that_exist(page, apps):
    text, tools = text_of(page), [tool for tool in TOOLS if tool in page] or TOOLS
    known = {"--help", "--index-url", "--logdir"}.union(*(flags_of(apps[tool]) for tool in tools))
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text)) <= known
    for script in re.findall(r"packages/\w+/\w+/[\w-]+\.(?:py|toml)", text):
        assert (ROOT / script).is_file()
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = (ROOT / page).parent / link if link else ROOT / page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", text_of(target))
            assert anchor in [re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings], link


@pytest.mark.parametrize("tool", TOOLS)
def test_the_reference_has_every_option_and_every_public_name(tool):
    module, title = tool.replace("-", "_"), f"Options of {tool}"
    made = [Path(sys.executable).with_name("typer"), f"{module}.cli", "utils", "docs", "--name", tool, "--title", title]
    assert subprocess.check_output(made, text=True).strip() == text_of(f"docs/{tool}/options.md").strip(), "make docs"
    manual = text_of(f"docs/{tool}/reference.md") + text_of(f"docs/{tool}/your-data.md")
    assert [name for name in importlib.import_module(module).__all__ if f"`{name}" not in manual] == []
