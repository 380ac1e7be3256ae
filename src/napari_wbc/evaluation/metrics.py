"""How well one mask agrees with another, and figures that carry their counts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

Mask: TypeAlias = NDArray[np.bool_]
ErrorName: TypeAlias = Literal["over_rate", "under_rate", "error_rate", "hausdorff_px", "rde_px"]

NO_FIGURE = "-"


@dataclass(frozen=True)
class Share:
    """So many out of so many. Its value is NaN out of none."""

    count: int
    total: int

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> Self:
        outcomes = list(outcomes)
        return cls(sum(outcomes), len(outcomes))

    @classmethod
    def pooled(cls, shares: Iterable["Share"]) -> Self:
        shares = list(shares)
        return cls(sum(share.count for share in shares), sum(share.total for share in shares))

    @property
    def value(self) -> float:
        return self.count / self.total if self.total else math.nan

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.count}/{self.total})" if self.total else NO_FIGURE


@dataclass(frozen=True)
class Mean:
    """The mean of `total` values; NaN of none."""

    value: float
    total: int

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        values = list(values)
        return cls(math.fsum(values) / len(values) if values else math.nan, len(values))

    def __str__(self) -> str:
        return f"{self.value:.3f} (n={self.total})" if self.total else NO_FIGURE


@dataclass(frozen=True)
class OutlineErrors:
    """Zhang's errors of one cell, with D pixels rightly found, Q missed and U extra."""

    over_rate: float
    """OR = Q / (U + D)."""
    under_rate: float
    """UR = U / (U + D)."""
    error_rate: float
    """ER = (Q + U) / D."""
    hausdorff_px: float
    """The farthest that a pixel of either outline lies from the other outline."""
    rde_px: float
    """The root mean square of those distances, averaged over the two directions."""


def dice(found: Mask, true: Mask) -> float:
    """Twice the overlap over the sum of the areas; 1 where both are empty."""
    areas = int(np.count_nonzero(found) + np.count_nonzero(true))
    return 2 * int(np.count_nonzero(found & true)) / areas if areas else 1.0


def outline_errors(found: Mask, true: Mask) -> OutlineErrors:
    """The errors of two masks, which must overlap."""
    right, missed, extra = (
        int(mask.sum()) for mask in (found & true, true & ~found, found & ~true)
    )
    ours, theirs = np.argwhere(outline(found)), np.argwhere(outline(true))
    distances = KDTree(theirs).query(ours)[0], KDTree(ours).query(theirs)[0]
    return OutlineErrors(
        over_rate=missed / (extra + right),
        under_rate=extra / (extra + right),
        error_rate=(missed + extra) / right,
        hausdorff_px=float(max(each.max() for each in distances)),
        rde_px=sum(math.sqrt(np.mean(each**2)) for each in distances) / 2,
    )


def outline(mask: Mask) -> Mask:
    """The pixels of a mask that have a side on its outside."""
    inside: Mask = ndimage.binary_erosion(mask)
    return mask & ~inside
