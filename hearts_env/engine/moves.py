"""The rules of passing and playing: which cards are legal, and what choosing one does."""

from hearts_env.cards import ALL_CLUBS, ALL_HEARTS, CARDS, POINT_CARDS, QUEEN
from hearts_env.engine.intrinsics import count, store_byte
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.sets import has, same_suit, suit_of
from hearts_env.engine.state import (
    DECK,
    DIRECTION,
    GONE,
    HAND,
    HAND_OVER,
    HEARTS_INSTEAD_OF_QUEEN,
    LED,
    LEGAL,
    MUST_BREAK_HEARTS,
    OPEN_WITH_ANY_CLUB,
    OPTIONS,
    PASSED,
    PASSING,
    PHASE,
    PLAY_COUNT,
    PLAYED,
    PLAYERS,
    PLAYING,
    PLAYS,
    POINTS_ON_FIRST_TRICK,
    QUEEN_BREAKS_HEARTS,
    QUEEN_LEADS_UNBROKEN,
    RIGHT,
    SEAT_BITS,
    TAKEN,
    TOP,
    TRICK,
    TURN,
    VOIDS,
    WINNER,
    Cards,
    Rows,
    State,
    States,
)
from hearts_env.rules import PASS_SIZE


@inlined
def rule(state: State, switches: int) -> bool:
    return state[OPTIONS] & switches != 0


@inlined
def seat_after(state: State, seat: int, steps: int) -> int:
    """The seat `steps` places clockwise, for at most one lap."""
    seat += steps
    return (seat - state[PLAYERS] if seat >= state[PLAYERS] else seat) & SEAT_BITS


@inlined
def pass_distance(state: State) -> int:
    return state[PLAYERS] - 1 if state[DIRECTION] == RIGHT else state[DIRECTION]


@inlined
def receiver(state: State, seat: int) -> int:
    return seat_after(state, seat, pass_distance(state))


@inlined
def giver(state: State, seat: int) -> int:
    return seat_after(state, seat, state[PLAYERS] - pass_distance(state))


@inlined
def received(state: State, seat: int) -> int:
    """Nobody sees incoming cards until all have passed."""
    return 0 if state[PHASE] == PASSING else state[PASSED + giver(state, seat)]


@inlined
def unseen(state: State, seat: int) -> int:
    """The cards that `seat` neither holds nor has seen played."""
    return state[DECK] & ~state[GONE] & ~state[HAND + seat]


@inlined
def opening_card(state: State) -> int:
    """The lowest club in the deck, as a set."""
    return state[DECK] & -state[DECK]


@inlined
def hearts_broken(state: State) -> bool:
    return state[GONE] & (POINT_CARDS if rule(state, QUEEN_BREAKS_HEARTS) else ALL_HEARTS) != 0


@inlined
def legal_leads(state: State, hand: int) -> int:
    if state[PLAY_COUNT] == 0:
        return hand & (ALL_CLUBS if rule(state, OPEN_WITH_ANY_CLUB) else opening_card(state))
    if not rule(state, MUST_BREAK_HEARTS) or hearts_broken(state):
        return hand
    others = hand & ~(ALL_HEARTS if rule(state, QUEEN_LEADS_UNBROKEN) else POINT_CARDS)
    if others == 0 or (others == QUEEN and rule(state, HEARTS_INSTEAD_OF_QUEEN)):
        return hand
    return others


@inlined
def legal_plays(state: State, hand: int) -> int:
    """What a seat holding `hand` could play to the trick now."""
    if state[LED] == 0:
        return legal_leads(state, hand)
    if state[PLAY_COUNT] < state[PLAYERS] and not rule(state, POINTS_ON_FIRST_TRICK) and hand & ~POINT_CARDS:
        hand &= ~POINT_CARDS
    following = hand & state[LED]
    return following | hand & (following - 1) >> 63  # the whole hand if it cannot follow; a branch here mispredicts


@inlined
def begin_play(state: State) -> None:
    state[PHASE] = PLAYING
    for seat in range(state[PLAYERS]):
        if state[HAND + seat] & opening_card(state):
            state[TURN] = seat
    state[LEGAL] = legal_plays(state, state[HAND + state[TURN]])


@inlined
def pass_card(state: State, card: int) -> None:
    seat = state[TURN]
    state[HAND + seat] &= ~(1 << card)
    state[PASSED + seat] |= 1 << card
    if count(state[PASSED + seat]) == PASS_SIZE:
        seat += 1
    if seat < state[PLAYERS]:
        state[TURN] = seat
        state[LEGAL] = state[HAND + seat]
        return
    for passer in range(state[PLAYERS]):
        state[HAND + receiver(state, passer)] |= state[PASSED + passer]
    begin_play(state)


@inlined
def play_card(state: State, card: int) -> None:
    seat, bit = state[TURN] & SEAT_BITS, 1 << card
    state[HAND + seat] &= ~bit
    state[PLAYED + seat] |= bit
    state[GONE] |= bit
    state[TRICK] |= bit
    store_byte(state, PLAYS, state[PLAY_COUNT], card)
    state[PLAY_COUNT] += 1
    if state[LED] == 0:
        state[LED], state[TOP], state[WINNER] = same_suit(card), card, seat
    else:
        # Arithmetic, not branches: the processor cannot predict these.
        follows = has(state[LED], card)
        wins = follows & (card > state[TOP])
        state[VOIDS] |= (1 - follows) << 4 * seat + suit_of(state[TOP])
        state[WINNER] += wins * (seat - state[WINNER])
        state[TOP] += wins * (card - state[TOP])
    if count(state[TRICK]) < state[PLAYERS]:
        seat = seat_after(state, seat, 1)
    else:
        seat = state[WINNER] & SEAT_BITS
        state[TAKEN + seat] |= state[TRICK]
        state[TRICK] = state[LED] = 0
        if state[GONE] == state[DECK]:
            state[PHASE] = HAND_OVER
    state[TURN] = seat
    state[LEGAL] = legal_plays(state, state[HAND + seat])


@kernel
def replay(state: State, seats: bytes, cards: bytes) -> int:
    """Play `cards`, whoever holds them. Returns the first that is out of turn or not in play, or else -1."""
    for index in range(len(cards)):
        card = cards[index] + 0  # as an int64
        if seats[index] != state[TURN] or not has(state[DECK] & ~state[GONE], card):
            return index
        play_card(state, card)
    return -1


@inlined
def move(state: State, card: int) -> None:
    """The seat on turn passes or plays `card`, which must be legal."""
    if state[PHASE] == PASSING:
        pass_card(state, card)
    else:
        play_card(state, card)


@kernel
def copy_state(source: State, target: State) -> None:
    for field in range(len(source)):
        target[field] = source[field]


@kernel
def first_illegal(states: States, rows: Rows, cards: Cards, start: int) -> int:
    """The first index from `start` whose row is waiting for a card and is not given a legal one, or -1."""
    for index in range(start, len(rows)):
        legal = states[rows[index], LEGAL]
        if legal and not (0 <= cards[index] < CARDS and has(legal, cards[index])):
            return index
    return -1


@kernel
def play_cards(states: States, rows: Rows, cards: Cards) -> int:
    """Make a legal move in each of `rows` that is waiting for one. Returns how many hands that finished."""
    finished = 0
    for index in range(len(rows)):
        state = states[rows[index]]
        if state[LEGAL]:
            move(state, cards[index])
            finished += state[PHASE] == HAND_OVER
    return finished
