"""Checking states that come from outside, before any other kernel reads them."""

from hearts_env.cards import CARDS
from hearts_env.engine.hidden import player_of
from hearts_env.engine.intrinsics import count, load_byte
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import copy_state, legal_plays, opening_card, play_card, received
from hearts_env.engine.sets import has
from hearts_env.engine.state import (
    ACROSS,
    DEALER_STREAM,
    DECK,
    DIRECTION,
    GONE,
    HAND,
    HOLD,
    LEGAL,
    PASSED,
    PASSING,
    PHASE,
    PLAY_COUNT,
    PLAYED,
    PLAYERS,
    PLAYING,
    PLAYS,
    RIGHT,
    SCORE,
    TURN,
    State,
    States,
)
from hearts_env.rules import PASS_SIZE


@inlined
def _is_in_range(state: State, blank: State) -> bool:
    fits = HOLD <= state[DIRECTION] <= RIGHT and (state[DIRECTION] != ACROSS or blank[PLAYERS] == 4)
    for field in range(DEALER_STREAM):
        fits &= state[field] == blank[field]
    fits &= PASSING <= state[PHASE] <= PLAYING and 0 <= state[TURN] < blank[PLAYERS]
    return fits and 0 <= state[PLAY_COUNT] < count(blank[DECK])


@inlined
def _replays(state: State, replay: State) -> bool:
    """Whether its plays, made again in the blank `replay`, lead to what the state says."""
    replay[TURN] = state[TURN]
    for index in range(state[PLAY_COUNT]):
        card = load_byte(state, PLAYS, index)
        if card >= CARDS or not has(state[DECK] & ~replay[GONE], card):
            return False
        if index == 0:
            replay[TURN] = min(player_of(state, card), state[PLAYERS] - 1)
        play_card(replay, card)
    same = replay[TURN] == state[TURN]
    for first, end in ((PLAY_COUNT, HAND), (PLAYED, SCORE)):
        for field in range(first, end):
            same &= replay[field] == state[field]
    return same


@inlined
def _hand_fits(state: State) -> bool:
    seat, passing = state[TURN], state[PHASE] == PASSING
    hand, passed, incoming = state[HAND + seat], state[PASSED + seat], received(state, seat)
    dealt = hand | state[PLAYED + seat] | passed * passing
    fits = (hand | passed) & ~state[DECK] == 0 and hand & (state[GONE] | passed) == 0 and incoming & ~dealt == 0
    fits &= count(dealt) * state[PLAYERS] == count(state[DECK])
    if passing:
        fits &= state[DIRECTION] != HOLD and state[PLAY_COUNT] == 0 and count(passed) < PASS_SIZE
        return fits and state[LEGAL] == hand
    fits &= count(passed) == count(incoming) == PASS_SIZE * (state[DIRECTION] != HOLD) and passed & dealt == 0
    fits &= state[PLAY_COUNT] > 0 or hand & opening_card(state) != 0
    return fits and state[LEGAL] == legal_plays(state, hand)


@kernel
def first_impossible(states: States, blank: State, replay: State) -> int:
    """The first row that is no position of a seat on turn under the rules of `blank`, or -1."""
    for row in range(len(states)):
        copy_state(blank, replay)
        if not (_is_in_range(states[row], blank) and _replays(states[row], replay) and _hand_fits(states[row])):
            return row
    return -1
