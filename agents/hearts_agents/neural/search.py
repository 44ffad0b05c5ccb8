"""Search on top of a policy: its beliefs deal the hidden cards, and it plays every seat of the play-outs."""

import numpy as np
import torch

from hearts_agents.agent import Cards, play_cards
from hearts_agents.bots.search import SearchBot, Values, distinct_cards
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.inputs import belief_slot
from hearts_agents.neural.network import Policy
from hearts_env.cards import CARDS, cards_in
from hearts_env.engine.hidden import Odds, sample_worlds
from hearts_env.engine.moves import unseen
from hearts_env.engine.table import HAND_OVER, LEGAL, PHASE, TURN, Table, Tables
from hearts_env.errors import real_number
from hearts_env.rules import Rules

_MOST_CANDIDATES = 4
_LEAST_PROBABILITY = 0.003
_LEAST_BELIEF = 0.01  # no deal that the rules allow is ever ruled out


class NetworkSearch(SearchBot):
    """Tries the policy's few best cards in up to `samples` deals.

    A card starts `caution` points behind for each factor e by which the policy likes it less, so that noise in the
    play-outs does not overrule the policy.
    """

    def __init__(
        self,
        policy: Policy,
        rules: Rules,
        seed: int | None = None,
        noise: float = 0.0,
        samples: int = 256,
        caution: float = 0.08,
    ) -> None:
        super().__init__(seed, noise, samples)
        self.caution = real_number("caution", caution, 0, 100)
        self.network = self._rollout_player = NetworkAgent(policy, rules)

    def _candidates(self, view: Table, rules: Rules) -> tuple[Cards, Values]:
        shares = self.network.evaluate(view[None], rules)[0][0].double().softmax(0).numpy()
        legal, distinct = cards_in(int(view[LEGAL])), distinct_cards(view)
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
        return sample_worlds(view, int(view[TURN]), samples, self._stream, self.beliefs(view, rules))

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
        while len(rows := np.flatnonzero(tables[:, PHASE] != HAND_OVER)):
            play_cards(tables, rows, self.network.act_batch(tables[rows], rules))
