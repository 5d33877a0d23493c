"""Frozen, validated settings, from keywords, a preset or a TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from hidden_state_tools.errors import UserError, unknown_name
from hidden_state_tools.files import read_text

# One value or several: `env = "Ant-v5"` and `env = ["Ant-v5"]` mean the same.
Names = Annotated[
    tuple[Annotated[str, Field(min_length=1)], ...],
    BeforeValidator(lambda value: (value,) if isinstance(value, str) else value),
]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


class Settings(BaseModel):
    """Base of every command's settings. A wrong name or value raises `UserError`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True, defer_build=True
    )
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    def __init__(self, **values: Any) -> None:
        for name in values:
            if name not in type(self).model_fields:
                raise unknown_name("setting", name, type(self).model_fields)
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
        if preset is not None and str(preset) not in cls.presets:
            raise unknown_name("preset", str(preset), cls.presets)
        for name in from_file:
            if name not in cls.model_fields:
                raise unknown_name("setting", name, cls.model_fields, where=f"in {config}")
        return cls(**{**(cls.presets[preset] if preset else {}), **from_file, **values})


def _read_config(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_text(path, "config file"))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}.") from None
    values = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(values) < len(table):
        raise UserError(f"{path} gives one setting twice, in two spellings. Keep one.")
    return values
