"""`Config`, and the one place where settings are resolved: defaults, then what `init` brings, then what is given."""

import contextlib
import copy
import inspect
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from hearts_agents.importing import blaming, import_named, is_plugin
from hearts_agents.loading import checkpoint_path, split_name
from hearts_agents.neural.checkpoint import Checkpoint, open_checkpoint
from hearts_agents.neural.simd import HAS_BFLOAT16, HAS_VNNI
from hearts_agents.neural.spec import NetworkSpec, check_size
from hearts_agents.validation import checked_dataclass
from hearts_env.envs.rewards import REWARDS
from hearts_env.errors import HeartsError, one_of
from hearts_env.rules import as_rules
from hearts_train.config import files, groups

MAX_SEED_BITS = 14_000  # beyond about this, Python refuses to write a number down
DEFAULT_MINUTES = 5.0
DEFAULT_GROW_EVERY = 60
BUDGET_KEYS = {"minutes", "hands"}
OPTIMISER_KEYS = groups.keys_of(groups.OptimiserSettings)
PPO_KEYS = [*groups.keys_of(groups.CriticSettings, groups.PPOSettings), "teacher"]
LEARNING_KEYS = [key for key in ("num_envs", *OPTIMISER_KEYS, *groups.keys_of(groups.PPOSettings)) if key != "duels"]
_BROUGHT_KEYS = {*LEARNING_KEYS, *groups.keys_of(groups.CriticSettings)}
_KEYS_OF_A_FULL_LIST = {"rules", "episode", "reward", "seed", "device", "num_envs", "milestones", "checkpoint_seconds"}


@checked_dataclass("config key", frozen=False)
@dataclass(kw_only=True)
class _Checked(
    groups.LoggingSettings,
    groups.LeagueSettings,
    groups.PPOSettings,
    groups.CriticSettings,
    groups.OptimiserSettings,
    groups.NetworkSettings,
    groups.RunSettings,
    groups.GameSettings,
):
    def __post_init__(self) -> None:
        for kind, name, built_in in (("reward", self.reward, REWARDS), ("algorithm", self.algorithm, ["ppo"])):
            if not is_plugin(name):
                one_of(f"{kind} (yours goes by 'module:name')", name, built_in)
        if self.reward == "win" and self.episode != "game":
            raise HeartsError("The reward 'win' needs episode = \"game\": a single hand has no winner.")
        if self.minutes is not None and self.hands is not None:
            raise HeartsError("Give the budget in minutes or in hands, not both.")
        if self.seed.bit_length() > MAX_SEED_BITS:
            raise HeartsError(f"seed may have at most {MAX_SEED_BITS:,} bits.")
        if self.league_share > (most := 1 - 1 / self.rules.players) + 1e-9:
            raise HeartsError(f"league_share can be at most {most:.2f}: the learner needs a seat.")
        if self.league_share and not self.league_agents and not self.league_snapshots:
            raise HeartsError("league_share needs league_agents or league_snapshots to fill those seats.")
        check_size("A critic of this critic_width and critic_depth", self.critic_width, self.critic_depth)


KEYS = groups.keys_of(_Checked)


class Config(_Checked):
    """A run's settings, such as `Config(hands=100_000, learning_rate=3e-3)`. It is immutable.

    Each setting is also an attribute, which holds the value that the run will use.
    """

    given: dict[str, Any]
    unused: dict[str, str]  # the settings that have no effect, each with the reason
    excused: set[str]  # the given ones that are not refused for that: the user gave them for another run

    def __init__(self, **given: Any) -> None:
        checked = _Checked(**given)
        given = {key: getattr(checked, key) for key in given}
        taken = settings_taken(checked.algorithm)
        self._become(_resolved(checked, given, taken), given, taken)
        if given.keys() >= _KEYS_OF_A_FULL_LIST:  # as from `to_dict`, which lists the defaults too
            self.excused.update(key for key, value in given.items() if value == getattr(_Checked, key, None))

    @classmethod
    def stored(cls, settings: Mapping[str, Any], resuming: bool = False) -> Self:
        """A run's settings as they were resolved when it began. This imports nothing, and reads nothing.

        A run that is `resuming` goes on listing the settings without effect that version 1 allowed.
        """
        config = cls.__new__(cls)
        config._become(settings, dict(settings), taken=settings)
        config.excused.update(settings.keys() - config.unused.keys() if resuming else settings)
        return config

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Config":
        """From a TOML file."""
        settings, version = files.read_settings(Path(path))
        with files.naming(path):
            config = cls(**settings)
        # Version 1 wrote a run's settings down even where they had no effect.
        return config.excusing(settings) if version == 1 and settings.keys() >= _KEYS_OF_A_FULL_LIST else config

    def _become(self, values: Mapping[str, Any], given: dict[str, Any], taken: Collection[str]) -> None:
        checked = _Checked(**values)
        checked.minutes = None if checked.hands else checked.minutes or DEFAULT_MINUTES
        if not is_plugin(checked.network):
            checked.network_options = NetworkSpec(4, name=checked.network, options=checked.network_options).options
        vars(self).update(vars(checked), given=given, unused=_unused(checked, taken), excused=set())

    def __setattr__(self, key: str, value: Any) -> None:
        raise AttributeError(f"A Config cannot be changed. Use config.updated({{{key!r}: ...}}).")

    def updated(self, changes: Mapping[str, Any]) -> "Config":
        """A copy that is also given `changes`. A key such as "network_options.width" changes one entry of a section."""
        config = Config(**merged(self.given, changes))
        config.excused.update(self.excused - {key.partition(".")[0] for key in changes})
        return config

    def excusing(self, keys: Collection[str]) -> "Config":
        """A copy that may be given those of `keys` that have no effect in it."""
        config = copy.copy(self)
        vars(config)["excused"] = self.excused | {*self.unused, *OPTIMISER_KEYS}.intersection(keys)
        return config

    def refuse_unused(self, reasons: Mapping[str, str] | None = None) -> None:
        for key, reason in (self.unused if reasons is None else reasons).items():
            if self.given.get(key) is not None and key not in self.excused:
                raise HeartsError(f"{key} has no effect: {reason}. Leave it out, or change that.")

    @property
    def int8(self) -> bool:
        """Whether built-in networks play in int8 while hands are collected."""
        return self.precision == "reduced" or (self.precision == "auto" and HAS_VNNI)

    @property
    def bfloat16(self) -> bool:
        """Whether the update's matrix products are in bfloat16."""
        pays = HAS_BFLOAT16 and self.device == "cpu" and self.network in ("cards", "gated", "mlp")
        return self.precision == "reduced" or (self.precision == "auto" and pays)

    @property
    def plugins(self) -> list[str]:
        return [name for name in (self.observation, self.reward, self.network, self.algorithm) if is_plugin(name)]

    def to_dict(self) -> dict[str, Any]:
        """Every setting that has an effect, and any other that was given."""
        listed = (key for key in KEYS if key not in self.unused or key in self.given.keys() - self.excused)
        return files.plain_settings({key: copy.deepcopy(getattr(self, key)) for key in listed})

    def to_toml(self) -> str:
        """`to_dict` as the text of a config file."""
        return files.as_toml(self.to_dict())


