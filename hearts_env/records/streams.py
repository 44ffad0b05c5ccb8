"""Files of records, one per line, read and written as streams."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from hearts_env.errors import HeartsError, brief, one_of
from hearts_env.files import atomically, text_lines
from hearts_env.records.json_form import from_json, parse_json, to_json
from hearts_env.records.openspiel import from_openspiel, to_openspiel
from hearts_env.records.record import Record
from hearts_env.rules import RulesLike, as_rules

MAX_LINE_LENGTH = 16_000_000  # a game to 100 takes about 6,000 characters
_HISTORY = re.compile(r'["\[]?\s*[0-9]')


def read_records(path: str | os.PathLike[str], rules: RulesLike = "standard") -> Iterator[Record]:
    """Each record of a file, checked by the engine. A line may also be an OpenSpiel history, played under `rules`."""
    rules = as_rules(rules)
    for number, line in text_lines(Path(path), MAX_LINE_LENGTH):
        text = line.strip().strip("\ufeff\x1a").strip()  # joined files have byte-order marks inside
        if not text or text.startswith("#"):
            continue
        try:
            record = from_openspiel(_actions(text), rules) if _HISTORY.match(text) else from_json(parse_json(text))
        except HeartsError as error:
            raise HeartsError(f"{os.fspath(path)}, line {number}: {error}") from None
        yield record


def _actions(text: str) -> list[int]:
    words = re.findall(r'[^\s,;"\[\]]+', text)
    for place, word in enumerate(words, 1):
        if not re.fullmatch(r"[0-9]{1,9}", word):
            raise HeartsError(f"Action {place} of this OpenSpiel history is {brief(word)}, not a number from 0 to 51.")
    return list(map(int, words))


@contextlib.contextmanager
def record_writer(path: str | os.PathLike[str], form: str = "jsonl") -> Iterator[Callable[[Record], None]]:
    """Yields a function that adds a record, as "jsonl" or as "openspiel" histories.

    The file appears, or is replaced, only when the block ends without an error.
    """
    as_histories = one_of("record format", form, ("jsonl", "openspiel")) == "openspiel"
    with atomically(Path(path)) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:

        def write(record: Record) -> None:
            if as_histories:
                file.writelines(" ".join(map(str, history)) + "\n" for history in to_openspiel(record))
            else:
                file.write(json.dumps(to_json(record)) + "\n")

        yield write
