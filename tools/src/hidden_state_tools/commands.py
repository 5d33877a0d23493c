"""What every command does alike: flags made from its settings, logs, and exit code 2 for a user's mistake."""

import functools
import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from hidden_state_tools.console import log, show_logs
from hidden_state_tools.errors import UserError
from hidden_state_tools.settings import Settings

Out = Annotated[Path, typer.Option(help="Folder for the results. The same command resumes in it.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]
Command = Callable[..., None]


def make_app(summary: str) -> typer.Typer:
    # Plain help, because the boxed one cuts long flags short in a terminal of 80 columns.
    return typer.Typer(
        help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )


def command(app: typer.Typer, name: str, without: Sequence[str] = ()) -> Callable[[Command], Command]:
    """Register a command. Its `settings` parameter, if it has one, becomes a flag for each field.

    The fields in `without` get no flag. A parameter named `config_file` stands in for `--config`.
    """

    def register(function: Command) -> Command:
        own = dict(inspect.signature(function).parameters)
        settings_type: type[Settings] | None = own.pop("settings").annotation if "settings" in own else None
        flags = _settings_flags(settings_type, without) if settings_type else {}

        @functools.wraps(function)
        def run(**arguments: Any) -> None:
            show_logs()
            given = {flag: value for flag in flags if (value := arguments.pop(flag)) not in (None, [])}
            try:
                if arguments.get("config_file"):
                    if "config" in given:
                        raise UserError("Give the settings file once: as the argument or with --config.")
                    given["config"] = arguments["config_file"]
                if settings_type:
                    arguments["settings"] = settings_type.load(**given)
                function(**arguments)
            except (UserError, OSError) as error:
                log.error("%s", error)
                raise typer.Exit(2) from None

        parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own.values()]
        parameters += [
            inspect.Parameter(flag, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for flag, annotation in flags.items()
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return app.command(name)(run)

    return register


def _settings_flags(settings_type: type[Settings], without: Sequence[str]) -> dict[str, Any]:
    flags = {name: _flag(field) for name, field in settings_type.model_fields.items() if name not in without}
    flags["config"] = Annotated[Path | None, typer.Option(help="TOML file of settings. Flags override it.")]
    if settings_type.presets:
        names = ", ".join(settings_type.presets)
        flags["preset"] = Annotated[str | None, typer.Option(help=f"Start from named settings: {names}.")]
    return flags


def _flag(field: FieldInfo) -> Any:
    """The field as an option whose absence is None, so that a config file or a preset can fill it."""
    kind: Any = field.annotation
    default = field.default
    if get_origin(kind) is tuple:
        item = get_args(kind)[0]
        kind = list[int] if int in (item, *get_args(item)) else list[str]
        default = ", ".join(map(str, default))
    shown = False if default in (None, "") else str(default)
    return Annotated[kind | None, typer.Option(help=field.description, show_default=shown)]


def print_json(content: Any) -> None:
    typer.echo(json.dumps(content, indent=2))


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Print results on stdout in aligned columns, never wrapped or cut."""
    lines = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        typer.echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
