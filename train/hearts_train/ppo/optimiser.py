"""One step on a loss: gradients averaged over the ranks, clipped, checked and applied."""

import itertools
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from hearts_train.algorithm import DivergedError
from hearts_train.distributed import World
from hearts_train.ppo.soap import BETAS, Soap


class Optimiser:
    """For the parameters of `networks`, `without` one child. Each child has its gradient clipped by itself."""

    def __init__(
        self,
        networks: nn.Module,
        world: World,
        *,
        optimiser: str,
        weight_decay: float,
        max_grad_norm: float,
        bfloat16: bool = False,
        without: nn.Module | None = None,
    ) -> None:
        self.world, self.max_grad_norm = world, max_grad_norm
        groups = [list(child.parameters()) for child in networks.children() if child is not without]
        self._groups = [group for group in (*groups, list(networks.parameters(False))) if group]
        self.parameters = list(dict.fromkeys(itertools.chain(*self._groups)))
        self._sizes: list[Tensor] = []
        self.rule: torch.optim.Optimizer
        if optimiser == "soap":
            self.rule = Soap(self.parameters, 0.0, weight_decay, world.copy_from_first, bfloat16)
        else:
            self.rule = torch.optim.AdamW(self.parameters, 0.0, BETAS, weight_decay=weight_decay)

    def set_learning_rate(self, learning_rate: float) -> None:
        self.rule.param_groups[0]["lr"] = learning_rate

    def step(self, loss: Tensor) -> None:
        self.rule.zero_grad()
        loss.backward()
        self.world.average_gradients(self.parameters)
        norms = [
            nn.utils.clip_grad_norm_(group, self.max_grad_norm, foreach=loss.is_cpu or None).to(loss.device)
            for group in self._groups
        ]
        # The norms are of averaged gradients, so that all ranks stop together.
        self._sizes += norms if self.world.size > 1 else [*norms, loss.detach().reshape(())]
        self.rule.step()

    def check(self) -> None:
        """For the steps since the last check. Doing so at each step would make a GPU wait."""
        sizes, self._sizes = self._sizes, []
        if sizes and not torch.stack(sizes).isfinite().all():
            raise DivergedError("Training stopped: the loss or its gradient is not finite.")


def own_optimisers(algorithm: nn.Module, world: World) -> Mapping[str, torch.optim.Optimizer]:
    """The optimisers that a user's algorithm holds. From now on they step on gradients averaged over the ranks."""
    found = {name: value for name, value in vars(algorithm).items() if isinstance(value, torch.optim.Optimizer)}
    for optimiser in found.values():
        optimiser.register_step_pre_hook(
            lambda stepping, *_: world.average_gradients(p for group in stepping.param_groups for p in group["params"])
        )
    return found
