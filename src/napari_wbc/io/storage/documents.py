"""Settings as JSON files, each with its format version."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from napari_wbc.io.storage.atomic import replacing
from napari_wbc.io.storage.values import from_plain, to_json

T = TypeVar("T")


@dataclass(frozen=True)
class Document(Generic[T]):
    """A kind of JSON file, which holds one dataclass."""

    kind: type[T]
    version: int
    hand_edited: bool = False
    """Whether people type in it, so that an unknown key is a slip to be named."""

    def load(self, path: Path) -> T | None:
        """None where there is no file. ValueError for one that cannot be read or understood."""
        try:
            stored = json.loads(path.read_bytes())
            if not isinstance(stored, dict):
                raise ValueError("they are not a JSON object")
            if from_plain(int, stored.pop("format", self.version)) > self.version:
                raise ValueError("a newer napari-wbc wrote them")
            return from_plain(self.kind, stored, forbid_extra=self.hand_edited)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise ValueError(
                f"{path}: The settings cannot be read ({cause}); mend the file, or delete it."
            ) from None

    def save(self, path: Path, value: T) -> None:
        with replacing(path) as draft:
            draft.write_text(to_json({"format": self.version, **vars(value)}, indent=2))
