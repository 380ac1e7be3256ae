"""Which weights made a call."""

import hashlib
from functools import cache

from napari_wbc.segmentation.network.runtime import WEIGHTS


@cache
def model_version() -> str:
    """A digest of the cell network. Embeddings compare only where it is the same."""
    weights = b"".join((WEIGHTS / name).read_bytes() for name in ("cells.onnx", "typing.npz"))
    return hashlib.sha256(weights).hexdigest()[:12]
