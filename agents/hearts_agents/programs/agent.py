"""An agent that asks a program for its cards."""

import itertools
import os
import shlex
import shutil
import sysconfig
import threading
import time
import weakref
from pathlib import Path
from typing import Any

from hearts_agents.agent import AgentError, IllegalChoiceError, OneByOne, checked_card
from hearts_agents.programs.process import SECONDS_TO_EXIT, Process, printable
from hearts_agents.programs.protocol import VERSION, Message, from_line, to_line, view_to_json
from hearts_env.cards import parse_card
from hearts_env.errors import HeartsError, brief, real_number, switch
from hearts_env.view import SeatView

SEED_VARIABLE = "HEARTS_SEED"


def split_command(command: str) -> list[str]:
    """Into words, by spaces and quotes. No shell sees them, so `|`, `$`, `*` and `;` are plain letters."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if os.name == "nt":
        words.escape = ""  # a backslash belongs to a path there
    try:
        name, *arguments = words
    except ValueError:
        raise HeartsError(f"Cannot read the command {brief(command)}: it is empty, or a quote is not closed.") from None
    # The second folder has `hearts` even if its venv is not activated.
    folders = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    if "\0" in command or (found := shutil.which(os.path.expanduser(name), path=folders)) is None:  # noqa: PTH111
        raise HeartsError(f"There is no program {brief(name)} that can be run, by that path or on the PATH.")
    return [str(Path(found).absolute()), *arguments]


class _Copy:
    """One process of the program, started when it is first asked. It answers one request at a time."""

    def __init__(self) -> None:
        self.lock, self.asked = threading.Lock(), 0
        self.process: Process | None = None
        self.gone: list[int] = []  # players that it need no longer remember


class Program(OneByOne):
    """What "program:command=..." loads. Threads may ask at once: each gets a process that is free, or a new one.

    With `memory`, the program is also told which seat of which episode it plays, and how each hand ended.
    """

    def __init__(self, command: str, seed: int | None = None, timeout: float = 60, memory: bool = False) -> None:
        self.name, self.remembers = f"program:command={command}", switch("memory", memory)
        self._arguments, self._folder = split_command(command), Path.cwd()
        self._timeout, self._seed = real_number("timeout", timeout, 0.001, 1e6), seed
        self._forget_processes()

    def _forget_processes(self) -> None:
        self._copies: list[_Copy] = []
        self._owner = os.getpid()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_copies": []}

    def answer(self, view: SeatView) -> object:
        return self.seated().answer(view) if self.remembers else self._ask(self._free_copy(), {"type": "act"}, view)

    def seated(self) -> OneByOne:
        return _Player(self) if self.remembers else self

    def close(self) -> None:
        """End its processes. Asked again, it starts new ones."""
        running = [copy.process for copy in self._copies if copy.process and self._owner == os.getpid()]
        self._forget_processes()
        for process in running:
            process.hang_up()
        deadline = time.monotonic() + SECONDS_TO_EXIT
        for process in running:
            process.stop(max(0, deadline - time.monotonic()))

    def _free_copy(self) -> _Copy:
        """Locked for the caller."""
        if self._owner != os.getpid():  # a fork must not talk into its parent's pipes
            self._forget_processes()
        for copy in self._copies:
            if copy.lock.acquire(blocking=False):
                return copy
        copy = _Copy()
        copy.lock.acquire()
        self._copies.append(copy)
        return copy

    def _ask(self, copy: _Copy, request: Message, view: SeatView) -> int | None:
        """Unlocks `copy`. A failure ends its process, since later answers could not be trusted."""
        try:
            copy.process = process = copy.process or Process(self._arguments, self._folder, self._environment())
            copy.asked += 1
            if gone := [copy.gone.pop() for _ in range(len(copy.gone))]:
                request["gone"] = gone
            line = to_line({"version": VERSION, "id": copy.asked, **request, "view": view_to_json(view)})
            card = _card_in(process.exchange(line, self._timeout), copy.asked, request["type"])
        except BaseException as error:
            failed, copy.process, copy.asked = copy.process, None, 0
            if failed:
                failed.stop()
            if not isinstance(error, HeartsError):
                raise
            position, stderr = view.describe(rules=False), failed.stderr() if failed else ""
            raise AgentError(f"Agent {self.name} failed. {error}\n{position}\n{stderr}".strip()) from None
        finally:
            copy.lock.release()
        try:
            return checked_card(card, view, self.name) if request["type"] == "act" else None
        except IllegalChoiceError as error:  # it goes on running, for on_illegal="replace"
            raise IllegalChoiceError(f"{error}\n{process.stderr()}") from None

    def _environment(self) -> dict[str, str]:
        return {**os.environ, **({} if self._seed is None else {SEED_VARIABLE: str(self._seed)})}


def _card_in(line: bytes, number: int, kind: str) -> int | None:
    try:
        answer = from_line(line)
    except HeartsError as error:
        raise HeartsError(f"Its answer {error} Other output belongs on stderr.") from None
    if answer.get("error") is not None:
        raise HeartsError(f"It reported: {printable(str(answer['error']))[:2000]}")
    if answer.get("id") != number:
        raise HeartsError(f'Its answer {brief(answer, 200)} does not repeat the request\'s "id": {number}.')
    if kind == "act" and "card" not in answer:
        raise HeartsError(f'Its answer {brief(answer, 200)} has no "card".')
    return None if kind != "act" or answer["card"] is None else parse_card(answer["card"])


class _Player(OneByOne):
    """One seat for one episode. It stays with the process that it first met."""

    _numbers = itertools.count(1)

    def __init__(self, program: Program) -> None:
        self.name, self._program, self._number = program.name, program, next(self._numbers)
        self._copy: _Copy | None = None

    def answer(self, view: SeatView) -> object:
        return self._ask("act", view)

    def end_hand(self, view: SeatView) -> None:
        self._ask("hand_ended", view)

    def _ask(self, kind: str, view: SeatView) -> int | None:
        if self._copy and self._copy in self._program._copies:
            self._copy.lock.acquire()
        else:
            self._copy = self._program._free_copy()
            weakref.finalize(self, self._copy.gone.append, self._number)
        return self._program._ask(self._copy, {"type": kind, "player": self._number}, view)
