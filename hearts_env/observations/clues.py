"""The "clues" observation: "cards", plus what the passes and plays give away, and what is at stake in the game."""

from hearts_env.cards import ALL_CLUBS, ALL_HEARTS, CARDS, HIGH_SPADES, POINT_CARDS, QUEEN, RANKS
from hearts_env.engine.intrinsics import count, highest, load_byte, lowest, put
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import giver, received, receiver, seat_after, unseen
from hearts_env.engine.scoring import QUEEN_POINTS, penalty_points, trick_points
from hearts_env.engine.sets import above, below, has, same_suit, suit_cards
from hearts_env.engine.state import (
    GONE,
    HAND,
    LED,
    PASSED,
    PLAY_COUNT,
    PLAYED,
    PLAYERS,
    PLAYS,
    SCORE,
    TAKEN,
    TARGET,
    TRICK,
    WINNER,
    State,
)
from hearts_env.observations.features import (
    CARD_FEATURES,
    context_shapes,
    score_shapes,
    tally,
    write_context,
    write_hand,
    write_scores,
)
from hearts_env.observations.layout import Out, Shapes, thermometer

_LOW_CARDS = sum(ALL_CLUBS >> 7 << RANKS * suit for suit in range(4))  # twos to sevens
_HIGH_CARDS = sum((ALL_CLUBS >> 9) << RANKS * suit + 9 for suit in range(4))  # jacks to aces


def history_clue_shapes(players: int) -> Shapes:
    return {"suit_clues": (players - 1, 4, 7), "habits": (players - 1, 11), "passed_on": (4, 3), "received": (6,)}


def stake_shapes(players: int) -> Shapes:
    return {"standing": (players, 5), "trick_stakes": (5,), "lead": (12,), "game_end": (6,)}


def clues_shapes(players: int) -> Shapes:
    context = context_shapes(players) | history_clue_shapes(players)
    return context | score_shapes(players) | stake_shapes(players) | {"cards": (CARDS, CARD_FEATURES)}


@inlined
def _kinds_of_play(state: State) -> tuple[int, int, int, int]:
    """The cards that were led, discarded, played over a trick with points in it, and played in place of a safe Q♠."""
    leads = discards = captures = spared = trick = led = top = place = 0
    for index in range(state[PLAY_COUNT]):
        card = load_byte(state, PLAYS, index)
        bit = 1 << card
        if place == 0:
            leads, trick, led, top = leads | bit, 0, same_suit(card), card
        wins = has(led, card) & (card > top)
        discards |= bit & ~led
        captures |= bit * (wins & (trick & POINT_CARDS != 0))
        spared |= bit * ((index >= state[PLAYERS]) & ((bit & led == 0) | (trick & led & HIGH_SPADES != 0)))
        trick |= bit
        top += wins * (card - top)
        place = 0 if place + 1 == state[PLAYERS] else place + 1
    return leads, discards, captures, spared


@kernel
def write_history_clues(state: State, seat: int, out: Out, at: int) -> int:
    hand, hidden, taken_in = state[HAND + seat], unseen(state, seat), received(state, seat)
    given = state[PASSED + seat] & hidden
    leads, discards, captures, spared = _kinds_of_play(state)
    for place in range(1, state[PLAYERS]):
        other = seat_after(state, seat, place)
        from_other, with_other = taken_in * (other == giver(state, seat)), given * (other == receiver(state, seat))
        for suit in range(4):
            cards = suit_cards(suit)
            played = state[PLAYED + other] & cards
            over = count(hidden & above(highest(played))) if played else 0
            bits = tally(from_other & cards, 2) | (with_other & cards != 0) << 2 | (over >= 1) << 3 | (over >= 3) << 4
            at = put(out, at, bits | (count(played & leads) >= 2) << 5 | (count(played & discards) >= 2) << 6, 7)
    for place in range(1, state[PLAYERS]):
        other = seat_after(state, seat, place)
        played, won = state[PLAYED + other], count(state[TAKEN + other])
        bits = thermometer((won >= 2 * state[PLAYERS]) + (won >= 4 * state[PLAYERS]) + (won >= 6 * state[PLAYERS]))
        bits |= (
            tally(played & leads & _HIGH_CARDS, 2) << 3 | tally(played & discards & _LOW_CARDS & ~ALL_HEARTS, 2) << 5
        )
        bits |= tally(played & captures, 2) << 7 | (played & spared != 0 and hidden & QUEEN != 0) << 9
        at = put(out, at, bits | (played & leads & ALL_HEARTS & _HIGH_CARDS != 0) << 10, 11)
    for suit in range(4):
        passed, bits = given & suit_cards(suit), 0
        if passed:
            top, bottom = highest(passed), lowest(passed)
            bits = (hidden & above(top) == 0) | (hand & above(top) == 0) << 1 | (hand & below(bottom) == 0) << 2
        at = put(out, at, bits, 3)
    bits = tally(taken_in & _LOW_CARDS, 3) | (taken_in & ALL_HEARTS & _LOW_CARDS != 0) << 3
    bits |= (taken_in & ALL_HEARTS & _HIGH_CARDS != 0) << 4 | (taken_in & (QUEEN | HIGH_SPADES) != 0) << 5
    return put(out, at, bits, 6)


@inlined
def _running_total(state: State, seat: int) -> int:
    return state[SCORE + seat] + trick_points(state, state[TAKEN + seat])


@kernel
def write_stakes(state: State, seat: int, out: Out, at: int) -> int:
    """The game's standings with the points of this hand's finished tricks, and what the rest can do to them."""
    own, target = _running_total(state, seat), state[TARGET]
    rival, worst = _running_total(state, seat_after(state, seat, 1)), own
    for place in range(1, state[PLAYERS]):
        total = _running_total(state, seat_after(state, seat, place))
        rival, worst = min(rival, total), max(worst, total)
    untaken = POINT_CARDS & (~state[GONE] | state[TRICK])
    queen = QUEEN_POINTS * (untaken & QUEEN != 0)
    for place in range(state[PLAYERS]):
        total = _running_total(state, seat_after(state, seat, place))
        bits = (total <= rival) | (total <= rival + 8) << 1 | (total >= target) << 2
        at = put(out, at, bits | (total + queen >= target) << 3 | (total + penalty_points(untaken) >= target) << 4, 5)
    bits = 0
    if state[LED]:
        total = _running_total(state, state[WINNER])
        with_trick = total + trick_points(state, state[TRICK])
        bits = (
            (total == rival) | (total <= rival + 8) << 1 | (total > rival + 20) << 2 | (with_trick + 1 >= target) << 3
        )
        bits |= (with_trick + queen * (state[TRICK] & QUEEN == 0) >= target) << 4
    at = put(out, at, bits, 5)
    steps = 0
    for limit in (1, 4, 8, 14, 20, 27):
        steps += abs(rival - own) >= limit
    at = put(out, at, thermometer(steps) << (6 if own > rival else 0), 12)
    steps = 0
    for limit in (45, 26, 18, 13, 7, 3):
        steps += target - worst <= limit
    return put(out, at, thermometer(steps), 6)


@kernel
def write_clues(state: State, seat: int, out: Out, at: int) -> int:
    at = write_history_clues(state, seat, out, write_context(state, seat, out, at))
    return write_hand(state, seat, out, write_stakes(state, seat, out, write_scores(state, seat, out, at)))
