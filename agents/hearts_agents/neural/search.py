"""Search on top of a policy: its beliefs deal the hidden cards, and it plays every seat of the play-outs."""

import numpy as np
import torch
from numpy.typing import NDArray

from hearts_agents.agent import Cards, Rows, play_cards
from hearts_agents.bots.expert.counting import bonus_jack
from hearts_agents.bots.search import SearchBot, Values
from hearts_agents.choices import real_choices
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.inputs import belief_slot
from hearts_agents.neural.network import Policy
from hearts_env.cards import CARDS, POINT_CARDS, cards_in
from hearts_env.engine.dealing import dealt_tables
from hearts_env.engine.hidden import Odds, sample_worlds
from hearts_env.engine.intrinsics import count, lowest
from hearts_env.engine.jit import inlined, kernel
from hearts_env.engine.moves import move, rule, unseen
from hearts_env.engine.rng import new_streams
from hearts_env.engine.table import (
    GONE,
    HAND_OVER,
    LEGAL,
    NO_TRICK_BONUS,
    PASSED,
    PASSING,
    PHASE,
    TRICK,
    TURN,
    Table,
    Tables,
)
from hearts_env.errors import real_number
from hearts_env.rules import Rules

_MOST_CANDIDATES = 4
_LEAST_PROBABILITY = 1e-6  # a confident policy is wrong often enough to be worth checking
_LEAST_BELIEF = 0.01  # no deal that the rules allow is ever ruled out
_WATCHED_DEALS = 256  # to learn which cards the policy passes


@inlined
def _is_decided(table: Table) -> bool:
    at_stake = (POINT_CARDS | bonus_jack(table)) & (~table[GONE] | table[TRICK])
    return at_stake == 0 and not rule(table, NO_TRICK_BONUS)


@kernel
def _play_to_choices(tables: Tables, rows: Rows) -> int:
    """Make every move that cannot change the points, and list the tables that then have a choice."""
    found = 0
    for row in range(len(tables)):
        table = tables[row]
        while table[PHASE] != HAND_OVER and (count(real_choices(table)) == 1 or _is_decided(table)):
            move(table, lowest(table[LEGAL]))
        rows[found] = row
        found += table[PHASE] != HAND_OVER
    return found


class NetworkSearch(SearchBot):
    """Tries the policy's few best cards in up to `samples` deals. It passes as the policy does.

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
        caution: float = 0.05,
    ) -> None:
        super().__init__(seed, noise, samples)
        self.caution = real_number("caution", caution, 0, 100)
        self.network = self._rollout_player = NetworkAgent(policy, rules)
        self._pass_odds: dict[Rules, NDArray[np.float64]] = {}

    def _candidates(self, view: Table, rules: Rules) -> tuple[Cards, Values]:
        shares = self.network.evaluate(view[None], rules)[0][0].double().softmax(0).numpy()
        legal, distinct = cards_in(int(view[LEGAL])), real_choices(view)
        runs: list[list[int]] = []  # of cards that play alike
        for card in legal:
            if distinct >> card & 1:
                runs.append([])
            runs[-1].append(card)
        totals = np.array([shares[run].sum() for run in runs])
        most = 1 if view[PHASE] == PASSING else _MOST_CANDIDATES  # passes have the longest play-outs and the least gain
        best = [index for index in np.argsort(-totals)[:most] if totals[index] >= _LEAST_PROBABILITY]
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
