"""What every command does alike: flags made from its settings, logs, and exit code 2 for a user's mistake."""

import functools
import inspect
import io
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer
from pydantic.fields import FieldInfo
from rich.cells import cell_len, set_cell_size

from hidden_state_tools.console import log, printable, show_logs
from hidden_state_tools.errors import UserError
from hidden_state_tools.settings import Settings

OUT_HELP = "Folder for the results. The same command resumes in it."
Out = Annotated[Path, typer.Option(help=OUT_HELP)]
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
            if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows cannot encode every label.
                sys.stdout.reconfigure(errors="backslashreplace")
            given = {flag: value for flag in flags if (value := arguments.pop(flag)) not in (None, [])}
            with _plain_endings():
                if arguments.get("config_file"):
                    if "config" in given:
                        raise UserError("Give the settings file once: as the argument or with --config.")
                    given["config"] = arguments["config_file"]
                if settings_type:
                    arguments["settings"] = settings_type.load(**given)
                function(**arguments)

        parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own.values()]
        parameters += [
            inspect.Parameter(flag, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for flag, annotation in flags.items()
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return app.command(name)(run)

    return register


@contextmanager
def _plain_endings() -> Iterator[None]:
    """One message in place of a traceback, for all that is no fault of the program."""
    try:
        yield
    except BrokenPipeError:  # As under `| head`. Typer ends quietly.
        raise
    except KeyboardInterrupt:
        log.info("Interrupted. Finished work is kept, and the same command goes on.")
        raise typer.Exit(130) from None
    except MemoryError as error:
        log.error("Memory ran out (%s). Finished work is kept. Free some memory, or give less input.", error)
        raise typer.Exit(2) from None
    except UnicodeEncodeError as error:
        log.error("The name %a is not valid UTF-8, as after unpacking some ZIP files. Rename it.", error.object[:300])
        raise typer.Exit(2) from None
    except (UserError, OSError) as error:
        log.error("%s", error)
        raise typer.Exit(2) from None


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
    return Annotated[kind | None, typer.Option(help=field.description, show_default=shown, case_sensitive=False)]


def print_lines(*lines: str) -> None:
    typer.echo(printable("\n".join(lines)))


def print_report(folder: Path) -> None:
    print_lines(f"Report: {folder / 'report.html'}")


def print_json(content: Any) -> None:
    typer.echo(json.dumps(content, indent=2))


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Print results on stdout in aligned columns, never wrapped or cut."""
    lines = [
        [printable(str(cell)).replace("\n", " ") for cell in line]
        for line in (rows[0], *(own.values() for own in rows))
    ]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    print_lines(*("  ".join(map(set_cell_size, line, widths)).rstrip() for line in lines))
