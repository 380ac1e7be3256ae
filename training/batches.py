"""Draw training examples, and augment each one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import cv2
import laboratories
import numpy as np
import scenes
import smudges
from examples import DEBRIS, RBC_PX, RED_CELL, RENDERED, SIDE_PX, UNTYPED, Examples
from numpy.random import Generator
from numpy.typing import NDArray
from scenes import Scene

from napari_wbc.segmentation.network.crops import CROP_PX, CROP_RBC_PX
from napari_wbc.segmentation.network.head import CLASSES, TYPES
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.segmentation.survey.glass import optical_density
from napari_wbc.segmentation.survey.scale import WBC_DIAMETER
from napari_wbc.types import RGB, CellType

# The share of a batch that goes to what is not a typed cell.
_SHARES = {RED_CELL: 0.08, DEBRIS: 0.012, "platelet": 0.04, UNTYPED: 0.003}
_RENDERED_SHARE = 0.03
# A large group is drawn more often than a small one, but far less than in proportion.
_SIZE_POWER = 0.6
# How often a cell of each type is made into a smudge cell.
_SMUDGED = {
    CellType.LYMPHOCYTE: 0.13,
    CellType.MONOCYTE: 0.15,
    CellType.BLAST: 0.13,
    CellType.IMMATURE_GRANULOCYTE: 0.13,
    CellType.NEUTROPHIL: 0.06,
    CellType.EOSINOPHIL: 0.03,
}
# In `Sample.log_prior`, the weight of all laboratories' class shares against the example's own.
_POOLED_PRIOR = 0.2


@dataclass(frozen=True)
class Sample:
    """An augmented crop, and all that is known about it."""

    rgb: RGB
    masks: Gray
    trusted: NDArray[np.bool_]
    answers: Gray
    """1 for each class that would be a right answer."""
    log_prior: Gray
    """The classes' shares in its laboratory, which are added to the logits in training.

    A network then gains little by recognising that a crop is from a laboratory with no blasts.
    """


class Sampler:
    """Draws from all laboratories but those that are `left_out`.

    With `hard_cases` it adds what lies nearest to the line between a nucleated cell and none:
    polychromatic red cells, and the smallest nucleated ones.
    """

    def __init__(
        self, examples: Examples, left_out: Collection[str] = (), *, hard_cases: bool = False
    ) -> None:
        self._hard_cases = hard_cases
        self.examples = examples
        self.used = ~np.isin(examples.source, list(left_out))
        self._nucleated = np.isin(examples.kind, (*TYPES, UNTYPED))
        odds = _odds(examples, self.used)
        if hard_cases:
            odds[examples.kind == RED_CELL] *= 2
        self._odds = np.cumsum(odds)
        self._colors = np.array([self._stain(index) for index in range(len(examples.kind))])
        real = self.used & (examples.source != RENDERED)
        self._red_cells = np.flatnonzero(real & (examples.kind == RED_CELL))
        outlined = self._nucleated & examples.trusted.all(axis=1)
        self._platelets = np.flatnonzero((examples.kind == "platelet") & examples.trusted[:, 1])
        self._outlined = {
            source: np.flatnonzero(outlined & (examples.source == source))
            for source in np.unique(examples.source[outlined]).tolist()
        }
        self._laboratories = np.unique(
            examples.source[outlined & real & (examples.kind != UNTYPED)]
        ).tolist()
        neutrophils = outlined & (examples.kind == CellType.NEUTROPHIL)
        self._details = {
            source: self._detail(np.flatnonzero(neutrophils & (examples.source == source)))
            for source in np.unique(examples.source[neutrophils & self.used]).tolist()
        }
        self._log_priors = _log_priors(examples, odds)

    def draw(self, count: int, rng: Generator, mild_share: float = 0.3) -> list[Sample]:
        chosen = np.searchsorted(self._odds, rng.random(count) * self._odds[-1])
        return [self.augmented(int(index), rng, mild_share) for index in chosen]

    def plain(self, index: int) -> RGB:
        """The example as the product would see it."""
        side = round(SIDE_PX * CROP_RBC_PX / RBC_PX / 2) * 2
        rgb = cv2.resize(self.examples.rgb[index], (side, side))
        margin = (side - CROP_PX) // 2
        return np.asarray(rgb[margin:-margin, margin:-margin], np.uint8)

    def augmented(
        self,
        index: int,
        rng: Generator,
        mild_share: float = 0.3,
        smudger: smudges.Smudger | None = None,
    ) -> Sample:
        """The example in other surroundings and another laboratory.

        It is changed only a little with the probability `mild_share`.
        """
        kind, source = str(self.examples.kind[index]), str(self.examples.source[index])
        trusted = self.examples.trusted[index]
        strength = 0.3 if rng.random() < mild_share else 1.0
        if smudger is None and trusted.all() and rng.random() < _SMUDGED.get(kind, 0):
            smudger = smudges.FOR_TRAINING[rng.integers(len(smudges.FOR_TRAINING))]
        if smudger is not None:
            scene, kind = self._scene(index, rng), CellType.SMUDGE
            smudger(scene, rng)
        elif kind == RED_CELL:
            scene = self._red_cell(index, rng)
        elif kind == "platelet":
            scene = self._platelet(index, rng)
        elif self._nucleated[index] and trusted[1]:
            scene = self._white_cell(index, strength, rng)
        else:
            scene = self._scene(index, rng)
        if self._nucleated[index] and trusted[1]:
            for _ in range(rng.choice(4, p=(0.82, 0.1, 0.05, 0.03))):
                neighbor = rng.choice(self._outlined[source])
                scenes.add_neighbor(scene, self._scene(neighbor, rng), rng)

        laboratory = rng.choice(self._laboratories)
        if source in self._details and rng.random() < 0.7 * strength:
            # The sharpest laboratory is as far from the rest as they are from each other.
            sharpest = np.max(list(self._details.values()), axis=0)
            wanted = sharpest if rng.random() < 0.35 else self._details.get(laboratory, sharpest)
            gains = wanted / self._details[source] * np.exp(rng.normal(0, 0.2))
            laboratories.resharpen(scene, gains.clip(0.2, 6).astype(np.float32), rng)
        other = rng.choice(self._outlined[laboratory]) if self._nucleated[index] else index
        laboratories.restain(scene, self._colors[index], self._colors[other], strength, rng)
        if rng.random() < (0.25 if kind == RED_CELL else 0.1):
            scenes.cut_off(scene, rng)
        rgb = laboratories.photograph(scene, strength, rng)
        masks = np.array([scene.nucleus, scene.cell])
        return Sample(rgb, masks, trusted, answers(kind), self._log_priors[source])

    def _white_cell(self, index: int, strength: float, rng: Generator) -> Scene:
        kind, has_nucleus = self.examples.kind[index], self.examples.trusted[index, 0]
        # The sets hold few large lymphocytes, small blasts or small nucleated red cells.
        least, most = {"lymphocyte": (1, 1.25), "blast": (0.7, 1), "nrbc": (0.75, 1)}.get(
            kind, (1, 1)
        )
        zoom = rng.uniform(least, most) if rng.random() < 0.3 * strength else 1.0
        if self._hard_cases and kind == CellType.NRBC and rng.random() < 0.3:
            zoom = rng.uniform(0.6, 0.8)
        alone = kind not in (CellType.BLAST, CellType.NRBC) or rng.random() < 0.4
        alone = alone and rng.random() < 0.25 * strength
        if alone and rng.random() < 0.75:  # With no red cell in view, the product measures this.
            diameter_px = 2 * np.sqrt(self.examples.masks[index, ..., 1].sum() / 255 / np.pi)
            zoom = WBC_DIAMETER * RBC_PX / max(diameter_px, 0.8 * RBC_PX)
        scene = self._scene(index, rng, zoom, strength)
        if has_nucleus and rng.random() < 0.35 * strength:
            scenes.spread_cytoplasm(scene, 2.0 if kind == CellType.LYMPHOCYTE else 0.9, rng)
        if has_nucleus and kind == CellType.BLAST and rng.random() < 0.25:
            scenes.fold_nucleus(scene, rng)
        if has_nucleus and kind == CellType.NRBC and rng.random() < 0.5:
            scenes.mature_erythroblast(scene, self._colors[index, 1], rng)
        if has_nucleus and kind == CellType.NEUTROPHIL and rng.random() < 0.25 * strength:
            scenes.add_toxic_granules(scene, rng)
        if kind == CellType.BASOPHIL and rng.random() < 0.35 * strength:
            scenes.coarsen_granules(scene, rng)
        if rng.random() < 0.3 * strength:
            scenes.warp(scene, rng.uniform(0.5, 2.2), rng)
        if rng.random() < 0.8:
            laboratories.restain_parts(scene, strength, rng)
        if alone:
            scenes.clear_surroundings(scene, rng)
        elif rng.random() < 0.35 * strength:
            scenes.lay_among(scene, self._scene(rng.choice(self._red_cells), rng))
        return scene

    def _red_cell(self, index: int, rng: Generator) -> Scene:
        """A red cell that could be taken for a white one, or dirt among red cells."""
        if self._hard_cases and rng.random() < 0.3:
            scene = self._scene(index, rng, rng.uniform(1, 1.5))
            scenes.make_polychromatic(scene, rng)
            return scene
        if rng.random() < 0.25:
            scene = self._scene(index, rng)
            scenes.add_dirt(scene, rng)
            return scene
        # Dark red cells that are taken for white ones give a scale that enlarges them.
        is_enlarged = rng.random() < 0.3
        scene = self._scene(index, rng, WBC_DIAMETER if is_enlarged else 1.0)
        if rng.random() < 0.3:
            scenes.crenate(scene, rng)
        if is_enlarged or rng.random() < 0.6:
            scenes.darken_red_cells(scene, rng, only_middle=not is_enlarged and rng.random() < 0.3)
        if rng.random() < 0.45:
            scenes.add_parasites(scene, rng)
        if rng.random() < 0.3 * is_enlarged:
            scenes.clear_surroundings(scene, rng)
        return scene

    def _platelet(self, index: int, rng: Generator) -> Scene:
        scene = self._scene(index, rng)
        if self.examples.trusted[index, 1] and rng.random() < 0.4:
            platelets = [self._scene(other, rng) for other in rng.choice(self._platelets, 3)]
            scenes.clump_platelets(scene, platelets, rng)
        return scene

    def _scene(self, index: int, rng: Generator, zoom: float = 1.0, strength: float = 1.0) -> Scene:
        """Turned, mirrored, and off in scale and position as a candidate can be."""
        masks = self.examples.masks[index]
        error = rng.uniform(-0.3, 0.3) if rng.random() < 0.4 * strength else rng.normal(0, 0.06)
        zoom *= CROP_RBC_PX / RBC_PX * np.exp(error)
        center = (SIDE_PX - 1) / 2 + rng.normal(0, 0.07 * RBC_PX, 2)
        if rng.random() < 0.12 and (lobes := cv2.findNonZero(masks[..., 0] // 128)) is not None:
            center = rng.choice(lobes.reshape(-1, 2)).astype(float)
        turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), zoom)[:, :2]
        stretch = np.exp(rng.normal(0, 0.035))
        turn = turn * [[stretch * rng.choice([-1, 1])], [1 / stretch]]
        warp = np.column_stack([turn, (CROP_PX - 1) / 2 - turn @ center])
        rgb = cv2.warpAffine(self.examples.rgb[index], warp, (CROP_PX,) * 2, borderValue=(232,) * 3)
        nucleus, cell = cv2.split(cv2.warpAffine(masks, warp, (CROP_PX,) * 2))
        return Scene(optical_density(rgb), nucleus / np.float32(255), cell / np.float32(255))

    def _stain(self, index: int) -> Gray:
        """The density of the example's nucleus, and of the red cells round it."""
        density = optical_density(np.ascontiguousarray(self.examples.rgb[index, ::5, ::5]))
        nucleus, cell = np.moveaxis(self.examples.masks[index, ::5, ::5] > 128, -1, 0)
        red = ~cell & (density[..., 1] > 0.1)
        usual = (np.array([0.8, 1.5, 0.3]), np.array([0.2, 0.35, 0.2]))
        return np.array(
            [
                np.median(density[m], axis=0) if m.any() else u
                for m, u in zip((nucleus, red), usual, strict=True)
            ]
        )

    def _detail(self, neutrophils: NDArray[np.intp]) -> Gray:
        """A laboratory's sharpness, measured on its neutrophils, which every set has."""
        rng = np.random.default_rng(0)
        details = [laboratories.detail(self._scene(index, rng)) for index in neutrophils[:100]]
        return np.asarray(np.nanmedian(details, axis=0))


