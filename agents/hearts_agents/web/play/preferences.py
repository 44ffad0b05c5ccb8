"""What the person at the table may choose."""

import dataclasses
import typing
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from hearts_agents.validation import checked_dataclass, described, exactly
from hearts_env.errors import HeartsError, brief, one_of
from hearts_env.rules import PRESETS, Rules, as_rules

SEATS = 4
Target = Literal[50, 100, 250]
Speed = Literal["slow", "normal", "fast", "instant"]
TARGETS, SPEEDS = typing.get_args(Target), typing.get_args(Speed)
SKILLS = ("duck", "heuristic", "shooter", "expert", "search", "champion", "champion+search")
_Preset = Annotated[str, exactly("a preset's name"), AfterValidator(lambda name: one_of("rules preset", name, PRESETS))]
_Agents = Annotated[tuple[str, str, str, str], described(f"one agent's name for each of the {SEATS} seats")]


@checked_dataclass("preference")
class Preferences:
    rules: _Preset = "standard"  # this and the target apply from the next game
    target: Target = 100
    speed: Speed = "normal"
    agents: _Agents = ("champion", "expert", "expert", "expert")  # seat 0's gives hints, and plays when watched

    def game_rules(self) -> Rules:
        return as_rules({"preset": self.rules, "target_score": self.target})

    def updated(self, changes: Any, agents: Sequence[str]) -> "Preferences":
        """Only `agents` may be named: a name from the browser must never load a file or import a module."""
        if not isinstance(changes, dict):
            raise HeartsError(f"Preferences must be an object, not {brief(changes)}.")
        wanted = Preferences(**dataclasses.asdict(self) | changes)
        for name in wanted.agents:
            one_of("agent", name, agents)
        return wanted
