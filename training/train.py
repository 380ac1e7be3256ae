"""Rebuild the weights that ship with the package. Run it again to resume.

python training/train.py DATA
"""

import os

# Each core gets a process of its own, so the libraries must not start threads as well.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

from pathlib import Path
from typing import Annotated

import lin2018
import typer
from examples import cut_examples
from export import export
from fit import fit

from napari_wbc.segmentation.network.runtime import WEIGHTS

STEPS = 30_000


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="One folder for each labelled set.")],
    run: Annotated[Path, typer.Option(help="For examples and checkpoints.")] = Path("training/run"),
    out: Path = WEIGHTS,
    steps: int = STEPS,
    seed: int = 0,
    cores: int = 2,
) -> None:
    for split in ("train", "val"):
        cut_examples(data, split, run / split, seed)
    export(fit(run, steps, seed, cores), run, out, seed)
    lin2018.train(data, out)


if __name__ == "__main__":
    typer.run(main)
