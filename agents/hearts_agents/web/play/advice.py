"""Advice on a position that a person enters in the browser."""

from collections.abc import Sequence
from typing import Any

from hearts_agents.search.advice import advise
from hearts_agents.search.verdicts import recommendation
from hearts_env.errors import HeartsError, one_of
from hearts_env.positions import position

_POSITION_KEYS = ("hand", "plays", "passed", "received", "pass_direction", "scores", "rules")


def advice_for(request: dict[str, Any], agents: Sequence[str]) -> dict[str, Any]:
    """Only `agents` may be named: a name from the browser must never load a file or import a module."""
    for key in request:
        one_of("key of a position", key, [*_POSITION_KEYS, "agent"])
    if not request.get("hand"):
        raise HeartsError("Choose the cards in your hand first.")
    agent = None if request.get("agent") is None else one_of("agent", request["agent"], agents)
    view = position(**{key: request[key] for key in _POSITION_KEYS if key in request})
    advice = advise(view, agent)
    shown = advice.to_dict()
    options = [row | {"cards": option.cards} for option, row in zip(advice.options, shown["options"], strict=True)]
    return shown | {"options": options, "text": recommendation(advice, view.rules), "trick": view.trick}
