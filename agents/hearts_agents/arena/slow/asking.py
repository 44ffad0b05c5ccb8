"""One wrapper round a loaded agent, which every kind of evaluation shares."""

import collections
import contextlib
import dataclasses
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hearts_agents.agent import NO_CARD, Cards, IllegalChoiceError, LoadedAgent, OneByOne
from hearts_agents.arena.entrants import Entrant
from hearts_agents.arena.slow.journal import Answers, Journal, open_journal, question
from hearts_agents.arena.slow.threads import Threads
from hearts_agents.usage import NO_USAGE, Meter, spend
from hearts_env.errors import HeartsError, brief, whole_number
from hearts_env.view import SeatView
from hearts_env.view_batch import ViewBatch

MAX_CONCURRENCY = 1024
JournalPath = str | os.PathLike[str] | None


@contextlib.contextmanager
def asking(
    measured: Sequence[Entrant],
    concurrency: int = 1,
    journal: JournalPath = None,
    task: Mapping[str, Any] | None = None,
    opponents: Sequence[Entrant] = (),
) -> Iterator[list[Entrant]]:
    """`measured` and then `opponents`, with up to `concurrency` decisions in flight and the answers kept in `journal`.

    `task` has whatever else decides the positions, such as the rules and the seed, in JSON's types. A journal of other
    agents or of another task is refused.
    """
    concurrency = whole_number("concurrency", concurrency, 1, MAX_CONCURRENCY)
    if not isinstance(journal, str | os.PathLike | None):
        raise HeartsError(f"journal must be the path of a file, not {brief(journal)}.")
    named = {"agent": _identity(measured), "opponent": _identity(opponents), **(task or {})}
    with contextlib.ExitStack() as stack:
        kept = None if journal is None else stack.enter_context(open_journal(Path(journal), named))
        threads, entrants = stack.enter_context(contextlib.closing(Threads(concurrency))), []
        for index, entrant in enumerate([*measured, *opponents]):
            is_ours = isinstance(entrant.source, LoadedAgent) and entrant.source.portable
            own = None if is_ours and index >= len(measured) else kept  # the seed repeats such an opponent's cards
            concurrent = concurrency > 1 and entrant.rowwise and not is_ours
            if own or concurrent:
                wrapper = functools.partial(_Asked, _Role(str(index), threads, own))
                # The journal knows a player that remembers by its place in its block, whatever the concurrency.
                joins_blocks = concurrent and not (own and entrant.remembers)
                entrant = dataclasses.replace(entrant, wrapper=wrapper, concurrent=joins_blocks)
            entrants.append(entrant)
        yield entrants


def _identity(entrants: Sequence[Entrant]) -> str:
    return " and ".join(f"{entrant.version} {entrant.checksum[:16]}".strip() for entrant in entrants)


class _Role:
    """What an entrant's agents share: each block of deals may have its own."""

    def __init__(self, name: str, threads: Threads, journal: Journal | None) -> None:
        self.name, self.threads, self.journal = name, threads, journal
        self.seats = itertools.count()
        self.times_seen: collections.Counter[str] = collections.Counter()


class _Asked(LoadedAgent):
    def __init__(self, role: _Role, agent: LoadedAgent) -> None:
        self._role, self._agent = role, agent
        self.name, self.version, self.checksum = agent.name, agent.version, agent.checksum
        self.one_by_one, self.rowwise, self.portable = agent.one_by_one, agent.rowwise, agent.portable
        self.remembers, self.skips_trivial = agent.remembers, agent.skips_trivial
        self._missed: list[ViewBatch] = []

    def ask(self, views: ViewBatch, players: Sequence[LoadedAgent] = (), lenient: bool = False) -> Cards:
        if (journal := self._role.journal) and self.portable and not self.remembers:
            return self._ask_seeded(views, journal, lenient)
        listed, asked = list(views), list(players) or [self._agent] * len(views)
        keys = list(map(self._key, listed, asked)) if journal else list(map(str, range(len(listed))))
        book = journal or Answers()
        answers = book.answers
        rows_to_ask: dict[str, int] = {}
        for row, (key, view, player) in enumerate(zip(keys, listed, asked, strict=True)):
            # An illegal card stands only where it is replaced. Otherwise it would stop every later attempt too.
            if key not in answers or not (lenient or answers[key] in view.legal):
                rows_to_ask.setdefault(key, row)
            elif isinstance(player, _Seat):
                player.miss(view)

        def ask_one(row: int) -> None:
            card = NO_CARD
            with Meter() as meter, contextlib.suppress(*[IllegalChoiceError] * lenient):
                card = asked[row].act(listed[row])
            book.add(keys[row], card, meter.usage)

        rows = list(rows_to_ask.values())
        if self.one_by_one:
            self._role.threads.run(ask_one, rows)
        elif rows:
            for row, card in zip(rows, self._agent.ask(views[rows], (), lenient).tolist(), strict=True):
                book.add(keys[row], card)
        for key in keys:  # also those from the journal, so that a result is the same with and without an interruption
            spend(book.unreported.pop(key, NO_USAGE))
        return np.array([answers[key] for key in keys], np.int64)

    def _key(self, view: SeatView, player: LoadedAgent) -> str:
        return player.key(view) if isinstance(player, _Seat) else question(self._role.name, view)

    def _ask_seeded(self, views: ViewBatch, journal: Journal, lenient: bool) -> Cards:
        """A built-in agent gets the same calls as without a journal, so that its seed gives the same draws."""
        keys = []
        for key in (question(self._role.name, view) for view in views):
            self._role.times_seen[key] += 1
            keys.append(f"{key}-{self._role.times_seen[key]}")
        self._missed.append(views)
        known = [journal.answers.get(key) in view.legal for key, view in zip(keys, views, strict=True)]
        if not all(known):
            *_, cards = [self._agent.ask(missed, (), lenient) for missed in self._missed]
            self._missed.clear()
            for key, card, is_known in zip(keys, cards.tolist(), known, strict=True):
                if not is_known:
                    journal.add(key, card)
        return np.array([journal.answers[key] for key in keys], np.int64)

    def seated(self) -> LoadedAgent:
        return _Seat(self._agent.seated(), f"{self._role.name} {next(self._role.seats)}") if self.remembers else self


class _Seat(OneByOne):
    """A player that remembers. Before its first new question, it is shown those that the journal answered for it."""

    def __init__(self, player: LoadedAgent, history: str) -> None:
        self.name, self._player, self._history = player.name, player, history
        self._missed: list[tuple[Callable[[SeatView], object], SeatView]] = []

    def key(self, view: SeatView) -> str:
        """For all that it has seen, up to `view`."""
        self._history = question(self._history, view)
        return self._history

    def miss(self, view: SeatView) -> None:
        self._missed.append((self._player.act, view))

    def answer(self, view: SeatView) -> object:
        while self._missed:
            show, earlier = self._missed.pop(0)
            with contextlib.suppress(IllegalChoiceError):
                show(earlier)
        return self._player.act(view)

    def end_hand(self, view: SeatView) -> None:
        if self._missed:
            self._missed.append((self._player.end_hand, view))
        else:
            self._player.end_hand(view)
