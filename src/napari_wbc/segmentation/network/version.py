"""Which weights made a prediction."""

import hashlib
from functools import cache

from napari_wbc.segmentation.network.runtime import WEIGHTS


@cache
def model_version() -> str:
    """A digest of both networks. Embeddings compare only where it is the same."""
    # Each head is fitted to its network's embeddings, so it changes whenever the network does.
    heads = b"".join(path.read_bytes() for path in sorted(WEIGHTS.glob("*.npz")))
    return hashlib.sha256(heads).hexdigest()[:12]
