"""The "cards" observation: features of the whole position (the context), of the scores, and of each card in the hand.

Ranks are relative. Once the 3 and 4 are gone a 5 plays like a 3, so a network learns each pattern only once.
"""

from hearts_env.cards import (
    ALL_HEARTS,
    ALL_SPADES,
    CARDS,
    HIGH_SPADES,
    JACK,
    JACK_OF_DIAMONDS,
    LOW_SPADES,
    POINT_CARDS,
    QUEEN,
    QUEEN_OF_SPADES,
)
from hearts_env.engine.intrinsics import count, highest, load_byte, lowest, put
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import hearts_broken, opening_card, received, rule, seat_after, unseen
from hearts_env.engine.sets import above, below, has, same_suit, suit_cards, suit_of
from hearts_env.engine.state import (
    DIRECTION,
    HAND,
    JACK_BONUS,
    LED,
    PASSED,
    PASSING,
    PHASE,
    PLAY_COUNT,
    PLAYED,
    PLAYERS,
    PLAYS,
    SCORE,
    TAKEN,
    TARGET,
    TOP,
    TRICK,
    VOIDS,
    WINNER,
    State,
)
from hearts_env.observations.layout import Out, Shapes, thermometer

CARD_FEATURES = 48
TAKINGS_FEATURES = 11
PROGRESS_FEATURES = 26


def context_shapes(players: int) -> Shapes:
    return {
        "suits": (4, 38),
        "opponents": (players - 1, 4, 5),
        "key_cards": (5, 5),
        "low_spades": (11,),
        "takings": (players, TAKINGS_FEATURES),
        "trick": (10,),
        "progress": (PROGRESS_FEATURES,),
    }


def score_shapes(players: int) -> Shapes:
    return {"to_target": (players, 8), "score_gaps": (players - 1, 14)}


def cards_shapes(players: int) -> Shapes:
    return context_shapes(players) | score_shapes(players) | {"cards": (CARDS, CARD_FEATURES)}


@inlined
def from_bottom(cards: int, among: int) -> int:
    """Bit n: the nth lowest card of `among` is one of `cards`, which all are in `among`."""
    pattern = 0
    while cards:
        pattern |= 1 << count(among & ((cards & -cards) - 1))
        cards &= cards - 1
    return pattern


@inlined
def from_top(cards: int, among: int) -> int:
    pattern = 0
    while cards:
        pattern |= 1 << count(among >> lowest(cards) + 1)
        cards &= cards - 1
    return pattern


@inlined
def tally(cards: int, cap: int) -> int:
    return thermometer(min(count(cards), cap))


@kernel
def _points_taken(state: State) -> int:
    taken = 0
    for seat in range(state[PLAYERS]):
        taken |= state[TAKEN + seat]
    return taken & POINT_CARDS


@kernel
def takings_bits(state: State, seat: int) -> int:
    """Hearts taken (1, 2, 4, 7, 10 or more), Q♠, J♦, any trick, all points so far, played to the trick, winning it."""
    taken = state[TAKEN + seat]
    hearts = count(taken & ALL_HEARTS)
    bits = thermometer((hearts >= 1) + (hearts >= 2) + (hearts >= 4) + (hearts >= 7) + (hearts >= 10))
    bits |= has(taken, QUEEN_OF_SPADES) << 5 | (has(taken, JACK_OF_DIAMONDS) and rule(state, JACK_BONUS)) << 6
    bits |= (taken != 0) << 7 | (0 != taken & POINT_CARDS == _points_taken(state)) << 8
    return bits | (state[PLAYED + seat] & state[TRICK] != 0) << 9 | (state[LED] != 0 and state[WINNER] == seat) << 10


@kernel
def progress_bits(state: State, seat: int) -> int:
    """Pass direction, cards passed (while passing), leading, hearts broken, no points taken, cards in hand."""
    passing = state[PHASE] == PASSING
    bits = 1 << state[DIRECTION] | passing << 4 + min(2, count(state[PASSED + seat]))
    bits |= (not passing and state[LED] == 0) << 7 | hearts_broken(state) << 8 | (_points_taken(state) == 0) << 9
    return bits | thermometer(count(state[HAND + seat])) >> 1 << 10


@kernel
def _write_opponents(state: State, seat: int, out: Out, at: int) -> int:
    """Per opponent and suit: void, has led it, has discarded it, and 1 and 3 unseen cards under its lowest play."""
    leads = discards = led = 0
    for index in range(state[PLAY_COUNT]):
        card = load_byte(state, PLAYS, index)
        if index % state[PLAYERS] == 0:
            leads |= 1 << card
            led = same_suit(card)
        discards |= 1 << card & ~led
    hidden = unseen(state, seat)
    for place in range(1, state[PLAYERS]):
        other = seat_after(state, seat, place)
        for suit in range(4):
            played = state[PLAYED + other] & suit_cards(suit)
            under = count(hidden & below(lowest(played))) if played else 0
            bits = has(state[VOIDS], 4 * other + suit) | (played & leads != 0) << 1 | (played & discards != 0) << 2
            at = put(out, at, bits | (under >= 1) << 3 | (under >= 3) << 4, 5)
    return at


