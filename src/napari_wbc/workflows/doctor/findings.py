"""What the doctor says."""

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    OK = "ok"
    NOTE = "note"
    """It works, but could work better, or could not be checked."""
    FAILED = "FAILED"


@dataclass(frozen=True)
class Finding:
    check: str
    verdict: Verdict
    text: str
    fix: str = ""
