"""A file of an agent's answers, so that an evaluation that was cut short asks nothing twice."""

import contextlib
import dataclasses
import hashlib
import json
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hearts_agents.agent import NO_CARD
from hearts_agents.programs.protocol import view_to_json
from hearts_agents.usage import NO_USAGE, Usage
from hearts_env.cards import CARDS, card_text, parse_card
from hearts_env.errors import HeartsError, brief, whole_number
from hearts_env.files import LineFile, claimed, is_stream, text_lines, write_atomically
from hearts_env.view import SeatView

FORMAT = "hearts-journal"
VERSION = 1
_MAX_LINE_LENGTH = 1 << 20


def question(context: str, view: SeatView) -> str:
    """The key of an answer. `context` says who is asked, and what it remembers."""
    text = json.dumps([context, view_to_json(view)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class Answers:
    def __init__(self) -> None:
        self.answers: dict[str, int] = {}
        self.unreported: dict[str, Usage] = {}  # what an answer cost, until a result has counted that

    def add(self, key: str, answer: int, usage: Usage = NO_USAGE) -> None:
        self.answers[key], self.unreported[key] = answer, usage


class Journal(Answers):
    """Threads may add to it at the same time."""

    def __init__(self, earlier: Answers, lines: LineFile) -> None:
        self.answers, self.unreported = earlier.answers, earlier.unreported
        self._lines, self._lock = lines, threading.Lock()

    def add(self, key: str, answer: int, usage: Usage = NO_USAGE) -> None:
        with self._lock:
            super().add(key, answer, usage)
            self._lines.add(_line(key, answer, usage))

    def close(self) -> None:
        with self._lock:
            self._lines.close()


@contextlib.contextmanager
def open_journal(path: Path, task: Mapping[str, Any]) -> Iterator[Journal]:
    """`task` names the agents and the deals, in JSON's types. A journal of another task is refused."""
    if is_stream(path):
        raise HeartsError(f"The journal {path} must be a file, so that it can be read again.")
    header = {"format": FORMAT, "version": VERSION, "task": json.loads(json.dumps(task))}
    with claimed(path):
        earlier = _read(path, header["task"]) if path.exists() else Answers()
        lines = (_line(key, answer, earlier.unreported[key]) for key, answer in earlier.answers.items())
        # Written anew, which drops a line that a kill cut short and undoes an editor's change of encoding.
        write_atomically(path, json.dumps(header) + "\n" + "".join(lines))
        with contextlib.closing(Journal(earlier, LineFile(path))) as journal:
            yield journal


def _line(key: str, answer: int, usage: Usage) -> str:
    entry = {"view": key, "card": card_text(answer) if 0 <= answer < CARDS else None}
    return json.dumps(entry | {"usage": dataclasses.asdict(usage)} if usage else entry) + "\n"


def _read(path: Path, task: dict[str, Any]) -> Answers:
    answers = Answers()
    with contextlib.closing(text_lines(path, _MAX_LINE_LENGTH)) as numbered:
        lines = ((number, line) for number, line in numbered if line.strip())
        if first := next(lines, None):
            _check_header(path, _parsed(first[1]), task)
        for number, line in lines:
            try:
                entry = _parsed(line)
                usage = Usage(**{name: whole_number(name, count, 0) for name, count in entry.get("usage", {}).items()})
                answers.add(entry["view"], NO_CARD if entry["card"] is None else parse_card(entry["card"]), usage)
            except (HeartsError, KeyError, TypeError, AttributeError):
                if line.endswith("\n"):
                    raise HeartsError(f"{path}, line {number} is damaged. Delete that line to go on.") from None
    return answers


def _parsed(line: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(line), dict):
            return fields
    return {}


def _check_header(path: Path, header: dict[str, Any], task: dict[str, Any]) -> None:
    if header.get("format") != FORMAT or not isinstance(kept := header.get("task"), dict):
        raise HeartsError(f"{path} already exists, and is not a journal. Name another file.")
    if header.get("version") != VERSION:
        raise HeartsError(f"{path} has version {brief(header.get('version'))}, and this release reads {VERSION}.")
    for key in {**task, **kept}:
        if kept.get(key) != task.get(key):
            raise HeartsError(
                f"The journal {path} is of another evaluation: its {key} is {brief(kept.get(key), 300)}, "
                f"not {brief(task.get(key), 300)}. Name another file."
            )
