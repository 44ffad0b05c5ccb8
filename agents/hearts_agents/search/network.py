"""Search on top of a policy: its beliefs deal the hidden cards, and it plays every seat of the play-outs."""

import copy
import time

import numpy as np
from numpy.typing import NDArray

from hearts_agents.agent import Cards
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.features import belief_slots
from hearts_agents.neural.lean import uses_int8
from hearts_agents.neural.network_set import NetworkSet
from hearts_agents.neural.playable import Playable
from hearts_agents.neural.sampling import softmax
from hearts_agents.play_out import play_out
from hearts_agents.search.inference import deal_weights
from hearts_agents.search.monte_carlo import SearchBot, Values, values_of
from hearts_env.cards import CARDS
from hearts_env.errors import real_number, switch, whole_number
from hearts_env.game_batch import MAX_SAMPLES, GameBatch
from hearts_env.rows import Rows
from hearts_env.rules import Rules
from hearts_env.view_batch import ViewBatch

_MOST_CANDIDATES = 4
_FIRST_ROUND_PART = 8
_LEAST_PROBABILITY = 1e-6  # a confident policy is wrong often enough to be worth checking
_LEAST_BELIEF = 0.01  # no deal that the rules allow is ever ruled out
_WATCHED_DEALS = 256  # to learn which cards the policy passes
_SAMPLES, _FIRST_TRICK = 256, 4  # without a budget in time
_FIRST_DRAW, _LEAST_DRAW, _MOST_DRAW = 64, 16, 2048  # deals in a round of the weighted search
_WORTH_PLAYING = 2.0  # times the mean weight; a lighter deal is played out with a chance in proportion
_WEIGHTED_DOUBT, _TYPICAL_GAP = 2.5, 4.0  # standard errors, and points
_POLICY_DEALS, _LASTING_CAUTION = 64, 0.25  # `caution` fades as the deals outnumber the first, down to the second
_EARLY_CAUTION = 5.0  # times `caution` in the first tricks, where the cards differ least and the play-outs most


class NetworkSearch(SearchBot):
    """Tries the policy's few best cards in up to `samples` deals, from trick `first_trick` on.

    A card starts `caution` points behind for each factor e by which the policy likes it less, so that noise in the
    play-outs does not overrule the policy. The passes and the first tricks have the longest play-outs and the least
    gain, so there the policy decides alone. `precision` is that of the play-outs.

    With `inference`, a deal counts as much as it explains the other seats' plays. With `ms`, a move takes about that
    long at most, and by default there is inference, no limit to the samples, and a search of every trick.
    """

    rollout_agent: NetworkAgent
    _doubt = 1.25

    def __init__(
        self,
        policy: Playable | NetworkSet,
        rules: Rules,
        seed: int | None = None,
        noise: float = 0.0,
        samples: int | None = None,
        caution: float = 0.05,
        first_trick: int | None = None,
        precision: str = "auto",
        ms: float | None = None,
        inference: bool | None = None,
    ) -> None:
        timed = ms is not None
        super().__init__(seed, noise, (MAX_SAMPLES if timed else _SAMPLES) if samples is None else samples)
        self.ms = real_number("ms", ms, 1, 3_600_000) if timed else None
        self.inference = timed if inference is None else switch("inference", inference)
        first_trick = (1 if timed else _FIRST_TRICK) if first_trick is None else first_trick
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
            search = self._weighted_search if self.ms or self.inference else self._search
            cards[row] = search(views[row : row + 1])
        return cards

    def _weighted_search(self, view: ViewBatch) -> int:
        deadline = time.perf_counter() + (self.ms or np.inf) / 1000
        cards, head_start = self._candidates(view)
        if view.play_count.item() < (_FIRST_TRICK - 1) * view.rules.players:
            head_start = head_start * _EARLY_CAUTION
        values, weights, means = np.empty((0, len(cards))), np.empty(0), head_start
        drawn, all_weight, size = 0, 0.0, min(_FIRST_DRAW, self.samples)
        while len(cards) > 1 and size:
            started, worlds = time.perf_counter(), self._worlds(view, size)
            found = deal_weights(self.rollout_agent, view, worlds) if self.inference else np.ones(size)
            drawn, all_weight = drawn + size, all_weight + found.sum()
            kept, kept_weights = _thinned(found, _WORTH_PLAYING * all_weight / drawn if self.inference else 1.0)
            finished = self.branched(worlds[kept], cards[:, None])
            latest = values_of(finished, view.seat.item(), bool(view.scores.any())).reshape(-1, len(cards))
            values, weights = np.concatenate([values, latest]), np.concatenate([weights, kept_weights])
            means, alive = _standings(values, weights / weights.sum(), head_start)
            cards, head_start, values, means = cards[alive], head_start[alive], values[:, alive], means[alive]
            now = time.perf_counter()
            in_time = size * (deadline - now) / max(now - started, 1e-9)
            size = int(min(drawn, _MOST_DRAW, self.samples - drawn, in_time)) if in_time >= _LEAST_DRAW else 0
        return int(cards[means.argmax()])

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


def _thinned(weights: Values, enough: float) -> tuple[Rows, Values]:
    """Fewer rows of the same expected weight, by systematic sampling of those that weigh less than `enough`."""
    marks = np.ceil(np.minimum(weights / enough, 1).cumsum() - 0.5)
    kept = np.flatnonzero(np.diff(marks, prepend=0))
    return kept, np.maximum(weights[kept], enough)


def _standings(values: Values, shares: Values, head_start: Values) -> tuple[Values, NDArray[np.bool_]]:
    """Each card's value over the weighted deals, and whether it may still be the best."""
    deals = 1 / (shares @ shares)
    means = shares @ values + head_start * (_LASTING_CAUTION + _POLICY_DEALS / deals)
    behind = values[:, [means.argmax()]] - values
    # One more deal with a typical gap keeps a few equal results from passing for certainty.
    error = np.sqrt((shares @ (behind - shares @ behind) ** 2 + _TYPICAL_GAP**2 / deals) / deals)
    lasting = shares @ values + head_start * _LASTING_CAUTION
    return means, (lasting.max() - lasting <= _WEIGHTED_DOUBT * error) | (means == means.max())
