"""The advice page, which follows a game at a real table."""

from typing import Any

from hearts_agents.verdicts import recommendation, short_recommendation
from hearts_agents.web.advice.entries import USUAL_NAMES, Entries
from hearts_agents.web.advice.following import Following
from hearts_agents.web.roster import Roster
from hearts_env.errors import HeartsError
from hearts_env.rules import PRESETS


def choices(roster: Roster) -> dict[str, Any]:
    presets = {name: rules.to_dict() for name, rules in PRESETS.items()}
    return {"presets": presets, "agents": roster.choices, "names": USUAL_NAMES}


def followed(request: dict[str, Any]) -> dict[str, Any]:
    return Following(Entries(**request)).displayed()


def advised(request: dict[str, Any], roster: Roster) -> dict[str, Any]:
    """Only on the person's turn."""
    entries = Entries(**request)
    following = Following(entries)
    if (view := following.decision()) is None:
        raise HeartsError(f"Advice is for your turn. {following.prompt()}")
    advice = roster.advise(entries.agent, view)
    shown = advice.to_dict()
    options = [row | {"cards": option.cards} for option, row in zip(advice.options, shown["options"], strict=True)]
    return shown | {
        "options": options,
        "text": recommendation(advice, view.rules),
        "short": short_recommendation(advice),
    }
