"""A recipe: training runs as stages, each of which may build on those before it. docs/training.md has the format."""

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hearts_agents.loading import checkpoint_path, split_name
from hearts_agents.neural.checkpoint import NETWORKS, open_checkpoint
from hearts_agents.neural.playable import unfamiliar_rules
from hearts_env.errors import HeartsError, brief, real_number, switch
from hearts_train.config import Config, read_toml, with_changes

BUILT_IN = {"champion": Path(__file__).with_name("champion.toml")}
STAGES = "stages"
MAX_STAGES = 100
_STAGE_NAME = re.compile("[a-z0-9][a-z0-9_-]{0,39}")  # a folder's name on any system
_LEAST_MINUTES = 1e-3


@dataclass(frozen=True)
class Stage:
    name: str
    config: Config  # its init, teacher and league_agents may name earlier stages
    share: float  # of the budget, against the other stages' shares
    plays: bool  # whether its network is one of the finished player's

    @property
    def needs(self) -> set[str]:
        named = self.config.init, self.config.teacher, *(self.config.league_agents if self.config.league_share else ())
        return {name for name in named if name is not None}


@dataclass(frozen=True)
class Recipe:
    """`settings` is a config whose "stages" are sections of further settings."""

    settings: Mapping[str, Any]

    def __post_init__(self) -> None:
        self.stages()

    @classmethod
    def read(cls, path: Path) -> "Recipe":
        settings = read_toml(path)
        try:
            return cls(settings)
        except HeartsError as error:
            raise HeartsError(f"{path}: {error}") from None

    def updated(self, changes: Mapping[str, Any]) -> "Recipe":
        """With `changes` in every stage. The budget, `seed` and `init` are those of the whole recipe."""
        if any(key.partition(".")[0] == "rules" for key in changes):
            raise HeartsError("A recipe's stages have their own rules. To change them, edit a copy of the recipe.")
        whole = {key: changes[key] for key in ("minutes", "hands", "seed", "init") if key in changes}
        others = {key: value for key, value in changes.items() if key not in whole}
        common = {key: value for key, value in self.settings.items() if key != STAGES}
        if whole.keys() & {"minutes", "hands"}:
            common = {key: value for key, value in common.items() if key not in ("minutes", "hands")}
        stages = {}
        for name, own in self.settings[STAGES].items():
            before = _stage(name, common, own).config
            old, new = before.to_dict(), with_changes(before, others).to_dict()
            stages[name] = own | {key: value for key, value in new.items() if value != old.get(key)}
        return Recipe(common | whole | {STAGES: stages})

    def stages(self) -> list[Stage]:
        """Those to run, in order, with their own budgets and seeds."""
        sections = self.settings.get(STAGES)
        if not isinstance(sections, dict) or not 1 <= len(sections) <= MAX_STAGES:
            raise HeartsError(f"A recipe needs from 1 to {MAX_STAGES} sections named [{STAGES}.NAME].")
        common = {key: value for key, value in self.settings.items() if key != STAGES}
        whole = Config().updated(common)
        stages = [_stage(name, common, own) for name, own in sections.items()]
        _check_order(stages)
        needed = _needed(stages if whole.init is None else [_going_on(stage, whole.init) for stage in stages])
        total = sum(stage.share for stage in needed)
        return [_budgeted(stage, whole, stage.share / total, list(sections).index(stage.name)) for stage in needed]

    def runs(self, out: Path) -> dict[str, Config]:
        """Each stage's config, with the stages that it names as folders of `out`."""
        stages = self.stages()
        folders = {stage.name: str(out / stage.name) for stage in stages}
        return {
            stage.name: stage.config.updated(
                {key: folders[name] for key in ("init", "teacher") if (name := getattr(stage.config, key)) in folders}
                | {"league_agents": [folders.get(name, name) for name in stage.config.league_agents]}
            )
            for stage in stages
        }


def _stage(name: str, common: Mapping[str, Any], own: Any) -> Stage:
    if not _STAGE_NAME.fullmatch(name) or name == NETWORKS:
        raise HeartsError(
            f"{brief(name)} cannot name a stage: use small letters, digits, - and _, but not {NETWORKS!r}."
        )
    try:
        if not isinstance(own, dict):
            raise HeartsError("It must be a section of settings.")
        if own.keys() & {"minutes", "hands", "seed"}:
            raise HeartsError("The budget and the seed are the whole recipe's. Give a stage a `share` of the budget.")
        settings = {key: value for key, value in own.items() if key not in ("share", "plays")}
        config = Config().updated({**common, "init": None}).updated(settings)
        return Stage(
            name, config, real_number("share", own.get("share", 1), 1e-6, 1e6), switch("plays", own.get("plays", False))
        )
    except HeartsError as error:
        raise HeartsError(f"Stage {name}: {error}") from None


def _check_order(stages: list[Stage]) -> None:
    for index, stage in enumerate(stages):
        if later := stage.needs & {other.name for other in stages[index:]}:
            raise HeartsError(f"Stage {stage.name} names {later.pop()}, which does not come before it.")
    rules = [stage.config.rules for stage in stages if stage.plays]
    if not rules or len(set(rules)) < len(rules):
        raise HeartsError("At least one stage needs `plays = true`, and no two of those may have the same rules.")


def _going_on(stage: Stage, init: str) -> Stage:
    """A stage that plays starts from `init` instead, if that has a network for its rules."""
    if (folder := checkpoint_path(split_name(init)[0])) is None:
        raise HeartsError(f"init: there is no checkpoint or run folder at {init!r}.")
    if not stage.plays or unfamiliar_rules(open_checkpoint(folder, stage.config.rules).rules, stage.config.rules):
        return stage
    return dataclasses.replace(stage, config=stage.config.updated({"init": init}))


def _needed(stages: list[Stage]) -> list[Stage]:
    """Those that play, and those that they build on."""
    needed: list[Stage] = []
    for stage in reversed(stages):
        if stage.plays or any(stage.name in later.needs for later in needed):
            needed.insert(0, stage)
    return needed


def _budgeted(stage: Stage, whole: Config, share: float, index: int) -> Stage:
    budget: dict[str, Any] = (
        {"hands": max(1, round(whole.hands * share))}
        if whole.hands
        else {"minutes": max(_LEAST_MINUTES, (whole.minutes or 0) * share)}
    )
    config = stage.config.updated(budget | {"seed": MAX_STAGES * whole.seed + index})
    return dataclasses.replace(stage, config=config, share=share)
