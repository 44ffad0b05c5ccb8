"""What the expert works out by counting cards."""

from hearts_env.cards import JACK, QUEEN
from hearts_env.engine.intrinsics import count
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import rule, seat_after, unseen
from hearts_env.engine.scoring import trick_points
from hearts_env.engine.sets import above, below, has
from hearts_env.engine.table import HAND, JACK_BONUS, PLAYERS, SCORE, TAKEN, TARGET, TRICK, TURN, VOIDS, WINNER, Table


@inlined
def own_hand(table: Table) -> int:
    return table[HAND + table[TURN]]


@inlined
def hidden_cards(table: Table) -> int:
    return unseen(table, table[TURN])


@inlined
def still_to_play(table: Table) -> int:
    return table[PLAYERS] - 1 - count(table[TRICK])


@inlined
def queen_is_out(table: Table) -> bool:
    return hidden_cards(table) & QUEEN != 0


@inlined
def bonus_jack(table: Table) -> int:
    """J♦ as a set, if it counts."""
    return JACK if rule(table, JACK_BONUS) else 0


@kernel
def voids_to_come(table: Table, suit: int) -> int:
    """How many of the players after us have shown out of `suit`."""
    voids = 0
    for place in range(1, still_to_play(table) + 1):
        voids += has(table[VOIDS], 4 * seat_after(table, table[TURN], place) + suit)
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
def _running_total(table: Table, seat: int) -> int:
    return table[SCORE + seat] + trick_points(table, table[TAKEN + seat])


@inlined
def in_a_game(table: Table) -> bool:
    scores = 0
    for seat in range(table[PLAYERS]):
        scores |= table[SCORE + seat]
    return scores != 0


@kernel
def game_leader(table: Table) -> int:
    """The seat with the lowest total; ours if we share it."""
    leader = table[TURN]
    for seat in range(table[PLAYERS]):
        if _running_total(table, seat) < _running_total(table, leader):
            leader = seat
    return leader


@kernel
def would_lose_game(table: Table, card: int) -> bool:
    """Whether giving `card` to the trick's winner ends a game that we are not leading."""
    if not in_a_game(table):
        return False
    winner = table[WINNER]
    total = _running_total(table, winner) + trick_points(table, table[TRICK])
    ends_game = total < table[TARGET] <= total + trick_points(table, 1 << card)
    return ends_game and game_leader(table) != table[TURN] and game_leader(table) != winner
