"""One step on a loss: gradients averaged over the ranks, clipped and applied."""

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
    """Each of `networks` is a list of parameters, whose gradient is clipped by itself."""

    def __init__(self, networks: Sequence[list[nn.Parameter]], settings: OptimiserSettings, bfloat16: bool) -> None:
        self.networks, self.settings = networks, settings
        self.parameters = list(dict.fromkeys(parameter for network in networks for parameter in network))
        self.rule: torch.optim.Optimizer
        if settings.optimiser == "soap":
            self.rule = Soap(self.parameters, 0.0, settings.weight_decay, ranks.copy_from_first, bfloat16)
        else:
            self.rule = torch.optim.AdamW(self.parameters, 0.0, BETAS, weight_decay=settings.weight_decay)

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
        self.rule.step()


def state_by_name(rule: torch.optim.Optimizer, owner: nn.Module) -> dict[str, Tensor]:
    """Under the names that `owner` has for the parameters."""
    return {
        f"{plain_name(name)}.{key}": value
        for name, parameter in owner.named_parameters()
        for key, value in rule.state.get(parameter, {}).items()
    }


def load_by_name(rule: torch.optim.Optimizer, owner: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    places = {parameter: place for place, parameter in enumerate(p for g in rule.param_groups for p in g["params"])}
    state = {
        places[parameter]: {key: value.clone() for key, value in saved.items()}
        for name, parameter in owner.named_parameters()
        if parameter in places and (saved := under(f"{plain_name(name)}.", tensors))
    }
    rule.load_state_dict(rule.state_dict() | {"state": state})  # torch knows on which device each belongs
