"""The one loop that asks agents for cards."""

import inspect
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearts_agents.agent import (
    NO_CARD,
    Agent,
    BatchedAgent,
    Cards,
    OneByOne,
    as_cards,
    checked_card,
    failure,
    remembers,
    seat_player,
    tell_hand_ended,
    unchecked_choice,
)
from hearts_agents.loading import AgentLike, is_agent_like, is_name, make_agent, name_of
from hearts_env.engine.choices import is_trivial
from hearts_env.engine.hidden import conceal
from hearts_env.engine.intrinsics import count, lowest
from hearts_env.engine.jit import kernel
from hearts_env.engine.moves import copy_state, first_illegal, move, play_cards
from hearts_env.engine.state import LEGAL, TURN, Seats, States
from hearts_env.errors import HeartsError, brief, one_of, shape_of, switch, whole_numbers
from hearts_env.game_batch import GameBatch
from hearts_env.rows import Index, Rows, picked_rows
from hearts_env.seeds import Seed, derive_seed, seed_for
from hearts_env.view_batch import ViewBatch

OPEN = -1  # in `Seating.seats`: the caller plays this seat

# Gets an agent's index, the rows where it is about to move, and its cards there.
PlayCallback = Callable[[int, Rows, Cards], None]


@kernel
def _find_waiting(states: States, seats: NDArray[np.int64], agent: int, rows: Rows) -> int:
    found = 0
    for row in range(len(states)):
        rows[found] = row
        found += states[row, LEGAL] != 0 and seats[row, states[row, TURN]] == agent
    return found


@kernel
def _write_views(states: States, rows: Rows, views: States, turns: Seats) -> None:
    for index in range(len(rows)):
        copy_state(states[rows[index]], views[index])
        turns[index] = views[index, TURN]
        conceal(views[index], turns[index])


@kernel
def _skip_to_choices(states: States, seats: NDArray[np.int64], agent: int, finished: Rows) -> tuple[bool, int]:
    """Make the agents' forced moves and this one's trivial ones: whether there were any, and how many hands ended."""
    skipped, found = False, 0
    for row in range(len(states)):
        state, moved = states[row], False
        while state[LEGAL] and seats[row, state[TURN]] != OPEN:
            if count(state[LEGAL]) > 1 and not (seats[row, state[TURN]] == agent and is_trivial(state)):
                break
            move(state, lowest(state[LEGAL]))
            skipped = moved = True
        finished[found] = row
        found += moved and state[LEGAL] == 0
    return skipped, found


@dataclass(eq=False)
class Player:
    """An agent that is seated, with its totals so far."""

    name: str
    agent: Agent
    moves: int = 0  # that it was asked for
    seconds: float = 0.0
    illegal: int = 0  # cards that were replaced


