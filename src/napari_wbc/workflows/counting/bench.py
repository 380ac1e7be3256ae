"""The count in hand."""

from typing import Any


class Bench:
    count: Any = None

    def __init__(self, session: Any) -> None: ...

    def see(self, frame: Any, result: Any, origin: Any) -> Any:
        return result

    def close(self) -> None: ...
