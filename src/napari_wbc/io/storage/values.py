"""Frozen dataclasses as JSON, and back."""

import json
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from pydantic import TypeAdapter, ValidationError

T = TypeVar("T")


def to_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, default=_plain, indent=indent)


def from_plain(kind: type[T], plain: object) -> T:
    """Build a value from what `json.loads` gave. ValueError names the first part that is wrong."""
    try:
        value: T = _adapter(cast(Any, kind)).validate_python(plain)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise ValueError(f"{where}: {first['msg'].removeprefix('Value error, ')}") from None
    return value


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _plain(value: object) -> object:
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value.item() if isinstance(value, np.generic) else str(value)  # A time, path or point.
