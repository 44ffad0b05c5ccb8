"""The one loop that asks loaded agents for cards. `play_out` is the same for agents by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearts_agents.agent import NO_CARD, Cards, LoadedAgent, checked_card, failure
from hearts_agents.clock import thinking_clock
from hearts_agents.usage import NO_USAGE, Meter, Usage, spend
from hearts_env.errors import HeartsError, one_of, shape_of, switch, whole_numbers
from hearts_env.game_batch import GameBatch
from hearts_env.kernels import (
    HAND,
    LEGAL,
    PASSED,
    PLAYED,
    PLAYERS,
    TURN,
    Seats,
    State,
    States,
    conceal,
    copy_state,
    count,
    first_illegal,
    inlined,
    is_trivial,
    kernel,
    lowest,
    move,
    play_cards,
    received,
    shift_right,
    wrapping_multiply,
)
from hearts_env.rows import Index, Rows, picked_rows
from hearts_env.seeds import Seed, seed_for
from hearts_env.view_batch import ViewBatch

OPEN = -1  # in `Table.seats`: the caller plays this seat
_SCRAMBLE = 0x2545F4914F6CDD1D

# Gets an agent's index, the rows where it is about to move, and its cards there.
PlayCallback = Callable[[int, Rows, Cards], None]


@dataclass(eq=False)
class Player:
    """An agent that is seated, with its totals so far."""

    name: str
    agent: LoadedAgent
    moves: int = 0  # that it was asked for
    seconds: float = 0.0
    illegal: int = 0  # cards that were replaced
    usage: Usage = NO_USAGE


class Table:
    """Who sits where in each game: `seats[row, seat]` is an index into `players`, or -1 for a seat of the caller's."""

    def __init__(
        self,
        players: Sequence[Player],
        seats: ArrayLike,
        *,
        seed: Seed = None,
        skip_forced: bool = False,
        on_illegal: str = "raise",
    ) -> None:
        self.players, shape = list(players), shape_of(seats)
        if len(shape) != 2:
            raise HeartsError(f"seats must have a row for each game and a column for each seat, not the shape {shape}.")
        self._seats = whole_numbers("seats", seats, shape, OPEN, len(self.players) - 1)
        self._skip_forced = switch("skip_forced", skip_forced)
        replaces = one_of("on_illegal", on_illegal, ("raise", "replace")) == "replace"
        self._replacements = np.random.default_rng(seed_for(seed, len(self.players))) if replaces else None
        self._remembering = [index for index, player in enumerate(self.players) if player.agent.remembers]
        self._seat_players: dict[tuple[int, int], LoadedAgent] = {}

    @property
    def seats(self) -> NDArray[np.int64]:
        """int64 [n, seats]: who sits where."""
        return self._seats.copy()

    def reseat(self, rows: Index, seats: ArrayLike) -> None:
        """Begin new episodes in `rows` with `seats`, int [rows, seats]. Agents that remember get fresh players."""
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
                    self._seat_player(row, seat).end_hand(games.game(row).view(seat))

    def play(
        self, games: GameBatch, on_play: PlayCallback | None = None, on_hand_end: Callable[[Rows], None] | None = None
    ) -> None:
        """Play `games` in place, until each hand is over or has come to an open seat."""
        states, seats = games._states, self._seats_for(games)

        def end_hands(rows: Rows) -> None:
            self.end_hands(games, rows)
            if on_hand_end:
                on_hand_end(rows.copy())

        found, moved = np.empty(len(games), np.int64), True
        while moved:
            moved = False
            for index, player in enumerate(self.players):
                if player.agent.skips_trivial:
                    skipped, ended = _skip_to_choices(states, seats, index, found)
                    moved |= skipped
                    if ended:
                        end_hands(found[:ended])
                if not len(rows := found[: _find_waiting(states, seats, index, found)]):
                    continue
                cards, moved = self._cards(player, games, rows), True
                if on_play:
                    on_play(index, rows.copy(), cards.copy())
                    if first_illegal(states, rows, cards, 0) >= 0:
                        raise HeartsError("on_play must not change the games.")
                if play_cards(states, rows, cards) and (on_hand_end or self._remembering):
                    end_hands(rows[states[rows, LEGAL] == 0])

    def choose(self, games: GameBatch) -> Cards:
        """int64 [n]: the card of each seat on turn, without playing it; -1 for a finished hand or a seat of yours."""
        cards, found = np.full(len(games), NO_CARD), np.empty(len(games), np.int64)
        for index, player in enumerate(self.players):
            if len(rows := found[: _find_waiting(games._states, self._seats_for(games), index, found)]):
                cards[rows] = self._cards(player, games, rows)
        return cards

    def _seats_for(self, games: GameBatch) -> NDArray[np.int64]:
        if self._seats.shape != (len(games), games.rules.players):
            raise HeartsError(f"This seating has the shape {self._seats.shape}, which does not fit {games!r}.")
        return self._seats

    def _seat_player(self, row: int, seat: int) -> LoadedAgent:
        if (row, seat) not in self._seat_players:
            self._seat_players[row, seat] = self.players[self._seats[row, seat]].agent.seated()
        return self._seat_players[row, seat]

    def _cards(self, player: Player, games: GameBatch, rows: Rows) -> Cards:
        """The player's legal cards in `rows`, where it is on turn."""
        states = games._states
        if player.agent.rowwise:
            cards = self._ask(player, games, rows)
        else:
            cards = np.empty(len(rows), np.int64)
            for part in apart_by_deal(games, rows):
                cards[part] = self._ask(player, games, rows[part])
        at = first_illegal(states, rows, cards, 0)
        while at >= 0:
            game = games.game(rows[at])
            if self._replacements is None:
                checked_card(cards.item(at), game.view(), player.name, f" in row {rows[at]}")
            else:
                cards[at], player.illegal = self._replacements.choice(game.legal), player.illegal + 1
            at = first_illegal(states, rows, cards, at + 1)
        return cards

    def _ask(self, player: Player, games: GameBatch, rows: Rows) -> Cards:
        states = games._states
        views = ViewBatch._around(games.rules, np.empty((len(rows), states.shape[1]), np.int64), np.empty_like(rows))
        _write_views(states, rows, views._states, views._seats)
        # Built-in agents are quick, and asking them as always keeps their random draws the same.
        if not self._skip_forced or player.agent.portable:
            return self._timed(player, views, rows)
        cards, asked = views.legal.argmax(1), ~views.forced
        if asked.any():
            cards[asked] = self._timed(player, views[asked], rows[asked])
        return cards

    def _timed(self, player: Player, views: ViewBatch, rows: Rows) -> Cards:
        started = thinking_clock()
        seated = list(map(self._seat_player, rows.tolist(), views.seat.tolist())) if player.agent.remembers else ()
        try:
            with Meter() as meter:
                cards = player.agent.ask(views, seated, self._replacements is not None)
        except (HeartsError, MemoryError, Warning):
            raise
        except Exception as error:
            raise failure(player.name, error, views[0]) from error
        player.seconds += thinking_clock() - started
        player.moves += len(rows)
        if meter.usage is not NO_USAGE:
            player.usage += meter.usage
            spend(meter.usage)  # this table may itself be part of an agent's move
        return cards


