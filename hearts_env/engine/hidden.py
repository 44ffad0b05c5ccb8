"""Hidden information: removing it from a state, and drawing it again at random."""

import functools

import numpy as np
from numpy.typing import NDArray

from hearts_env.cards import CARDS
from hearts_env.engine.dealing import begin_hand
from hearts_env.engine.intrinsics import count, highest, load_byte, lowest
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import (
    begin_play,
    copy_state,
    giver,
    legal_plays,
    opening_card,
    play_card,
    receiver,
    unseen,
)
from hearts_env.engine.rng import random_card, random_fraction
from hearts_env.engine.sets import has, nth_card
from hearts_env.engine.state import (
    CYCLE_POSITION,
    DEALER_STREAM,
    DECK,
    DIRECTION,
    GONE,
    HAND,
    HANDS_PLAYED,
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
    TURN,
    Rows,
    Seats,
    State,
    States,
)
from hearts_env.rules import PASS_SIZE
from hearts_env.seeds import Streams

Odds = NDArray[np.float64]  # [seats, cards]


@inlined
def conceal(state: State, seat: int) -> None:
    """Erase all that a SeatView of `seat` does not hold, the future deals included."""
    state[DEALER_STREAM] = state[CYCLE_POSITION] = state[HANDS_PLAYED] = 0
    for other in range(state[PLAYERS]):
        if other != seat:
            state[HAND + other] = 0
            if state[PHASE] == PASSING or other != giver(state, seat):
                state[PASSED + other] = 0
    if state[TURN] != seat:
        state[LEGAL] = 0
        # A view says neither who opens nor how far the others have passed, so take the earliest moment that fits.
        if state[PLAY_COUNT] == 0:
            state[TURN] = seat + 1 if state[PHASE] == PASSING and count(state[PASSED + seat]) == PASS_SIZE else 0


@kernel
def _copy_concealed(states: States, rows: Rows, seats: Seats, views: States) -> None:
    for index in range(len(rows)):
        copy_state(states[rows[index]], views[index])
        conceal(views[index], seats[index])


def concealed(states: States, rows: Rows, seats: Seats | None = None) -> States:
    """Copies of `rows` as `seats` know them; by default, the seats on turn."""
    views = np.empty((len(rows), states.shape[1]), np.int64)
    _copy_concealed(states, rows, states[rows, TURN] if seats is None else seats, views)
    return views


@inlined
def player_of(state: State, card: int) -> int:
    """Who played `card`."""
    player = 0
    for seat in range(state[PLAYERS]):
        player += seat * has(state[PLAYED + seat], card)
    return player


@kernel
def _rule_out(state: State, seat: int, odds: Odds, replay: State) -> int:
    """Zero the odds of each card that a seat cannot hold, and return the cards whose place is unknown.

    A seat cannot hold a card that would have made one of its plays illegal. Asking the rules that question
    covers voids, points on the first trick and early heart leads alike.
    """
    hidden = unseen(state, seat)
    if state[PHASE] == PASSING:
        return hidden & ~state[PASSED + seat]
    copy_state(state, replay)
    begin_hand(replay)
    for index in range(state[PLAY_COUNT]):
        card = load_byte(state, PLAYS, index)
        replay[TURN] = player = player_of(state, card)
        for other in range(CARDS):
            if has(hidden, other) and not has(legal_plays(replay, 1 << card | 1 << other), card):
                odds[player, other] = 0
        play_card(replay, card)
    for other in range(state[PLAYERS]):
        known_elsewhere = state[PASSED + seat] if other != receiver(state, seat) else 0
        if state[PLAY_COUNT] > 0 and other != player_of(state, load_byte(state, PLAYS, 0)):
            known_elsewhere |= opening_card(state)
        for card in range(CARDS):
            if has(known_elsewhere, card):
                odds[other, card] = 0
    return hidden


@kernel
def _count_deals(
    hidden: int,
    log_odds: Odds,
    room: NDArray[np.int64],
    strides: NDArray[np.int64],
    log_ways: NDArray[np.float64],
    shares: NDArray[np.float64],
) -> None:
    """log_ways[counts] weighs all deals of the lowest hidden cards that give each seat its digit of `counts`.

    shares[counts, seat] is the part of that weight in which the seat has the highest of those cards. The weights are
    kept as logarithms, since a product of 40 odds can leave the range of a float.
    """
    log_ways[0] = 0.0
    held = size = 0  # a byte for each seat's digit, and their sum
    for counts in range(1, len(log_ways)):
        digit = 0
        while held >> 8 * digit & 255 == room[digit]:
            held, size, digit = held - (room[digit] << 8 * digit), size - room[digit], digit + 1
        held, size = held + (1 << 8 * digit), size + 1
        card, share, most, total = nth_card(hidden, size - 1), shares[counts], -np.inf, 0.0
        for seat in range(len(room)):
            share[seat] = log_odds[seat, card] + log_ways[counts - strides[seat]] if held >> 8 * seat & 255 else -np.inf
            most = max(most, share[seat])
        for seat in range(len(room)):
            share[seat] = 0.0 if share[seat] == -np.inf else 1.0 if share[seat] == most else np.exp(share[seat] - most)
            total += share[seat]
        for seat in range(len(room)):
            share[seat] /= max(total, 1.0)
        log_ways[counts] = most + np.log(total)


