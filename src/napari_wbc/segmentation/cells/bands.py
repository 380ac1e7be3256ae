"""Label a large image in overlapping bands, on several cores."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from napari_wbc.segmentation.compiled import compiled
from napari_wbc.segmentation.runs import runs_of
from napari_wbc.segmentation.shapes import Ids
from napari_wbc.segmentation.threads import in_parallel

# About 800 red cells. Fewer take no longer than the white cells beside them.
_BAND_PX = 450_000


def count_bands(shape: tuple[int, int], reach_px: int) -> int:
    """One, or an even number, which two cores finish together."""
    return max(1, min(shape[0] * shape[1] // _BAND_PX, shape[0] // (4 * reach_px)) // 2 * 2)


def label_in_bands(label: Callable[[slice], Ids], shape: tuple[int, int], reach_px: int) -> Ids:
    """`label` gives the ids in some rows. No region may depend on rows over `reach_px` away."""
    if (bands := count_bands(shape, reach_px)) == 1:
        return label(np.s_[:])
    cores = list(pairwise(shape[0] * band // bands for band in range(bands + 1)))
    spans = [np.s_[max(top - reach_px, 0) : bottom + reach_px] for top, bottom in cores]
    ids, count = np.zeros(shape, np.int32), 0
    for (top, bottom), span, part in zip(cores, spans, in_parallel(label, spans), strict=True):
        count = _adopt(ids[span], part, top - span.start, bottom - span.start, count)
    return ids


@compiled
def _adopt(ids: Ids, part: Ids, top: int, bottom: int, count: int) -> int:
    """Copy the regions that begin between two rows, with ids after `count`. Gives the last id."""
    new_ids = np.full(part.max() + 1, -1, np.int32)
    for row, start, stop, old in runs_of(part):
        if new_ids[old] < 0:
            count += top <= row < bottom
            new_ids[old] = count if top <= row < bottom else 0
        if new_ids[old]:
            ids[row, start:stop] = new_ids[old]
    return count
