"""Many games, driven from Python as arrays."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearts_env.cards import CARDS
from hearts_env.deals import MAX_SCORE, Deal, arrange
from hearts_env.engine import fields
from hearts_env.engine.dealing import deal_on, dealt_states, take_back_passes, take_back_plays
from hearts_env.engine.hidden import concealed, sample_worlds
from hearts_env.engine.moves import first_illegal, play_cards
from hearts_env.engine.scoring import write_endings, write_hand_points, write_moon_shooters, write_trick_points
from hearts_env.engine.state import States
from hearts_env.errors import HeartsError, brief, one_of, real_array, shape_of, whole_number, whole_numbers
from hearts_env.game import Game
from hearts_env.illegal import refusal
from hearts_env.rows import Index, Rows, picked_rows
from hearts_env.rules import DIRECTIONS, Rules, RulesLike, as_rules
from hearts_env.seeds import Seed, Streams, new_streams
from hearts_env.view import SeatView
from hearts_env.view_batch import Flags, Integers, ViewBatch, common_rules

MAX_GAMES = 1 << 20
MAX_SAMPLES = 1_000_000
_MAX_COUNT = 1 << 60
_STREAM_SPACING = 0x2545F4914F6CDD1D  # odd, and unrelated to the step within a stream


class GameBatch:
    """Many games under the same rules, as arrays with one row for each of the `n` games. Nothing restarts by itself.

    `games[rows]` copies some games, and `games[rows] = other` overwrites them. Every array that a batch returns is a
    copy. A batch shows every hand, so give an agent only its `views`.

    Args:
        size: The number of games.
        rules: A `Rules`, a preset's name with any changes, or a dict.
        seed: Fixes the deals of all games.
        deals: For each game, each seat's cards in the first hand, or None to shuffle.
        pass_direction: Of the first hand of all games.
        scores: int [n, seats] or [seats]: the totals before the first hand.
        hand_number: int [n] or one number: how many hands have been played before.
        cycle_position: int [n] or one number: the place in the pass cycle. By default it is `hand_number`.
    """

    __slots__ = ("_rules", "_states")

    def __init__(
        self,
        size: int,
        rules: RulesLike = "standard",
        seed: Seed = None,
        *,
        deals: Sequence[Deal | None] | None = None,
        pass_direction: str | None = None,
        scores: ArrayLike | None = None,
        hand_number: ArrayLike | None = None,
        cycle_position: ArrayLike | None = None,
    ) -> None:
        size, rules = whole_number("size", size, 1, MAX_GAMES), as_rules(rules)
        numbers = 0 if hand_number is None else whole_numbers("hand_number", hand_number, (size,), 0, _MAX_COUNT)
        if cycle_position is not None:
            cycle_position = whole_numbers("cycle_position", cycle_position, (size,), 0, _MAX_COUNT)
        states = dealt_states(rules, new_streams(seed, size), numbers if cycle_position is None else cycle_position)
        fields.hand_number(states)[:] = numbers
        self._rules, self._states = rules, states
        self._arrange(states, np.arange(size), self._listed(deals), pass_direction, scores)

    @classmethod
    def _around(cls, rules: Rules, states: States) -> "GameBatch":
        games = cls.__new__(cls)
        games._rules, games._states = rules, states
        return games

    @classmethod
    def of(cls, games: Iterable["Game | GameBatch"]) -> "GameBatch":
        """Copies of Games, or of whole batches, under the same rules."""
        listed: list[Any] = list(games) if isinstance(games, Iterable) else [games]
        for row, game in enumerate(listed):
            if not isinstance(game, Game | GameBatch):
                raise HeartsError(f"Row {row} is not a Game: {brief(game)}.")
        rules = common_rules([game.rules for game in listed])
        parts = [game._state[None] if isinstance(game, Game) else game._states for game in listed]
        _within_limit(sum(map(len, parts)))
        return cls._around(rules, np.concatenate(parts))

    @classmethod
    def sample(
        cls,
        view: SeatView | ViewBatch,
        size: int,
        seed: Seed | Streams = None,
        *,
        beliefs: ArrayLike | None = None,
        pass_odds: ArrayLike | None = None,
    ) -> "GameBatch":
        """Games that look like `view` from its seat, with the hidden cards drawn uniformly from all deals that fit.

        Args:
            view: A SeatView, or a ViewBatch. The games of its row `i` are the rows `i * size` to `(i + 1) * size - 1`.
            size: The number of games for each view.
            seed: Fixes the draw.
            beliefs: float [seats, 52] or [views, seats, 52]. A deal is drawn in proportion to the product of
                `beliefs[holder, card]` over its hidden cards. Only the ratios matter.
            pass_odds: float [52] or [views, 52]. The passes that the seat has not seen favour cards in this proportion.
        """
        views = view if isinstance(view, ViewBatch) else ViewBatch.of([view])
        size, players = whole_number("samples", size, 1, MAX_SAMPLES), views.rules.players
        total = _within_limit(size * len(views))
        weights = _odds("beliefs", beliefs, (len(views), players, CARDS))
        passes = _odds("pass_odds", pass_odds, (len(views), CARDS))
        if isinstance(seed, np.ndarray):
            if seed.shape != (1,) or seed.dtype != np.int64 or not seed.flags.writeable:
                raise HeartsError(f"seed must be a whole number or an agent's stream, not {brief(seed)}.")
            stream, dealers = seed, seed + np.arange(1, total + 1) * _STREAM_SPACING
        else:
            stream, dealers = new_streams(seed, 1), new_streams(seed, total, 1)
        states = np.empty((total, views._states.shape[1]), np.int64)
        for row, seat in enumerate(views._seats.tolist()):
            worlds = states[row * size : (row + 1) * size]
            if not sample_worlds(views._states[row], seat, stream, weights[row], passes[row], worlds):
                by_rules = not sample_worlds(views._states[row], seat, stream, None, None, worlds[:0])
                cause = "its plays contradict the rules or the hand sizes" if by_rules else "beliefs of 0 rule all out"
                which = f"the view in row {row}" if len(views) > 1 else "this view"
                raise HeartsError(f"No deal fits {which}: {cause}.")
        fields.dealer_stream(states)[:] = dealers
        return cls._around(views.rules, states)

    def __len__(self) -> int:
        return len(self._states)

    def __getitem__(self, rows: Index) -> "GameBatch":
        """A copy of those rows, which may repeat."""
        return self._around(self._rules, self._states.take(picked_rows(rows, len(self), max(MAX_GAMES, len(self))), 0))

    def __setitem__(self, rows: Index, games: "Game | GameBatch") -> None:
        picked, source = picked_rows(rows, len(self)), GameBatch.of([games])
        if source.rules != self._rules or len(source) not in (1, len(picked)):
            raise HeartsError(f"Cannot put {source!r} into {len(picked):,} rows of {self!r}.")
        self._states[picked] = source._states

    def __repr__(self) -> str:
        return f"<GameBatch of {len(self):,} under {self._rules.describe()} rules>"

    def clone(self) -> "GameBatch":
        """An independent copy, which will get the same later deals."""
        return self._around(self._rules, self._states.copy())

    __copy__ = clone

    def game(self, row: int) -> Game:
        """A copy of one row, as a Game."""
        state = self._states[whole_number("row", row, -len(self), len(self) - 1)]
        return Game._around(self._rules, state.copy())

    def views(self, seat: ArrayLike | None = None) -> ViewBatch:
        """What the seat on turn knows in each game. `seat` names other seats: one number, or int [n]."""
        seats = self.turn if seat is None else whole_numbers("seat", seat, (len(self),), 0, self._rules.players - 1)
        return ViewBatch._around(self._rules, concealed(self._states, np.arange(len(self)), seats), seats)

    @property
    def rules(self) -> Rules:
        """The rules of all its games."""
        return self._rules

    @property
    def turn(self) -> Integers:
        """int64 [n]: the seat that chooses the next card."""
        return fields.turn(self._states).copy()

    @property
    def legal(self) -> Flags:
        """bool [n, 52]: the cards that the seat on turn may choose. All False once the hand is over."""
        return fields.as_masks(fields.legal(self._states))

    @property
    def hands(self) -> Flags:
        """bool [n, seats, 52]: the cards now held, without those chosen to pass."""
        return fields.as_masks(fields.hands(self._states, self._rules.players))

    @property
    def passed(self) -> Flags:
        """bool [n, seats, 52]: the cards that each seat has chosen to pass."""
        return fields.as_masks(fields.passed(self._states, self._rules.players))

    @property
    def taken(self) -> Flags:
        """bool [n, seats, 52]: the cards of the tricks that each seat has won."""
        return fields.as_masks(fields.taken(self._states, self._rules.players))

    @property
    def passing(self) -> Flags:
        """bool [n]: the seats are still choosing their passes."""
        return fields.passing(self._states)

    @property
    def pass_direction(self) -> NDArray[np.str_]:
        """str [n]: "left", "right", "across" or "hold"."""
        return np.array(DIRECTIONS)[fields.direction(self._states)]

    @property
    def hand_number(self) -> Integers:
        """int64 [n]: the number of hands before this one."""
        return fields.hand_number(self._states).copy()

    @property
    def hand_over(self) -> Flags:
        """bool [n]: all cards of this hand have been played."""
        return fields.hand_over(self._states)

    @property
    def points(self) -> Integers:
        """int64 [n, seats]: the points in this hand's finished tricks."""
        points = np.empty((len(self), self._rules.players), np.int64)
        write_trick_points(self._states, points)
        return points

    @property
    def hand_points(self) -> Integers:
        """int64 [n, seats]: what the hand scores, with moon shots and bonuses; zeros until it is over."""
        points = np.empty((len(self), self._rules.players), np.int64)
        write_hand_points(self._states, points)
        return points

    @property
    def moon_shooter(self) -> Integers:
        """int64 [n]: the seat that shot the moon in the finished hand, or -1."""
        shooters = np.empty(len(self), np.int64)
        write_moon_shooters(self._states, shooters)
        return shooters

    @property
    def scores(self) -> Integers:
        """int64 [n, seats]: the totals over the finished hands."""
        return fields.scores(self._states, self._rules.players) + self.hand_points

    @property
    def over(self) -> Flags:
        """bool [n]: the game has been won, or has reached `rules.hand_limit`."""
        return self._endings()[0]

    @property
    def winners(self) -> Flags:
        """bool [n, seats]: who has won. All False until the game is over, and if it was truncated."""
        return self._endings()[1]

    def _endings(self) -> tuple[Flags, Flags]:
        over, winners = np.empty(len(self), bool), np.empty((len(self), self._rules.players), bool)
        write_endings(self._states, over, winners)
        return over, winners

    def play(self, cards: ArrayLike) -> None:
        """Each seat on turn passes or plays its card from `cards`, int [n]. A finished hand ignores its card.

        An illegal card raises an error that names its row, and no game changes.
        """
        given = real_array("cards", cards, (len(self),), "iu")
        rows, checked = np.arange(len(self)), np.array(given, np.int64)
        if (row := first_illegal(self._states, rows, checked, 0)) >= 0:
            raise refusal(self.game(row).view(), given.item(row), f" in row {row}")
        play_cards(self._states, rows, checked)

    def next_hand(
        self,
        rows: Index | None = None,
        *,
        deals: Sequence[Deal | None] | None = None,
        pass_direction: str | None = None,
    ) -> None:
        """Deal again where the hand is over and the game is not, among `rows` if they are given.

        `deals` has a deal, or None, for every game of the batch.
        """
        going_on = np.flatnonzero(self.hand_over & ~self.over)
        if rows is not None:
            going_on = np.intersect1d(going_on, picked_rows(rows, len(self)))
        self._deal_on(going_on, False, True, deals, pass_direction, None)

    def restart(
        self,
        rows: Index | None = None,
        episode: str = "game",
        *,
        deals: Sequence[Deal | None] | None = None,
        pass_direction: str | None = None,
        scores: ArrayLike | None = None,
    ) -> None:
        """Begin new games in `rows`, or in all. With episode="hand", the pass cycle goes on instead of starting again.

        `deals` and `scores` are as in the constructor, for every game of the batch.
        """
        whole_games = one_of("episode", episode, ("hand", "game")) == "game"
        chosen = np.zeros(len(self), bool)
        chosen[picked_rows(rows, len(self))] = True
        self._deal_on(np.flatnonzero(chosen), True, whole_games, deals, pass_direction, scores)

    def abandon(self, rows: Index) -> None:
        """End those hands where they stand, as after a forfeit. They score the tricks taken so far."""
        fields.abandon(self._states, picked_rows(rows, len(self)))

    def take_back_passes(self) -> None:
        """During a pass, the seats before the one on turn get their cards back, and choose again."""
        take_back_passes(self._states)

    def take_back_plays(self) -> None:
        """Go back to the first lead of each hand that is being played. The passes stand."""
        take_back_plays(self._states)

    def _deal_on(self, rows: Rows, new: bool, whole_games: bool, deals: Any, direction: Any, scores: Any) -> None:
        if deals is None and direction is None and scores is None:
            deal_on(self._states, rows, new, whole_games)
            return
        states = self._states.copy()  # so that a refusal changes nothing
        deal_on(states, rows, new, whole_games)
        self._arrange(states, rows, self._listed(deals), direction, scores)
        self._states[:] = states

    def _listed(self, deals: Any) -> Sequence[Deal | None] | None:
        listed = deals.tolist() if isinstance(deals, np.ndarray) else deals
        if deals is not None and (not isinstance(listed, list | tuple) or len(listed) != len(self)):
            raise HeartsError(f"deals must be a list with a deal, or None, for each of the {len(self):,} rows.")
        return listed

    def _arrange(self, states: States, rows: Rows, deals: Any, direction: str | None, scores: Any) -> None:
        if scores is not None:
            shape = len(self), self._rules.players
            fields.scores(states, shape[1])[rows] = whole_numbers("scores", scores, shape, -MAX_SCORE, MAX_SCORE)[rows]
        if direction is not None:
            self._rules.direction_code(direction)
        for row in () if deals is None and direction is None else rows.tolist():
            try:
                arrange(states[row], self._rules, None if deals is None else deals[row], direction, None)
            except HeartsError as error:
                raise HeartsError(f"The deal of row {row}: {error}") from None


