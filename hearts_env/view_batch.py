"""What one seat knows in each of many games."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hearts_env.batching import is_batched
from hearts_env.cards import CARDS
from hearts_env.deals import MAX_SCORE
from hearts_env.engine import fields
from hearts_env.engine.choices import write_distinct, write_trivial
from hearts_env.engine.scoring import write_trick_points
from hearts_env.engine.state import Seats, States
from hearts_env.errors import HeartsError, one_of, whole_numbers
from hearts_env.observations.layout import Out, size_of
from hearts_env.observations.writers import WRITERS, checked_dtype
from hearts_env.rows import Index, picked_rows
from hearts_env.rules import DIRECTIONS, Rules, as_rules
from hearts_env.view import SeatView
from hearts_env.view_state import state_of, view_of

# From a SeatView to a flat array of constant length; or, if marked @batched, from a ViewBatch to [n, size].
Encoder: TypeAlias = Callable[[Any], ArrayLike]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


class ViewBatch:
    """Many SeatViews as arrays, with one row for each of the `n` views. It holds nothing hidden, and never changes.

    Get one from `GameBatch.views()`, `BatchEnv.views()` or `ViewBatch.of`. `views[0]` is a SeatView, and `views[rows]`
    is a ViewBatch.
    """

    __slots__ = ("_rules", "_seats", "_states")
    _rules: Rules
    _seats: Seats
    _states: States

    def __init__(self) -> None:
        raise HeartsError("Get a ViewBatch from games.views(), from BatchEnv.views() or from ViewBatch.of(views).")

    @classmethod
    def _around(cls, rules: Rules, concealed: States, seats: Seats) -> "ViewBatch":
        views = cls.__new__(cls)
        views._rules, views._states, views._seats = rules, concealed, seats
        return views

    @classmethod
    def of(cls, views: Iterable[SeatView]) -> "ViewBatch":
        """A batch of SeatViews, which must have the same rules."""
        listed = list(views) if isinstance(views, Iterable) else [views]
        states = [state_of(view) for view in listed]
        rules = common_rules([as_rules(view.rules) for view in listed])
        return cls._around(rules, np.array(states), np.array([view.seat for view in listed], np.int64))

    def __len__(self) -> int:
        return len(self._seats)

    @overload
    def __getitem__(self, rows: int) -> SeatView: ...
    @overload
    def __getitem__(self, rows: Index) -> "ViewBatch": ...
    def __getitem__(self, rows: Index) -> "SeatView | ViewBatch":
        """One row as a SeatView, or several as a ViewBatch."""
        if type(rows) is int and 0 <= rows < len(self._seats):
            return view_of(self._states[rows], self._rules, self._seats.item(rows))
        picked = picked_rows(rows, len(self))
        if isinstance(rows, int | np.integer):
            return self[picked.item()]
        return self._around(self._rules, self._states.take(picked, 0), self._seats[picked])

    def __iter__(self) -> Iterator[SeatView]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<ViewBatch of {len(self):,} under {self._rules.describe()} rules>"

    @property
    def rules(self) -> Rules:
        """The rules of all its games."""
        return self._rules

    @property
    def seat(self) -> Integers:
        """int64 [n]: whose view each row is."""
        return self._seats.copy()

    @property
    def on_turn(self) -> Flags:
        """bool [n]: the seat has a card to choose. It has none once the hand is over."""
        return fields.legal(self._states) != 0

    @property
    def passing(self) -> Flags:
        """bool [n]: the seats are still choosing their passes."""
        return fields.passing(self._states)

    @property
    def pass_direction(self) -> NDArray[np.str_]:
        """str [n]: "left", "right", "across" or "hold"."""
        return np.array(DIRECTIONS)[fields.direction(self._states)]

    @property
    def hand(self) -> Flags:
        """bool [n, 52]: the cards that the seat holds, without those chosen to pass."""
        return fields.as_masks(self._own(fields.hands))

    @property
    def legal(self) -> Flags:
        """bool [n, 52]: the cards that it may choose. All False when it is not on turn."""
        return fields.as_masks(fields.legal(self._states))

    @property
    def passed(self) -> Flags:
        """bool [n, 52]: the cards that it has chosen to pass."""
        return fields.as_masks(self._own(fields.passed))

    @property
    def received(self) -> Flags:
        """bool [n, 52]: the cards that it was passed, once all seats have passed."""
        sets = np.empty(len(self), np.int64)
        fields.write_received(self._states, self._seats, sets)
        return fields.as_masks(sets)

    @property
    def trick(self) -> Flags:
        """bool [n, 52]: the cards of the unfinished trick."""
        return fields.as_masks(fields.trick(self._states))

    @property
    def played(self) -> Flags:
        """bool [n, seats, 52]: who has played what, the unfinished trick included."""
        return fields.as_masks(fields.played(self._states, self._rules.players))

    @property
    def plays(self) -> Integers:
        """int64 [n, 52, 2]: (seat, card) in order of play, then -1."""
        plays = np.full((len(self), CARDS, 2), -1, np.int64)
        fields.write_plays(self._states, plays)
        return plays

    @property
    def play_count(self) -> Integers:
        """int64 [n]: how many cards have been played in this hand."""
        return fields.play_count(self._states).copy()

    @property
    def points(self) -> Integers:
        """int64 [n, seats]: the points in this hand's finished tricks."""
        points = np.empty((len(self), self._rules.players), np.int64)
        write_trick_points(self._states, points)
        return points

    @property
    def scores(self) -> Integers:
        """int64 [n, seats]: the totals before this hand."""
        return fields.scores(self._states, self._rules.players).copy()

    @property
    def forced(self) -> Flags:
        """bool [n]: exactly one card is legal."""
        legal = fields.legal(self._states)
        return (legal != 0) & (legal & (legal - 1) == 0)

    @property
    def trivial(self) -> Flags:
        """bool [n]: the choice cannot change the points, as all legal cards are equivalent or no points are left."""
        trivial = np.empty(len(self), bool)
        write_trivial(self._states, trivial)
        return trivial

    def distinct(self, in_passes: bool = False) -> Flags:
        """bool [n, 52]: the legal cards, with only the lowest of each group of equivalent cards.

        A passed card and its neighbour end up in different hands, so in a pass they are equivalent only with
        `in_passes`.
        """
        sets = np.empty(len(self), np.int64)
        write_distinct(self._states, bool(in_passes), sets)
        return fields.as_masks(sets)

    def with_scores(self, scores: ArrayLike) -> "ViewBatch":
        """The same positions at other scores: int [n, seats], or [seats] for all rows."""
        states, shape = self._states.copy(), (len(self), self._rules.players)
        fields.scores(states, shape[1])[:] = whole_numbers("scores", scores, shape, -MAX_SCORE, MAX_SCORE)
        return self._around(self._rules, states, self._seats)

    def encode(self, observation: str | Encoder = "compact", dtype: DTypeLike = "float32") -> Out:
        """float32 or int8 [n, size], as `dtype` says: each row's observation. "tokens" are always int64.

        `observation` is the name of a built-in one, or an encoder as `Encoding` takes it.
        """
        if callable(observation):
            return _encode_with(observation, self, checked_dtype(dtype))
        writer = WRITERS[one_of("observation", observation, WRITERS)]
        out = np.empty((len(self), size_of(writer.shapes(self._rules))), writer.dtype(dtype))
        writer.many(self._states, self._seats, out, np.empty((len(self), CARDS), np.int8))
        return out

    def _own(self, per_seat: Callable[[States, int], Integers]) -> Integers:
        return per_seat(self._states, self._rules.players)[np.arange(len(self)), self._seats]


