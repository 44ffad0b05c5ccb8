"""Search on top of a policy: its beliefs deal the hidden cards, and it plays every seat of the play-outs."""

import copy

import numpy as np
from numpy.typing import NDArray

from hearts_agents.agent import Cards
from hearts_agents.neural.agent import NetworkAgent, Playable
from hearts_agents.neural.features import belief_slots
from hearts_agents.neural.lean import uses_int8
from hearts_agents.neural.sampling import softmax
from hearts_agents.play_out import play_out
from hearts_agents.search.monte_carlo import SearchBot, Values
from hearts_env.cards import CARDS
from hearts_env.errors import real_number, whole_number
from hearts_env.game_batch import GameBatch
from hearts_env.rules import Rules
from hearts_env.view_batch import ViewBatch

_MOST_CANDIDATES = 4
_FIRST_ROUND_PART = 8
_LEAST_PROBABILITY = 1e-6  # a confident policy is wrong often enough to be worth checking
_LEAST_BELIEF = 0.01  # no deal that the rules allow is ever ruled out
_WATCHED_DEALS = 256  # to learn which cards the policy passes


class NetworkSearch(SearchBot):
    """Tries the policy's few best cards in up to `samples` deals, from trick `first_trick` on.

    A card starts `caution` points behind for each factor e by which the policy likes it less, so that noise in the
    play-outs does not overrule the policy. The passes and the first tricks have the longest play-outs and the least
    gain, so there the policy decides alone. `precision` is that of the play-outs.
    """

    _doubt = 1.25

    def __init__(
        self,
        policy: Playable,
        rules: Rules,
        seed: int | None = None,
        noise: float = 0.0,
        samples: int = 256,
        caution: float = 0.05,
        first_trick: int = 4,
        precision: str = "auto",
    ) -> None:
        super().__init__(seed, noise, samples)
        self.caution = real_number("caution", caution, 0, 100)
        self.first_trick = whole_number("first_trick", first_trick, 1, rules.hand_size)
        self._pass_odds: dict[Rules, NDArray[np.float64]] = {}
        self._play_with(NetworkAgent(policy, rules), precision)

    @classmethod
    def around(cls, agent: NetworkAgent) -> "NetworkSearch":
        search = cls(agent.source, agent.rules)
        search._play_with(agent, "auto")
        return search

    def _play_with(self, network: NetworkAgent, precision: str) -> None:
        self.network = network
        self.rollout_agent = player = copy.copy(network)  # shallow, so that the two warn of other rules once
        player.skips_trivial, player.int8 = True, uses_int8(precision)

    def _choose_cards(self, views: ViewBatch) -> Cards:
        cards = self.network.act_batch(views)
        late = views.play_count >= (self.first_trick - 1) * views.rules.players
        for row in np.flatnonzero(late & ~views.passing & ~views.trivial).tolist():
            cards[row] = self._search(views[row : row + 1])
        return cards

    def _round_size(self, done: int) -> int:
        """The rounds double: play-outs are dear, and most cards can be dropped after a few."""
        return max(done, -(-self.samples // _FIRST_ROUND_PART))

    def _candidates(self, view: ViewBatch) -> tuple[Cards, Values]:
        shares = softmax(self.network.logits(view)[0].astype(np.float64))
        legal = np.flatnonzero(view.legal)
        runs = np.split(legal, np.flatnonzero(view.distinct()[0, legal])[1:])  # of equivalent cards
        totals = np.array([shares[run].sum() for run in runs])
        best = [index for index in np.argsort(-totals)[:_MOST_CANDIDATES] if totals[index] >= _LEAST_PROBABILITY]
        cards = np.array([max(runs[index], key=shares.__getitem__) for index in best], np.int64)
        return cards, self.caution * np.log(totals[best])

    def _worlds(self, view: ViewBatch, samples: int) -> GameBatch:
        beliefs, pass_odds = self.beliefs(view), self.pass_odds(view.rules)
        return GameBatch.sample(view, samples, self._stream, beliefs=beliefs, pass_odds=pass_odds)

    def pass_odds(self, rules: Rules) -> NDArray[np.float64]:
        """How often the policy passes each card. A random pass would look to its receiver like a moon shot's."""
        if rules not in self._pass_odds:
            games = GameBatch(_WATCHED_DEALS, rules, 0, cycle_position=np.arange(_WATCHED_DEALS))
            games = games[games.passing]
            for passer in range(rules.players):
                play_out(games, [self.network if seat == passer else None for seat in range(rules.players)])
            self._pass_odds[rules] = 1.0 + games.passed.sum((0, 1))
        return self._pass_odds[rules]

    def beliefs(self, view: ViewBatch) -> NDArray[np.float64]:
        """[seat, card]: the network's probability that the seat holds a hidden card, for a batch of one row."""
        players, odds = view.rules.players, np.ones((view.rules.players, CARDS))
        (by_slot,) = self.network.holders(view)
        (slots,), opponents = belief_slots(view), (view.seat + np.arange(1, players)) % players
        cards = np.flatnonzero(slots >= 0)
        odds[opponents[:, None], cards] = by_slot[:, slots[cards]]
        return np.maximum(odds, _LEAST_BELIEF)
