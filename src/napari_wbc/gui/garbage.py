"""When garbage is collected. A full collection takes as long as adding a layer, so never both."""

import gc
from collections.abc import Callable
from functools import cache

from qtpy.QtCore import QTimer

# Longer than any one step of adding layers.
HOLD_MS = 250
# Layers are often deleted several at a time.
SOON_MS = 500


def hold_collection() -> None:
    """Until the window has been left in peace for a moment."""
    timer = _timer(gc.enable)
    if gc.isenabled() or timer.isActive():
        gc.disable()
        timer.start(HOLD_MS)


def release_collection() -> None:
    """At once, since the event loop may be about to end."""
    if (timer := _timer(gc.enable)).isActive():
        timer.stop()
        gc.enable()


def collect_soon() -> None:
    """A deleted layer is in a reference cycle, with its pixels and textures."""
    _timer(_collect).start(SOON_MS)


def _collect() -> None:
    if _timer(gc.enable).isActive():
        collect_soon()
    else:
        gc.collect()


@cache
def _timer(action: Callable[[], None]) -> QTimer:
    timer = QTimer()
    timer.setSingleShot(True)
    timer.timeout.connect(action)
    return timer
