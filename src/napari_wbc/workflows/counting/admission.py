"""Which frames belong to a count: those of one slide, real or simulated, by one method."""

from napari_wbc.counting.differential import Differential
from napari_wbc.counting.observation import Observation
from napari_wbc.workflows.analysis import Result
from napari_wbc.workflows.origin import Origin


class Admission:
    """It also keeps the count's details in step with the frames that it lets in."""

    def __init__(self, differential: Differential) -> None:
        self._differential = differential
        self._source: object = None

    def objection(self, result: Result, origin: Origin) -> Observation | None:
        """Why this frame must not be counted, if it must not."""
        details = self._differential.details
        if details.simulated and not origin.simulated:
            return _warning("This count is of the simulated smear; start the next slide.")
        other_method = details.method not in ("", result.method)
        other_source = self._source not in (None, _source(origin))
        faked = origin.simulated and not details.simulated
        if not (faked or other_method or other_source) or not self._differential.everything:
            return None
        if faked:
            return _warning("This count is of a real slide, and takes no simulated cells.")
        if other_method:
            return _warning(
                f"This count uses the method {details.method}; choose it again,"
                " or start the next slide."
            )
        return Observation(message="The source has changed. Is this the same slide?", asking=True)

    def admit(self, result: Result, origin: Origin) -> None:
        self._source = _source(origin)
        details = self._differential.details
        size_um = result.pixel_size_um
        words = (origin.name, origin.objective, size_um and f"{size_um:.3g} µm a pixel")
        optics = ", ".join(word for word in words if word)
        if f"; {optics}; " in f"; {details.optics}; ":
            optics = details.optics
        elif details.optics:
            optics = f"{details.optics}; {optics}"
        now = {"optics": optics, "method": str(result.method), "simulated": origin.simulated}
        if any(getattr(details, name) != value for name, value in now.items()):
            self._differential.edit(**now)

    def same_slide(self) -> None:
        """Whichever source comes next shows this count's slide."""
        self._source = None


def _source(origin: Origin) -> object:
    return origin.source or origin.name


def _warning(message: str) -> Observation:
    return Observation(message=message, missing_slide=True)