def play_seats(
    games: GameBatch, agent: LoadedAgent, seats: NDArray[np.bool_] | None = None, on_play: PlayCallback | None = None
) -> None:
    """Let one agent play `seats` [games, seats], or all of them."""
    if seats is None and on_play is None and agent.finish_hands(games):
        return
    indexes = np.zeros((len(games), games.rules.players), np.int64) if seats is None else np.where(seats, 0, OPEN)
    Table([Player(agent.name, agent)], indexes).play(games, on_play)


def apart_by_deal(games: GameBatch, rows: Rows) -> list[Rows]:
    """Places in `rows`, in the fewest groups of which none has a deal twice. Its views show each other's cards."""
    groups, seen = np.empty(len(rows), np.int64), np.zeros((2 << len(rows).bit_length(), 2), np.int64)
    return [(groups == group).nonzero()[0] for group in range(_count_repeats(games._states, rows, seen, groups))]


@kernel
def _count_repeats(states: States, rows: Rows, seen: NDArray[np.int64], repeats: NDArray[np.int64]) -> int:
    """For each row, the earlier rows with its deal; and the most rows of one deal. `seen` is a hash table of counts."""
    most = 0
    for index in range(len(rows)):
        key = _deal_key(states[rows[index]])
        slot = shift_right(key, 32) & len(seen) - 1
        while seen[slot, 1] and seen[slot, 0] != key:
            slot = slot + 1 & len(seen) - 1
        repeats[index] = seen[slot, 1]
        seen[slot, 0], seen[slot, 1] = key, seen[slot, 1] + 1
        most = max(most, seen[slot, 1])
    return most


@inlined
def _deal_key(state: State) -> int:
    """A hash of the hands as they were dealt, whichever seats got them."""
    key = 0
    for seat in range(state[PLAYERS]):
        dealt = (state[HAND + seat] | state[PLAYED + seat]) & ~received(state, seat) | state[PASSED + seat]
        mixed = wrapping_multiply(dealt, _SCRAMBLE)
        key ^= wrapping_multiply(mixed ^ shift_right(mixed, 29), _SCRAMBLE)
    return key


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