@kernel
def write_context(state: State, seat: int, out: Out, at: int) -> int:
    hand, hidden = state[HAND + seat], unseen(state, seat)
    given = state[PASSED + seat] & hidden
    for suit in range(4):
        cards = suit_cards(suit)
        held, live = hand & cards, (hand | hidden) & cards
        bits = from_bottom(held, live) | (from_top(held, live) & 31) << 13 | tally(held, 7) << 18
        bits |= tally(hidden & cards, 10) << 25 | tally(given & cards, 2) << 35 | (state[LED] == cards) << 37
        at = put(out, at, bits, 38)
    at = _write_opponents(state, seat, out, at)
    for key in (QUEEN, QUEEN << 1, QUEEN << 2, JACK * rule(state, JACK_BONUS), opening_card(state)):
        bits = (hand & key != 0) | (hidden & key != 0) << 1 | (given & key != 0) << 2
        at = put(out, at, bits | (state[TRICK] & key != 0) << 3 | (received(state, seat) & hand & key != 0) << 4, 5)
    at = put(out, at, tally(hand & LOW_SPADES, 5) | tally(hidden & LOW_SPADES, 6) << 5, 11)
    for place in range(state[PLAYERS]):
        at = put(out, at, takings_bits(state, seat_after(state, seat, place)), TAKINGS_FEATURES)
    bits = tally(state[TRICK] & ALL_HEARTS, 3) | tally(hidden & above(state[TOP]), 4) << 3
    bits |= tally(hand & below(state[TOP]), 3) << 7
    at = put(out, at, bits if state[LED] else 0, 10)
    return put(out, at, progress_bits(state, seat), PROGRESS_FEATURES)


@kernel
def write_scores(state: State, seat: int, out: Out, at: int) -> int:
    """How near each seat is to ending the game, and how far each opponent is behind or ahead."""
    for place in range(state[PLAYERS]):
        room = state[TARGET] - state[SCORE + seat_after(state, seat, place)]
        steps = 0
        for limit in (65, 45, 33, 26, 18, 13, 7, 3):
            steps += room <= limit
        at = put(out, at, thermometer(steps), 8)
    for place in range(1, state[PLAYERS]):
        gap = state[SCORE + seat_after(state, seat, place)] - state[SCORE + seat]
        steps = 0
        for limit in (1, 4, 8, 14, 20, 27, 42):
            steps += abs(gap) >= limit
        at = put(out, at, thermometer(steps) << (7 if gap < 0 else 0), 14)
    return at


@kernel
def card_bits(state: State, seat: int, card: int) -> int:
    """The features of a card in the hand, as docs/reference/observations.md lists them."""
    hand, hidden, trick = state[HAND + seat], unseen(state, seat), state[TRICK]
    lower, higher, bit = below(card), above(card), 1 << card
    passing = state[PHASE] == PASSING
    leads = not passing and trick == 0
    follows = has(state[LED], card)
    wins = follows and card > state[TOP]
    ducks = follows and not wins
    to_come = 0 if passing else state[PLAYERS] - 1 - count(trick)
    voids_to_come = 0
    for place in range(1, to_come + 1):
        voids_to_come += has(state[VOIDS], 4 * seat_after(state, seat, place) + suit_of(card))
    unbeatable = (wins or leads) and (hidden & higher == 0 or voids_to_come == to_come)
    next_lower = (hand | hidden | trick) & lower

    bits = 1 << suit_of(card) | (bit == QUEEN) << 4 | (bit & HIGH_SPADES != 0 and (hand | hidden) & QUEEN != 0) << 5
    bits |= (bit == JACK and rule(state, JACK_BONUS)) << 6
    bits |= tally(hidden & lower, 9) << 7 | tally(hidden & higher, 7) << 16
    bits |= tally(hand & lower, 4) << 23 | tally(hand & higher, 4) << 27
    bits |= passing << 31 | leads << 32 | wins << 33 | ducks << 34 | (trick != 0 and not follows) << 35
    bits |= (ducks and hand & higher & below(state[TOP]) == 0) << 36 | unbeatable << 37
    bits |= (wins and trick & ALL_HEARTS != 0) << 38 | (wins and (trick | bit) & QUEEN != 0) << 39
    bits |= has(received(state, seat), card) << 40
    bits |= (state[PASSED + seat] & hidden & lower != 0) << 41 | (state[PASSED + seat] & hidden & higher != 0) << 42
    bits |= thermometer(min(voids_to_come, 2)) << 43 | (next_lower != 0 and has(hand, highest(next_lower))) << 45
    if bit & ALL_SPADES:
        bits |= (hidden & QUEEN != 0) << 46 | (hand & QUEEN != 0) << 47
    return bits


@kernel
def write_hand(state: State, seat: int, out: Out, at: int) -> int:
    for card in range(CARDS):
        at = put(out, at, card_bits(state, seat, card) if has(state[HAND + seat], card) else 0, CARD_FEATURES)
    return at


@kernel
def write_cards(state: State, seat: int, out: Out, at: int) -> int:
    return write_hand(state, seat, out, write_scores(state, seat, out, write_context(state, seat, out, at)))
