"""The messages between us and a program: one JSON object a line, and one answer to each request."""

import functools
import json
from collections.abc import Iterable
from typing import Any

from hearts_env.cards import card_text, parse_card, parse_cards
from hearts_env.errors import HeartsError, brief
from hearts_env.rules import Rules, as_rules
from hearts_env.view import SeatView

VERSION = 1
MAX_ANSWER_BYTES = 65_536
_CARD_FIELDS = ("hand", "legal", "passed", "received")
Message = dict[str, Any]

_rules_to_json = functools.lru_cache(8)(Rules.to_dict)


@functools.lru_cache(8)
def _rules_from_json(text: str) -> Rules:
    return as_rules(json.loads(text))


def _plays_to_json(plays: Iterable[tuple[int, int]]) -> list[list[int | str]]:
    return [[int(seat), card_text(card)] for seat, card in plays]


def view_to_json(view: SeatView) -> Message:
    return {
        "rules": _rules_to_json(view.rules),
        "seat": int(view.seat),
        "passing": bool(view.passing),
        "pass_direction": view.pass_direction,
        **{name: list(map(card_text, getattr(view, name))) for name in _CARD_FIELDS},
        "plays": _plays_to_json(view.plays),
        "trick": _plays_to_json(view.trick),
        "points": list(map(int, view.points)),
        "scores": list(map(int, view.scores)),
    }


def view_from_json(fields: Any) -> SeatView:
    """Whether the position is possible is checked later, as for any SeatView."""
    try:
        return SeatView(
            rules=_rules_from_json(json.dumps(fields["rules"])),
            seat=fields["seat"],
            passing=fields["passing"],
            pass_direction=fields["pass_direction"],
            **{name: tuple(sorted(parse_cards(fields[name], name))) for name in _CARD_FIELDS},
            plays=tuple([(seat, parse_card(card)) for seat, card in fields["plays"]]),
            points=tuple(fields["points"]),
            scores=tuple(fields["scores"]),
        )
    except KeyError as error:
        raise HeartsError(f"The view has no {error}.") from None
    except HeartsError:
        raise
    except (TypeError, ValueError):
        raise HeartsError(f"This is not a view: {brief(fields)}.") from None


def to_line(message: Message) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def from_line(line: bytes) -> Message:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise HeartsError(f"{brief(line.decode(errors='replace').strip(), 200)} is not a JSON object.")
    return message