def merged(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A new budget replaces the old one, and a dotted key changes one entry of its section."""
    replaced = BUDGET_KEYS if changes.keys() & BUDGET_KEYS else ()
    result = {key: value for key, value in settings.items() if key not in replaced}
    for key in sorted(changes, key=lambda key: "." in key):
        section, dot, entry = key.partition(".")
        if not dot:
            result[key] = changes[key]
        elif one_of("config section", section, ("rules", "network_options", "algorithm_options")) == "rules":
            rules = as_rules(result.get("rules", "standard"))
            result["rules"] = replace(rules, **{one_of("rule", entry, rules.to_dict()): changes[key]})
        else:
            result[section] = getattr(_Checked(**{section: result.get(section, {})}), section) | {entry: changes[key]}
    return result


def in_one_experiment(configs: Collection[Config]) -> set[str]:
    """The settings that any of these may be given, since one of them uses each."""
    used = {key for config in configs for key in KEYS if key not in config.unused}
    # Only a trial shows whether an algorithm steps the run's optimiser. If all have the same one, each trial may judge.
    return used.difference(OPTIMISER_KEYS) if len({config.algorithm for config in configs}) == 1 else used


def init_checkpoint(config: _Checked) -> Checkpoint:
    name = split_name(config.init or "")[0]
    if (folder := checkpoint_path(name)) is None:
        raise HeartsError(f"init: there is no checkpoint or run folder at {name!r}.")
    return open_checkpoint(folder, config.rules)


def settings_taken(algorithm: str) -> dict[str, Any]:
    """The parameters of its constructor, with their defaults or None. With **settings it takes its parents' too."""
    of_ppo, taken = dict.fromkeys([*PPO_KEYS, "scores_matter"]), dict[str, Any]()
    if not is_plugin(algorithm):
        return of_ppo
    build: Callable[..., Any] = import_named(algorithm)
    for ancestor in getattr(build, "__mro__", [build]):
        if groups.PPOSettings in getattr(ancestor, "__bases__", ()):
            return of_ppo | taken
        with blaming("algorithm", algorithm):
            parameters = list(inspect.signature(ancestor).parameters.values())
        named = [each for each in parameters[1:] if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        taken = {each.name: None if each.default is each.empty else each.default for each in named} | taken
        if all(each.kind is not each.VAR_KEYWORD for each in parameters):
            break
    return taken


def _resolved(checked: _Checked, given: dict[str, Any], taken: Mapping[str, Any]) -> dict[str, Any]:
    own = {key: default for key, default in taken.items() if key in set(KEYS) - BUDGET_KEYS and default is not None}
    growth = {"grow_every": DEFAULT_GROW_EVERY}
    with contextlib.suppress(HeartsError):  # `init` may not exist yet. The run says so if that is still true then.
        source = init_checkpoint(checked)
        trained, spec = files.settings_in(source), source.network
        brought = {key: value for key, value in trained.items() if key in _BROUGHT_KEYS}
        growth = {"grow_every": trained.get("grow_every", 0)}
        # What suited another algorithm does not override this one's own defaults.
        own = own | brought if trained.get("algorithm") == checked.algorithm else brought | own
        own |= {"observation": spec.observation, "network": spec.name}
        if given.get("network", spec.name) == spec.name:
            given = given | {"network_options": spec.options | checked.network_options}
    if given.get("network") == "transformer" or given.get("observation") == "tokens":  # they go together
        own = {"network": "transformer", "observation": "tokens"} | own
    return ({} if "num_envs" in {*given, *taken} else growth) | own | given


def _unused(config: _Checked, taken: Collection[str]) -> dict[str, str]:
    of_reward = ("epochs", "minibatches") if config.scores_matter else ()  # its critic takes as many steps
    reason = f"the constructor of {config.algorithm} has no parameter for it"
    unused = {key: reason for key in PPO_KEYS if key not in taken and key not in of_reward}
    if config.reward != "win":
        unused["points_weight"] = 'the reward is not "win"'
    if not config.league_share:
        unused |= dict.fromkeys(("league_agents", "league_snapshots"), "league_share is 0")
    return unused
