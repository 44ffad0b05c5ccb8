"""A run's checkpoints: beside the policy, each holds the progress and the tensors that it takes to resume."""

from collections.abc import Mapping
from dataclasses import asdict, field
from pathlib import Path
from typing import Annotated

from torch import Tensor

from hearts_agents.importing import is_plugin
from hearts_agents.literals import storable
from hearts_agents.neural.checkpoint import CHECKPOINTS, NETWORKS, Checkpoint, open_checkpoint, run_checkpoints
from hearts_agents.neural.checkpoint import save_checkpoint as save_policy
from hearts_agents.neural.network import Policy
from hearts_agents.provenance import provenance
from hearts_agents.validation import checked_dataclass, described, real, whole
from hearts_env.errors import HeartsError
from hearts_env.files import PARTIAL_SUFFIX, move, remove
from hearts_train.algorithms.algorithm import WEIGHTS
from hearts_train.config.settings import Config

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

    def share_of(self, config: Config) -> float:
        """How much of its budget is spent; above 1 if more than all."""
        return self.hands / config.hands if config.hands else self.seconds / (60 * (config.minutes or 0))


def progress_of(checkpoint: Checkpoint) -> Progress:
    try:
        return Progress(**checkpoint.training["progress"])
    except (KeyError, TypeError, HeartsError) as error:
        raise HeartsError(f"{checkpoint.folder} cannot be resumed: its progress is damaged ({error}).") from None


def newest(run: Path, with_tensors: bool = False) -> tuple[Checkpoint | None, Progress, dict[str, Tensor]]:
    """A run may have stopped before its first checkpoint."""
    if not (saved := run_checkpoints(run)):
        return None, Progress(), {}
    try:
        checkpoint = open_checkpoint(saved[-1])
        return checkpoint, progress_of(checkpoint), checkpoint.tensors(TRAINER) if with_tensors else {}
    except HeartsError as error:
        then = f"go on from {saved[-2]}" if saved[:-1] else "start again, as it has no earlier checkpoint"
        raise HeartsError(f"{error} Move the folder {saved[-1]} out of the run, and --resume will {then}.") from None


def save_checkpoint(
    run: Path,
    config: Config,
    policy: Policy,
    progress: Progress,
    tensors: Mapping[str, Tensor],
    modules: Mapping[str, str],
    milestone: bool,
) -> None:
    training = {"progress": asdict(progress), "milestone": milestone, "config": storable(config.to_dict())}
    folder = run / CHECKPOINTS / f"{progress.updates:07d}"
    save_policy(folder, policy, config.rules, training | {"provenance": provenance()}, {TRAINER: tensors}, modules)


def dropped(checkpoint: Path) -> bool:
    """Remove it, unless it is a milestone. False to try again: Windows cannot move a folder that is being read."""
    try:
        if open_checkpoint(checkpoint).training.get("milestone") is False:
            remove(checkpoint.replace(_set_aside(checkpoint)))
    except OSError:
        return False
    except HeartsError:  # gone or damaged, so not ours to delete
        pass
    return True


def _set_aside(checkpoint: Path) -> Path:
    """A checkpoint is renamed before it is removed, so that a kill cannot leave half of one under a real name."""
    return checkpoint.with_name(f".{checkpoint.name}{PARTIAL_SUFFIX}")


def published_as(stage: Path) -> Path:
    return stage.parent / NETWORKS / stage.name


def publish(stage: Path) -> None:
    """Make a stage's newest policy and critics those that its recipe plays with."""
    checkpoint, target = open_checkpoint(stage), published_as(stage)
    if target.exists():
        if open_checkpoint(target).training == checkpoint.training:
            return
        remove(_set_aside(target))
        remove(move(target, _set_aside(target)))
    policy = checkpoint.policy(trust=True)
    weights = {name: tensor for name, tensor in checkpoint.tensors(TRAINER).items() if name.startswith(WEIGHTS)}
    critics = {name: tensor.half() for name, tensor in weights.items() if not name.startswith(f"{WEIGHTS}policy.")}
    target.parent.mkdir(exist_ok=True)
    policy = policy if is_plugin(policy.spec.name) else policy.half()  # a user's network may not fit half precision
    save_policy(target, policy, checkpoint.rules, checkpoint.training, {TRAINER: critics}, checkpoint.modules)
