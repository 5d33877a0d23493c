import json

import pytest
import typer
from pydantic import Field

from hidden_state_tools.commands import command, make_app
from hidden_state_tools.errors import UserError
from hidden_state_tools.settings import Names, Settings


class Example(Settings):
    presets = {"paper": {"batch_size": 6, "epochs": 200}}  # noqa: RUF012

    batch_size: int = Field(32, ge=1, description="Clips in a batch.")
    epochs: int = 10
    centre: bool = True
    band: Names = ("alpha",)


app = make_app("Example")


@command(app, "show")
def show(settings: Example) -> None:
    typer.echo(settings.model_dump_json())


@command(app, "fail")
def fail(label: str) -> None:
    raise UserError(f"No label {label}.")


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
        ('preset = "papr"', "Did you mean 'paper'?"),
    ],
)
def test_a_wrong_config_exits_2_with_the_cause(run_command, tmp_path, text, message):
    (tmp_path / "config.toml").write_text(text)
    assert message in run_command(app, "show", "--config", tmp_path / "config.toml", code=2).stderr


def test_an_error_goes_to_stderr_and_markup_stays_text(run_command):
    result = run_command(app, "fail", "[red]:smile:", code=2)
    assert (result.stdout, result.stderr) == ("", "Error: No label [red]:smile:.\n")


def test_settings_are_frozen():
    with pytest.raises(ValueError, match="frozen"):
        Example().epochs = 3
