"""Train the cell network. Each core takes half of every batch, from drawing it to its gradient."""

import math
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from batches import CLASSES, Sampler
from examples import Examples
from model import CellNetwork
from torch import Tensor, distributed
from torch.nn import functional

from napari_wbc.segmentation.network.typing_layer import TYPES

BATCH = 64
_LEARNING_RATE, _WEIGHT_DECAY, _WARM_UP = 4e-3, 0.05, 0.03
# Some sets' types are wrong, so no one example may pull without limit.
_WRONG_LABELS = 0.002
_SMOOTHING = 0.04
_MASK_WEIGHT = 12.0
_CHECKPOINT_STEPS = 250
# A second, gentler phase sees more crops nearly as they are, to learn the finest differences.
_FIRST_PHASE, _SECOND_RATE, _MILD_SHARES = 0.8, 0.25, (0.3, 0.55)


def fit(run: Path, steps: int, seed: int, cores: int) -> CellNetwork:
    """Train to `steps`, from the checkpoint in `run` if there is one."""
    (run / "meeting").unlink(missing_ok=True)
    torch.multiprocessing.spawn(_work, (run, steps, seed, cores), cores)
    network = CellNetwork(len(CLASSES))
    network.load_state_dict(torch.load(run / "checkpoint.pt")["network"])
    return network.eval()


def _work(rank: int, run: Path, steps: int, seed: int, cores: int) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    meeting = (run / "meeting").resolve().as_uri()
    distributed.init_process_group("gloo", meeting, rank=rank, world_size=cores)
    torch.manual_seed(seed)
    network = CellNetwork(len(CLASSES)).to(memory_format=torch.channels_last)
    weights = list(network.parameters())
    optimizer = torch.optim.AdamW(
        [
            {"params": [w for w in weights if w.ndim > 1], "weight_decay": _WEIGHT_DECAY},
            {"params": [w for w in weights if w.ndim == 1], "weight_decay": 0},
        ],
        betas=(0.9, 0.98),
        fused=True,
    )
    checkpoint, done = run / "checkpoint.pt", 0
    if checkpoint.exists():
        state = torch.load(checkpoint)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
        done = state["step"]

    sampler, losses, start = Sampler(Examples.load(run / "train")), [], time.monotonic()
    shared = torch.nn.parallel.DistributedDataParallel(network)
    for step in range(done + 1, steps + 1):
        for group in optimizer.param_groups:
            group["lr"] = _LEARNING_RATE * _schedule(step / steps)
        # Seeded by step, so that a resumed run draws the same batches.
        rng = np.random.default_rng([seed, step, rank])
        mild_share = _MILD_SHARES[step / steps > _FIRST_PHASE]
        crops, *targets = map(torch.from_numpy, sampler.batch(BATCH // cores, mild_share, rng))
        with torch.autocast("cpu", torch.bfloat16):
            masks, embeddings = shared(crops.permute(0, 3, 1, 2))
        parts = _losses(masks.float(), network.classify(embeddings.float()), *targets)
        optimizer.zero_grad()
        parts.sum().backward()
        torch.nn.utils.clip_grad_norm_(weights, 2.0)
        optimizer.step()
        losses.append(parts.tolist())
        if rank == 0 and (step % _CHECKPOINT_STEPS == 0 or step == steps):
            state = {
                "network": network.state_dict(),
                "optimizer": optimizer.state_dict(),
                "step": step,
            }
            torch.save(state, run / "checkpoint.partial")
            (run / "checkpoint.partial").replace(checkpoint)
            outline, kind = np.mean(losses[-_CHECKPOINT_STEPS:], axis=0)
            minutes = (time.monotonic() - start) / 60
            print(
                f"step {step}: outline {outline:.3f}, type {kind:.3f}, {minutes:.1f} min",
                flush=True,
            )
    distributed.destroy_process_group()


def _schedule(progress: float) -> float:
    height = 1.0 if progress <= _FIRST_PHASE else _SECOND_RATE
    start, end = (0, _FIRST_PHASE) if progress <= _FIRST_PHASE else (_FIRST_PHASE, 1)
    progress = (progress - start) / (end - start)
    return height * min(progress / _WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2


def _losses(
    masks: Tensor,
    logits: Tensor,
    true_masks: Tensor,
    trusted: Tensor,
    answers: Tensor,
    smudged: Tensor,
) -> Tensor:
    wrong = functional.binary_cross_entropy_with_logits(masks, true_masks, reduction="none")
    # Model-labelled masks have gross errors, which should count for little more than small ones.
    outline = (torch.sqrt(wrong.mean((2, 3)) * 0.1 + 1e-3) * trusted).mean()
    log_p = logits.log_softmax(1)
    right = -torch.log((log_p.exp() * answers).sum(1) + _WRONG_LABELS)
    # A smudge cell is a white cell of no type.
    any_type = -log_p[:, : len(TYPES)].mean(1) - math.log(len(TYPES))
    kind = torch.where(smudged, any_type, right - _SMOOTHING * log_p.mean(1)).mean()
    return torch.stack([_MASK_WEIGHT * outline, kind])
