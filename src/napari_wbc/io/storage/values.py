"""Frozen dataclasses as JSON, and back."""

import json
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from pydantic import TypeAdapter, ValidationError

T = TypeVar("T")

_UNKNOWN_KEY = "unexpected_keyword_argument"


def to_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, default=_plain, indent=indent)


def from_plain(kind: type[T], plain: object, *, forbid_extra: bool = False) -> T:
    """Build a value from what `json.loads` gave. ValueError names the first part that is wrong."""
    try:
        adapter = _adapter(cast(Any, kind))
        value: T = adapter.validate_python(plain, extra="forbid" if forbid_extra else None)
    except ValidationError as error:
        # A misspelt key is also a missing one, and its spelling says more.
        first = max(error.errors(), key=lambda each: each["type"] == _UNKNOWN_KEY)
        where, why = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        if first["type"] == _UNKNOWN_KEY:
            why = "there is no such setting"
        raise ValueError(f"{where}: {why}" if where else why) from None
    return value


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _plain(value: object) -> object:
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value.item() if isinstance(value, np.generic) else str(value)  # A time, path or point.
