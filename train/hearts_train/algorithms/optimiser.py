"""One step on a loss: gradients averaged over the ranks, clipped and applied."""

import functools
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from hearts_agents.neural.network import under
from hearts_agents.neural.spec import plain_name
from hearts_train.algorithms.soap import BETAS, Soap
from hearts_train.config.groups import OptimiserSettings
from hearts_train.parallel import ranks
from hearts_train.update import Update

_WARM_UP_UPDATES = 5


class Optimiser:
    """Each of `networks` is a list of parameters, whose gradient is clipped by itself.

    Several ranks divide the work: one of them steps each parameter, and keeps the optimiser's state for it.
    """

    def __init__(self, networks: Sequence[list[nn.Parameter]], settings: OptimiserSettings, bfloat16: bool) -> None:
        self.networks, self.settings = networks, settings
        self.parameters = list(dict.fromkeys(parameter for network in networks for parameter in network))
        self.rule: torch.optim.Optimizer
        if settings.optimiser == "soap":
            self.rule = Soap(self.parameters, 0.0, settings.weight_decay, bfloat16)
        else:
            self.rule = torch.optim.AdamW(self.parameters, 0.0, BETAS, weight_decay=settings.weight_decay)
        self.has_stepped = False

    def schedule(self, update: Update) -> float:
        """Set the learning rate: it warms up, and falls linearly to 0."""
        rate = self.settings.learning_rate * (1 - update.spent) * min(1, (update.number + 1) / _WARM_UP_UPDATES)
        self.rule.param_groups[0]["lr"] = rate
        return rate

    def step(self, loss: Tensor) -> None:
        self.rule.zero_grad()
        loss.backward()
        ranks.average_gradients(self.parameters)
        for network in filter(None, self.networks):
            nn.utils.clip_grad_norm_(network, self.settings.max_grad_norm, foreach=loss.is_cpu or None)
        gradients = {parameter: parameter.grad for parameter in self.parameters if parameter.grad is not None}
        owners = self._owners
        for parameter in gradients:
            if owners[parameter] != ranks.rank():
                parameter.grad = None
        self.rule.step()
        for parameter, gradient in gradients.items():
            parameter.grad = gradient
        ranks.copy_from([owners[parameter] for parameter in gradients], list(gradients))
        self.has_stepped = True

    @functools.cached_property
    def _owners(self) -> dict[nn.Parameter, int]:
        """From the costliest down, each parameter goes to the rank with the least work so far."""
        work, owners = [0] * ranks.size(), {}
        for parameter in sorted(self.parameters, key=_cost, reverse=True):
            owners[parameter] = least = work.index(min(work))
            work[least] += _cost(parameter)
        return owners

    def saved_state(self, module: nn.Module) -> dict[str, Tensor]:
        """From all ranks, under the names that `module` has for the parameters."""
        own = {
            f"{plain_name(name)}.{key}": value.cpu()
            for name, parameter in module.named_parameters()
            if self._owners.get(parameter) == ranks.rank()
            for key, value in self.rule.state.get(parameter, {}).items()
        }
        return {name: value for part in ranks.gather(own) for name, value in part.items()}


def _cost(parameter: nn.Parameter) -> int:
    """Of one step of SOAP, in multiplications. Calling torch counts for a million."""
    return 1_000_000 + (0 if nn.parameter.is_lazy(parameter) else parameter.numel() * sum(parameter.shape))


def load_by_name(rule: torch.optim.Optimizer, owner: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    places = {parameter: place for place, parameter in enumerate(p for g in rule.param_groups for p in g["params"])}
    state = {
        places[parameter]: {key: value.clone() for key, value in saved.items()}
        for name, parameter in owner.named_parameters()
        if parameter in places and (saved := under(f"{plain_name(name)}.", tensors))
    }
    rule.load_state_dict(rule.state_dict() | {"state": state})  # torch knows on which device each belongs
