"""A training run's settings, as a dataclass and as TOML. docs/methods.md gives the reasons for the defaults."""

import dataclasses
import inspect
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import BeforeValidator, PlainValidator

from hearts_agents.importing import importable_name, is_plugin
from hearts_agents.neural.simd import HAS_BFLOAT16, HAS_VNNI
from hearts_agents.neural.spec import check_size
from hearts_agents.validation import checked_dataclass, described, exactly, real, whole
from hearts_env.envs.rewards import REWARDS
from hearts_env.errors import HeartsError, one_of
from hearts_env.files import read_text
from hearts_env.rules import Rules, as_rules
from hearts_train import aliases

MAX_CONFIG_LENGTH = 1 << 20
MAX_SEED_BITS = 14_000  # beyond about this, Python refuses to write a number down
DEFAULT_MINUTES = 5.0
ALGORITHMS = ("ppo",)
CRITIC_KEYS = ("critic", "critic_width", "critic_depth")
# tomllib takes quadratic time over a dotted key.
_MAX_KEY_PARTS = 32
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){%d}""" % _MAX_KEY_PARTS)  # noqa: UP031

Text = Annotated[str, exactly("text")]
Source = Annotated[str | None, exactly("the name of a checkpoint")]
Options = Annotated[dict[str, Any], exactly("a [section] of names with values")]
# From Python, a function or a class stands for its "module:name".
Plugin = Annotated[
    str,
    exactly("a built-in name or module:name"),
    BeforeValidator(lambda value: importable_name(value) if callable(value) else value),
]
Agents = Annotated[
    tuple[Text, ...],
    described("a list of agents' names"),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


@aliases.with_released_settings
@checked_dataclass("config key")
class Config:
    rules: Annotated[Rules, PlainValidator(as_rules)] = field(default_factory=Rules)
    episode: Literal["hand", "game"] = "hand"
    reward: Plugin = "relative"
    points_weight: Annotated[float, real(0, 1)] = 0.0  # with "win": the share of the reward that is "relative" instead
    seed: Annotated[int, whole(0)] = 0
    minutes: Annotated[float | None, real(1e-3, 1e7)] = None  # the budget, unless `hands` is given
    hands: Annotated[int | None, whole(1, 10**15)] = None
    init: Source = None  # to fine-tune
    teacher: Source = None  # whose choices the policy also learns to copy
    device: Text = "cpu"
    threads: Annotated[int | None, whole(1, 4096)] = None  # per process; by default they share all cores

    observation: Plugin = "cards"
    network: Plugin = "cards"
    network_options: Options = field(default_factory=dict)
    critic: Literal["plain", "foresight"] = "plain"
    critic_width: Annotated[int, whole(1, 8192)] = 96
    critic_depth: Annotated[int, whole(1, 64)] = 2

    num_envs: Annotated[int, whole(1, 1 << 18)] = 512  # hands per update and process
    minibatches: Annotated[int, whole(1, 4096)] = 8
    epochs: Annotated[int, whole(1, 100)] = 1
    sample_share: Annotated[float, real(0.01, 1)] = 0.35  # of the decisions, that each network learns from
    duels: Annotated[int, whole(0, 1 << 20)] = 0  # per update and process
    equivalent_card_penalty: Annotated[float, real(0, 100)] = 0.0  # in nats of the entropy bonus
    learning_rate: Annotated[float, real(0, 1)] = 6e-3
    weight_decay: Annotated[float, real(0, 1)] = 0.0
    gae_lambda: Annotated[float, real(0, 1)] = 0.85
    clip_range: Annotated[float, real(1e-3, 10)] = 0.2
    ent_coef: Annotated[float, real(0, 10)] = 0.035
    final_ent_coef: Annotated[float, real(0, 10)] = 0.005
    belief_weight: Annotated[float, real(0, 100)] = 0.2
    points_head_weight: Annotated[float, real(0, 100)] = 0.2

    league_share: Annotated[float, real(0, 0.8)] = 0.0  # of all seats
    league_agents: Agents = ("expert", "shooter")
    league_snapshots: Annotated[int, whole(0, 1000)] = 6  # of the learner, spread over the run

    eval_opponents: Agents = ("heuristic", "expert")
    eval_deals: Annotated[int, whole(2, 10**7)] = 192
    milestones: Annotated[int, whole(1, 10_000)] = 10  # evaluated checkpoints that are kept
    checkpoint_seconds: Annotated[float, real(0, 1e7)] = 60.0  # between the others, which replace one another

    # New settings go last, since a caller may pass the others by position.
    optimiser: Literal["soap", "adam"] = "soap"
    vf_coef: Annotated[float, real(0, 100)] = 1.0
    max_grad_norm: Annotated[float, real(1e-6, 1e9)] = 1.0  # of each network's gradient
    precision: Literal["auto", "float32", "reduced"] = "auto"  # "auto" reduces what this processor is faster at
    algorithm: Plugin = "ppo"
    algorithm_options: Options = field(default_factory=dict)

    def __post_init__(self) -> None:
        for kind, name, built_in in (("reward", self.reward, REWARDS), ("algorithm", self.algorithm, ALGORITHMS)):
            if not is_plugin(name):
                one_of(f"{kind} (yours goes by 'module:name')", name, built_in)
        if self.reward == "win" and self.episode != "game":
            raise HeartsError("The reward 'win' needs episode = \"game\": a single hand has no winner.")
        if self.minutes is not None and self.hands is not None:
            raise HeartsError("Give the budget in minutes or in hands, not both.")
        if self.minutes is None and self.hands is None:
            object.__setattr__(self, "minutes", DEFAULT_MINUTES)
        if self.seed.bit_length() > MAX_SEED_BITS:
            raise HeartsError(f"seed may have at most {MAX_SEED_BITS:,} bits.")
        if self.league_share > 1 - 1 / self.rules.players + 1e-9:
            raise HeartsError(
                f"league_share can be at most {1 - 1 / self.rules.players:.2f}: the learner needs a seat."
            )
        if self.league_share and not self.league_agents and not self.league_snapshots:
            raise HeartsError("league_share needs league_agents or league_snapshots to fill those seats.")
        check_size("A critic of this critic_width and critic_depth", self.critic_width, self.critic_depth)

    @property
    def scores_matter(self) -> bool:
        """Whether the reward can depend on the game's scores."""
        return self.episode == "game" and (self.reward == "win" or is_plugin(self.reward))

    @property
    def int8(self) -> bool:
        """Whether built-in networks play in int8 while hands are collected."""
        return self.precision == "reduced" or (self.precision == "auto" and HAS_VNNI)

    @property
    def bfloat16(self) -> bool:
        """Whether PPO's matrix products are in bfloat16."""
        pays = HAS_BFLOAT16 and self.device == "cpu" and self.network in ("cards", "gated", "mlp")
        return self.precision == "reduced" or (self.precision == "auto" and pays)

    @property
    def leaves_critic_open(self) -> bool:
        """Whether it takes the critic that comes with `init`, if one does."""
        return self.init is not None and all(getattr(self, key) == getattr(Config, key) for key in CRITIC_KEYS)

    @property
    def plugins(self) -> list[str]:
        return [name for name in (self.observation, self.reward, self.network, self.algorithm) if is_plugin(name)]

    def updated(self, changes: Mapping[str, Any]) -> "Config":
        """A copy with `changes`, where a new budget replaces the old one."""
        current = aliases.current_names(changes)
        for key in current:
            if key not in _KEYS:
                one_of("config key", key, [*_KEYS, *aliases.SETTINGS])
        no_budget: dict[str, Any] = {"minutes": None, "hands": None} if changes.keys() & {"minutes", "hands"} else {}
        return dataclasses.replace(self, **{**no_budget, **changes})

    def first_difference(self, other: "Config", ignored: Collection[str] = ()) -> str | None:
        """A setting in which the two differ. With `init`, its checkpoint decides the network."""
        ours, theirs = self.to_dict(), other.to_dict()
        skipped = {*ignored, *(("observation", "network", "network_options") if self.init else ())}
        skipped |= set(CRITIC_KEYS if other.leaves_critic_open else ())
        return next((key for key in _KEYS if key not in skipped and ours.get(key) != theirs.get(key)), None)

    def settings_for(self, part: Callable[..., Any]) -> dict[str, Any]:
        """The settings that `part` has parameters for. This is how a part gets what it uses, and nothing else."""
        names = inspect.signature(part).parameters.keys() & {*_KEYS, "scores_matter", "int8", "bfloat16"}
        return {name: getattr(self, name) for name in names}

    def to_dict(self) -> dict[str, Any]:
        settings = dataclasses.asdict(self) | {"rules": self.rules.to_dict()}
        return aliases.Settings(
            (key, list(value) if isinstance(value, tuple) else value)
            for key, value in settings.items()
            if value is not None
        )

    def to_toml(self) -> str:
        try:
            return tomli_w.dumps(self.to_dict())
        except TypeError as error:
            raise HeartsError(
                f"An option of the network or the algorithm cannot be saved in a config: {error}"
            ) from None


