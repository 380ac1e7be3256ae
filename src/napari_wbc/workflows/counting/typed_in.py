"""Figures as people type them, with a decimal point or a comma."""

import re
import unicodedata

_NUMBER = r"(\d+(?:[.,]\d*)?|[.,]\d+)"
_LENGTH = rf"({_NUMBER}(?:e[-+]?\d\d?)?)\s*(|[uµμ]m|microns?|nm|mm)(?:\s*/\s*(?:px|pixel))?"
_UM_IN = {"nm": 1e-3, "mm": 1e3}


def white_count(text: str) -> float | None:
    """The analyser's count in 10⁹/L; None for an empty text."""
    if not (text := _plain(text)):
        return None
    if not re.fullmatch(_NUMBER, text):
        raise ValueError(
            f"The white-cell count must be a number in 10⁹/L, such as 7.2, not {text}."
        )
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        raise ValueError(f"{text} may be a count for each µL; give it in 10⁹/L, such as 7.2.")
    return _value(text)


def limits(text: str) -> tuple[float, float] | None:
    """A reference interval in per cent; None for an empty text."""
    if not (text := _plain(text).replace("%", "").strip()):
        return None
    if match := re.fullmatch(rf"(?:{_NUMBER}\s*(?:[-–—− ]|to)|<=?|≤)\s*{_NUMBER}", text):
        return _value(match[1] or "0"), _value(match[2])
    raise ValueError(f"A reference interval must be two numbers, such as 43-72, not {text}.")


def typed_um(text: str) -> float:
    """A length as people type it. No pixel or micrometer is long enough for a thousands comma.

    >>> typed_um("0,11"), typed_um(" 110 nm "), typed_um("0.05mm")
    (0.11, 0.11, 50.0)
    """
    found = re.fullmatch(_LENGTH, _plain(text).lower())
    if not found or not (number := _value(found[1])):
        raise ValueError(f"“{text.strip()}” is not a length; type a number of µm, such as 0.11.")
    return number * _UM_IN.get(found[3], 1)


def seconds(text: str) -> float:
    """A time of a second or more."""
    if not re.fullmatch(_NUMBER, text := _plain(text)) or _value(text) < 1:
        raise ValueError(f"A time must be a number of seconds, 1 or more, not {text}.")
    return _value(text)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip()


def _value(number: str) -> float:
    return float(number.replace(",", "."))
