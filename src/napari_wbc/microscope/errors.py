"""Micro-Manager's errors as one sentence."""


class MicroscopeError(RuntimeError):
    """The microscope cannot do what was asked. The message is one sentence for the user."""


def first_cause(error: BaseException) -> str:
    """What the device itself said, on one line, from under the layers that wrapped it."""
    while error.__cause__ is not None:
        error = error.__cause__
    return " ".join(str(error).split()).rstrip(".")