_KEYS = [setting.name for setting in dataclasses.fields(Config)]


def parse_toml(text: str) -> dict[str, Any]:
    if _LONG_KEY.search(text):
        raise ValueError(f"a dotted key has more than the limit of {_MAX_KEY_PARTS} parts")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def parse_value(text: str) -> Any:
    """A value as typed on the command line: TOML, or else plain text."""
    try:
        return parse_toml(f"value = {text}")["value"]
    except ValueError:
        return text


def with_changes(config: Config, changes: Mapping[str, Any]) -> Config:
    """`config.updated`, where a key such as "network_options.width" changes one entry of a section."""
    merged = {key: value for key, value in changes.items() if "." not in key}
    for key, value in changes.items():
        section, dot, entry = key.partition(".")
        if dot:
            one_of("config section", section, ("rules", "network_options", "algorithm_options"))
            whole_section = getattr(
                config.updated({section: merged[section]}) if section in merged else config, section
            )
            if isinstance(whole_section, Rules):
                one_of("rule", entry, whole_section.to_dict())
                merged[section] = dataclasses.replace(whole_section, **{entry: value})
            else:
                merged[section] = whole_section | {entry: value}
    return config.updated(merged)


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_CONFIG_LENGTH)
    try:
        return parse_toml(text)
    except ValueError as error:
        raise HeartsError(f"{path} is not valid TOML: {error}.") from None


def read_settings(path: Path) -> dict[str, Any]:
    """The settings that a TOML file gives."""
    settings = read_toml(path)
    try:
        Config().updated(settings)
    except HeartsError as error:
        raise HeartsError(f"{path}: {error}") from None
    return settings
