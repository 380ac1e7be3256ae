"""Draw examples, and make each one look new."""

from dataclasses import dataclass

import cv2
import laboratories
import numpy as np
import scenes
from examples import DEBRIS, RBC_PX, RED_CELL, RENDERED, SIDE_PX, UNTYPED, Examples
from numpy.random import Generator
from numpy.typing import NDArray
from scenes import Scene

from napari_wbc.segmentation.network.crops import CROP_PX, CROP_RBC_PX, network_input
from napari_wbc.segmentation.network.typing_layer import TYPES
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.segmentation.survey.glass import optical_density
from napari_wbc.segmentation.survey.scale import WBC_DIAMETER
from napari_wbc.types import RGB

CLASSES = (*(kind.value for kind in TYPES), "platelet", "other")
# The share of a batch that goes to what is not a nucleated cell.
_SHARES = {RED_CELL: 0.07, DEBRIS: 0.012, "platelet": 0.035, UNTYPED: 0.003}
_RENDERED_SHARE, _SMUDGE_SHARE = 0.03, 0.02
# A large group is drawn more often than a small one, but far less than in proportion.
_SIZE_POWER = 0.6


@dataclass(frozen=True)
class Sample:
    rgb: RGB
    masks: Gray
    trusted: NDArray[np.bool_]
    answers: Gray
    """1 for each class that would be a right answer."""
    smudged: bool = False