@kernel
def _weighted_card(stream: Streams, cards: int, odds: NDArray[np.float64]) -> int:
    total = 0.0
    for card in range(CARDS):
        total += odds[card] * has(cards, card)
    if total == 0:
        return random_card(stream, 0, cards)
    pick = random_fraction(stream, 0) * total - odds[lowest(cards)]
    while pick >= 0 and cards & cards - 1:
        cards &= cards - 1
        pick -= odds[lowest(cards)]
    return lowest(cards)


@kernel
def _invent_passes(world: State, viewer: int, stream: Streams, odds: NDArray[np.float64]) -> None:
    """Fill in the passes that the viewer did not see, among those that fit: by `odds`, or evenly if that is empty."""
    for seat in range(world[PLAYERS]):
        if world[PHASE] == PASSING and (seat >= world[TURN] or seat == viewer):
            continue
        holder = seat if world[PHASE] == PASSING else receiver(world, seat)
        while count(world[PASSED + seat]) < PASS_SIZE:
            choices = (world[HAND + holder] | world[PLAYED + holder]) & ~world[PASSED + seat]
            card = _weighted_card(stream, choices, odds) if len(odds) else random_card(stream, 0, choices)
            world[PASSED + seat] |= 1 << card
        world[HAND + seat] &= ~world[PASSED + seat]


@kernel
def _draw_worlds(
    state: State,
    viewer: int,
    hidden: int,
    strides: NDArray[np.int64],
    shares: NDArray[np.float64],
    pass_odds: NDArray[np.float64],
    stream: Streams,
    worlds: States,
) -> None:
    for row in range(len(worlds)):
        world = worlds[row]
        copy_state(state, world)
        counts, left = len(shares) - 1, hidden
        while left:
            card = highest(left)
            left ^= 1 << card
            pick, holder = random_fraction(stream, 0), 0
            for seat in range(shares.shape[1]):
                if shares[counts, seat] > 0 and pick >= 0:
                    holder = seat
                pick -= shares[counts, seat]
            world[HAND + holder] |= 1 << card
            counts -= strides[holder]
        if world[DIRECTION] != HOLD:
            _invent_passes(world, viewer, stream, pass_odds)
        if world[PHASE] == PASSING:
            world[LEGAL] = world[HAND + world[TURN]]
        elif world[PHASE] == PLAYING and world[GONE] == 0:
            begin_play(world)
        else:
            world[LEGAL] = legal_plays(world, world[HAND + world[TURN]])


@functools.lru_cache(1)  # a search samples the same view round after round
def _counted(hidden: int, odds: bytes, room: tuple[int, ...]) -> tuple[NDArray[np.int64], NDArray[np.float64]] | None:
    """The strides and shares to draw by; None if no deal fits."""
    if min(room) < 0 or sum(room) != hidden.bit_count():
        return None
    strides = np.cumprod([1, *(cards + 1 for cards in room)])
    log_ways, shares = np.empty(strides[-1]), np.empty((strides[-1], len(room)))
    with np.errstate(divide="ignore"):
        log_odds = np.log(np.frombuffer(odds).reshape(-1, CARDS))
    _count_deals(hidden, log_odds, np.array(room, np.int64), strides, log_ways, shares)
    return (strides, shares) if log_ways[-1] > -np.inf else None


def sample_worlds(
    view: State, seat: int, stream: Streams, beliefs: Odds | None, pass_odds: NDArray[np.float64] | None, worlds: States
) -> bool:
    """Fill `worlds` with full states that `seat` cannot tell from the concealed state `view`, if there are any.

    The draw is uniform over the possible hidden hands, or in proportion to the product of `beliefs[holder, card]`.
    It counts the deals first and never rejects one, so tight constraints cost nothing. The cards of
    unseen passes are drawn evenly, or in proportion to `pass_odds[card]`.
    """
    players = int(view[PLAYERS])
    odds = np.ones((players, CARDS)) if beliefs is None else np.array(beliefs, np.float64, order="C")
    hidden = _rule_out(view, seat, odds, np.empty_like(view))
    hand_size = int(view[DECK]).bit_count() // players
    room = [hand_size - played.bit_count() for played in view[PLAYED : PLAYED + players].tolist()]
    room[seat] = 0
    if counted := _counted(hidden, odds.tobytes(), tuple(room)):
        passes = np.empty(0) if pass_odds is None else pass_odds / (pass_odds.max() or 1)
        _draw_worlds(view, seat, hidden, *counted, passes, stream, worlds)
    return counted is not None
