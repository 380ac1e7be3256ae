"""Use the installed wheel as a script would: no checkout, no Qt."""

import csv
import importlib.util
import subprocess
from importlib import resources
from pathlib import Path

import tifffile

import napari_wbc as wbc
from napari_wbc.microscope import DEMO_CAMERA, SIMULATED_SMEAR, Microscope

assert "site-packages" in wbc.__file__, wbc.__file__
assert importlib.util.find_spec("napari") is None
for name in ("napari.yaml", "evaluation/report.html"):
    assert resources.files(wbc).joinpath(name).is_file(), name

with Microscope.load(DEMO_CAMERA) as microscope:
    assert microscope.snap().rgb.shape[2] == 3
with Microscope.load(SIMULATED_SMEAR) as microscope:
    frame = microscope.snap()
for method in wbc.Method:
    assert wbc.segment(frame, method=method).cells, method

tifffile.imwrite("field.tif", frame.rgb)
subprocess.run(["napari-wbc", "segment", "field.tif", "--out", "results"], check=True)
with Path("results/field.csv").open(encoding="utf-8-sig") as table:
    assert len(list(csv.DictReader(table))) == len(wbc.segment(frame.rgb).cells)
print("The wheel works.")
