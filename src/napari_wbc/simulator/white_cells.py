"""The five white cells and the blast, each drawn afresh from its own seed, in amounts of dye."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_wbc.simulator import nuclei
from napari_wbc.simulator.sprites import Canvas, Plane, Sprite, cover
from napari_wbc.types import CellType


@dataclass(frozen=True)
class _Drawing:
    """Two shapes as depths in µm, the azure in the nucleus, and the cytoplasm's three dyes."""

    body: Plane
    nucleus: Plane
    chromatin: Plane
    azure: Plane
    blue: Plane
    eosin: Plane | float = 0.0


def white_cell(cell_type: CellType, radius_um: float, seed: int) -> tuple[Sprite, Sprite]:
    """A cell's azure, blue, eosin and the area that it covers; and the area of its nucleus."""
    canvas = Canvas(1.18 * radius_um + 0.5, np.random.default_rng(seed))
    drawing = _PAINTERS[cell_type](canvas, radius_um)
    body = cover(drawing.body)
    nucleus = cover(np.minimum(drawing.nucleus, drawing.body - 0.15))
    cytoplasm = body * (1 - nucleus)
    # Chromatin gathers on the nuclear membrane.
    membrane = 0.2 * np.exp(-np.abs(drawing.nucleus - 0.15) / 0.22)
    azure = nucleus * (drawing.chromatin + membrane) + cytoplasm * drawing.azure
    blue = nucleus * canvas.rng.uniform(0, 0.25) + cytoplasm * drawing.blue
    eosin = nucleus * canvas.rng.uniform(0, 0.12) + cytoplasm * drawing.eosin
    return Sprite(np.dstack([azure, blue, eosin, body])), Sprite(nucleus)


def _neutrophil(canvas: Canvas, radius_um: float) -> _Drawing:
    """Two to five lobes or a band of clumped chromatin; pale pink, dusted with lilac granules."""
    rng = canvas.rng
    body = canvas.outline(radius_um, wobble=0.025, frill=0.002)
    lobes = int(rng.choice([1, 2, 3, 4, 5], p=[0.1, 0.17, 0.43, 0.25, 0.05]))
    if lobes == 1:
        nucleus = nuclei.curved(canvas, 0.47 * radius_um, 0.23 * radius_um, rng.uniform(3.2, 4.4))
    else:
        nucleus = nuclei.lobed(canvas, radius_um, lobes, share=rng.uniform(0.28, 0.35))
    dust = rng.uniform(0.08, 0.18) * canvas.granules(2.2, 0.1) + 0.16 * canvas.granules(0.3, 0.16)
    return _Drawing(
        body,
        nucleus,
        _chromatin(canvas, rng.uniform(0.82, 0.98), clumps=0.3, grain_um=0.22),
        azure=rng.uniform(0.04, 0.075) + dust + 0.012 * canvas.texture(0.15) + 0.04 * _rim(body),
        blue=rng.uniform(0.05, 0.13) + 0.02 * canvas.texture(0.6),
        eosin=rng.uniform(0.07, 0.16) + 0.035 * canvas.texture(0.28),
    )


def _lymphocyte(canvas: Canvas, radius_um: float) -> _Drawing:
    """A dense round nucleus in a thin sky-blue rim, which is wider and paler in large cells."""
    rng = canvas.rng
    body = canvas.outline(radius_um, wobble=0.03, frill=0.005)
    fill = float(np.interp(radius_um, [4.2, 6], [0.87, 0.73])) + rng.uniform(-0.03, 0.02)
    depth_of_blue = float(np.interp(radius_um, [4.2, 6], [0.9, 0.55])) * rng.uniform(0.85, 1.15)
    return _Drawing(
        body,
        nuclei.rounded(canvas, body, radius_um, fill),
        _chromatin(canvas, rng.uniform(0.82, 1), clumps=0.19, grain_um=0.22),
        azure=0.08 + 0.035 * canvas.texture(0.1) + 0.1 * _rim(body),
        blue=depth_of_blue * (0.75 + 0.55 * _rim(body) + 0.11 * canvas.texture(0.15)),
    )


