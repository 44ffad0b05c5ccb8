"""Values as they are typed in a shell, which may already have removed their quotes."""

import contextlib
import re
from typing import Any

from hearts_env.errors import HeartsError, brief

_PIECES = re.compile(r""""[^"]*"|'[^']*'|.""", re.DOTALL)
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_NAMES = ("init", "teacher", "league_agents", "eval_opponents")  # a run may be called 2024
_MAX_DEPTH = 32


def split_values(text: str) -> list[str]:
    """At the commas outside quotes and brackets."""
    values, depth = [""], 0
    for piece in _PIECES.findall(text):
        depth += (piece in "[({") - (piece in "])}")
        if depth > _MAX_DEPTH:
            raise HeartsError(f"{brief(text)} has more than the limit of {_MAX_DEPTH} levels of brackets.")
        if piece == "," and not depth:
            values.append("")
        else:
            values[-1] += piece
    return [value.strip() for value in values if value.strip()]


def parse_value(key: str, text: str) -> Any:
    """A value of the setting `key`, written as in TOML or in Python. Quotes are optional."""
    text = text.strip()
    ends, inside = text[:1] + text[1:][-1:], text[1:-1]
    if ends in ('""', "''"):
        return inside
    if ends in ("[]", "()"):
        return (list if ends == "[]" else tuple)(parse_value(key, item) for item in split_values(inside))
    if ends == "{}":
        entries = [re.split("[=:]", item, maxsplit=1) for item in split_values(inside)]
        if any(len(entry) != 2 for entry in entries):
            raise HeartsError(f"Cannot read {brief(text)}: write a section as {{name = value, ...}}.")
        return {parse_value(key, name): parse_value(key, value) for name, value in entries}
    for number in () if key in _NAMES else (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return _WORDS.get(text.lower(), text)
