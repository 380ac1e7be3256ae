"""Rebuild all the weights that ship with the package. Run it again to resume.

python training/train.py DATA
"""

import os

# Each core gets a process of its own, so the libraries must not start threads as well.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import classifier
import lin2018
import live_network
import typer
from batches import Sampler
from classifier import Classifier
from distillation import TaughtCrops, distill
from examples import Examples, cut_examples
from export import export_classifier, export_live, fit_head
from live_network import LiveNetwork
from stages import trained, workers

from napari_wbc.io.storage.atomic import replacing
from napari_wbc.segmentation.network.runtime import WEIGHTS

CLASSIFIER_STEPS, LIVE_STEPS, DISTILLATION_STEPS = 3_000, 12_000, 4_000
TAUGHT_CROPS, HEAD_CROPS = 30_000, 5_000


@dataclass(frozen=True)
class Training:
    """The stages. Each keeps its result in `run`, and is skipped if that is there already."""

    run: Path
    out: Path
    seed: int
    effort: float

    def train_live(self) -> None:
        self._live_from_labels()

    def train_classifier(self) -> None:
        network, sampler = self._classifier(), self._sampler("train")
        if not (path := self.run / "taught.npz").exists():
            taught = TaughtCrops.make(network, sampler, self._scaled(TAUGHT_CROPS), self.seed)
            with replacing(path) as draft:
                taught.save(draft)

    def export_classifier(self) -> None:
        export_classifier(network := self._classifier(), self.out / "classifier.onnx")
        self._fit_head(network, "classifier.npz")

    def distill_live(self) -> None:
        def train() -> LiveNetwork:
            taught, steps = (
                TaughtCrops.load(self.run / "taught.npz"),
                self._scaled(DISTILLATION_STEPS),
            )
            sampler = Sampler(Examples.load(self.run / "train"), hard_cases=True)
            return distill(self._live_from_labels(), taught, sampler, steps, self.seed)

        network = trained(self.run / "live.pt", LiveNetwork, train)
        export_live(network, self.out / "live.onnx")
        self._fit_head(network, "live.npz")

    def _live_from_labels(self) -> LiveNetwork:
        def train() -> LiveNetwork:
            return live_network.train(self._sampler("train"), self._scaled(LIVE_STEPS), self.seed)

        return trained(self.run / "live-from-labels.pt", LiveNetwork, train)

    def _classifier(self) -> Classifier:
        def train() -> Classifier:
            steps = self._scaled(CLASSIFIER_STEPS)
            return classifier.fine_tune(self._sampler("train"), steps, self.seed)

        return trained(self.run / "classifier.pt", Classifier, train)

    def _fit_head(self, network: Classifier | LiveNetwork, name: str) -> None:
        samplers = self._sampler("train"), self._sampler("val")
        fit_head(network, *samplers, self._scaled(HEAD_CROPS), self.seed).save(self.out / name)

    def _sampler(self, split: str) -> Sampler:
        return Sampler(Examples.load(self.run / split))

    def _scaled(self, count: int) -> int:
        return max(round(self.effort * count), 4)


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="One folder for each labelled set.")],
    run: Annotated[Path, typer.Option(help="For examples and checkpoints.")] = Path("training/run"),
    out: Annotated[Path, typer.Option(help="The folder for the weights.")] = WEIGHTS,
    seed: int = 0,
    effort: Annotated[float, typer.Option(help="Scales every stage; 0.01 tries them out.")] = 1.0,
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    training = Training(run, out, seed, effort)
    with workers() as pool:
        cutting = [pool.submit(cut_examples, data, s, run / s, seed) for s in ("train", "val")]
        for stage in cutting:
            stage.result()
        for stage in [pool.submit(training.train_live), pool.submit(training.train_classifier)]:
            stage.result()
        for stage in [
            pool.submit(training.distill_live),
            pool.submit(training.export_classifier),
            pool.submit(lin2018.train, data, out, effort),
        ]:
            stage.result()


if __name__ == "__main__":
    typer.run(main)
