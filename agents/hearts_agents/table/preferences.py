"""What the person at the table may choose."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hearts_env.errors import HeartsError, brief, one_of
from hearts_env.rules import PRESETS, Rules, as_rules

SEATS = 4
TARGETS = (50, 100, 250)
SPEEDS = ("slow", "normal", "fast", "instant")
SKILLS = ("duck", "heuristic", "shooter", "expert", "search", "champion", "champion+search")


@dataclass(frozen=True)
class Preferences:
    rules: str = "standard"  # this and the target apply from the next game
    target: int = 100
    speed: str = "normal"
    agents: tuple[str, ...] = ("champion", "expert", "expert", "expert")  # seat 0's gives hints, and plays when watched

    def game_rules(self) -> Rules:
        return as_rules({"preset": self.rules, "target_score": self.target})

    def updated(self, changes: Any, agents: Sequence[str]) -> "Preferences":
        """Only `agents` may be named: a name from the browser must never load a file or import a module."""
        if not isinstance(changes, dict):
            raise HeartsError(f"Preferences must be an object, not {brief(changes)}.")
        for key in changes:
            one_of("preference", key, dataclasses.asdict(self))
        wanted = dataclasses.asdict(self) | changes
        if type(wanted["target"]) is not int or wanted["target"] not in TARGETS:
            raise HeartsError(f"A game goes to one of {TARGETS}, not {brief(wanted['target'])}.")
        if not isinstance(wanted["agents"], list | tuple) or len(wanted["agents"]) != SEATS:
            raise HeartsError(f"Name one agent for each of the {SEATS} seats.")
        return Preferences(
            one_of("rules preset", wanted["rules"], PRESETS),
            wanted["target"],
            one_of("speed", wanted["speed"], SPEEDS),
            tuple(one_of("agent", name, agents) for name in wanted["agents"]),
        )
