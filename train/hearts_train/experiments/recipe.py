"""A recipe: training runs as stages, each of which may build on those before it. docs/training.md has the format."""

import dataclasses
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hearts_agents.neural.checkpoint import NETWORKS
from hearts_agents.neural.playable import unfamiliar_rules
from hearts_env.errors import HeartsError, brief, real_number, switch
from hearts_train.config.files import STAGES, naming, read_settings
from hearts_train.config.settings import BUDGET_KEYS, Config, in_one_experiment, init_checkpoint, merged
from hearts_train.runs.identity import NAMING_KEYS, names_in

BUILT_IN = {"champion": Path(__file__).parents[1] / "champion.toml"}
MAX_STAGES = 100
_STAGE_NAME = re.compile("[a-z0-9][a-z0-9_-]{0,39}")  # a folder's name on any system
_OF_THE_WHOLE = {*BUDGET_KEYS, "seed", "init"}


@dataclasses.dataclass(frozen=True)
class Stage:
    name: str
    config: Config  # its init, teacher and league_agents may name earlier stages
    share: float  # of the budget
    plays: bool  # whether its network is one of the finished player's

    @property
    def needs(self) -> set[str]:
        return {name for key in NAMING_KEYS for name in names_in(self.config, key)}


class Recipe:
    """Several runs as stages. `settings` is a config as a dict, whose "stages" maps each name to further settings."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings, sections = settings, settings.get(STAGES)
        if not isinstance(sections, dict) or not 1 <= len(sections) <= MAX_STAGES:
            raise HeartsError(f"A recipe needs from 1 to {MAX_STAGES} sections named [{STAGES}.NAME].")
        self._common = {key: value for key, value in settings.items() if key != STAGES}
        self.whole = Config(**{key: value for key, value in settings.items() if key in _OF_THE_WHOLE})
        stages = [self._stage(index, name, own) for index, (name, own) in enumerate(sections.items())]
        _check_order(stages)
        used = in_one_experiment([stage.config for stage in stages])
        needed: list[Stage] = []
        for stage in reversed(stages):
            if stage.plays or any(stage.name in later.needs for later in needed):
                needed.insert(0, dataclasses.replace(stage, config=self._going_on(stage).excusing(used)))
        total = sum(stage.share for stage in needed)
        self.stages = [dataclasses.replace(stage, share=stage.share / total) for stage in needed]
        """Those to run, in order: the stages that play, and those that they build on."""

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Recipe":
        """From a TOML file."""
        settings = read_settings(Path(path))[0]
        with naming(path):
            return cls(settings)

    def updated(self, changes: Mapping[str, Any]) -> "Recipe":
        """With `changes` in every stage. The budget, `seed` and `init` are those of the whole recipe."""
        if any(key.partition(".")[0] == "rules" for key in changes):
            raise HeartsError("A recipe's stages have their own rules. To change them, edit a copy of the recipe.")
        stages = {
            name: merged(own, {k: v for k, v in changes.items() if k.partition(".")[0] in own.keys() - _OF_THE_WHOLE})
            for name, own in self.settings[STAGES].items()
        }
        return Recipe(merged(self._common, changes) | {STAGES: stages})

    def _stage(self, index: int, name: str, own: Any) -> Stage:
        if not _STAGE_NAME.fullmatch(name) or name == NETWORKS:
            raise HeartsError(f"{brief(name)} cannot name a stage: use a to z, digits, - and _, but not {NETWORKS!r}.")
        with naming(f"Stage {name}"):
            if not isinstance(own, dict):
                raise HeartsError("It must be a section of settings.")
            if own.keys() & {*BUDGET_KEYS, "seed"}:
                raise HeartsError(
                    "The budget and the seed are the whole recipe's. Give a stage a `share` of the budget."
                )
            settings = self._common | {"init": None, "seed": MAX_STAGES * self.whole.seed + index} | own
            share = real_number("share", settings.pop("share", 1), 1e-6, 1e6)
            plays = switch("plays", settings.pop("plays", False))
            return Stage(name, Config(**settings), share, plays)

    def _going_on(self, stage: Stage) -> Config:
        """A stage that plays starts from the whole recipe's `init` instead, if that has a network for its rules."""
        if self.whole.init is None or not stage.plays:
            return stage.config
        config = stage.config.updated({"init": self.whole.init})
        return stage.config if unfamiliar_rules(init_checkpoint(config).rules, config.rules) else config


def _check_order(stages: list[Stage]) -> None:
    for index, stage in enumerate(stages):
        if later := stage.needs & {other.name for other in stages[index:]}:
            raise HeartsError(f"Stage {stage.name} names {later.pop()}, which does not come before it.")
    rules = [stage.config.rules for stage in stages if stage.plays]
    if not rules or len(set(rules)) < len(rules):
        raise HeartsError("At least one stage needs `plays = true`, and no two of those may have the same rules.")
