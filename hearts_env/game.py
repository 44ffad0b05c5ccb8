"""One game, driven from Python: play, undo and clone."""

import copy
from collections.abc import Sequence

import numpy as np

from hearts_env.cards import card_name, card_number, cards_in
from hearts_env.deals import Deal, arrange
from hearts_env.engine import fields
from hearts_env.engine.dealing import deal as shuffle
from hearts_env.engine.dealing import next_hand
from hearts_env.engine.moves import move
from hearts_env.engine.scoring import hand_score, moon_shooter, write_endings
from hearts_env.engine.state import State, new_state
from hearts_env.errors import HeartsError, whole_number
from hearts_env.illegal import illegal_move
from hearts_env.rendering.text import as_text
from hearts_env.rules import DIRECTIONS, Rules, RulesLike, as_rules
from hearts_env.seeds import Seed, new_streams
from hearts_env.view import SeatView
from hearts_env.view_state import view_of


class Game:
    """One game of Hearts. Play cards until `hand_over`; then call `next_hand`, unless the game is `over`.

    A game shows every hand, so give an agent only its `view`. In Jupyter it displays as a picture.

    Args:
        rules: A `Rules`, a preset's name with any changes, or a dict.
        seed: Fixes the deals of all hands.
        deal: Each seat's cards in the first hand, as numbers or names. By default they are shuffled.
        pass_direction: Of the first hand: "left", "right", "across" or "hold".
        scores: Each seat's total before the first hand.
    """

    def __init__(
        self,
        rules: RulesLike = "standard",
        seed: Seed = None,
        *,
        deal: Deal | None = None,
        pass_direction: str | None = None,
        scores: Sequence[int] | None = None,
    ) -> None:
        self.rules = as_rules(rules)
        self._state = first_state(self.rules, seed)
        arrange(self._state, self.rules, deal, pass_direction, scores)
        self._earlier: list[State] = []

    @classmethod
    def _around(cls, rules: Rules, state: State) -> "Game":
        game = cls.__new__(cls)
        game.rules, game._state, game._earlier = rules, state, []
        return game

    @property
    def turn(self) -> int:
        """The seat that chooses the next card."""
        return fields.seat_on_turn(self._state)

    @property
    def legal(self) -> tuple[int, ...]:
        """The cards that the seat on turn may choose, in rising order. Empty once the hand is over."""
        return cards_in(fields.legal_set(self._state))

    @property
    def hands(self) -> tuple[tuple[int, ...], ...]:
        """The cards that each seat holds, without those that it has chosen to pass."""
        return tuple(map(cards_in, fields.hands(self._state, self.rules.players).tolist()))

    @property
    def pass_direction(self) -> str:
        """Of this hand: "left", "right", "across" or "hold"."""
        return DIRECTIONS[fields.direction(self._state)]

    @property
    def hand_number(self) -> int:
        """The number of hands before this one."""
        return int(fields.hand_number(self._state))

    @property
    def dealer(self) -> int:
        """The last seat deals first, and the deal moves clockwise. It has no effect on play."""
        return (self.hand_number - 1) % self.rules.players

    @property
    def hand_over(self) -> bool:
        """Whether all cards of this hand have been played."""
        return not fields.legal_set(self._state) and bool(fields.hand_over(self._state))

    @property
    def hand_points(self) -> tuple[int, ...]:
        """What this hand scores for each seat, with moon shots and bonuses; zeros until it is over."""
        seats = range(self.rules.players)
        return tuple(hand_score(self._state, seat) for seat in seats) if self.hand_over else (0,) * len(seats)

    @property
    def moon_shooter(self) -> int | None:
        """The seat that shot the moon in the finished hand, or None."""
        shooter = moon_shooter(self._state)
        return None if shooter < 0 else shooter

    @property
    def scores(self) -> tuple[int, ...]:
        """Each seat's total over the finished hands."""
        return tuple((fields.scores(self._state, self.rules.players) + self.hand_points).tolist())

    @property
    def over(self) -> bool:
        """Whether the game has been won, or has reached `rules.hand_limit`."""
        return self.hand_over and self._ending()[0]

    @property
    def winners(self) -> tuple[int, ...]:
        """The seats with the lowest score. Empty until the game is over, and if it was truncated."""
        return self._ending()[1]

    def _ending(self) -> tuple[bool, tuple[int, ...]]:
        over, winners = np.empty(1, bool), np.empty((1, self.rules.players), bool)
        write_endings(self._state[None], over, winners)
        return over.item(), tuple(np.flatnonzero(winners).tolist())

    def view(self, seat: int | None = None) -> SeatView:
        """What `seat` knows; by default, the seat on turn."""
        seat = self.turn if seat is None else whole_number("seat", seat, 0, self.rules.players - 1)
        return view_of(self._state, self.rules, seat)

    def check(self, card: int) -> int:
        """`card` as a plain int, or an error that says why the seat on turn cannot choose it."""
        card = card_number(card)
        if self.hand_over:
            raise HeartsError(f"Cannot play {card_name(card)}: the hand is over.")
        if not fields.legal_set(self._state) >> card & 1:
            raise illegal_move(self.view(), card)
        return card

    def play(self, card: int) -> None:
        """The seat on turn passes or plays `card`. An illegal card raises and changes nothing."""
        card = self.check(card)
        self._earlier.append(self._state.copy())
        move(self._state, card)

    def next_hand(self, *, deal: Deal | None = None, pass_direction: str | None = None) -> None:
        """Deal the next hand. `deal` fixes its cards, and `pass_direction` its pass."""
        if not self.hand_over or self.over:
            raise HeartsError(f"Cannot deal again: {'the game is over' if self.over else 'this hand is not over'}.")
        state = self._state.copy()
        next_hand(state)
        arrange(state, self.rules, deal, pass_direction, None)
        self._earlier.append(self._state)
        self._state = state

    def undo(self) -> None:
        """Take back the last `play` or `next_hand`."""
        if not self._earlier:
            raise HeartsError("There is no move to undo.")
        self._state = self._earlier.pop().copy()  # clones share their past

    def clone(self) -> "Game":
        """An independent copy, which will get the same later deals."""
        clone = copy.copy(self)
        clone._state, clone._earlier = self._state.copy(), self._earlier.copy()
        return clone

    def __str__(self) -> str:
        return as_text(self)

    def _repr_png_(self) -> bytes:
        from hearts_env.rendering.picture import as_png

        return as_png(self)


def first_state(rules: Rules, seed: Seed) -> State:
    state = new_state(rules)
    fields.dealer_stream(state)[()] = new_streams(seed, 1)[0]
    shuffle(state)
    return state
