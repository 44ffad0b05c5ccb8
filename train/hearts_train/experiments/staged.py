"""Running a recipe, stage after stage, into a folder that then stands for the finished player."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from hearts_agents.loading import checkpoint_path, load, split_name
from hearts_env.errors import HeartsError
from hearts_env.files import write_atomically
from hearts_train.config.files import as_toml, naming, plain_settings, read_settings
from hearts_train.config.settings import LEARNING_KEYS, Config
from hearts_train.experiments.recipe import BUILT_IN, Recipe, Stage
from hearts_train.parallel import ranks
from hearts_train.runs.checkpoints import newest, publish
from hearts_train.runs.folder import CONFIG, RECIPE, check_unused, is_finished, lock, saved_config
from hearts_train.runs.identity import NAMING_KEYS, names_in, resumed
from hearts_train.runs.run import Outcome
from hearts_train.trainer import train

# Gets the stage's name, the share of the whole budget that is spent, and the update's metrics. True stops the run.
StageCallback = Callable[[str, float, dict[str, float]], bool | None]


def train_recipe(
    recipe: Recipe | str | os.PathLike[str],
    out: str | os.PathLike[str],
    resume: bool = False,
    on_update: StageCallback | None = None,
) -> Outcome:
    """Run a Recipe, a recipe's file, or "champion", into the folder `out`.

    `on_update` gets the stage's name first, and is otherwise as in `train`.
    """
    with ranks.joined(), contextlib.ExitStack() as stack:
        path, plan = _planned(recipe, Path(out), resume, stack)
        spent, hands, seconds = 0.0, 0, 0.0
        for stage, begun, done in plan:

            def report(own: float, row: dict[str, float], stage: Stage = stage, before: float = spent) -> bool | None:
                return on_update and on_update(stage.name, before + own * stage.share, row)

            outcome = done or train(stage.config, path / stage.name, begun, report)
            spent, hands, seconds = spent + stage.share, hands + outcome.hands, seconds + outcome.seconds
            if outcome.finished and stage.plays:
                ranks.on_first(publish)(outcome.path)
            if not outcome.finished or (outcome.stopped and stage is not plan[-1][0]):
                return Outcome(path, False, hands, seconds, stopped=True)
    return Outcome(path, True, hands, seconds)


def saved_recipe(run: Path) -> Recipe:
    if not (run / RECIPE).is_file():
        raise HeartsError(f"There is no recipe to resume at {run}: it has no {RECIPE}.")
    settings, version = read_settings(run / RECIPE)
    with naming(run / RECIPE):  # in version 1, `init` brought no settings of learning to a stage
        return Recipe({key: getattr(Config, key) for key in LEARNING_KEYS if version == 1} | settings)


@ranks.on_first
def _planned(
    given: Recipe | str | os.PathLike[str], out: Path, resume: bool, stack: contextlib.ExitStack
) -> tuple[Path, list[tuple[Stage, bool, Outcome | None]]]:
    """Each stage as it is to run, whether it has begun, and its outcome if it is done. It checks all at once."""
    recipe = given if isinstance(given, Recipe) else Recipe.read(BUILT_IN.get(str(given), given))
    names, saved = [stage.name for stage in recipe.stages], saved_recipe(out) if resume else None
    if saved:
        lock(out, stack)
        if left_out := [path.parent.name for path in out.glob(f"*/{CONFIG}") if path.parent.name not in names]:
            raise HeartsError(f"Cannot resume {out} with another list of stages: {left_out[0]} has already begun.")
    # Version 1 allowed settings that have no effect.
    allowed = {key for stage in saved.stages for key in stage.config.given} if saved else set()
    plan: list[tuple[Stage, bool, Outcome | None]] = []
    for stage, share in zip(recipe.stages, _shares(recipe, out, saved), strict=True):
        folder, config = out / stage.name, _in_folder(stage.config, recipe, out, share or stage.share).excusing(allowed)
        with naming(f"Stage {stage.name}"):
            config.refuse_unused()
            if begun := (folder / CONFIG).exists():
                kept = saved_config(folder)
                resumed(folder, config if share else config.updated({"minutes": kept.minutes, "hands": kept.hands}))
            for name in () if begun else sorted(stage.needs.difference(names)):
                if not checkpoint_path(split_name(name)[0]):
                    with naming(f"it names {name!r}, which is no stage or agent"):
                        load(name).close()
        progress = newest(folder)[1]
        done = None if share else Outcome(folder, True, progress.hands, progress.seconds)
        plan.append((Stage(stage.name, config, share or progress.share_of(recipe.whole), stage.plays), begun, done))
    if not saved:
        check_unused(out)
        lock(out, stack)
        check_unused(out)  # again, in case another run has just come and gone
    write_atomically(out / RECIPE, as_toml(plain_settings(recipe.settings)))
    return out, plan


def _shares(recipe: Recipe, out: Path, saved: Recipe | None) -> list[float]:
    """Of the whole budget, and 0 for a stage that is done.

    A larger budget reopens the stages that play. Any other that has finished stays as it is, since it has been built
    on, and the more that it would have got is shared out.
    """
    whole, progress = recipe.whole, {stage.name: newest(out / stage.name)[1] for stage in recipe.stages}
    spent = sum(each.share_of(whole) for each in progress.values())
    if saved and _budget(whole, 1) != _budget(saved.whole, 1) and spent >= 1:
        raise HeartsError(f"Cannot resume {out} with this budget: it has already spent {spent:.0%} of it.")
    finished = [stage for stage in recipe.stages if is_finished(out / stage.name)]
    left = open_share = 1.0
    for stage in finished:
        had, due = saved_config(out / stage.name), _budget(whole, stage.share)
        if not stage.plays and (had.minutes, had.hands) != (due.minutes, due.hands):
            left, open_share = left - progress[stage.name].share_of(whole), open_share - stage.share
    shares = {stage.name: stage.share * left / open_share for stage in recipe.stages}
    for stage in finished:
        if not stage.plays or progress[stage.name].share_of(_budget(whole, shares[stage.name])) >= 1:
            shares[stage.name] = 0.0
    return list(shares.values())


def _budget(whole: Config, share: float) -> Config:
    if whole.hands:
        return Config(hands=max(1, round(whole.hands * share)))
    return Config(minutes=max(1e-3, (whole.minutes or 0) * share))


def _in_folder(config: Config, recipe: Recipe, out: Path, share: float) -> Config:
    """With its part of the budget, and with the stages that it names as folders. Their code is the recipe's own."""
    trust = ":trust=true" * any(stage.config.plugins or ":" in (stage.config.init or "") for stage in recipe.stages)
    folders = {stage.name: f"{out / stage.name}{trust}" for stage in recipe.stages}
    changes = dict(_budget(recipe.whole, share).given)
    for key in NAMING_KEYS:
        if folders.keys() & (names := names_in(config, key)):
            listed = [folders.get(name, name) for name in names]
            changes[key] = listed if key == "league_agents" else listed[0]
    return config.updated(changes).excusing(config.excused)
