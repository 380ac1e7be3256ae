"""File names from what people type."""

import hashlib
import re
import unicodedata

from napari_wbc.counting.details import Details

MAX_STEM_LENGTH = 48
"""At four bytes a letter this leaves room for a date, within every file system's 255."""


def safe_stem(text: str) -> str:
    """The letters and digits of any script, with a hyphen for whatever lay between them."""
    kept = (
        letter if unicodedata.category(letter)[0] in "LMN" else "-"
        for letter in unicodedata.normalize("NFC", text)
    )
    return re.sub("-+", "-", "".join(kept)).lstrip("-")[:MAX_STEM_LENGTH].rstrip("-")


def allowed_stem(text: str) -> str:
    """The text as it is, less what Windows forbids: for a name that a person will confirm."""
    return re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", text)


def distinct_stem(name: str, identity: str) -> str:
    """The digest keeps apart things whose names are alike in all that a file's name can hold."""
    digest = hashlib.sha256(identity.encode(errors="backslashreplace")).hexdigest()[:8]
    return f"{safe_stem(name)}_{digest}"


def folded(name: str) -> str:
    """Equal for names that Windows or macOS take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def slide_stem(details: Details) -> str:
    """The time comes first, so that slides sort by it and none is called CON or NUL."""
    return f"{details.started:%Y-%m-%d_%H%M%S}_{safe_stem(details.name) or 'slide'}"
