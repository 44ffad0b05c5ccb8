"""Search on top of a policy: its beliefs deal the hidden cards, and it plays every seat of the play-outs."""

import numpy as np
import torch
from numpy.typing import NDArray

from hearts_agents.agent import Cards
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.inputs import belief_slots
from hearts_agents.neural.network import Policy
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
    gain, so there the policy decides alone.
    """

    _doubt = 1.25

    def __init__(
        self,
        policy: Policy,
        rules: Rules,
        seed: int | None = None,
        noise: float = 0.0,
        samples: int = 256,
        caution: float = 0.05,
        first_trick: int = 4,
    ) -> None:
        super().__init__(seed, noise, samples)
        self.caution = real_number("caution", caution, 0, 100)
        self.first_trick = whole_number("first_trick", first_trick, 1, rules.hand_size)
        self.network = self._rollout_agent = NetworkAgent(policy, rules)
        self.network.skips_trivial = True
        self._pass_odds: dict[Rules, NDArray[np.float64]] = {}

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
        shares = self.network.evaluate(view)[0][0].double().softmax(0).numpy()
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
        _, summary = self.network.evaluate(view)
        with torch.inference_mode():
            by_slot = self.network.policy.holder_logits(summary)[0].softmax(0).numpy()
        (slots,), opponents = belief_slots(view), (view.seat + np.arange(1, players)) % players
        cards = np.flatnonzero(slots >= 0)
        odds[opponents[:, None], cards] = by_slot[:, slots[cards]]
        return np.maximum(odds, _LEAST_BELIEF)
