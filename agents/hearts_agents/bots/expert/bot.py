"""The order in which the expert tries its tactics."""

import dataclasses
from typing import ClassVar

import numpy as np

from hearts_agents.agent import NO_CARD, BatchedAgent, Cards
from hearts_agents.bots.expert.counting import would_lose_game
from hearts_agents.bots.expert.moon import hand_allows_shot, shoot, sole_taker, stop_moon, threat
from hearts_agents.bots.expert.passing import choose_pass
from hearts_agents.bots.expert.playing import chase_jack, choose_discard, choose_follow, choose_lead
from hearts_agents.bots.expert.tuning import Tuning, Weights
from hearts_env.cards import HIGH_SPADES, QUEEN, QUEEN_OF_SPADES
from hearts_env.game_batch import GameBatch
from hearts_env.kernels import (
    JACK_BONUS,
    LED,
    LEGAL,
    PASSING,
    PHASE,
    TOP,
    State,
    States,
    has,
    highest,
    inlined,
    kernel,
    lowest,
    move,
    rule,
)
from hearts_env.view_batch import ViewBatch


@inlined
def _can_drop_queen(state: State) -> bool:
    """K♠ or A♠ is winning the trick, and Q♠ under it would not end a game that we are losing."""
    under_top_spade = state[LEGAL] & state[LED] & QUEEN != 0 and has(HIGH_SPADES, state[TOP])
    return under_top_spade and not would_lose_game(state, QUEEN_OF_SPADES)


@kernel
def choose_card(state: State, weights: Weights) -> int:
    """The expert's card. It reads nothing that the seat on turn cannot know, so it may run on a full state."""
    legal = state[LEGAL]
    if legal & (legal - 1) == 0:
        return lowest(legal)
    if _can_drop_queen(state):
        return QUEEN_OF_SPADES
    card = shoot(state) if hand_allows_shot(state, weights) else NO_CARD
    # Taking J♦ comes before a moon shot, ours or another's: winning a trick spoils neither plan.
    catchers = chase_jack(state, legal & state[LED]) if rule(state, JACK_BONUS) else 0
    if catchers and (card == NO_CARD or not has(catchers, card)):
        return highest(catchers)
    if card != NO_CARD:
        return card
    if state[PHASE] == PASSING:
        return choose_pass(state, weights)
    shooter = sole_taker(state)
    level = threat(state, shooter, weights)
    card = stop_moon(state, shooter) if level >= weights.threat_level else NO_CARD
    if card != NO_CARD:
        return card
    if state[LED] == 0:
        return choose_lead(state, weights)
    if legal & state[LED]:
        return choose_follow(state, weights)
    return choose_discard(state, level >= weights.watch_level, weights)


@kernel
def _expert_rows(views: States, weights: Weights, cards: Cards) -> None:
    for row in range(len(views)):
        cards[row] = choose_card(views[row], weights[0])


@kernel
def _play_to_the_end(states: States, weights: Weights) -> None:
    for row in range(len(states)):
        while states[row, LEGAL]:
            move(states[row], choose_card(states[row], weights[0]))


class ExpertBot(BatchedAgent):
    """Counts cards, shoots the moon when its hand allows, stops other shots, and plays to the game's scores."""

    tuning: ClassVar[Tuning] = Tuning()

    def __init__(self, seed: int | None = None, noise: float = 0.0) -> None:
        super().__init__(seed, noise)
        self.weights = self.tuning.record()

    def _choose_cards(self, views: ViewBatch) -> Cards:
        cards = np.empty(len(views), np.int64)
        _expert_rows(views._states, self.weights, cards)
        return cards

    def finish_hands(self, games: GameBatch) -> bool:
        if compiled := type(self) in (ExpertBot, ShooterBot) and not self.noise and not self.skips_trivial:
            _play_to_the_end(games._states, self.weights)
        return compiled


class ShooterBot(ExpertBot):
    """The expert, but it goes for the moon whenever that is plausible. It probes an agent's defence."""

    tuning = dataclasses.replace(
        Tuning(), shoot_losers_passing=Tuning.shoot_losers_passing + 5, shoot_losers=Tuning.shoot_losers + 4
    )
