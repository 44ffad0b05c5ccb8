"""A record as one JSON object."""

import json
from typing import Any

from hearts_env.cards import card_text, parse_cards
from hearts_env.deals import checked_scores
from hearts_env.errors import HeartsError, brief, one_of, switch
from hearts_env.records.record import Cards, HandRecord, Record
from hearts_env.rules import as_rules

FORMAT = "hearts-record"
VERSION = 1
_RECORD_KEYS = (
    "format",
    "version",
    "episode",
    "rules",
    "players",
    "start_scores",
    "hands",
    "scores",
    "unfinished",
    "notes",
)
_HAND_KEYS = ("pass_direction", "deal", "passes", "plays", "points", "notes")


def _text(cards: Cards) -> str:
    return " ".join(map(card_text, cards))


def to_json(record: Record) -> dict[str, Any]:
    """Checked by a replay, which also fills in the points and scores."""
    ends = record.hand_ends()
    hands = [
        {
            "pass_direction": hand.pass_direction,
            "deal": list(map(_text, hand.deal)),
            "passes": list(map(_text, hand.passes)),
            "plays": _text(hand.plays),
            "points": list(end.hand_points) if end.hand_over else None,
        }
        for hand, end in zip(record.hands, ends, strict=True)
    ]
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "episode": record.episode,
        "rules": record.rules.to_dict(),
        "players": list(record.players),
        "start_scores": record.start_scores and list(record.start_scores),
        "hands": hands,
        "scores": list(ends[-1].scores),
        "unfinished": record.unfinished or None,
    }
    return {key: value for key, value in fields.items() if value is not None}


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_float=_number)
    except json.JSONDecodeError as error:
        cut_off = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        problem = (
            "is cut off, or spread over several lines"
            if cut_off
            else f"is not valid JSON: {error.msg} at column {error.colno}"
        )
        raise HeartsError(f"The record {problem}. Each record must be one whole line.") from None
    except RecursionError:
        raise HeartsError("The JSON is nested far deeper than any record.") from None
    except HeartsError:
        raise
    except ValueError:
        raise HeartsError("The JSON holds a number far longer than any in a record.") from None


def _number(text: str) -> float:
    """Some JSON writers make every number a float."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise HeartsError(f"The key {brief(key)} is given twice.")
        fields[key] = value
    return fields


def from_json(fields: Any) -> Record:
    """Checked by a replay."""
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise HeartsError(f'This is not a record: it must be a JSON object with "format": "{FORMAT}".')
    if fields.get("version") != VERSION:
        raise HeartsError(
            f"The record has version {brief(fields.get('version'))}, and this release reads version {VERSION}."
        )
    fields = _checked_keys(fields, _RECORD_KEYS, ("rules", "hands"), "record")
    rules = as_rules(fields["rules"])
    players = fields.get("players", [f"seat {seat}" for seat in range(rules.players)])
    if not isinstance(players, list) or not all(isinstance(name, str) for name in players):
        raise HeartsError(f"'players' must be a list of names, not {brief(players)}.")
    hands = []
    for number, hand in enumerate(_list(fields["hands"], "hands"), 1):
        try:
            hands.append(_hand(hand, rules.players))
        except HeartsError as error:
            raise HeartsError(f"hand {number}: {error}") from None
    record = Record(
        rules,
        one_of("episode", fields.get("episode", "hand" if len(hands) == 1 else "game"), ("hand", "game")),
        tuple(name.encode(errors="replace").decode() for name in players),
        tuple(hands),
        _scores(fields.get("start_scores"), rules.players),
        switch("unfinished", fields.get("unfinished", False)),
    )
    scores = record.replay().scores
    if _scores(fields.get("scores"), rules.players) not in (None, scores):
        raise HeartsError(f"The record gives the scores {fields['scores']}, the rules {list(scores)}.")
    return record


def _checked_keys(fields: Any, known: tuple[str, ...], needed: tuple[str, ...], what: str) -> dict[str, Any]:
    """`fields` without its nulls."""
    if not isinstance(fields, dict):
        raise HeartsError(f"A {what} must be a JSON object, not {brief(fields)}.")
    given = {one_of(f"key of a {what}", key, known): value for key, value in fields.items() if value is not None}
    for key in needed:
        if key not in given:
            raise HeartsError(f"The {what} has no {key!r}.")
    return given


def _list(value: Any, key: str) -> list[Any]:
    if not isinstance(value, list):
        raise HeartsError(f"{key!r} must be a list, not {brief(value)}.")
    return value


def _scores(value: Any, players: int) -> tuple[int, ...] | None:
    return None if value is None else tuple(checked_scores(value, players))


def _hand(fields: Any, players: int) -> HandRecord:
    fields = _checked_keys(fields, _HAND_KEYS, ("pass_direction", "deal", "plays"), "hand")
    passes = _list(fields.get("passes", []), "passes") or [""] * players
    return HandRecord(
        fields["pass_direction"],
        tuple(parse_cards(cards, f"seat {seat}'s deal") for seat, cards in enumerate(_list(fields["deal"], "deal"))),
        tuple(parse_cards(cards, f"seat {seat}'s pass") for seat, cards in enumerate(passes)),
        parse_cards(fields["plays"], "the plays"),
        _scores(fields.get("points"), players),
    )
