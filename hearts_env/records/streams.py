"""Files of records, one per line, read and written as streams."""

import contextlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from hearts_env.errors import HeartsError, brief, one_of
from hearts_env.files import LineFile, cannot_write, claimed, move, remove, text_lines
from hearts_env.records.json_form import from_json, parse_json, to_json
from hearts_env.records.openspiel import from_openspiel, to_openspiel
from hearts_env.records.record import Record
from hearts_env.rules import Rules, RulesLike, as_rules

MAX_LINE_LENGTH = 16_000_000  # a game to 100 takes about 6,000 characters
_HISTORY = re.compile(r'["\[]?\s*[0-9]')
_RULES_LINE = "# hearts-rules:"  # a history cannot name its rules, so this comment does, for those below it


def read_records(path: str | os.PathLike[str], rules: RulesLike = "standard") -> Iterator[Record]:
    """Each record of a file, checked by the engine. A line may also be an OpenSpiel history.

    Histories are played under `rules`, unless the file names theirs.
    """
    rules = as_rules(rules)
    for number, line in text_lines(Path(path), MAX_LINE_LENGTH):
        text = line.strip().strip("\ufeff\x1a").strip()  # joined files have byte-order marks inside
        try:
            if text.lower().startswith(_RULES_LINE):
                rules = as_rules(text[len(_RULES_LINE) :].strip())
            if not text or text.startswith("#"):
                continue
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


def record_lines(record: Record, form: str) -> str:
    if form == "jsonl":
        return json.dumps(to_json(record)) + "\n"
    lines = [" ".join(map(str, history)) for history in to_openspiel(record)]
    if record.rules != Rules():  # named around each record, so that files can be joined
        lines = [f"{_RULES_LINE} {record.rules.describe()}", *lines, f"{_RULES_LINE} standard"]
    return "\n".join(lines) + "\n"


class RecordFile:
    """A file that holds each record from the moment it is written.

    A file that is already there stays until all has gone well. Until then the records are in `self.path`, beside it.
    """

    def __init__(self, path: Path, form: str = "jsonl") -> None:
        self._form = one_of("record format", form, ("jsonl", "openspiel"))
        self._target = target = Path(os.path.realpath(path)) if path.is_file() else path
        self._replaces = target.is_file() and target.stat().st_size > 0
        self._is_new = self._replaces or not target.exists()
        self.path = target.with_stem(f"{target.stem}.part-{uuid.uuid4().hex[:6]}") if self._replaces else path
        self.count, self._lines = 0, LineFile(self.path)
        if self._replaces:
            shutil.copymode(target, self.path)

    def write(self, record: Record) -> None:
        self._lines.add(record_lines(record, self._form))
        self.count += 1

    def __enter__(self) -> "RecordFile":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            self._lines.close()
            if failure is None and self._replaces:
                self.path = move(self.path, self._target)
        except OSError as error:
            raise cannot_write(self._target, error) from error
        if failure is not None and self._is_new and not self.count:
            remove(Path(os.path.realpath(self.path)))


@contextlib.contextmanager
def record_writer(path: str | os.PathLike[str], form: str = "jsonl") -> Iterator[Callable[[Record], None]]:
    """Yields a function that adds a record, as "jsonl" or as "openspiel" histories. An error loses none of them.

    A file that is already there is replaced only when the block ends well. Otherwise it stays, and the new records are
    beside it, as `NAME.part-XXXXXX.jsonl`.
    """
    with claimed(Path(path)), RecordFile(Path(path), form) as file:
        yield file.write
