"""What an agent needs of a network, with or without torch."""

from typing import Any, Protocol

from hearts_agents.neural.features import Features, FeatureWriter
from hearts_agents.neural.layers import Floats
from hearts_agents.neural.spec import NetworkSpec
from hearts_env.rules import Rules

_GAME_RULES = ("target_score", "tie", "pass_cycle")


class Forward(Protocol):
    """A forward pass from arrays to arrays: the compiled one, or torch's."""

    writer: FeatureWriter

    def __call__(self, features: Features) -> tuple[Floats, Floats]: ...
    def holder_logits(self, summaries: Floats) -> Floats: ...


class Playable(Protocol):
    """A Policy, or the weights of one as a checkpoint stores them."""

    spec: NetworkSpec

    def for_playing(self, int8: bool = False) -> Forward: ...
    def as_module(self) -> Any: ...


def unfamiliar_rules(trained: Rules, rules: Rules) -> list[str]:
    """The options of `rules` that change the play of a hand, and that a network has not met under `trained`."""
    changed = [
        name for name, value in vars(rules).items() if value != getattr(trained, name) and name not in _GAME_RULES
    ]
    return changed + ["pass_cycle"] * (not set(rules.pass_cycle) <= set(trained.pass_cycle))


def unfamiliar_aims(trained: Rules, rules: Rules) -> list[str]:
    """Those of `unfamiliar_rules` that change what is worth playing for. The others only change what is legal."""
    moon = ["moon"] * ((trained.moon == "off") != (rules.moon == "off"))
    aims = "jack_bonus", "no_trick_bonus", "pass_cycle", *moon
    return [name for name in unfamiliar_rules(trained, rules) if name in aims]


def aims_warning(network: str, trained: Rules, rules: Rules) -> str | None:
    if not (changed := unfamiliar_aims(trained, rules)):
        return None
    return (
        f"{network} was trained for the rules {trained.describe()!r}; these differ in {', '.join(changed)}. "
        "It will play legal cards, but less well."
    )
