"""The order in which the expert tries its tactics."""

import dataclasses
from typing import ClassVar

import numpy as np

from hearts_agents.agent import BatchedAgent, Cards
from hearts_agents.bots.expert.counting import would_lose_game
from hearts_agents.bots.expert.moon import NO_CARD, hand_allows_shot, shoot, sole_taker, stop_moon, threat
from hearts_agents.bots.expert.passing import choose_pass
from hearts_agents.bots.expert.playing import choose_discard, choose_follow, choose_lead
from hearts_agents.bots.expert.tuning import Tuning, Weights
from hearts_env.cards import HIGH_SPADES, QUEEN, QUEEN_OF_SPADES
from hearts_env.engine.intrinsics import lowest
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.sets import has
from hearts_env.engine.table import LED, LEGAL, PASSING, PHASE, TOP, Table, Tables
from hearts_env.rules import Rules


@inlined
def _can_drop_queen(table: Table) -> bool:
    """K♠ or A♠ is winning the trick, and Q♠ under it would not end a game that we are losing."""
    under_top_spade = table[LEGAL] & table[LED] & QUEEN != 0 and has(HIGH_SPADES, table[TOP])
    return under_top_spade and not would_lose_game(table, QUEEN_OF_SPADES)


@kernel
def choose_card(table: Table, weights: Weights) -> int:
    """The expert's card. It reads nothing that the seat on turn cannot know, so search runs it on full tables."""
    legal = table[LEGAL]
    if legal & (legal - 1) == 0:
        return lowest(legal)
    if _can_drop_queen(table):
        return QUEEN_OF_SPADES
    card = shoot(table) if hand_allows_shot(table, weights) else NO_CARD
    if card != NO_CARD:
        return card
    if table[PHASE] == PASSING:
        return choose_pass(table, weights)
    shooter = sole_taker(table)
    level = threat(table, shooter, weights)
    card = stop_moon(table, shooter) if level >= weights.threat_level else NO_CARD
    if card != NO_CARD:
        return card
    if table[LED] == 0:
        return choose_lead(table, weights)
    if legal & table[LED]:
        return choose_follow(table, weights)
    return choose_discard(table, level >= weights.watch_level, weights)


@kernel
def _expert_rows(views: Tables, weights: Weights, cards: Cards) -> None:
    for row in range(len(views)):
        cards[row] = choose_card(views[row], weights[0])


class ExpertBot(BatchedAgent):
    """Counts cards, shoots the moon when its hand allows, stops other shots, and plays to the game's scores."""

    tuning: ClassVar[Tuning] = Tuning()

    def __init__(self, seed: int | None = None, noise: float = 0.0) -> None:
        super().__init__(seed, noise)
        self.weights = self.tuning.record()

    def _choose(self, views: Tables, rules: Rules) -> Cards:
        cards = np.empty(len(views), np.int64)
        _expert_rows(views, self.weights, cards)
        return cards


class ShooterBot(ExpertBot):
    """The expert, but it goes for the moon whenever that is plausible. It probes an agent's defence."""

    tuning = dataclasses.replace(
        Tuning(), shoot_losers_passing=Tuning.shoot_losers_passing + 5, shoot_losers=Tuning.shoot_losers + 4
    )