class Seating:
    """Who sits where in each game: `seats[row, seat]` is an index into `agents`, or -1 for a seat of the caller's.

    Keep one for as long as the episodes last: it holds the players of the agents that remember.
    With `skip_forced`, a user's agent is not asked when only one card is legal. With on_illegal="replace", an illegal
    card is counted, and a random legal one is played instead.
    """

    def __init__(
        self,
        agents: Sequence[AgentLike],
        seats: ArrayLike,
        *,
        seed: Seed = None,
        names: Sequence[str] | None = None,
        skip_forced: bool = False,
        on_illegal: str = "raise",
    ) -> None:
        self.players = [
            _player(agent, name, seed, index)
            for index, (agent, name) in enumerate(zip(agents, names or map(name_of, agents), strict=True))
        ]
        shape = shape_of(seats)
        if len(shape) != 2:
            raise HeartsError(f"seats must have a row for each game and a column for each seat, not the shape {shape}.")
        self._seats = whole_numbers("seats", seats, shape, OPEN, len(self.players) - 1)
        self._skip_forced = switch("skip_forced", skip_forced)
        replaces = one_of("on_illegal", on_illegal, ("raise", "replace")) == "replace"
        self._replacements = np.random.default_rng(seed_for(seed, len(self.players))) if replaces else None
        self._batched = [takes_batches(player.agent) for player in self.players]
        self._remembering = [index for index, player in enumerate(self.players) if remembers(player.agent)]
        self._seat_players: dict[tuple[int, int], Agent] = {}

    @property
    def seats(self) -> NDArray[np.int64]:
        return self._seats.copy()

    def reseat(self, rows: Index, seats: ArrayLike) -> None:
        """Begin new episodes in `rows`, with fresh players for the agents that remember."""
        picked, players = picked_rows(rows, len(self._seats)), self._seats.shape[1]
        self._seats[picked] = whole_numbers("seats", seats, (len(picked), players), OPEN, len(self.players) - 1)
        for row in picked.tolist() if self._seat_players else ():
            for seat in range(players):
                self._seat_players.pop((row, seat), None)

    def end_hands(self, games: GameBatch, rows: Index) -> None:
        """Call `hand_ended` on the players in `rows`. `play_out` does so; call it for hands that your own card ends."""
        for row in picked_rows(rows, len(self._seats)).tolist() if self._remembering else ():
            for seat, index in enumerate(self._seats[row].tolist()):
                if index in self._remembering:
                    tell_hand_ended(self._seat_player(row, seat), games.game(row).view(seat), self.players[index].name)

    def _seat_player(self, row: int, seat: int) -> Agent:
        if (row, seat) not in self._seat_players:
            player = self.players[self._seats[row, seat]]
            self._seat_players[row, seat] = seat_player(player.agent, player.name)
        return self._seat_players[row, seat]

    def _cards(self, index: int, games: GameBatch, rows: Rows) -> Cards:
        """The legal cards of agent `index` in `rows`, where it is on turn."""
        player, states = self.players[index], games._states
        views = ViewBatch._around(games.rules, np.empty((len(rows), states.shape[1]), np.int64), np.empty_like(rows))
        _write_views(states, rows, views._states, views._seats)
        # Built-in agents are quick, and asking them as always keeps their random draws the same.
        if self._skip_forced and not (isinstance(player.agent, BatchedAgent) and player.agent.portable):
            cards, asked = views.legal.argmax(1), ~views.forced
            if asked.any():
                cards[asked] = self._ask(index, views[asked], rows[asked])
        else:
            cards = self._ask(index, views, rows)
        at = first_illegal(states, rows, cards, 0)
        while at >= 0:
            game = games.game(rows[at])
            if self._replacements is None:
                checked_card(cards.item(at), game.view(), player.name, f" in row {rows[at]}")
            else:
                cards[at], player.illegal = self._replacements.choice(game.legal), player.illegal + 1
            at = first_illegal(states, rows, cards, at + 1)
        return cards

    def _ask(self, index: int, views: ViewBatch, rows: Rows) -> Cards:
        player: Any = self.players[index]
        started = time.perf_counter()
        if self._batched[index]:
            try:
                cards = as_cards(player.agent.act_batch(views), len(rows), player.name)
            except (HeartsError, MemoryError, Warning):
                raise
            except Exception as error:
                raise failure(player.name, error, views[0]) from error
        else:
            cards = np.array([self._ask_one(index, view, row) for view, row in zip(views, rows.tolist(), strict=True)])
        player.seconds += time.perf_counter() - started
        player.moves += len(rows)
        return cards

    def _ask_one(self, index: int, view: Any, row: int) -> int:
        player = self.players[index]
        agent = self._seat_player(row, view.seat) if index in self._remembering else player.agent
        choice = unchecked_choice(agent, view, player.name)
        try:
            return checked_card(choice, view, player.name, f" in row {row}")
        except HeartsError:
            if self._replacements is None:
                raise
            return NO_CARD