def joined(batches: Sequence[GameBatch]) -> GameBatch:
    """`GameBatch.of` without its size limit, for a trainer that keeps every position of a large batch."""
    rules = common_rules([games.rules for games in batches])
    return GameBatch._around(rules, np.concatenate([games._states for games in batches]))


def _within_limit(size: int) -> int:
    if size > MAX_GAMES:
        raise HeartsError(f"A GameBatch holds at most {MAX_GAMES:,} games, not {size:,}.")
    return size


def _odds(name: str, value: ArrayLike | None, shape: tuple[int, ...]) -> Sequence[Any]:
    """Each view's own. Without the first axis, one value stands for all."""
    if value is None:
        return [None] * shape[0]
    for_each = len(shape_of(value)) == len(shape)
    odds = np.array(real_array(name, value, shape if for_each else shape[1:]), np.float64, order="C")
    if odds.size and not 0 <= odds.min() <= odds.max() < np.inf:
        raise HeartsError(f"{name} must be finite, and none may be negative.")
    return list(odds) if for_each else [odds] * shape[0]


def sample_games(view: SeatView, samples: int = 1, seed: int | None = None) -> list[Game]:
    """`GameBatch.sample` for one view, as a list of Games."""
    games = GameBatch.sample(view, samples, seed)
    return [games.game(row) for row in range(len(games))]
