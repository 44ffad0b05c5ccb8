"""Critic features that predict the rest of a hand from all seats' cards. A small critic cannot work them out."""

import numpy as np
from numpy.typing import NDArray

from hearts_agents.bots.expert.bot import ExpertBot, choose_card
from hearts_agents.bots.expert.tuning import Weights
from hearts_agents.neural.spec import POINTS_PER_UNIT
from hearts_env.cards import ALL_HEARTS, ALL_SPADES, HIGH_SPADES, LOW_SPADES, POINT_CARDS, QUEEN, QUEEN_OF_SPADES
from hearts_env.kernels import (
    DECK,
    GONE,
    HAND,
    HAND_OVER,
    LED,
    LEGAL,
    PASSED,
    PASSING,
    PHASE,
    PLAY_COUNT,
    PLAYED,
    PLAYERS,
    PLAYS,
    TAKEN,
    TOP,
    TRICK,
    TURN,
    WINNER,
    State,
    States,
    copy_state,
    count,
    giver,
    hand_score,
    highest,
    inlined,
    kernel,
    load_byte,
    lowest,
    moon_shooter,
    move,
    put,
    seat_after,
    suit_cards,
)
from hearts_env.observations.layout import Out, thermometer
from hearts_env.rows import Rows
from hearts_train.parallel.threads import over_rows

_SUIT_FEATURES, _HAND_FEATURES = 8, 36
PROSPECT_FEATURES = 4 * _SUIT_FEATURES + _HAND_FEATURES  # per seat
OUTCOME_FEATURES = 3  # per seat


@inlined
def hand_after_passing(state: State, seat: int) -> int:
    """Cards chosen for the pass count as already arrived."""
    return state[HAND + seat] | (state[PASSED + giver(state, seat)] if state[PHASE] == PASSING else 0)


@inlined
def _level(amount: int, cap: int) -> int:
    return thermometer(max(0, min(amount, cap)))


@inlined
def _losers(held: int, others: int, rounds: int) -> int:
    """How many of its cards get beaten if a seat leads a suit from the top, for the `rounds` that others can follow."""
    losers = 0
    for _ in range(min(rounds, count(held))):
        card = highest(held)
        held ^= 1 << card
        if others >> card:
            losers += 1
            others ^= 1 << highest(others)
    return losers


@inlined
def _forced_wins(held: int, first: int, second: int, third: int, fourth: int) -> int:
    """Bit n: the seat wins round n of a suit although everyone plays from the bottom."""
    wins = done = 0
    while held and first | second | third | fourth:
        wins |= (held & -held > (first & -first | second & -second | third & -third | fourth & -fourth)) << done
        held, first, second = held & held - 1, first & first - 1, second & second - 1
        third, fourth, done = third & third - 1, fourth & fourth - 1, done + 1
    return wins


@inlined
def _likely_winner(state: State) -> int:
    """Who takes the trick if all who are to come play their lowest."""
    winner, top = state[WINNER], state[TOP]
    for place in range(state[PLAYERS] - count(state[TRICK])):
        seat = seat_after(state, state[TURN], place)
        following = state[HAND + seat] & state[LED]
        if following and lowest(following) > top:
            winner, top = seat, lowest(following)
    return winner


@inlined
def _queen_falls(state: State) -> bool:
    """Q♠ is in the trick, or a seat to come can or must add it."""
    for seat in range(state[PLAYERS]):
        hand = state[HAND + seat]
        if hand & QUEEN and not state[PLAYED + seat] & state[TRICK]:
            following = hand & state[LED]
            return following == 0 or following == QUEEN or (following & QUEEN != 0 and state[TOP] > QUEEN_OF_SPADES)
    return state[TRICK] & QUEEN != 0