def answers(kind: str) -> Gray:
    """An untyped white cell may be any type, and debris may be a platelet."""
    right = {UNTYPED: TYPES, RED_CELL: ("other",), DEBRIS: CLASSES[len(TYPES) :]}
    return np.isin(CLASSES, right.get(kind, (kind,))).astype(np.float32)


def stacked(samples: Sequence[Sample], field: str) -> NDArray[np.generic]:
    return np.array([getattr(sample, field) for sample in samples])


def _odds(examples: Examples, used: NDArray[np.bool_]) -> NDArray[np.float64]:
    names = np.char.add(examples.source, examples.kind)
    _, groups, sizes = np.unique(names, return_inverse=True, return_counts=True)
    odds = used * sizes[groups] ** (_SIZE_POWER - 1)
    odds[examples.kind == CellType.BLAST] *= 1.5  # Only two sets have any.
    pools = [(examples.kind == kind, share) for kind, share in _SHARES.items()]
    pools.append(((examples.source == RENDERED) & (examples.kind != DEBRIS), _RENDERED_SHARE))
    pools.append((~np.any([pool for pool, _ in pools], axis=0), 1 - sum(s for _, s in pools)))
    for pool, share in pools:
        odds[pool] *= share / max(odds[pool].sum(), 1e-9)
    return np.asarray(odds)


def _log_priors(examples: Examples, odds: NDArray[np.float64]) -> dict[str, Gray]:
    """How often each class is drawn from each laboratory, smoothed by `_POOLED_PRIOR`."""
    rows = {kind: answers(kind) / answers(kind).sum() for kind in np.unique(examples.kind)}
    classes = np.array([rows[kind] for kind in examples.kind])
    smudged = examples.trusted.all(axis=1) * [_SMUDGED.get(kind, 0) for kind in examples.kind]
    classes += smudged[:, None] * (answers(CellType.SMUDGE) - classes)

    def shares(among: NDArray[np.bool_]) -> Gray:
        return np.asarray((odds * among) @ classes / max((odds * among).sum(), 1e-9))

    pooled = _POOLED_PRIOR * shares(odds > 0) + 1e-6
    return {
        source: np.log(pooled + (1 - _POOLED_PRIOR) * shares(examples.source == source), dtype="f4")
        for source in np.unique(examples.source).tolist()
    }
