"""Two ways to sort decisions, each into groups that do not overlap. Both use the seat's view alone."""

import numpy as np
from numpy.typing import NDArray

from hearts_env.cards import CARDS, POINT_CARDS, QUEEN_OF_SPADES, RANKS, cards_in, parse_card
from hearts_env.view_batch import ViewBatch

KINDS = ("passing", "leading", "following", "discarding")
SITUATIONS = ("passing", "moon to make", "moon to stop", "queen at stake", "early tricks", "late tricks")
PASSING = 0  # in both
Groups = NDArray[np.int64]

_POINT_CARDS, _HIGH_HEARTS = list(cards_in(POINT_CARDS)), list(map(parse_card, ("JH", "QH", "KH", "AH")))
_MOON_TO_MAKE = 3  # point cards taken and high hearts held, while no other seat has a point card
_MOON_TO_STOP = 4  # point cards that one other seat has taken, while the rest have none


def kinds_of(views: ViewBatch) -> Groups:
    """[n]: indices into KINDS."""
    in_trick = views.play_count % views.rules.players
    led = views.plays[np.arange(len(views)), views.play_count - in_trick, 1]
    can_follow = (views.hand & (np.arange(CARDS) // RANKS == led[:, None] // RANKS)).any(1)
    return _first_that_holds(views.passing, in_trick == 0, can_follow)


def situations_of(views: ViewBatch) -> Groups:
    """[n]: indices into SITUATIONS."""
    taken = _point_cards_taken(views)
    own, total = taken[np.arange(len(views)), views.seat], taken.sum(1)
    moon_is_open = (taken.max(1) == total) & (total < len(_POINT_CARDS)) & (views.rules.moon != "off")
    to_make = moon_is_open & (own == total) & (own + views.hand[:, _HIGH_HEARTS].sum(1) >= _MOON_TO_MAKE)
    to_stop = moon_is_open & (total - own >= _MOON_TO_STOP)
    queen_is_out = ~views.played[:, :, QUEEN_OF_SPADES].any(1)
    queen = views.trick[:, QUEEN_OF_SPADES] | queen_is_out & views.legal[:, QUEEN_OF_SPADES:].any(1)
    early = views.play_count // views.rules.players < views.rules.hand_size // 2
    return _first_that_holds(views.passing, to_make, to_stop, queen, early)


def _first_that_holds(*conditions: NDArray[np.bool_]) -> Groups:
    return np.select(conditions, list(range(len(conditions))), len(conditions))


def _point_cards_taken(views: ViewBatch) -> NDArray[np.int64]:
    """[n, seats], in finished tricks. `views.points` would not do: J♦ may count in it."""
    players, tricks = views.rules.players, views.rules.hand_size
    plays = views.plays[:, : tricks * players]
    plays[np.arange(len(views)), views.play_count, 0] = views.seat
    by_trick = plays.reshape(len(views), tricks, players, 2)
    winners = by_trick[:, 1:, 0, 0]  # each leads the next trick; -1 until then
    counts = np.isin(by_trick[:, :-1, :, 1], _POINT_CARDS).sum(2)
    return (counts[:, :, None] * (winners[:, :, None] == np.arange(players))).sum(1)
