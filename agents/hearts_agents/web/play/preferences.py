"""What the person at the table may choose."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hearts_env.errors import HeartsError, brief, one_of
from hearts_env.rules import PRESETS, Rules, as_rules, parse_options

PLAYER_COUNTS = (3, 4, 5)
TARGETS = (50, 100, 250)
SPEEDS = ("slow", "normal", "fast", "instant")


@dataclass(frozen=True)
class Preferences:
    rules: Rules = PRESETS["standard"]  # of the next game
    speed: str = "normal"
    agents: tuple[str, ...] = ("champion", "expert", "expert", "expert")  # seat 0's gives hints, or plays when watched

    def agents_for(self, players: int) -> tuple[str, ...]:
        """A seat for which no agent was ever chosen gets the last one."""
        return (*self.agents, *self.agents[-1:] * players)[:players]

    def to_dict(self) -> dict[str, Any]:
        rules, target = described(self.rules, without=["target_score"]), self.rules.target_score
        return {"rules": rules, "target": target, "speed": self.speed, "agents": self.agents}

    def updated(self, changes: Any, choices: Sequence[str]) -> "Preferences":
        """All that `changes` leaves out stays, and so does a seat whose agent is None.

        Only `choices` may be named: a name from the browser must never load a file or start a program.
        """
        if not isinstance(changes, dict):
            raise HeartsError(f"Preferences must be an object, not {brief(changes)}.")
        for key in changes:
            one_of("preference", key, ("rules", "players", "target", "speed", "agents"))
        named = changes.get("agents", [])
        if not isinstance(named, list | tuple) or len(named) > max(PLAYER_COUNTS):
            raise HeartsError(f"agents must be a list with a name for each seat, not {brief(named)}.")
        seats = itertools.zip_longest(self.agents_for(max(len(self.agents), len(named))), named)
        agents = tuple(old if new is None else one_of("agent", new, choices) for old, new in seats)
        return Preferences(
            self._rules_after(changes), one_of("speed", changes.get("speed", self.speed), SPEEDS), agents
        )

    def _rules_after(self, changes: dict[str, Any]) -> Rules:
        text = changes.get("rules", self.rules.describe())
        if not isinstance(text, str):
            raise HeartsError(f"rules must be text, such as 'classic:moon=off', not {brief(text)}.")
        stated = parse_options(text.partition(":")[2])
        return dataclasses.replace(
            as_rules(text),
            players=changes.get("players", stated.get("players", self.rules.players)),
            target_score=changes.get("target", stated.get("target_score", self.rules.target_score)),
        )


def described(rules: Rules, without: Sequence[str] = ("players", "target_score")) -> str:
    """The preset and its house rules. By default it leaves out the two that the page shows apart."""
    preset, _, options = rules.describe().partition(":")
    kept = ",".join(option for option in options.split(",") if option.partition("=")[0] not in without)
    return f"{preset}:{kept}" if kept else preset