@kernel
def write_prospects(state: State, seat: int, out: Out, at: int) -> int:
    """A seat's hand measured against the others: tricks that it cannot win or cannot avoid, and its danger from Q♠."""
    players, hand = state[PLAYERS], hand_after_passing(state, seat)
    first, second = (
        hand_after_passing(state, seat_after(state, seat, 1)),
        hand_after_passing(state, seat_after(state, seat, 2)),
    )
    third = hand_after_passing(state, seat_after(state, seat, 3)) if players > 3 else 0
    fourth = hand_after_passing(state, seat_after(state, seat, 4)) if players > 4 else 0
    queens_hand = most_low_spades = 0
    for other in (first, second, third, fourth):
        queens_hand |= other * (other & QUEEN != 0)
        most_low_spades = max(most_low_spades, count(other & LOW_SPADES))

    all_losers = heart_losers = all_forced = exits = voids = tops = exposed = open_to_queen = trapped = 0
    for suit in range(4):
        cards = suit_cards(suit)
        held, others = hand & cards, state[DECK] & ~state[GONE] & ~hand & cards
        a, b, c, d = first & cards, second & cards, third & cards, fourth & cards
        longest = max(count(a), count(b), count(c), count(d))
        shortest = min(count(a), count(b), count(c) if players > 3 else longest, count(d) if players > 4 else longest)
        losers, wins = min(2, _losers(held, others, longest)), _forced_wins(held, a, b, c, d)
        forced, takes_discards = min(2, count(wins)), wins >> shortest != 0
        bits = thermometer(losers) | thermometer(forced) << 2 | (wins & 1) << 4 | (count(held) > longest) << 5
        at = put(out, at, bits | takes_discards << 6 | (held != 0 and losers == 0) << 7, _SUIT_FEATURES)
        all_losers, all_forced, exposed = all_losers + losers, all_forced + forced, exposed + takes_discards
        exits, voids, tops = exits + (held != 0 and wins & 1 == 0), voids + (held == 0), tops + (held > others)
        heart_losers += losers * (cards == ALL_HEARTS)
        if queens_hand and cards != ALL_SPADES:
            open_to_queen += wins >> count(queens_hand & cards) != 0
            trapped |= wins & 1 & (queens_hand & cards == 0)

    bits = _level(all_forced, 4) | _level(exits, 3) << 4 | _level(open_to_queen, 2) << 7 | trapped << 9
    bits |= _level(exposed, 2) << 10 | _level(voids, 2) << 12 | _level(tops, 3) << 14
    if POINT_CARDS & state[GONE] & ~state[TRICK] & ~state[TAKEN + seat] == 0:  # it can still shoot the moon
        bits |= _level(5 - all_losers, 5) << 17 | (heart_losers == 0) << 22 | 1 << 23
    if hand & QUEEN:
        shortest = min(count(hand & suit_cards(0)), count(hand & suit_cards(1)), count(hand & ALL_HEARTS))
        bits |= _level(most_low_spades - count(hand & ALL_SPADES) + 3, 4) << 24 | _level(3 - shortest, 3) << 28
    elif hand & HIGH_SPADES:
        bits |= _level(count(queens_hand & ALL_SPADES) - count(hand & LOW_SPADES), 3) << 31
    if state[LED] and _likely_winner(state) == seat:
        bits |= 1 << 34 | _queen_falls(state) << 35
    return put(out, at, bits, _HAND_FEATURES)


@inlined
def _leads_to(state: State, finished: State) -> bool:
    """Whether the same deal's play-out `finished` went through `state`."""
    same = state[PHASE] != PASSING and finished[PHASE] == HAND_OVER
    for seat in range(state[PLAYERS]):
        same &= state[PASSED + seat] == finished[PASSED + seat]
    for index in range(state[PLAY_COUNT]):
        same &= load_byte(state, PLAYS, index) == load_byte(finished, PLAYS, index)
    return same


@kernel
def _finish(state: State, weights: Weights, finished: State) -> None:
    """Play on from `state` in `finished`. Passes that are already noted for later seats stand."""
    copy_state(state, finished)
    if state[PHASE] == PASSING:
        for seat in range(state[TURN] + 1, state[PLAYERS]):
            finished[HAND + seat] |= state[PASSED + seat]
            finished[PASSED + seat] = 0
    while finished[PHASE] == PASSING:
        noted = state[PASSED + finished[TURN]] & finished[LEGAL]
        move(finished, lowest(noted) if noted else choose_card(finished, weights[0]))
    while finished[PHASE] != HAND_OVER:
        move(finished, choose_card(finished, weights[0]))


@kernel
def _play_out(states: States, game: Rows, weights: Weights, latest: States, outcomes: NDArray[np.float32]) -> None:
    for row in range(len(states)):
        state, finished = states[row], latest[game[row]]
        if not _leads_to(state, finished):  # the expert is deterministic, so this would only repeat its play-out
            _finish(state, weights, finished)
        players, total = state[PLAYERS], 0
        for seat in range(players):
            total += hand_score(finished, seat)
        for place in range(players):
            seat = seat_after(state, state[TURN], place)
            outcomes[row, place, 0] = (hand_score(finished, seat) - total / players) / POINTS_PER_UNIT
            outcomes[row, place, 1] = moon_shooter(finished) == seat
            outcomes[row, place, 2] = finished[TAKEN + seat] & QUEEN != 0


def expert_outcomes(states: States, game: Rows) -> NDArray[np.float32]:
    """[states, seats from the turn, 3]: points, moon and Q♠ if the expert played on. `game` names each one's deal."""
    outcomes = np.empty((len(states), int(states[0, PLAYERS]), OUTCOME_FEATURES), np.float32)
    weights, latest = ExpertBot().weights, (game.max() + 1, states.shape[1])
    over_rows(
        lambda rows: _play_out(states[rows], game[rows], weights, np.zeros(latest, np.int64), outcomes[rows]), len(game)
    )
    return outcomes
