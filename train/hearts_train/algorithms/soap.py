"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each weight matrix's gradient covariances."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

BETAS = 0.9, 0.99
_COVARIANCE_DECAY = 0.99
_REFRESH_EVERY = 40  # steps; finding the bases is the expensive part
_EARLY_REFRESHES = (1, 2, 4, 8, 16)
_LARGEST_ROTATED = 2048
_SMALLEST_REDUCED = 16_384  # entries; smaller products are quicker in float32
_EPSILON = 1e-8


class Soap(torch.optim.Optimizer):
    """Parameters that are not matrices of moderate size get plain Adam. With `bfloat16`, large products are in it."""

    def __init__(
        self, parameters: Iterable[Tensor], lr: float, weight_decay: float = 0.0, bfloat16: bool = False
    ) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})
        self._bfloat16 = bfloat16

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    if group["weight_decay"]:
                        parameter.mul_(1 - group["lr"] * group["weight_decay"])
                    reduced = self._bfloat16 and parameter.numel() >= _SMALLEST_REDUCED
                    dtype = torch.bfloat16 if reduced else parameter.dtype
                    _descend(parameter, self.state[parameter], parameter.grad, group["lr"], dtype)


def _descend(parameter: Tensor, state: dict[str, Any], gradient: Tensor, lr: float, dtype: torch.dtype) -> None:
    rotated = gradient.ndim == 2 and max(gradient.shape) <= _LARGEST_ROTATED
    if not state:
        state.update(step=torch.zeros(()), mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
        for side, size in zip(("left", "right"), gradient.shape, strict=True) if rotated else ():
            state[f"{side}_covariance"] = gradient.new_zeros(size, size)
            state[side] = torch.eye(size, device=gradient.device)
    step = int(state["step"].add_(1))
    seen = gradient
    if rotated:
        left, right, gradient = state["left"].to(dtype), state["right"].to(dtype), gradient.to(dtype)
        seen = (left.T @ gradient @ right).to(parameter.dtype)
    state["mean"].lerp_(seen, 1 - BETAS[0])
    state["square"].mul_(BETAS[1]).addcmul_(seen, seen, value=1 - BETAS[1])
    # Adam's corrections for the moments' start at zero go into the scalars, which saves passes over the matrix.
    correction = math.sqrt(1 - BETAS[1] ** step)
    spread = state["square"].sqrt().add_(_EPSILON * correction)
    step_size = lr * correction / (1 - BETAS[0] ** step)
    if not rotated:
        parameter.addcdiv_(state["mean"], spread, value=-step_size)
        return
    parameter.add_(left @ torch.div(state["mean"], spread, out=spread).to(dtype) @ right.T, alpha=-step_size)
    state["left_covariance"].mul_(_COVARIANCE_DECAY).add_(gradient @ gradient.T)
    state["right_covariance"].mul_(_COVARIANCE_DECAY).add_(gradient.T @ gradient)
    if step % _REFRESH_EVERY == 0 or step in _EARLY_REFRESHES:
        _refresh_bases(state)


def _refresh_bases(state: dict[str, Any]) -> None:
    """Find the eigenvectors again, and carry both moments over to them."""
    turns = []
    for side in ("left", "right"):
        covariance = state[f"{side}_covariance"].cpu()  # MPS has no eigh
        covariance = covariance / covariance.diagonal().mean().clamp(min=1e-30) + 1e-4 * torch.eye(len(covariance))
        try:
            basis = torch.linalg.eigh(covariance).eigenvectors.contiguous().to(state[side].device)
        except RuntimeError:  # it did not converge; any orthogonal basis is valid
            basis = state[side]
        turns.append(state[side].T @ basis)
        state[side] = basis
    left, right = turns
    state["mean"] = left.T @ state["mean"] @ right
    state["square"] = left.T.square() @ state["square"] @ right.square()
