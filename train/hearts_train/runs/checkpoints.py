"""What a checkpoint holds for resuming, beside the policy: the progress, and the trainer's tensors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

import torch
from torch import Tensor, nn

from hearts_agents.neural.checkpoint import Checkpoint
from hearts_agents.validation import checked_dataclass, described, real, whole
from hearts_env.errors import HeartsError

TRAINER = "trainer.safetensors"
_Count = Annotated[int, whole(0)]
_Number = Annotated[float, real(-1e15, 1e15)]


@checked_dataclass("key of the progress", frozen=False)
class Progress:
    updates: _Count = 0
    hands: _Count = 0
    decisions: _Count = 0
    seconds: _Number = 0.0
    cpu_seconds: _Number = 0.0
    milestones: _Count = 0
    league_margins: Annotated[list[_Number], described("a list of margins")] = field(default_factory=list)

    def fraction(self, hands: int | None, minutes: float | None) -> float:
        """How much of that budget is spent."""
        return min(1.0, self.hands / hands if hands else self.seconds / (60 * (minutes or 0)))


@dataclass(frozen=True)
class SavedRun:
    checkpoint: Checkpoint
    progress: Progress
    tensors: dict[str, Tensor]

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "SavedRun":
        return cls(checkpoint, progress_of(checkpoint), checkpoint.tensors(TRAINER))


def progress_of(checkpoint: Checkpoint) -> Progress:
    try:
        return Progress(**checkpoint.training["progress"])
    except (KeyError, TypeError, HeartsError) as error:
        raise HeartsError(f"{checkpoint.folder} cannot be resumed: its progress is damaged ({error}).") from None


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: tensor for name, tensor in tensors.items()}


def optimiser_tensors(optimiser: torch.optim.Optimizer, networks: nn.Module) -> dict[str, Tensor]:
    """Its state, by the names of the parameters."""
    return {
        f"{name}.{key}": value
        for name, parameter in networks.named_parameters()
        for key, value in optimiser.state.get(parameter, {}).items()
        if isinstance(value, Tensor)
    }


def restore_optimiser(optimiser: torch.optim.Optimizer, networks: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    own = {parameter for group in optimiser.param_groups for parameter in group["params"]}
    for name, parameter in networks.named_parameters():
        if parameter in own and (saved := under(f"{name}.", tensors)):
            optimiser.state[parameter] = {
                key: value.clone() if key == "step" else value.to(parameter.device, copy=True)
                for key, value in saved.items()
            }
