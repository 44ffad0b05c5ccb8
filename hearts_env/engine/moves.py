"""The rules of passing and playing: which cards are legal, and what choosing one does."""

from hearts_env.cards import ALL_CLUBS, ALL_HEARTS, POINT_CARDS, QUEEN
from hearts_env.engine.intrinsics import count, store_byte
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.sets import has, same_suit, suit_of
from hearts_env.engine.table import (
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
    PASS_SIZE,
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
    Table,
)


@inlined
def rule(table: Table, switches: int) -> bool:
    return table[OPTIONS] & switches != 0


@inlined
def seat_after(table: Table, seat: int, steps: int) -> int:
    """The seat `steps` places clockwise, for at most one lap."""
    seat += steps
    return (seat - table[PLAYERS] if seat >= table[PLAYERS] else seat) & SEAT_BITS


@inlined
def pass_distance(table: Table) -> int:
    return table[PLAYERS] - 1 if table[DIRECTION] == RIGHT else table[DIRECTION]


@inlined
def receiver(table: Table, seat: int) -> int:
    return seat_after(table, seat, pass_distance(table))


@inlined
def giver(table: Table, seat: int) -> int:
    return seat_after(table, seat, table[PLAYERS] - pass_distance(table))


@inlined
def received(table: Table, seat: int) -> int:
    """Nobody sees incoming cards until all have passed."""
    return 0 if table[PHASE] == PASSING else table[PASSED + giver(table, seat)]


@inlined
def unseen(table: Table, seat: int) -> int:
    """The cards that `seat` neither holds nor has seen played."""
    return table[DECK] & ~table[GONE] & ~table[HAND + seat]


@inlined
def opening_card(table: Table) -> int:
    """The lowest club in the deck, as a set."""
    return table[DECK] & -table[DECK]


@inlined
def hearts_broken(table: Table) -> bool:
    return table[GONE] & (POINT_CARDS if rule(table, QUEEN_BREAKS_HEARTS) else ALL_HEARTS) != 0


@inlined
def legal_leads(table: Table, hand: int) -> int:
    if table[PLAY_COUNT] == 0:
        return hand & (ALL_CLUBS if rule(table, OPEN_WITH_ANY_CLUB) else opening_card(table))
    if not rule(table, MUST_BREAK_HEARTS) or hearts_broken(table):
        return hand
    others = hand & ~(ALL_HEARTS if rule(table, QUEEN_LEADS_UNBROKEN) else POINT_CARDS)
    if others == 0 or (others == QUEEN and rule(table, HEARTS_INSTEAD_OF_QUEEN)):
        return hand
    return others


@inlined
def legal_plays(table: Table, hand: int) -> int:
    """What a seat holding `hand` could play to the trick now."""
    if table[LED] == 0:
        return legal_leads(table, hand)
    if table[PLAY_COUNT] < table[PLAYERS] and not rule(table, POINTS_ON_FIRST_TRICK) and hand & ~POINT_CARDS:
        hand &= ~POINT_CARDS
    following = hand & table[LED]
    return following | hand & (following - 1) >> 63  # the whole hand if it cannot follow; a branch here mispredicts


@inlined
def begin_play(table: Table) -> None:
    table[PHASE] = PLAYING
    for seat in range(table[PLAYERS]):
        if table[HAND + seat] & opening_card(table):
            table[TURN] = seat
    table[LEGAL] = legal_plays(table, table[HAND + table[TURN]])


@inlined
def pass_card(table: Table, card: int) -> None:
    seat = table[TURN]
    table[HAND + seat] &= ~(1 << card)
    table[PASSED + seat] |= 1 << card
    if count(table[PASSED + seat]) == PASS_SIZE:
        seat += 1
    if seat < table[PLAYERS]:
        table[TURN] = seat
        table[LEGAL] = table[HAND + seat]
        return
    for passer in range(table[PLAYERS]):
        table[HAND + receiver(table, passer)] |= table[PASSED + passer]
    begin_play(table)


@inlined
def play_card(table: Table, card: int) -> None:
    seat, bit = table[TURN] & SEAT_BITS, 1 << card
    table[HAND + seat] &= ~bit
    table[PLAYED + seat] |= bit
    table[GONE] |= bit
    table[TRICK] |= bit
    store_byte(table, PLAYS, table[PLAY_COUNT], card)
    table[PLAY_COUNT] += 1
    if table[LED] == 0:
        table[LED], table[TOP], table[WINNER] = same_suit(card), card, seat
    else:
        # Arithmetic, not branches: the processor cannot predict these.
        follows = has(table[LED], card)
        wins = follows & (card > table[TOP])
        table[VOIDS] |= (1 - follows) << 4 * seat + suit_of(table[TOP])
        table[WINNER] += wins * (seat - table[WINNER])
        table[TOP] += wins * (card - table[TOP])
    if count(table[TRICK]) < table[PLAYERS]:
        seat = seat_after(table, seat, 1)
    else:
        seat = table[WINNER] & SEAT_BITS
        table[TAKEN + seat] |= table[TRICK]
        table[TRICK] = table[LED] = 0
        if table[GONE] == table[DECK]:
            table[PHASE] = HAND_OVER
    table[TURN] = seat
    table[LEGAL] = legal_plays(table, table[HAND + seat])


@inlined
def move(table: Table, card: int) -> None:
    """The seat on turn passes or plays `card`, which must be legal."""
    if table[PHASE] == PASSING:
        pass_card(table, card)
    else:
        play_card(table, card)


@kernel
def copy_table(source: Table, target: Table) -> None:
    for field in range(len(source)):
        target[field] = source[field]
