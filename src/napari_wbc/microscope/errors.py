"""Micro-Manager's errors as one sentence."""

from collections.abc import Iterator
from contextlib import contextmanager


class MicroscopeError(RuntimeError):
    """The microscope cannot do what was asked. The message is one sentence for the user."""


class DeviceError(MicroscopeError):
    """A device has failed. After a pulled cable, only opening it afresh brings it back."""


@contextmanager
def blaming(device: str) -> Iterator[None]:
    """Name the device in whatever its adapter raises."""
    try:
        yield
    except MicroscopeError:
        raise
    except Exception as error:
        raise DeviceError(
            f"The {device} failed ({first_cause(error) or type(error).__name__}); check its cable"
            " and its power, then start again."
        ) from error


def first_cause(error: BaseException) -> str:
    """What the device itself said, on one line, from under the layers that wrapped it."""
    while error.__cause__ is not None:
        error = error.__cause__
    return " ".join(str(error).split()).rstrip(".")