def _monocyte(canvas: Canvas, radius_um: float) -> _Drawing:
    """A folded kidney of lacy chromatin; grey-blue, like ground glass, often with vacuoles."""
    rng = canvas.rng
    body = canvas.outline(radius_um, wobble=0.055, frill=0.006)
    arc = rng.uniform(1.9, 3.9)
    half_width_um = float(np.interp(arc, [1.9, 3.9], [0.44, 0.32])) * radius_um
    folds = 0.16 * cover(0.25 - np.abs(canvas.texture(0.9)), 0.15)
    solid = 1 - np.minimum(1.3 * canvas.granules(rng.uniform(0, 0.13), 0.32), 0.85)
    dust = rng.uniform(0.06, 0.18) * canvas.granules(2, 0.1) + 0.03 * canvas.texture(0.15)
    blue = rng.uniform(0.34, 0.52) + 0.05 * canvas.texture(0.4) + 0.22 * _rim(body)
    return _Drawing(
        body,
        nuclei.curved(canvas, 0.45 * radius_um, half_width_um, arc),
        _chromatin(canvas, rng.uniform(0.66, 0.8), clumps=0.19, grain_um=0.15) + folds,
        azure=solid * (rng.uniform(0.05, 0.1) + dust + 0.05 * _rim(body)),
        blue=solid * blue,
    )


def _eosinophil(canvas: Canvas, radius_um: float) -> _Drawing:
    """Mostly two lobes, among large, packed, orange-red granules."""
    rng = canvas.rng
    body = canvas.outline(radius_um, wobble=0.025, frill=0.003)
    granules = canvas.granules(3.6, 0.24)
    packed = cover(canvas.texture(0.9) + 1.5, 0.6)
    return _Drawing(
        body,
        nuclei.lobed(canvas, radius_um, 2 if rng.random() < 0.8 else 3, rng.uniform(0.3, 0.36)),
        _chromatin(canvas, rng.uniform(0.74, 0.9), clumps=0.24, grain_um=0.22),
        azure=0.06 + 0.1 * canvas.granules(1.5, 0.16) + 0.09 * _rim(body),
        blue=0.22 - 0.14 * packed,
        eosin=rng.uniform(0.75, 1) * packed * (0.5 + 0.6 * granules),
    )


def _basophil(canvas: Canvas, radius_um: float) -> _Drawing:
    """Coarse, nearly black granules, which half hide the nucleus and stud the outline."""
    rng = canvas.rng
    granules = canvas.granules(rng.uniform(1.9, 3.4), 0.24)
    body = canvas.outline(radius_um, wobble=0.025, frill=0.004) + 0.14 * (granules - 0.5)
    return _Drawing(
        body,
        nuclei.curved(canvas, 0.36 * radius_um, 0.42 * radius_um, rng.uniform(2.4, 4)),
        _chromatin(canvas, rng.uniform(0.66, 0.8), clumps=0.2, grain_um=0.22) + 0.5 * granules,
        azure=0.17 + granules * (0.8 + 0.4 * _rim(body)),
        blue=0.1 + 0.2 * granules,
        eosin=rng.uniform(0.08, 0.25),
    )


def _blast(canvas: Canvas, radius_um: float) -> _Drawing:
    """A large nucleus of fine, open chromatin with pale nucleoli, in scant deep-blue cytoplasm."""
    rng = canvas.rng
    body = canvas.outline(radius_um, wobble=0.04, frill=0.004)
    nucleus = nuclei.rounded(canvas, body, radius_um, rng.uniform(0.78, 0.9))
    chromatin = _chromatin(canvas, rng.uniform(0.58, 0.74), clumps=0.07, grain_um=0.1)
    for _ in range(rng.integers(1, 4)):
        center = rng.uniform(0.1, 0.45) * radius_um * np.exp(1j * rng.uniform(0, 2 * np.pi))
        chromatin *= 1 - 0.33 * cover(canvas.disc(center, rng.uniform(0.6, 1.1)), 0.25)
    return _Drawing(
        body,
        nucleus,
        chromatin,
        azure=0.08 + 0.025 * canvas.texture(0.15) + 0.08 * _rim(body),
        blue=rng.uniform(0.7, 1) * (0.75 + 0.5 * _rim(body) + 0.1 * canvas.texture(0.28)),
    )


def _chromatin(canvas: Canvas, density: float, clumps: float, grain_um: float) -> Plane:
    """Dark clumps parted by paler channels."""
    clumping = canvas.texture(grain_um) + 0.55 * canvas.texture(0.1)
    channels = cover(-0.8 - clumping, 0.7)
    mottle = 0.05 * canvas.texture(0.9) + 0.06 * canvas.texture(0.1)
    return np.asarray(density + clumps * (0.3 * np.tanh(clumping) - channels) + mottle, np.float32)


def _rim(body: Plane) -> Plane:
    """1 on the cell's edge, where dye gathers, fading inwards."""
    return np.asarray(np.exp(-np.abs(body) / 0.4), np.float32)


_PAINTERS: dict[CellType, Callable[[Canvas, float], _Drawing]] = {
    CellType.NEUTROPHIL: _neutrophil,
    CellType.LYMPHOCYTE: _lymphocyte,
    CellType.MONOCYTE: _monocyte,
    CellType.EOSINOPHIL: _eosinophil,
    CellType.BASOPHIL: _basophil,
    CellType.BLAST: _blast,
}
