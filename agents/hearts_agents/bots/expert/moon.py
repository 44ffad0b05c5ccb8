"""Shooting the moon, and stopping somebody else's shot."""

from hearts_agents.agent import NO_CARD
from hearts_agents.bots.basic import highest_ranked, lowest_ranked, prefer
from hearts_agents.bots.expert.counting import danger, hidden_cards, own_hand, still_to_play
from hearts_agents.bots.expert.tuning import Weights
from hearts_env.cards import ALL_HEARTS, HEARTS, POINT_CARDS, QUEEN
from hearts_env.kernels import (
    GONE,
    LED,
    LEGAL,
    MOON_ADDS,
    MOON_SUBTRACTS,
    NOBODY,
    PASSED,
    PASSING,
    PHASE,
    PLAYED,
    PLAYERS,
    TAKEN,
    TOP,
    TRICK,
    TURN,
    WINNER,
    State,
    above,
    below,
    count,
    highest,
    kernel,
    lowest,
    penalty_points,
    rule,
    suit_cards,
)
from hearts_env.rules import PASS_SIZE


@kernel
def sole_taker(state: State) -> int:
    """The seat that has taken every point so far, if there is one."""
    points = state[GONE] & ~state[TRICK] & POINT_CARDS
    if points and rule(state, MOON_ADDS | MOON_SUBTRACTS):
        for seat in range(state[PLAYERS]):
            if state[TAKEN + seat] & POINT_CARDS == points:
                return seat
    return NOBODY


@kernel
def _losers(held: int, hidden: int, longest_share: float) -> int:
    """Tricks lost by playing one suit from the top until nobody else has any."""
    losers, rounds = 0, min(count(hidden), int(count(hidden) * longest_share + 1.5))
    while held and rounds:
        card = highest(held)
        held ^= 1 << card
        rounds -= 1
        if hidden & above(card):
            losers += 1
            if rounds & 1:  # a stopper lasts about two rounds
                hidden ^= 1 << highest(hidden)
    return losers


@kernel
def hand_allows_shot(state: State, weights: Weights) -> bool:
    mine = state[TAKEN + state[TURN]] & POINT_CARDS
    if state[GONE] & ~state[TRICK] & POINT_CARDS != mine or not rule(state, MOON_ADDS | MOON_SUBTRACTS):
        return False
    hand, hidden = own_hand(state), hidden_cards(state)
    losers = 0.0
    for suit in range(4):
        lost = _losers(hand & suit_cards(suit), hidden & suit_cards(suit), weights.shoot_longest_share)
        losers += lost * (weights.shoot_heart_loser if suit == HEARTS else 1.0)
    if state[PHASE] == PASSING:  # each pass still to make sheds a loser
        return losers <= weights.shoot_losers_passing + PASS_SIZE - count(state[PASSED + state[TURN]])
    committed = weights.shoot_losers_per_point * penalty_points(mine)
    return losers <= weights.shoot_losers + committed + weights.shoot_losers_per_card * count(hand)


@kernel
def _weakest(hidden: int, cards: int) -> int:
    """The card least likely to win a trick."""
    weakest, most = lowest(cards), -100
    for suit in range(4):
        if cards & suit_cards(suit):
            card = lowest(cards & suit_cards(suit))
            exposure = count(hidden & above(card)) * 2 - count(cards & suit_cards(suit))
            if exposure > most:
                weakest, most = card, exposure
    return weakest


@kernel
def _lead_for_moon(state: State) -> int:
    """Lose side tricks while no points can fall, then cash winners, hearts last."""
    hidden, legal = hidden_cards(state), state[LEGAL]
    best, best_score = lowest(legal), -100.0
    for suit in range(4):
        if legal & suit_cards(suit):
            card = highest(legal & suit_cards(suit))
            stoppers = count(hidden & above(card))
            score = -5.0 * stoppers + 0.1 * count(legal & suit_cards(suit)) - (suit == HEARTS)
            if stoppers and suit != HEARTS and not state[GONE] & POINT_CARDS and count(hidden & suit_cards(suit)) >= 7:
                score = 10.0 - 20.0 * (1 << card == QUEEN)
            if score > best_score:
                best, best_score = card, score
    return best


@kernel
def shoot(state: State) -> int:
    """The card that keeps a moon shot alive, or NO_CARD if this trick has ended it."""
    hidden, legal = hidden_cards(state), state[LEGAL]
    if state[PHASE] == PASSING:
        weak_hearts = legal & ALL_HEARTS & below(highest(ALL_HEARTS) - 3)
        return lowest(weak_hearts) if weak_hearts and count(legal & ALL_HEARTS) < 6 else _weakest(hidden, legal)
    if state[LED] == 0:
        return _lead_for_moon(state)
    winners = legal & above(state[TOP])
    if state[TRICK] & POINT_CARDS:
        return NO_CARD if not winners else lowest(winners) if still_to_play(state) == 0 else highest(winners)
    if not legal & state[LED]:
        return _weakest(hidden, legal & ~POINT_CARDS) if legal & ~POINT_CARDS else NO_CARD
    points_may_fall = still_to_play(state) > 0 and count(hidden & state[LED]) < 2 * still_to_play(state) + 1
    return highest(winners) if winners and points_may_fall else lowest(prefer(legal, ~QUEEN))


@kernel
def threat(state: State, shooter: int, weights: Weights) -> float:
    """How much the sole taker of points looks like shooting."""
    if shooter == NOBODY or shooter == state[TURN]:
        return -100.0
    taken = state[TAKEN + shooter]
    tricks = count(taken) // state[PLAYERS]
    return count(taken & ALL_HEARTS) + weights.threat_queen * count(taken & QUEEN) + weights.threat_per_trick * tricks


@kernel
def stop_moon(state: State, shooter: int) -> int:
    """Take a point, hand one to a third player, or save high cards for it. NO_CARD leaves it to normal play."""
    hidden, legal = hidden_cards(state), state[LEGAL]
    hearts = legal & ALL_HEARTS
    if state[LED] == 0:
        return highest(hearts) if hearts and hidden & above(highest(hearts)) == 0 else NO_CARD
    shooter_beaten = state[PLAYED + shooter] & state[TRICK] != 0 and state[WINNER] != shooter
    if not legal & state[LED]:
        if shooter_beaten:
            return highest(prefer(legal & POINT_CARDS, QUEEN)) if legal & POINT_CARDS else NO_CARD
        return lowest_ranked(prefer(legal, ~POINT_CARDS))
    if shooter_beaten and state[TRICK] & POINT_CARDS:
        return NO_CARD
    winners = legal & above(state[TOP]) & ~QUEEN
    if state[TRICK] & QUEEN and count(state[TAKEN + shooter] & ALL_HEARTS) < 10:
        return NO_CARD  # too costly while cheaper chances remain
    if state[TRICK] & POINT_CARDS and winners:
        return highest(winners)
    spare = legal & ~(1 << highest(legal)) & ~QUEEN
    return (
        highest_ranked(prefer(spare, below(state[TOP]))) if spare and danger(hidden, highest(legal)) > 0.5 else NO_CARD
    )
