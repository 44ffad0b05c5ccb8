"""One table, driven from Python: play, undo, clone, and draw the hidden cards."""

import copy
from collections.abc import Iterable, Mapping, Sequence

from hearts_env.cards import card_name, card_names, card_number, cards_in, parse_cards
from hearts_env.engine.dealing import begin_hand, deal, next_hand
from hearts_env.engine.hidden import sample_worlds
from hearts_env.engine.moves import move
from hearts_env.engine.rng import new_streams
from hearts_env.engine.scoring import FINISHED, GOES_ON, NOBODY, game_status, hand_score, leaders, moon_shooter
from hearts_env.engine.table import (
    CYCLE_POSITION,
    DEALER_STREAM,
    DIRECTION,
    HAND,
    HAND_OVER,
    HANDS_PLAYED,
    LEGAL,
    PHASE,
    SCORE,
    TURN,
    Table,
    new_table,
)
from hearts_env.errors import HeartsError, brief, whole_number
from hearts_env.illegal import illegal_move
from hearts_env.rules import DIRECTIONS, Rules, RulesLike, as_rules
from hearts_env.view import SeatView, checked_scores, table_of, view_of

Deal = Sequence[Iterable[int | str] | str]
MAX_SAMPLES = 1_000_000


class Game:
    """A game of Hearts. Play cards until `hand_over`; then call `next_hand`, unless it is `over`.

    `deal` gives each seat's cards, as numbers or names. `table` is the engine's row, and not a public interface.
    """

    def __init__(
        self,
        rules: RulesLike = "standard",
        seed: int | None = None,
        *,
        deal: Deal | None = None,
        pass_direction: str | None = None,
        scores: Sequence[int] | None = None,
    ) -> None:
        self.rules = as_rules(rules)
        self.table = first_table(self.rules, seed)
        arrange(self.table, self.rules, deal, pass_direction, scores)
        self._earlier: list[Table] = []

    @classmethod
    def from_table(cls, rules: Rules, table: Table) -> "Game":
        game = cls.__new__(cls)
        game.rules, game.table, game._earlier = rules, table, []
        return game

    @property
    def turn(self) -> int:
        return int(self.table[TURN])

    @property
    def legal(self) -> tuple[int, ...]:
        return cards_in(int(self.table[LEGAL]))

    @property
    def hands(self) -> tuple[tuple[int, ...], ...]:
        return tuple(map(cards_in, self.table[HAND : HAND + self.rules.players].tolist()))

    @property
    def pass_direction(self) -> str:
        return DIRECTIONS[self.table[DIRECTION]]

    @property
    def hand_number(self) -> int:
        """Counts from 0."""
        return int(self.table[HANDS_PLAYED])

    @property
    def dealer(self) -> int:
        """The last seat deals first, and the deal moves clockwise. It has no effect on play."""
        return (self.hand_number - 1) % self.rules.players

    @property
    def hand_over(self) -> bool:
        return bool(self.table[PHASE] == HAND_OVER)

    @property
    def hand_points(self) -> tuple[int, ...]:
        """What this hand scores for each seat, with moon shots and bonuses; zeros until it is over."""
        return tuple(hand_score(self.table, seat) if self.hand_over else 0 for seat in range(self.rules.players))

    @property
    def moon_shooter(self) -> int | None:
        shooter = moon_shooter(self.table)
        return None if shooter == NOBODY else shooter

    @property
    def scores(self) -> tuple[int, ...]:
        """Each seat's total over the finished hands."""
        return tuple(int(self.table[SCORE + seat]) + points for seat, points in enumerate(self.hand_points))

    @property
    def over(self) -> bool:
        """The game has been won, or has reached `rules.hand_limit`."""
        return self.hand_over and game_status(self.table) != GOES_ON

    @property
    def winners(self) -> tuple[int, ...]:
        """Empty until the game is over, and if it was truncated."""
        return cards_in(leaders(self.table)) if self.hand_over and game_status(self.table) == FINISHED else ()

    def view(self, seat: int | None = None) -> SeatView:
        """What `seat` knows; by default, the seat on turn."""
        seat = self.turn if seat is None else whole_number("seat", seat, 0, self.rules.players - 1)
        return view_of(self.table, self.rules, seat)

    def check(self, card: int) -> int:
        """`card` as a plain int, or an error that says why the seat on turn cannot choose it."""
        card = card_number(card)
        if self.hand_over:
            raise HeartsError(f"Cannot play {card_name(card)}: the hand is over.")
        if not self.table[LEGAL] >> card & 1:
            raise illegal_move(self.view(), card)
        return card

    def play(self, card: int) -> None:
        """The seat on turn passes or plays `card`. An illegal card raises and changes nothing."""
        card = self.check(card)
        self._earlier.append(self.table.copy())
        move(self.table, card)

    def next_hand(self, *, deal: Deal | None = None, pass_direction: str | None = None) -> None:
        if not self.hand_over or self.over:
            raise HeartsError(f"Cannot deal again: {'the game is over' if self.over else 'this hand is not over'}.")
        table = self.table.copy()
        next_hand(table)
        arrange(table, self.rules, deal, pass_direction, None)
        self._earlier.append(self.table)
        self.table = table

    def undo(self) -> None:
        """Take back the last `play` or `next_hand`."""
        if not self._earlier:
            raise HeartsError("There is no move to undo.")
        self.table = self._earlier.pop().copy()  # clones share their past

    def clone(self) -> "Game":
        twin = copy.copy(self)
        twin.table, twin._earlier = self.table.copy(), self._earlier.copy()
        return twin

    def __str__(self) -> str:
        from hearts_env.render import as_text

        return as_text(self)

    def _repr_png_(self) -> bytes:
        from hearts_env.picture import as_png

        return as_png(self)


