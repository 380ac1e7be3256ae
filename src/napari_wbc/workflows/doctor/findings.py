"""What the doctor says."""

from dataclasses import dataclass
from enum import StrEnum

FINISHED = "finishing"
"""The child process's last line. A driver may end a process with any exit code, 0 too."""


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
