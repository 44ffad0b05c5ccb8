"""Shuffling, and moving a table on to its next hand or game."""

from numpy.typing import ArrayLike

from hearts_env.cards import CARDS
from hearts_env.engine.intrinsics import load_byte, store_byte
from hearts_env.engine.jit import kernel
from hearts_env.engine.moves import begin_play
from hearts_env.engine.rng import Streams, random_below
from hearts_env.engine.scoring import hand_score
from hearts_env.engine.table import (
    CYCLE,
    CYCLE_LENGTH,
    CYCLE_POSITION,
    DEALER_STREAM,
    DECK,
    DIRECTION,
    HAND,
    HANDS_PLAYED,
    HOLD,
    LEGAL,
    PASSED,
    PASSING,
    PHASE,
    PLAYERS,
    PLAYS,
    SCORE,
    WIDTH,
    Table,
    Tables,
    new_tables,
)
from hearts_env.rules import Rules


@kernel
def begin_hand(table: Table) -> None:
    """Start a hand from the HAND, DIRECTION and SCORE fields, whatever else the table held."""
    for first, end in ((PHASE, HAND), (PASSED, SCORE), (PLAYS, WIDTH)):
        for field in range(first, end):
            table[field] = 0
    if table[DIRECTION] == HOLD:
        begin_play(table)
    else:
        table[PHASE] = PASSING
        table[LEGAL] = table[HAND]


@kernel
def deal(table: Table) -> None:
    """Deal and start a hand, passing as the cycle says."""
    # A Fisher-Yates shuffle, in the bytes that will hold the plays.
    left = 0
    for card in range(CARDS):
        store_byte(table, PLAYS, left, card)
        left += table[DECK] >> card & 1
    hand_size, last, undealt = left // table[PLAYERS], table[PLAYERS] - 1, table[DECK]
    for seat in range(last):
        hand = 0
        for _ in range(hand_size):
            drawn = random_below(table, DEALER_STREAM, left)
            left -= 1
            hand |= 1 << load_byte(table, PLAYS, drawn)
            store_byte(table, PLAYS, drawn, load_byte(table, PLAYS, left))
        table[HAND + seat] = hand
        undealt ^= hand
    table[HAND + last] = undealt
    table[DIRECTION] = table[CYCLE] >> 2 * (table[CYCLE_POSITION] % table[CYCLE_LENGTH]) & 3
    begin_hand(table)


@kernel
def next_hand(table: Table) -> None:
    """Add a finished hand to the scores and deal the game's next."""
    for seat in range(table[PLAYERS]):
        table[SCORE + seat] += hand_score(table, seat)
    table[HANDS_PLAYED] += 1
    table[CYCLE_POSITION] += 1
    deal(table)


@kernel
def next_episode(table: Table, whole_games: bool) -> None:
    """Deal from zero scores. Single hands go on through the pass cycle; a game starts it again."""
    for seat in range(table[PLAYERS]):
        table[SCORE + seat] = 0
    table[HANDS_PLAYED] = 0
    table[CYCLE_POSITION] = 0 if whole_games else table[CYCLE_POSITION] + 1
    deal(table)


@kernel
def deal_all(tables: Tables) -> None:
    for row in range(len(tables)):
        deal(tables[row])


def dealt_tables(rules: Rules, dealer_streams: Streams, cycle_positions: ArrayLike) -> Tables:
    """One freshly dealt table per stream, each at its place in the pass cycle."""
    tables = new_tables(rules, dealer_streams)
    tables[:, CYCLE_POSITION] = cycle_positions
    deal_all(tables)
    return tables


@kernel
def next_hands(tables: Tables) -> None:
    for row in range(len(tables)):
        next_hand(tables[row])
