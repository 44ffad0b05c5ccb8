"""The simple bots: `random`, `duck` and `heuristic`."""

import numpy as np

from hearts_agents.agent import BatchedAgent, Cards, Probabilities, uniform
from hearts_env.cards import ALL_HEARTS, ALL_SPADES, HIGH_SPADES, LOW_SPADES, POINT_CARDS, QUEEN, RANKS
from hearts_env.game_batch import GameBatch
from hearts_env.kernels import (
    GONE,
    LED,
    LEGAL,
    PASSING,
    PHASE,
    PLAYERS,
    TOP,
    TRICK,
    State,
    States,
    below,
    count,
    highest,
    inlined,
    kernel,
    lowest,
    move,
    random_bits,
    random_card,
)
from hearts_env.seeds import Streams
from hearts_env.view_batch import ViewBatch

_ALL_TWOS = sum(1 << RANKS * suit for suit in range(4))
_SIDE_BY_SIDE = 8


@inlined
def _ranks(cards: int) -> int:
    return (cards | cards >> RANKS | cards >> 2 * RANKS | cards >> 3 * RANKS) & ((1 << RANKS) - 1)


@inlined
def lowest_ranked(cards: int) -> int:
    return lowest(cards & _ALL_TWOS << lowest(_ranks(cards)))


@inlined
def highest_ranked(cards: int) -> int:
    return highest(cards & _ALL_TWOS << highest(_ranks(cards)))


@inlined
def prefer(cards: int, wanted: int) -> int:
    """Those of `cards` that are wanted, or all of them if none is."""
    return cards & wanted if cards & wanted else cards


@kernel
def _duck(state: State) -> int:
    return highest_ranked(state[LEGAL]) if state[PHASE] == PASSING else lowest_ranked(state[LEGAL])


@kernel
def _most_dangerous(state: State, cards: int) -> int:
    if cards & QUEEN:
        return lowest(QUEEN)
    if cards & HIGH_SPADES and not state[GONE] & QUEEN:
        return highest(cards)
    return highest_ranked(prefer(cards, ~LOW_SPADES))


@kernel
def _heuristic(state: State) -> int:
    legal = state[LEGAL]
    if state[PHASE] == PASSING:
        return _most_dangerous(state, legal)
    if state[LED] == 0:
        return lowest_ranked(prefer(legal, ~(QUEEN | HIGH_SPADES)))
    if not legal & state[LED]:
        return _most_dangerous(state, prefer(legal, QUEEN | ALL_HEARTS | HIGH_SPADES))
    ducks = legal & below(state[TOP])
    last = count(state[TRICK]) == state[PLAYERS] - 1
    if ducks & QUEEN:
        return lowest(QUEEN)
    if last and not (ducks and state[TRICK] & POINT_CARDS):
        return highest(prefer(legal, ~QUEEN))
    if ducks:
        return highest(ducks)
    return (
        highest(legal & LOW_SPADES)
        if state[LED] == ALL_SPADES and legal & LOW_SPADES
        else lowest(prefer(legal, ~QUEEN))
    )


@kernel
def _random_rows(views: States, stream: Streams, cards: Cards) -> None:
    for row in range(len(views)):
        cards[row] = random_card(stream, 0, views[row, LEGAL])


@kernel
def _play_at_random(states: States, stream: Streams, own_streams: Streams) -> None:
    for place in range(_SIDE_BY_SIDE):
        own_streams[place] = random_bits(stream, 0)
    # Each move waits for the one before it, so a few games take turns to keep the processor busy.
    for first in range(0, len(states), _SIDE_BY_SIDE):
        playing = True
        while playing:
            playing = False
            for row in range(first, min(first + _SIDE_BY_SIDE, len(states))):
                if states[row, LEGAL]:
                    move(states[row], random_card(own_streams, row - first, states[row, LEGAL]))
                    playing = True


@kernel
def _duck_rows(views: States, cards: Cards) -> None:
    for row in range(len(views)):
        cards[row] = _duck(views[row])


@kernel
def _heuristic_rows(views: States, cards: Cards) -> None:
    for row in range(len(views)):
        cards[row] = _heuristic(views[row])


class RandomBot(BatchedAgent):
    """Any legal card."""

    def _choose_cards(self, views: ViewBatch) -> Cards:
        cards = np.empty(len(views), np.int64)
        _random_rows(views._states, self._stream, cards)
        return cards

    def finish_hands(self, games: GameBatch) -> bool:
        if compiled := type(self) is RandomBot and not self.noise and not self.skips_trivial:
            _play_at_random(games._states, self._stream, np.empty(_SIDE_BY_SIDE, np.int64))
        return compiled

    def _shares(self, views: ViewBatch) -> Probabilities:
        return uniform(views)


class DuckBot(BatchedAgent):
    """Passes its highest cards and always plays its lowest."""

    def _choose_cards(self, views: ViewBatch) -> Cards:
        cards = np.empty(len(views), np.int64)
        _duck_rows(views._states, cards)
        return cards


class HeuristicBot(BatchedAgent):
    """Passes dangerous cards, ducks as high as it can, and dumps points when void. It ignores moon shots."""

    def _choose_cards(self, views: ViewBatch) -> Cards:
        cards = np.empty(len(views), np.int64)
        _heuristic_rows(views._states, cards)
        return cards
