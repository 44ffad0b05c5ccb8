"""Search on top of a policy: its beliefs deal the hidden cards, and it plays every seat of the play-outs."""

import numpy as np
import torch
from numpy.typing import NDArray

from hearts_agents.agent import Cards, Rows, play_cards
from hearts_agents.bots.search import SearchBot, Values
from hearts_agents.choices import is_formality, real_choices
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.inputs import belief_slot
from hearts_agents.neural.network import Policy
from hearts_env.cards import CARDS, cards_in
from hearts_env.engine.dealing import dealt_tables
from hearts_env.engine.hidden import Odds, sample_worlds
from hearts_env.engine.intrinsics import lowest
from hearts_env.engine.jit import kernel
from hearts_env.engine.moves import move, unseen
from hearts_env.engine.rng import new_streams
from hearts_env.engine.table import HAND_OVER, LEGAL, PASSED, PASSING, PHASE, PLAY_COUNT, TURN, Table, Tables
from hearts_env.errors import real_number, whole_number
from hearts_env.rules import Rules

_MOST_CANDIDATES = 4
_FIRST_ROUND_PART = 8
_LEAST_PROBABILITY = 1e-6  # a confident policy is wrong often enough to be worth checking
_LEAST_BELIEF = 0.01  # no deal that the rules allow is ever ruled out
_WATCHED_DEALS = 256  # to learn which cards the policy passes


@kernel
def _play_to_choices(tables: Tables, rows: Rows) -> int:
    """Make every move that cannot change the points, and list the tables that then have a choice."""
    found = 0
    for row in range(len(tables)):
        table = tables[row]
        while is_formality(table):
            move(table, lowest(table[LEGAL]))
        rows[found] = row
        found += table[PHASE] != HAND_OVER
    return found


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
        self.network = self._rollout_player = NetworkAgent(policy, rules)
        self._pass_odds: dict[Rules, NDArray[np.float64]] = {}

    def _choose(self, views: Tables, rules: Rules) -> Cards:
        cards = self.network.act_batch(views, rules)
        late = views[:, PLAY_COUNT] >= (self.first_trick - 1) * rules.players
        for row in np.flatnonzero(late & (views[:, PHASE] != PASSING)):
            if not is_formality(views[row]):
                cards[row] = self._search(views[row], rules)
        return cards

    def _round_size(self, done: int) -> int:
        """The rounds double: play-outs are dear, and most cards can be dropped after a few."""
        return max(done, -(-self.samples // _FIRST_ROUND_PART))

    def _candidates(self, view: Table, rules: Rules) -> tuple[Cards, Values]:
        shares = self.network.evaluate(view[None], rules)[0][0].double().softmax(0).numpy()
        legal, distinct = cards_in(int(view[LEGAL])), real_choices(view)
        runs: list[list[int]] = []  # of cards that play alike
        for card in legal:
            if distinct >> card & 1:
                runs.append([])
            runs[-1].append(card)
        totals = np.array([shares[run].sum() for run in runs])
        best = [index for index in np.argsort(-totals)[:_MOST_CANDIDATES] if totals[index] >= _LEAST_PROBABILITY]
        cards = np.array([max(runs[index], key=shares.__getitem__) for index in best], np.int64)
        return cards, self.caution * np.log(totals[best])

    def _worlds(self, view: Table, rules: Rules, samples: int) -> Tables:
        return sample_worlds(
            view, int(view[TURN]), samples, self._stream, self.beliefs(view, rules), self.pass_odds(rules)
        )

    def pass_odds(self, rules: Rules) -> NDArray[np.float64]:
        """How often the policy passes each card. A random pass would look to its receiver like a moon shot's."""
        if rules not in self._pass_odds:
            tables = dealt_tables(rules, new_streams(0, _WATCHED_DEALS), np.arange(_WATCHED_DEALS))
            while len(rows := np.flatnonzero(tables[:, PHASE] == PASSING)):
                play_cards(tables, rows, self.network.act_batch(tables[rows], rules))
            passes = tables[:, PASSED : PASSED + rules.players, None] >> np.arange(CARDS) & 1
            self._pass_odds[rules] = 1.0 + passes.sum((0, 1))
        return self._pass_odds[rules]

    def beliefs(self, view: Table, rules: Rules) -> Odds:
        """[seat, card]: the network's probability that the seat holds a hidden card."""
        seat, odds = int(view[TURN]), np.ones((rules.players, CARDS))
        _, summary = self.network.evaluate(view[None], rules)
        with torch.inference_mode():
            by_slot = self.network.policy.holder_logits(summary)[0].softmax(0).numpy()
        hidden = unseen(view, seat)
        cards = cards_in(hidden)
        opponents = (seat + np.arange(1, rules.players)) % rules.players
        odds[opponents[:, None], list(cards)] = by_slot[:, [belief_slot(hidden, card) for card in cards]]
        return np.maximum(odds, _LEAST_BELIEF)

    def _finish(self, tables: Tables, rules: Rules) -> None:
        listed = np.empty(len(tables), np.int64)
        while len(rows := listed[: _play_to_choices(tables, listed)]):
            play_cards(tables, rows, self.network.act_batch(tables[rows], rules))
