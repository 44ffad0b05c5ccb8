"""What the expert works out by counting cards."""

from hearts_env.cards import QUEEN
from hearts_env.kernels import (
    HAND,
    PLAYERS,
    SCORE,
    TAKEN,
    TARGET,
    TRICK,
    TURN,
    VOIDS,
    WINNER,
    State,
    above,
    below,
    count,
    has,
    inlined,
    kernel,
    seat_after,
    trick_points,
    unseen,
)


@inlined
def own_hand(state: State) -> int:
    return state[HAND + state[TURN]]


@inlined
def hidden_cards(state: State) -> int:
    return unseen(state, state[TURN])


@inlined
def still_to_play(state: State) -> int:
    return state[PLAYERS] - 1 - count(state[TRICK])


@inlined
def queen_is_out(state: State) -> bool:
    return hidden_cards(state) & QUEEN != 0


@kernel
def voids_to_come(state: State, suit: int) -> int:
    """How many of the players after us have shown out of `suit`."""
    voids = 0
    for place in range(1, still_to_play(state) + 1):
        voids += has(state[VOIDS], 4 * seat_after(state, state[TURN], place) + suit)
    return voids


@inlined
def danger(hidden: int, card: int) -> float:
    """The share of the suit's unseen cards that `card` beats: 0 always ducks, 1 never does."""
    lower = count(hidden & below(card))
    return lower / max(1, lower + count(hidden & above(card)))


@inlined
def chance_to_win(hidden: int, card: int, followers: int) -> float:
    """Roughly how often `card` holds the trick against `followers` who duck when they can."""
    lower, higher = count(hidden & below(card)), count(hidden & above(card))
    if higher == 0 or followers == 0:
        return 1.0
    # A follower overtakes when it holds a higher card and no lower one.
    missing = 1.0 - 1.0 / max(followers, 2)
    without_lower = without_higher = 1.0
    for _ in range(lower):
        without_lower *= missing
    for _ in range(higher):
        without_higher *= missing
    return max(0.0, 1.0 - followers * without_lower * (1.0 - without_higher))


@inlined
def _running_total(state: State, seat: int) -> int:
    return state[SCORE + seat] + trick_points(state, state[TAKEN + seat])


@inlined
def in_a_game(state: State) -> bool:
    scores = 0
    for seat in range(state[PLAYERS]):
        scores |= state[SCORE + seat]
    return scores != 0


@kernel
def game_leader(state: State) -> int:
    """The seat with the lowest total; ours if we share it."""
    leader = state[TURN]
    for seat in range(state[PLAYERS]):
        if _running_total(state, seat) < _running_total(state, leader):
            leader = seat
    return leader


@kernel
def would_lose_game(state: State, card: int) -> bool:
    """Whether giving `card` to the trick's winner ends a game that we are not leading."""
    if not in_a_game(state):
        return False
    winner = state[WINNER]
    total = _running_total(state, winner) + trick_points(state, state[TRICK])
    ends_game = total < state[TARGET] <= total + trick_points(state, 1 << card)
    return ends_game and game_leader(state) != state[TURN] and game_leader(state) != winner