class Sampler:
    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self.nucleated = np.isin(examples.kind, (*CLASSES[: len(TYPES)], UNTYPED))
        self._outlined = np.flatnonzero(self.nucleated & examples.trusted[:, 1])
        self._odds = np.cumsum(_odds(examples))
        self._colors = np.array([self._stain(index) for index in range(len(examples.kind))])
        self._red_cells = {
            source: np.flatnonzero((examples.source == source) & (examples.kind == RED_CELL))
            for source in np.unique(examples.source).tolist()
        }
        self._by_source = {
            source: self._outlined[examples.source[self._outlined] == source]
            for source in np.unique(examples.source[self._outlined]).tolist()
        }

    def batch(
        self, size: int, mild_share: float, rng: Generator
    ) -> tuple[NDArray[np.generic], ...]:
        """Inputs, masks, which masks to trust, right answers, and which cells are smudged."""
        chosen = np.searchsorted(self._odds, rng.random(size) * self._odds[-1])
        samples = [self.disturbed(int(index), rng, mild_share) for index in chosen]
        parts = [(network_input(s.rgb), s.masks, s.trusted, s.answers, s.smudged) for s in samples]
        return tuple(np.array(part) for part in zip(*parts, strict=True))

    def share(self, kind: str) -> float:
        """How often this kind is drawn."""
        return float(
            np.diff(self._odds, prepend=0)[self.examples.kind == kind].sum() / self._odds[-1]
        )

    def plain(self, index: int) -> RGB:
        """The example as the product would see it."""
        side = round(SIDE_PX * CROP_RBC_PX / RBC_PX / 2) * 2
        rgb = cv2.resize(self.examples.rgb[index], (side, side))
        margin = (side - CROP_PX) // 2
        return rgb[margin:-margin, margin:-margin]

    def disturbed(self, index: int, rng: Generator, mild_share: float = 0.3) -> Sample:
        kind, trusted = self.examples.kind[index], self.examples.trusted[index]
        strength = 0.3 if rng.random() < mild_share else 1.0
        alone = self.nucleated[index] and trusted[1] and rng.random() < 0.25 * strength
        scene = self._scene(index, rng, own_scale=alone and rng.random() < 0.75)
        smudged = False
        if kind == RED_CELL:
            _disguise(scene, rng)
        elif self.nucleated[index] and trusted[1]:
            smudged = rng.random() < _SMUDGE_SHARE
            if smudged:
                scenes.smudge(scene, rng)
            elif trusted[0] and rng.random() < 0.35 * strength:
                # The sets hold few of the large lymphocytes that infections bring.
                scenes.spread_cytoplasm(scene, 2.0 if kind == "lymphocyte" else 0.9, rng)
            if rng.random() < 0.8:
                laboratories.restain_parts(scene, strength, rng)
            if alone:
                scenes.clear_surroundings(scene, rng)
            elif len(reds := self._red_cells[self.examples.source[index]]) and rng.random() < 0.25:
                scenes.lay_among(scene, self._scene(rng.choice(reds), rng))
            for _ in range(rng.choice(3, p=(0.86, 0.1, 0.04))):
                neighbor = rng.choice(self._by_source[self.examples.source[index]])
                scenes.add_neighbor(scene, self._scene(neighbor, rng), rng)
        other = rng.choice(self._by_source[rng.choice(list(self._by_source))])
        moves = self._colors[[index, other if self.nucleated[index] else index]]
        laboratories.restain(scene, *moves, strength, rng)
        if rng.random() < 0.12:
            scenes.cut_off(scene, rng)
        rgb = laboratories.photograph(scene, strength, rng)
        return Sample(rgb, np.array([scene.nucleus, scene.cell]), trusted, answers(kind), smudged)

    def _scene(self, index: int, rng: Generator, own_scale: bool = False) -> Scene:
        """Turned, mirrored, and off in scale and position as a candidate can be."""
        masks = self.examples.masks[index]
        zoom = (
            CROP_RBC_PX / RBC_PX * np.exp(rng.choice([rng.normal(0, 0.06), rng.uniform(-0.3, 0.3)]))
        )
        if self.examples.kind[index] == "lymphocyte" and rng.random() < 0.25:
            zoom *= rng.uniform(1, 1.25)
        if own_scale:  # With no red cell in view, the product measures the white cell.
            diameter_px = 2 * np.sqrt(masks[..., 1].sum() / 255 / np.pi)
            zoom *= WBC_DIAMETER * RBC_PX / max(diameter_px, 0.8 * RBC_PX)
        center = (SIDE_PX - 1) / 2 + rng.normal(0, 0.07 * RBC_PX, 2)
        if rng.random() < 0.15 and (lobes := cv2.findNonZero(masks[..., 0] // 128)) is not None:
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
        density = optical_density(np.ascontiguousarray(self.examples.rgb[index, ::4, ::4]))
        nucleus, cell = np.moveaxis(self.examples.masks[index, ::4, ::4] > 128, -1, 0)
        red = ~cell & (density[..., 1] > 0.1)
        usual = (np.array([0.8, 1.5, 0.3]), np.array([0.2, 0.35, 0.2]))
        return np.array(
            [
                np.median(density[m], axis=0) if m.any() else u
                for m, u in zip((nucleus, red), usual, strict=True)
            ]
        )


def answers(kind: str) -> Gray:
    """An untyped white cell may be any type, and debris may be a platelet."""
    right = {UNTYPED: CLASSES[: len(TYPES)], RED_CELL: ("other",), DEBRIS: CLASSES[len(TYPES) :]}
    return np.isin(CLASSES, right.get(kind, (kind,))).astype(np.float32)


def _disguise(scene: Scene, rng: Generator) -> None:
    if rng.random() < 0.3:
        scenes.add_dirt(scene, rng)
        return
    if rng.random() < 0.7:
        scenes.darken_red_cells(scene, rng, only_middle=rng.random() < 0.3)
    if rng.random() < 0.4:
        scenes.add_parasites(scene, rng)


def _odds(examples: Examples) -> NDArray[np.float64]:
    names = np.char.add(examples.source, examples.kind)
    _, groups, sizes = np.unique(names, return_inverse=True, return_counts=True)
    odds = sizes[groups] ** (_SIZE_POWER - 1)
    pools = [(examples.kind == kind, share) for kind, share in _SHARES.items()]
    pools.append((examples.source == RENDERED, _RENDERED_SHARE))
    pools.append((~np.any([pool for pool, _ in pools], axis=0), 1 - sum(s for _, s in pools)))
    for pool, share in pools:
        odds[pool] *= share / max(odds[pool].sum(), 1e-9)
    return odds
