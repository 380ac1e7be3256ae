"""A scan of the simulated slide on a flawed stand, held against the truth.

python benchmarks/scan.py [--cells 100]
"""

import argparse
import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from napari_wbc.counting.details import Details
from napari_wbc.counting.differential import Differential
from napari_wbc.microscope import SIMULATED_SMEAR, Microscope, devices
from napari_wbc.microscope.specimens import SENSOR_SHAPE
from napari_wbc.workflows.scan.area import Area
from napari_wbc.workflows.scan.scan import Scan

STANDS = {
    "turned 90°, mirrored": {"TurnDeg": 90, "Mirrored": 1, "TiltXUmPerMm": 6, "TiltYUmPerMm": -8},
    "turned 187°, mirrored": {"TurnDeg": 187, "Mirrored": 1, "TiltXUmPerMm": -8, "TiltYUmPerMm": 4},
    "turned 33°": {"TurnDeg": 33, "TiltXUmPerMm": 3, "TiltYUmPerMm": 10},
}
BACKLASH = {"BacklashUm": 8, "FocusBacklashUm": 0.8}


@dataclass
class Field:
    center_um: tuple[float, float]
    defocus_um: float
    frames: int
    refused: bool


@dataclass
class Trial:
    """Runs a scan, and notes what the simulator knows at each field."""

    microscope: Microscope
    fields: list[Field] = field(default_factory=list)
    focus_moves_um: list[float] = field(default_factory=list)

    def run(self, cells: int | None, extent_um: tuple[float, float]) -> Scan:
        stand = self.stand = devices._slide_of_last_camera.get()
        start = self.microscope.stage.position_um()
        area = Area(start, (start[0] + extent_um[0], start[1] + extent_um[1]))
        scan = self.scan = Scan.into(Differential(Details(target=cells)), area)
        pictures, picture, focus = [], stand.picture, stand.focus
        stand.picture = lambda exposure: pictures.append(1) or picture(exposure)
        stand.focus = lambda um: self.focus_moves_um.append(um) or focus(um)
        self._centers_um, passed = {}, 0
        scan.differential.field_seen.connect(
            lambda seen, _: self._centers_um.update({seen.id: stand.true_position_um})
        )
        for _ in scan.run(self.microscope):
            if scan.fields_done > len(self.fields):
                refused, passed = scan.passed_over > passed, scan.passed_over
                self.fields.append(
                    Field(stand.true_position_um, stand.defocus_um, len(pictures), refused)
                )
            pictures.clear()
        return scan

    def true_cell(self, view):
        down, right = np.subtract(view.cell.centroid, np.divide(SENSOR_SHAPE, 2))
        offset_um = self.stand.axes() @ (right, down) * self.stand.pixel_size_um
        near = self.stand.slide.white_cells_near(self._centers_um[view.field.id] + offset_um, 5)
        return near[0] if near else None

    def owed(self) -> set:
        """Every cell that lay whole in a field that was counted from, but for the last."""
        half_um = np.array(SENSOR_SHAPE[::-1]) * self.stand.pixel_size_um / 2
        return {
            cell
            for seen in self.fields[:-1]
            for cell in self.stand.slide.white_cells_near(seen.center_um, math.hypot(*half_um))
            if not seen.refused
            and (
                np.abs(np.subtract(cell.position_um, seen.center_um) @ self.stand.axes())
                < half_um - 0.6 * cell.diameter_um
            ).all()
        }


def flawed(properties: dict[str, float]) -> Microscope:
    microscope = Microscope.load(SIMULATED_SMEAR)
    for name, value in properties.items():
        microscope.core.setProperty("Camera", name, value)
    return microscope


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=100)
    cells = parser.parse_args().cells
    for name, stand in STANDS.items():
        with flawed(stand | BACKLASH) as microscope:
            trial = Trial(microscope)
            counted = trial.run(cells, (2000, 800)).differential.cells
        truths = [trial.true_cell(cell.view) for cell in counted]
        real = [truth for truth in truths if truth]
        right = sum(c.cell_type == t.cell_type for c, t in zip(counted, truths, strict=True) if t)
        frames = [seen.frames for seen in trial.fields]
        print(
            f"{name}: {len(counted)} cells in {len(frames)} fields; {len(real) - len(set(real))}"
            f" twice, {len(truths) - len(real)} false, {len(trial.owed() - set(real))} missed,"
            f" {right} typed right; focus within"
            f" {max(abs(seen.defocus_um) for seen in trial.fields):.2f} µm, in"
            f" {np.mean(frames):.1f} frames a field and at most {max(frames)}"
        )
        print("  counted", dict(Counter(str(cell.cell_type) for cell in counted).most_common()))
        print("  truth  ", dict(Counter(str(cell.cell_type) for cell in real).most_common()))


if __name__ == "__main__":
    main()
