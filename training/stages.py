"""Run the stages of training side by side, one to a core, and keep what each has made."""

import logging
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

import cv2
import torch

from napari_wbc.io.storage.atomic import replacing

Network = TypeVar("Network", bound=torch.nn.Module)


def workers() -> ProcessPoolExecutor:
    """Two processes with one thread each, which is quicker than one process with two."""
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), _set_up_worker)


def trained(path: Path, kind: Callable[[], Network], train: Callable[[], Network]) -> Network:
    """The network stored at `path`, which is trained first unless an earlier run left it there."""
    if not path.exists():
        weights = train().state_dict()
        with replacing(path) as draft, draft.open("wb") as file:
            torch.save(weights, file)
    network = kind()
    network.load_state_dict(torch.load(path))
    return network.eval()


def _set_up_worker() -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    logging.basicConfig(format="%(asctime)s %(message)s")
    for name in ("classifier", "examples", "export", "live_network"):
        logging.getLogger(name).setLevel(logging.INFO)
