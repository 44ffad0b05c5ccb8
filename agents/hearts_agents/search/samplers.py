"""Samplers: how a search deals the cards that the seat cannot see."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.features import belief_slots
from hearts_agents.neural.playable import Playable
from hearts_agents.neural.stored import StoredPolicy
from hearts_agents.search.inference import OnStep, log_likelihoods
from hearts_agents.search.settings import SearchSettings
from hearts_agents.turns import play_seats
from hearts_env.cards import CARDS
from hearts_env.game_batch import GameBatch
from hearts_env.rules import Rules
from hearts_env.seeds import Streams
from hearts_env.view_batch import ViewBatch

Weights = NDArray[np.float64]
_PASS_ODDS: WeakKeyDictionary[Playable, dict[tuple[Rules, int], Weights]] = WeakKeyDictionary()


class Sampler:
    """All deals that fit a view are equally likely."""

    def draw(self, views: ViewBatch, samples: int, stream: Streams, settings: SearchSettings) -> GameBatch:
        """`samples` games for each view, in order."""
        return GameBatch.sample(views, samples, stream)

    def weights(self, view: ViewBatch, worlds: GameBatch, settings: SearchSettings, on_step: OnStep = None) -> Weights:
        """How well each of `worlds`, which were drawn for the one row of `view`, explains the plays so far."""
        return np.ones(len(worlds))


class BeliefSampler(Sampler):
    """Deals by the beliefs of `network`. `player` is the same network, as quick as the play-outs have it."""

    def __init__(self, network: NetworkAgent, player: NetworkAgent) -> None:
        self.network, self.player = network, player
        # Stored weights never change, so their pass odds are estimated once for all searches.
        fixed = isinstance(network.source, StoredPolicy) and not (network.noise or network.temperature or network.int8)
        self._pass_odds = _PASS_ODDS.setdefault(network.source, {}) if fixed else {}

    def draw(self, views: ViewBatch, samples: int, stream: Streams, settings: SearchSettings) -> GameBatch:
        beliefs = np.maximum(self.beliefs(views), settings.least_belief)
        pass_odds = self.pass_odds(views.rules, settings.watched_deals)
        return GameBatch.sample(views, samples, stream, beliefs=beliefs, pass_odds=pass_odds)

    def weights(self, view: ViewBatch, worlds: GameBatch, settings: SearchSettings, on_step: OnStep = None) -> Weights:
        return np.exp(settings.new_evidence * log_likelihoods(self.player, view, worlds, settings, on_step))

    def beliefs(self, views: ViewBatch) -> Weights:
        """[views, seats, 52]: the network's probability that a seat holds a hidden card, and 1 for the other cards."""
        players, slots = views.rules.players, belief_slots(views)
        odds, (rows, cards) = np.ones((len(views), players, CARDS)), np.nonzero(slots >= 0)
        opponents = (views.seat[rows, None] + np.arange(1, players)) % players
        odds[rows[:, None], opponents, cards[:, None]] = self.network.holders(views)[rows, :, slots[rows, cards]]
        return odds

    def pass_odds(self, rules: Rules, deals: int) -> Weights:
        """How often the policy passes each card. A random pass would look to its receiver like a moon shot's."""
        if (rules, deals) not in self._pass_odds:
            games = GameBatch(deals, rules, 0, cycle_position=np.arange(deals))
            games = games[games.passing]
            for passer in np.eye(rules.players, dtype=bool):
                play_seats(games, self.network, np.tile(passer, (len(games), 1)))
            self._pass_odds[rules, deals] = 1.0 + games.passed.sum((0, 1))
        return self._pass_odds[rules, deals]
