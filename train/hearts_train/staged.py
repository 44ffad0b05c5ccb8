"""Running a recipe, stage after stage, into a folder that then stands for the finished player."""

import contextlib
import functools
import os
from collections.abc import Callable
from pathlib import Path

import tomli_w

from hearts_agents.loading import checkpoint_path, make_agent, split_name
from hearts_agents.neural.checkpoint import NETWORKS, open_checkpoint, save_checkpoint
from hearts_env.errors import HeartsError
from hearts_env.files import write_atomically
from hearts_train.config import Config
from hearts_train.distributed import joined
from hearts_train.recipe import BUILT_IN, Recipe, Stage
from hearts_train.runs.checkpoints import TRAINER, progress_of
from hearts_train.runs.folder import CONFIG, RECIPE, RunFolder, is_finished, saved_config
from hearts_train.starting import FREE_ON_RESUME
from hearts_train.trainer import Outcome, train

# Gets the stage's name, the share of the whole budget that is spent, and the update's metrics. True stops the run.
StageCallback = Callable[[str, float, dict[str, float]], bool | None]


def train_recipe(
    recipe: Recipe | str | os.PathLike[str],
    out: str | os.PathLike[str],
    resume: bool = False,
    on_update: StageCallback | None = None,
) -> Outcome:
    """Run "champion", or a recipe's file. Under `torchrun`, the first rank's recipe counts."""
    with joined() as world, contextlib.ExitStack() as stack:
        plan, path = world.from_first(lambda: _begin(recipe, Path(out), resume, stack))
        stages, runs = world.from_first(lambda: (plan.stages(), plan.runs(path)))
        spent, hands, seconds = 0.0, 0, 0.0
        for stage in stages:

            def report(own: float, row: dict[str, float], stage: Stage = stage, before: float = spent) -> bool | None:
                return on_update and on_update(stage.name, before + own * stage.share, row)

            folder = path / stage.name
            config, begun, done = world.from_first(functools.partial(_to_run, runs[stage.name], folder))
            outcome = done or train(config, folder, begun, report)
            spent, hands, seconds = spent + stage.share, hands + outcome.hands, seconds + outcome.seconds
            if outcome.finished and stage.plays:
                world.from_first(functools.partial(_publish, folder, path / NETWORKS / stage.name))
            if not outcome.finished or (outcome.stopped and stage is not stages[-1]):
                return Outcome(path, False, hands, seconds, stopped=True)
    return Outcome(path, True, hands, seconds)


def _begin(
    given: Recipe | str | os.PathLike[str], out: Path, resume: bool, stack: contextlib.ExitStack
) -> tuple[Recipe, Path]:
    recipe = given if isinstance(given, Recipe) else Recipe.read(BUILT_IN.get(str(given), Path(given)))
    if resume:
        _check_same(saved_recipe(out), recipe, out)
        stack.enter_context(RunFolder(out).locked())
    else:
        _check_names(recipe.stages())
        RunFolder(out).check_unused()
        RunFolder(out).lock_new(stack)
    write_atomically(out / RECIPE, tomli_w.dumps(recipe.settings))
    return recipe, out


def _check_names(stages: list[Stage]) -> None:
    """A misspelt name must not wait for its stage, which may be hours away."""
    names = [stage.name for stage in stages]
    for stage in stages:
        for name in sorted(stage.needs.difference(names)):
            try:
                if not checkpoint_path(split_name(name)[0]):
                    make_agent(name)
            except HeartsError as error:
                raise HeartsError(f"Stage {stage.name} names {name!r}, which is no stage or agent. {error}") from None


def saved_recipe(run: Path) -> Recipe:
    if not (run / RECIPE).is_file():
        raise HeartsError(f"There is no recipe to resume at {run}: it has no {RECIPE}.")
    return Recipe.read(run / RECIPE)


def _check_same(saved: Recipe, wanted: Recipe, out: Path) -> None:
    """Of the stages that have begun. The others may change."""
    planned = wanted.runs(out)
    for name, config in saved.runs(out).items():
        if (out / name / CONFIG).exists():
            key = config.first_difference(planned[name], FREE_ON_RESUME) if name in planned else "list of stages"
            if key:
                raise HeartsError(f"Cannot resume {out} with another {key}: its stage {name} has already begun.")


def _to_run(planned: Config, folder: Path) -> tuple[Config, bool, Outcome | None]:
    """The stage's config, whether it has begun, and its outcome if it is done. A new budget never reopens it."""
    if not (folder / CONFIG).exists():
        return planned, False, None
    if is_finished(folder):
        progress = progress_of(open_checkpoint(folder))
        return planned, True, Outcome(folder, True, progress.hands, progress.seconds)
    # The run may have been named by another path, which the stages that this one builds on share.
    saved = saved_config(folder)
    return planned.updated({key: getattr(saved, key) for key in ("init", "teacher", "league_agents")}), True, None


def _publish(stage: Path, target: Path) -> None:
    """The stage's policy and critics, in half precision and without the optimiser's state."""
    checkpoint = open_checkpoint(stage)
    if not target.exists():
        critics = {
            name: tensor.half()
            for name, tensor in checkpoint.tensors(TRAINER).items()
            if name.startswith("learner.") and not name.startswith("learner.policy.")
        }
        target.parent.mkdir(exist_ok=True)
        policy = checkpoint.policy(trust=True).half()
        save_checkpoint(target, policy, checkpoint.rules, checkpoint.training, {TRAINER: critics}, checkpoint.modules)
