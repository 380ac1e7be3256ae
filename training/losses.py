"""The losses and the learning-rate schedule that both networks share."""

import math

import torch
from torch import Tensor
from torch.nn import functional

# Some sets' types are wrong, so no one example may pull without limit.
_WRONG_LABELS = 0.002
_SMOOTHING = 0.03
_TEMPERATURE = 2.0


def type_loss(logits: Tensor, answers: Tensor, log_prior: Tensor) -> Tensor:
    """Cross-entropy against any of the right `answers`, with logit adjustment by `log_prior`."""
    adjusted = (logits + log_prior).softmax(1)
    right = -torch.log((adjusted * answers).sum(1) + _WRONG_LABELS)
    return (right - _SMOOTHING * logits.log_softmax(1).mean(1)).mean()


def distillation_loss(logits: Tensor, taught: Tensor) -> Tensor:
    """The divergence from the teacher's softened probabilities (Hinton et al. 2015)."""
    ours, theirs = ((each / _TEMPERATURE).log_softmax(1) for each in (logits, taught))
    divergence = functional.kl_div(ours, theirs, reduction="batchmean", log_target=True)
    return divergence * _TEMPERATURE**2


def outline_loss(logits: Tensor, masks: Tensor, trusted: Tensor) -> Tensor:
    """Model-labelled masks have gross errors, which count for little more than small ones."""
    wrong = functional.binary_cross_entropy_with_logits(logits, masks, reduction="none")
    return (torch.sqrt(wrong.mean((2, 3)) * 0.1 + 1e-3) * trusted).mean()


def warm_cosine(progress: float, warm_up: float) -> float:
    """The learning rate as a share of its peak, with `progress` from 0 to 1."""
    return min(progress / warm_up, 1) * (1 + math.cos(math.pi * progress)) / 2
