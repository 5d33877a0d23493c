import json
from typing import Literal

import pytest
import typer
from pydantic import Field

from hidden_state_tools.commands import command, make_app, print_table
from hidden_state_tools.errors import UserError
from hidden_state_tools.settings import File, Names, Settings


class Example(Settings):
    presets = {"paper": {"batch_size": 6, "epochs": 200}}  # noqa: RUF012

    batch_size: int = Field(32, ge=1, description="Clips in a batch.")
    epochs: int = 10
    centre: bool = True
    band: Names = ("alpha",)
    space: Literal["source", "sensor"] = "source"
    table: File = None


app = make_app("Example")


@command(app, "show")
def show(settings: Example) -> None:
    typer.echo(settings.model_dump_json(exclude_unset=True))


@command(app, "fail")
def fail(label: str) -> None:
    raise {"memory": MemoryError("8 TB")}.get(label, UserError(f"No label {label}."))


def test_flags_override_the_config_which_overrides_the_preset(run_command, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text('preset = "paper"\nBatch-Size = 8\nband = "beta"\ncentre = true', encoding="utf-8-sig")
    shown = json.loads(run_command(app, "show", "--config", config, "--no-centre").stdout)
    assert shown == {"batch_size": 8, "epochs": 200, "centre": False, "band": ["beta"]}
    assert json.loads(run_command(app, "show", "--band", "a", "--band", "b").stdout)["band"] == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch = 3", "Did you mean 'epochs'?"),
        ("epochs =", "not valid TOML"),
        ("batch_size = 0", "'batch_size' cannot be 0"),
        ("epochs = 1\nEpochs = 2", "twice"),
        ('space = "sorce"', "Did you mean 'source'"),
        ("epochs = 1,5", "with a decimal point"),
        (r'table = "C:\Users\me.csv"', "between single quotes"),
        (r'table = "data\new.csv"', "backslash in 'table'"),
        ('preset = "papr"', "Did you mean 'paper'?"),
    ],
)
def test_a_wrong_config_exits_2_with_the_cause(run_command, tmp_path, text, message):
    (tmp_path / "config.toml").write_text(text)
    assert message in run_command(app, "show", "--config", tmp_path / "config.toml", code=2).stderr


def test_an_error_goes_to_stderr_and_markup_stays_text(run_command):
    result = run_command(app, "fail", "[red]:smile:\x1b[2J", code=2)
    assert (result.stdout, result.stderr) == ("", "Error: No label [red]:smile:\\x1b[2J.\n")


def test_lack_of_memory_is_one_message(run_command):
    assert "Memory ran out (8 TB)" in run_command(app, "fail", "memory", code=2).stderr


def test_a_config_from_windows_means_what_a_clean_one_does(run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (table := tmp_path / "données" / "t.csv").parent.mkdir()
    table.touch()
    (tmp_path / "c.toml").write_bytes("\r\n  SPACE = ' Sensor'\r\ntable = 'Données\\T.csv'\r\n".encode("utf-16"))
    shown = json.loads(run_command(app, "show", "--config", "c.toml").stdout)
    assert (shown["space"], table.samefile(shown["table"])) == ("sensor", True)


def test_a_table_stays_aligned_whatever_its_cells_hold(capsys):
    print_table([{"A": "怒り", "B": 1}, {"A": "a\nb\t", "B": 2}])
    assert capsys.readouterr().out.splitlines() == ["A        B", "怒り     1", "a b\\x09  2"]


def test_settings_are_frozen():
    with pytest.raises(ValueError, match="frozen"):
        Example().epochs = 3