def play_out(
    games: GameBatch,
    agents: AgentLike | Sequence[AgentLike | None] | Seating,
    *,
    seed: Seed = None,
    on_play: PlayCallback | None = None,
    on_hand_end: Callable[[Rows], None] | None = None,
) -> None:
    """Play `games` in place, to the end of each hand. Each agent sees only its own seat's view.

    `agents` is one agent for all seats, one for each seat, or a `Seating`. A game stops at a seat that is None, for the
    caller to play. `seed` is for agents given by name. `on_hand_end` gets the rows whose hands have just ended; if it
    deals again, play goes on. An agent with `skips_trivial = True` is asked only where its card can change the points.
    """
    if not isinstance(games, GameBatch):
        raise HeartsError(f"play_out takes a GameBatch, not {brief(games)}. For Games, use GameBatch.of([game]).")
    given = agents if isinstance(agents, Seating) else _agents_per_seat(agents, games.rules.players, seed)
    if not isinstance(given, Seating) and on_play is None and on_hand_end is None and _is_compiled(given):
        given[0].agent._finish_hands(games)  # type: ignore[union-attr]
        return
    seating = given if isinstance(given, Seating) else _seated(given, len(games))
    states, seats = games._states, seating._seats
    if seats.shape != (len(games), games.rules.players):
        raise HeartsError(f"This seating has the shape {seats.shape}, which does not fit {games!r}.")

    def end_hands(rows: Rows) -> None:
        seating.end_hands(games, rows)
        if on_hand_end:
            on_hand_end(rows.copy())

    found, moved = np.empty(len(games), np.int64), True
    while moved:
        moved = False
        for index, player in enumerate(seating.players):
            if getattr(player.agent, "skips_trivial", False) is True:
                skipped, ended = _skip_to_choices(states, seats, index, found)
                moved |= skipped
                if ended:
                    end_hands(found[:ended])
            if not len(rows := found[: _find_waiting(states, seats, index, found)]):
                continue
            cards, moved = seating._cards(index, games, rows), True
            if on_play:
                on_play(index, rows.copy(), cards.copy())
                if first_illegal(states, rows, cards, 0) >= 0:
                    raise HeartsError("on_play must not change the games.")
            if play_cards(states, rows, cards) and (on_hand_end or seating._remembering):
                end_hands(rows[states[rows, LEGAL] == 0])


def _agents_per_seat(agents: Any, players: int, seed: Seed) -> list[Player | None]:
    """An agent that has several seats is one Player, so that it is asked once for them all."""
    per_seat = [agents] * players if is_agent_like(agents) or not isinstance(agents, Sequence) else list(agents)
    if len(per_seat) != players:
        raise HeartsError(f"These rules seat {players} players, but {len(per_seat)} agents are given.")
    keys = [agent if is_name(agent) else id(agent) for agent in per_seat]
    made: dict[object, Any] = {}
    for key, agent in zip(keys, per_seat, strict=True):
        if agent is not None and key not in made:
            made[key] = _player(agent, name_of(agent), seed, len(made))
    return list(map(made.get, keys))


def _player(agent: AgentLike, name: str, seed: Seed, index: int) -> Player:
    return Player(name, make_agent(agent, derive_seed(seed, index) if is_name(agent) else None))


def _seated(per_seat: list[Player | None], games: int) -> Seating:
    players = list(dict.fromkeys(filter(None, per_seat)))
    seats = np.tile([OPEN if player is None else players.index(player) for player in per_seat], (games, 1))
    return Seating([player.agent for player in players], seats, names=[player.name for player in players])


def _is_compiled(per_seat: list[Player | None]) -> bool:
    """Whether one bot has all seats, and can play whole hands in a kernel."""
    agent = per_seat[0].agent if per_seat[0] and len(set(per_seat)) == 1 else None
    if not isinstance(agent, BatchedAgent) or agent.noise or agent.skips_trivial or remembers(agent):
        return False
    return _is_newest(agent, "_finish_hands", "act", "act_batch", "_choose_cards")


def takes_batches(agent: Any) -> bool:
    """A subclass that overrides only `act` has to be asked through it, and so has an `act_batch` of another kind."""
    if remembers(agent) or isinstance(getattr(agent, "act_batch", None), OneByOne):
        return False
    if not _is_newest(agent, "act_batch", "act"):
        return False
    return isinstance(agent, BatchedAgent) or _takes_one_argument(agent.act_batch)


def _takes_one_argument(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except (TypeError, ValueError):
        return False
    return True


def _is_newest(agent: object, method: str, *others: str) -> bool:
    """Whether `agent` has `method`, and none of `others` is overridden further down its classes."""
    for names in (getattr(agent, "__dict__", {}), *map(vars, type(agent).__mro__)):
        if method in names or not names.keys().isdisjoint(others):
            return method in names
    return False
