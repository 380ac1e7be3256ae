"""Masks that were painted, or made by another tool, as a pair of label images like ours."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_wbc.segmentation import shapes


def matching_labels(
    nucleus: ArrayLike, cytoplasm: ArrayLike, shape: tuple[int, ...]
) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
    """Two label images that do not overlap, and give a cell one id in both."""
    nuclei, cytoplasms = (
        _checked(nucleus, "nucleus", shape),
        _checked(cytoplasm, "cytoplasm", shape),
    )
    cytoplasms = np.where(nuclei > 0, 0, cytoplasms)
    plain = _is_binary(nuclei), _is_binary(cytoplasms)
    if not any(plain):
        return nuclei, cytoplasms
    bodies = shapes.as_mask((nuclei > 0) | (cytoplasms > 0))
    ids: NDArray[np.integer]
    if all(plain):
        patches, _ = shapes.components(bodies)
        # A crumb of cytoplasm beside the only cell is that cell's.
        ids = bodies if len(np.unique(patches[nuclei > 0])) == 1 else patches
    else:
        # The mask with ids lends them to the other.
        labeled = cytoplasms if plain[0] else nuclei
        names, markers = np.unique(np.append(labeled, labeled.dtype.type(0)), return_inverse=True)
        flooded = shapes.watershed(markers[:-1].reshape(shape).astype(np.int32), bodies)
        patches, _ = shapes.components(bodies & (flooded == 0))
        ids = names.astype(np.int64)[flooded] + np.where(patches, patches + np.int64(names[-1]), 0)
    return ids * (nuclei > 0), ids * (cytoplasms > 0)


def cell_regions(
    nuclei: NDArray[np.integer], cytoplasms: NDArray[np.integer]
) -> dict[int, tuple[slice, slice]]:
    """The box round each id, in rising order of id."""
    rows, cols = np.nonzero((nuclei > 0) | (cytoplasms > 0))
    owners = np.maximum(
        nuclei[rows, cols].astype(np.int64), cytoplasms[rows, cols].astype(np.int64)
    )
    order = np.argsort(owners, kind="stable")
    labels, starts = np.unique(owners[order], return_index=True)
    return {
        int(label): np.s_[int(r.min()) : int(r.max()) + 1, int(c.min()) : int(c.max()) + 1]
        for label, r, c in zip(
            labels,
            np.split(rows[order], starts)[1:],
            np.split(cols[order], starts)[1:],
            strict=True,
        )
    }


def _checked(mask: ArrayLike, name: str, shape: tuple[int, ...]) -> NDArray[np.integer]:
    labels = np.asarray(mask)
    if labels.shape != shape:
        raise ValueError(f"The {name} mask has shape {labels.shape}, but the image has {shape}.")
    if labels.dtype == bool:
        return labels.astype(np.uint8)
    if labels.dtype.kind not in "iu" or labels.min() < 0:
        raise ValueError(f"The {name} mask must be boolean, or integer ids from 0 upwards.")
    return labels


def _is_binary(labels: NDArray[np.integer]) -> bool:
    """All 1, or all 255 as a picture saves it."""
    top = labels.max()
    return bool(top <= 1 or (top == 255 and not ((labels > 0) & (labels < top)).any()))
