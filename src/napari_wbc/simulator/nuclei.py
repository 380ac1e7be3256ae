"""The shapes of white cells' nuclei, each as the depth in µm inside its outline."""

import numpy as np

from napari_wbc.simulator.sprites import Canvas, Plane, blur

# Discs along a nucleus's spine: enough that the thinnest filament is unbroken.
_SPINE = np.linspace(0, 1, 72)


def lobed(canvas: Canvas, radius_um: float, lobes: int, share: float) -> Plane:
    """Oval lobes along a curl, joined by filaments, that take about `share` of the cell."""
    rng = canvas.rng
    sizes = rng.uniform(0.7, 1.3, lobes)
    radii = radius_um * np.sqrt(share * sizes / sizes.sum() / 1.3)
    ring = 0.83 * radius_um - radii
    steps = (radii[1:] + radii[:-1]) * rng.uniform(1.2, 1.65, lobes - 1) / ring.mean()
    steps *= min(1, 5 / steps.sum())
    angles = rng.uniform(0, 2 * np.pi) + np.append(0, np.cumsum(steps))
    centers = ring * rng.uniform(0.85, 1.1, lobes) * np.exp(1j * angles)

    axes = 0.36 * radii * np.exp(1j * (angles + np.pi / 2 + rng.normal(0, 0.5, lobes)))
    ovals = centers[:, None] + axes[:, None] * np.linspace(-1, 1, 5)
    taper = 1 + rng.uniform(-0.2, 0.2, (lobes, 1)) * np.linspace(-1, 1, 5)
    along = _SPINE * (lobes - 1)
    spine = np.interp(along, np.arange(lobes), centers * 1.12)
    necks = rng.uniform(0.22, 0.7, lobes)[along.astype(int)]
    shape = canvas.discs(np.append(ovals, spine), np.append(0.95 * radii[:, None] * taper, necks))
    return _roughen(canvas, shape, 0.13)


def curved(canvas: Canvas, ring_um: float, half_width_um: float, arc: float) -> Plane:
    """A sausage bent through `arc` radians: a band if thin, a kidney or horseshoe if thick."""
    rng = canvas.rng
    bend = ring_um * (1 + 0.14 * np.sin(_SPINE * rng.uniform(4, 8) + rng.uniform(0, 2 * np.pi)))
    spine = bend * np.exp(1j * (rng.uniform(0, 2 * np.pi) + arc * _SPINE))
    swell = 1 + 0.14 * np.cos(_SPINE * rng.uniform(6, 14) + rng.normal(0, 0.8))
    return _roughen(canvas, canvas.discs(spine - 0.35 * spine.mean(), half_width_um * swell), 0.1)


def rounded(canvas: Canvas, body: Plane, radius_um: float, fill: float) -> Plane:
    """A round nucleus `fill` of the cell wide, pressed against one side of it."""
    offset = 1.6 * (1 - fill) * radius_um * np.exp(1j * canvas.rng.uniform(0, 2 * np.pi))
    shape = 0.6 * canvas.disc(offset, fill * radius_um) + 0.4 * (body - (1 - fill) * radius_um)
    return _roughen(canvas, shape, 0.08)


def _roughen(canvas: Canvas, depth_um: Plane, by_um: float) -> Plane:
    return blur(depth_um, 0.14) + by_um * canvas.texture(0.6)