def common_rules(rules: list[Rules]) -> Rules:
    if not rules:
        raise HeartsError("A batch needs at least one row.")
    for row, other in enumerate(rules):
        if other is not rules[0] and other != rules[0]:
            raise HeartsError(f"Row {row} has the rules {other.describe()!r}, but row 0 has {rules[0].describe()!r}.")
    return rules[0]


def _encode_with(encoder: Encoder, views: ViewBatch, dtype: np.dtype[Any]) -> Out:
    if is_batched(encoder):
        values = np.asarray(encoder(views))
        if values.ndim != 2 or len(values) != len(views) or values.dtype.kind not in "biuf":
            raise HeartsError(
                f"A batched encoder must return one flat row of numbers for each of its {len(views)} views, "
                f"but it returned {values.dtype} of shape {values.shape}."
            )
    else:
        rows = [np.array(encoder(view)) for view in views]  # copied, as an encoder may reuse its buffer
        for row in rows:
            if row.shape != (rows[0].size,) or row.dtype.kind not in "biuf":
                raise wrong_length(rows[0].size, row)
        values = np.array(rows) if rows else np.empty((0, 0))
    encoded = values.astype(dtype, order="C")
    if dtype == np.int8 and not np.array_equal(encoded, values):
        raise HeartsError("This encoder's values do not fit int8: use dtype='float32'.")
    return encoded


def wrong_length(size: int, row: NDArray[Any]) -> HeartsError:
    return HeartsError(
        f"An encoder must always return a flat array of {size} numbers, "
        f"but it returned {row.dtype} of shape {row.shape}."
    )
