"""A training run's settings, as a dataclass and as TOML. docs/training.md gives the reasons for the defaults."""

import dataclasses
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli_w

from hearts_env.errors import HeartsError, brief, one_of, real_number, whole_number
from hearts_env.files import read_text
from hearts_env.rules import Rules, as_rules

MAX_CONFIG_LENGTH = 1 << 20
DEFAULT_MINUTES = 5.0


def _between(default: Any, low: float, high: float) -> Any:
    """A field with bounds; integer bounds ask for a whole number."""
    return field(default=default, metadata={"bounds": (low, high)})


@dataclass(frozen=True)
class Config:
    rules: Rules = field(default_factory=Rules)
    episode: str = "hand"
    reward: str = "relative"
    points_weight: float = _between(0.0, 0.0, 1.0)  # with "win": the share of the reward that is "relative" instead
    seed: int = _between(0, 0, 2**63 - 1)
    minutes: float | None = _between(None, 1e-3, 1e7)  # the budget, unless `hands` is given
    hands: int | None = _between(None, 1, 10**15)
    init: str | None = None  # a checkpoint to fine-tune
    teacher: str | None = None  # a checkpoint whose choices the policy also learns to copy
    device: str = "cpu"
    threads: int | None = _between(None, 1, 4096)  # per process; by default they share all cores

    observation: str = "cards"  # or "clues"
    network: str = "cards"  # or "gated", or "module:Class"
    network_options: dict[str, Any] = field(default_factory=dict)
    critic: str = "plain"  # or "foresight"
    critic_width: int = _between(96, 1, 8192)
    critic_depth: int = _between(2, 1, 64)

    tables: int = _between(512, 1, 1 << 18)  # hands per update and process
    minibatches: int = _between(8, 1, 4096)
    epochs: int = _between(1, 1, 100)
    sample_share: float = _between(1.0, 0.01, 1.0)  # of the decisions, that each network learns from
    duels: int = _between(0, 0, 1 << 20)  # per update and process
    twin_penalty: float = _between(0.0, 0.0, 100.0)  # in nats of the entropy bonus
    learning_rate: float = _between(6e-3, 0.0, 1.0)
    weight_decay: float = _between(0.0, 0.0, 1.0)
    trace_decay: float = _between(0.85, 0.0, 1.0)  # the lambda of the lambda-returns
    clip: float = _between(0.2, 1e-3, 10.0)
    entropy: float = _between(0.035, 0.0, 10.0)
    final_entropy: float = _between(0.005, 0.0, 10.0)
    belief_weight: float = _between(0.2, 0.0, 100.0)
    points_head_weight: float = _between(0.2, 0.0, 100.0)

    league_share: float = _between(0.0, 0.0, 0.8)  # of all seats
    league_agents: tuple[str, ...] = ("expert", "shooter")
    league_snapshots: int = _between(6, 0, 1000)  # of the learner, spread over the run

    eval_opponents: tuple[str, ...] = ("heuristic", "expert")
    eval_deals: int = _between(192, 2, 10**7)
    milestones: int = _between(10, 1, 10_000)  # evaluated checkpoints that are kept
    checkpoint_seconds: float = _between(60.0, 0.0, 1e7)  # between the others, which replace one another

    def __post_init__(self) -> None:
        object.__setattr__(self, "rules", as_rules(self.rules))
        for setting in dataclasses.fields(self):
            object.__setattr__(self, setting.name, _checked(setting, getattr(self, setting.name)))
        one_of("episode", self.episode, ("hand", "game"))
        one_of("critic", self.critic, ("plain", "foresight"))
        one_of("reward for training", self.reward, ("relative", "penalty", "win"))
        if self.reward == "win" and self.episode != "game":
            raise HeartsError("The reward 'win' needs episode = \"game\": a single hand has no winner.")
        if self.minutes is not None and self.hands is not None:
            raise HeartsError("Give the budget in minutes or in hands, not both.")
        if self.minutes is None and self.hands is None:
            object.__setattr__(self, "minutes", DEFAULT_MINUTES)
        if self.league_share > 1 - 1 / self.rules.players + 1e-9:
            raise HeartsError(
                f"league_share can be at most {1 - 1 / self.rules.players:.2f}: the learner needs a seat."
            )
        if self.league_share and not self.league_agents and not self.league_snapshots:
            raise HeartsError("league_share needs league_agents or league_snapshots to fill those seats.")

    def updated(self, changes: Mapping[str, Any]) -> "Config":
        """A copy with `changes`, where a new budget replaces the old one."""
        for key in changes:
            one_of("config key", key, (setting.name for setting in dataclasses.fields(self)))
        no_budget: dict[str, Any] = {"minutes": None, "hands": None} if changes.keys() & {"minutes", "hands"} else {}
        return dataclasses.replace(self, **{**no_budget, **changes})

    def to_dict(self) -> dict[str, Any]:
        settings = dataclasses.asdict(self) | {"rules": self.rules.to_dict()}
        return {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in settings.items()
            if value is not None
        }

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_dict())


def _checked(setting: dataclasses.Field[Any], value: Any) -> Any:
    name = setting.name
    if name == "rules" or (value is None and setting.default is None):
        return value
    if "bounds" in setting.metadata:
        low, high = setting.metadata["bounds"]
        if isinstance(low, float):
            return real_number(name, value, low, high)
        return whole_number(name, int(value) if isinstance(value, float) and value.is_integer() else value, low, high)
    if isinstance(setting.default, tuple):
        names = [value] if isinstance(value, str) else value
        if not isinstance(names, list | tuple) or not all(isinstance(item, str) for item in names):
            raise HeartsError(f"{name} must be a list of agents' names, not {brief(value)}.")
        return tuple(names)
    expected, kind = (dict, "a table") if name == "network_options" else (str, "text")
    if not isinstance(value, expected):
        raise HeartsError(f"{name} must be {kind}, not {brief(value)}.")
    return value


def read_settings(path: Path) -> dict[str, Any]:
    """The settings that a TOML file gives."""
    try:
        settings = tomllib.loads(read_text(path, MAX_CONFIG_LENGTH))
    except HeartsError:
        raise
    except (ValueError, RecursionError) as error:
        raise HeartsError(f"{path} is not valid TOML: {error}.") from None
    try:
        Config().updated(settings)
    except HeartsError as error:
        raise HeartsError(f"{path}: {error}") from None
    return settings
