"""Frozen, validated settings, from keywords, a preset or a TOML file."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from hidden_state_tools.errors import UserError, unknown_name
from hidden_state_tools.files import read_text
from hidden_state_tools.spelling import typed_path

_PATHS = "Write a path with / or between single quotes."


def _file_or_name(value: Any) -> Any:
    if not isinstance(value, str | Path):
        return value
    text = str(value).strip()
    return str(path) if text and (path := typed_path(text)) != Path(text) and path.exists() else text


# `env = "Ant-v5"` and `env = ["Ant-v5"]` mean the same.
ONE_OR_SEVERAL = BeforeValidator(lambda value: (value,) if isinstance(value, str | int | float) else value)
Names = Annotated[tuple[Annotated[str, Field(min_length=1)], ...], ONE_OR_SEVERAL]
File = Annotated[Path | None, BeforeValidator(_file_or_name)]
FileOrName = Annotated[str | None, BeforeValidator(_file_or_name)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


class Settings(BaseModel):
    """Base of every command's settings. A wrong name or value raises `UserError`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True, defer_build=True
    )
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    def __init__(self, **values: Any) -> None:
        fields = type(self).model_fields
        for name, value in values.items():
            if name not in fields:
                raise unknown_name("setting", name, fields)
            if isinstance(value, str) and (choices := _choices(fields[name].annotation)):
                values[name] = _choice(name, value, choices)
        try:
            super().__init__(**values)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            where = f"Setting '{first['loc'][0]}' cannot be {first['input']!r}: " if first["loc"] else ""
            raise UserError(f"{where}{cause.rstrip('.')}.") from None

    @classmethod
    def load(cls, config: Path | None = None, preset: str | None = None, **values: Any) -> Self:
        """Combine the sources: `values` override the `config` file, which overrides the `preset`."""
        from_file = _read_config(config) if config else {}
        preset_in_file = from_file.pop("preset", None)
        preset = preset or preset_in_file
        if preset is not None:
            preset = _choice("preset", str(preset), list(cls.presets))
        for name in from_file:
            if name not in cls.model_fields:
                raise unknown_name("setting", name, cls.model_fields, where=f"in {config}")
        return cls(**{**(cls.presets[preset] if preset else {}), **from_file, **values})


def _choices(kind: Any) -> list[str]:
    """Of a `Literal`, also an optional one."""
    return [choice for own in (kind, *get_args(kind)) if get_origin(own) is Literal for choice in get_args(own)]


def _choice(name: str, value: str, choices: list[str]) -> str:
    if (plain := value.strip().lower()) not in choices:
        raise unknown_name(name, value, choices)
    return plain


def _read_config(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_text(path, "config file"))
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f"{path} is not valid TOML: {error}. Write each line as name = value, with text in straight quotes, "
            f"numbers with a decimal point, true and false in lower case, and # before a title. {_PATHS}"
        ) from None
    values = {key.lower().replace("-", "_"): value for key, value in table.items()}
    for name, value in values.items():
        if isinstance(value, str) and re.search(r"[\x00-\x1f]", value):
            raise UserError(f"In {path}, a backslash in '{name}' has become a control character. {_PATHS}")
    if len(values) < len(table):
        raise UserError(f"{path} gives one setting twice, in two spellings. Keep one.")
    return values