def sample_games(view: SeatView, samples: int = 1, seed: int | None = None) -> list[Game]:
    """Games that look like `view` from its seat, drawn uniformly over the hidden hands that fit it."""
    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    worlds = sample_worlds(table_of(view), int(view.seat), samples, new_streams(seed, 1))
    worlds[:, DEALER_STREAM] = new_streams(seed, samples, 1)
    return [Game.from_table(as_rules(view.rules), world) for world in worlds]


def first_table(rules: Rules, seed: int | None) -> Table:
    table = new_table(rules)
    table[DEALER_STREAM] = new_streams(seed, 1)[0]
    deal(table)
    return table


def arrange(table: Table, rules: Rules, hands: Deal | None, pass_direction: str | None, scores: object) -> None:
    """Replace what is given in a freshly dealt table. The cycle goes on from a direction that is part of it."""
    if hands is not None:
        table[HAND : HAND + rules.players] = _checked_deal(hands, rules)
    if scores is not None:
        table[SCORE : SCORE + rules.players] = checked_scores(scores, rules.players)
    if pass_direction is not None and rules.direction_code(pass_direction) != table[DIRECTION]:
        table[DIRECTION] = rules.direction_code(pass_direction)
        if pass_direction in rules.pass_cycle:
            table[CYCLE_POSITION] = rules.pass_cycle.index(pass_direction)
    begin_hand(table)


def _checked_deal(hands: Deal, rules: Rules) -> list[int]:
    if isinstance(hands, str | Mapping) or not isinstance(hands, Iterable):
        raise HeartsError(f"A deal must be a list of hands, not {brief(hands)}.")
    seats = list(hands)
    if len(seats) != rules.players:
        raise HeartsError(f"A deal needs {rules.players} hands, one per seat, but this one has {len(seats)}.")
    dealt, sets = 0, []
    for seat, hand in enumerate(seats):
        cards = parse_cards(hand, f"seat {seat}'s hand")
        if len(cards) != rules.hand_size:
            raise HeartsError(f"In this deal seat {seat} has {len(cards)} cards, but needs {rules.hand_size}.")
        before = dealt
        for card in cards:
            if dealt >> card & 1:
                raise HeartsError(f"This deal has {card_name(card)} twice.")
            dealt |= 1 << card
        sets.append(dealt ^ before)
    if dealt != rules.deck:
        extra = card_names(cards_in(dealt & ~rules.deck))
        raise HeartsError(f"This deal has {extra}, which is out of the deck with {rules.players} players.")
    return sets
