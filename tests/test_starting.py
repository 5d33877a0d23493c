import subprocess
import sys

import pytest


def imported(statements, modules):
    check = f"import sys; {statements}; print(*sorted({modules} & set(sys.modules)))"
    return subprocess.check_output([sys.executable, "-c", check], text=True).split()


@pytest.mark.parametrize("package", ["zsl_gesture", "eeg_intent", "nstep_pomdp"])
def test_help_imports_nothing_heavy(package):
    assert imported(f"import {package}.cli", {"numpy", "torch", "mne", "gensim", "gymnasium", "typer"}) == ["typer"]


def test_eeg_intent_leaves_an_installed_torch_alone():
    assert imported("import eeg_intent as e; e.extract, e.classify, e.predict", {"mne", "torch"}) == ["mne"]
