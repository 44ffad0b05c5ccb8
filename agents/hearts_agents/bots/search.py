"""Monte Carlo search: draw the hidden cards, try each legal card, and play the hand out."""

import numpy as np
from numpy.typing import NDArray

from hearts_agents.agent import BatchedAgent, Cards, play_cards, table_on_turn
from hearts_agents.bots.expert.bot import ExpertBot, choose_card
from hearts_agents.bots.expert.counting import in_a_game
from hearts_agents.bots.expert.tuning import Weights
from hearts_agents.choices import distinct_cards
from hearts_env.cards import cards_in
from hearts_env.engine.hidden import sample_worlds
from hearts_env.engine.intrinsics import count
from hearts_env.engine.jit import kernel
from hearts_env.engine.moves import copy_table, move
from hearts_env.engine.scoring import FINISHED, game_status, hand_score, leaders, settle
from hearts_env.engine.sets import has
from hearts_env.engine.table import (
    HAND,
    HAND_OVER,
    LEGAL,
    PASS_SIZE,
    PASSED,
    PASSING,
    PHASE,
    PLAYERS,
    TURN,
    Table,
    Tables,
)
from hearts_env.errors import whole_number
from hearts_env.game import MAX_SAMPLES
from hearts_env.rules import Rules
from hearts_env.view import SeatView

_GAME_WORTH = 40.0  # in points: winning a game that ends with this hand, against losing it
_ROUNDS = 4
_WORLDS_AT_ONCE = 4096
Values = NDArray[np.float64]


@kernel
def _branch(worlds: Tables, cards: Cards, branches: Tables) -> None:
    for world in range(len(worlds)):
        for index in range(len(cards)):
            branch = branches[world * len(cards) + index]
            copy_table(worlds[world], branch)
            move(branch, cards[index])


@kernel
def _play_out(tables: Tables, weights: Weights) -> None:
    for row in range(len(tables)):
        while tables[row, PHASE] != HAND_OVER:
            move(tables[row], choose_card(tables[row], weights[0]))


@kernel
def _judge(finished: Tables, seat: int, values: Values) -> None:
    """The seat's margin over the others, and its win or loss if the hand ends a game."""
    for row in range(len(finished)):
        table, total = finished[row], 0
        for other in range(table[PLAYERS]):
            total += hand_score(table, other)
        values[row] = total / table[PLAYERS] - hand_score(table, seat)
        if in_a_game(table) and game_status(table) == FINISHED:
            values[row] += _GAME_WORTH * (has(leaders(table), seat) / count(leaders(table)) - 1 / table[PLAYERS])


class SearchBot(BatchedAgent):
    """Tries each card in up to `samples` deals of the hidden cards, with the expert playing every seat after that."""

    _doubt = 1.5  # standard errors behind the best at which a card is dropped

    def __init__(self, seed: int | None = None, noise: float = 0.0, samples: int = 800) -> None:
        super().__init__(seed, noise)
        self.samples = whole_number("samples", samples, 1, MAX_SAMPLES)
        self._expert = ExpertBot()
        self._rollout_player: BatchedAgent = self._expert

    def expected_points(self, view: SeatView) -> dict[int, float]:
        """For each legal card, the seat's mean score in this hand over `samples` play-outs."""
        table, cards, totals = table_on_turn(view), np.array(view.legal, np.int64), np.zeros(len(view.legal))
        for start in range(0, self.samples, _WORLDS_AT_ONCE):
            worlds = self._worlds(table, view.rules, min(_WORLDS_AT_ONCE, self.samples - start))
            points, _ = settle(self._outcomes(worlds, cards, view.rules))
            totals += points[:, view.seat].reshape(len(worlds), -1).sum(0)
        return dict(zip(view.legal, (totals / self.samples).tolist(), strict=True))

    def _choose(self, views: Tables, rules: Rules) -> Cards:
        return np.array([self._search(view, rules) for view in views], np.int64)

    def _search(self, view: Table, rules: Rules) -> int:
        cards, head_start = self._candidates(view, rules)
        values = np.empty((0, len(cards)))
        while len(cards) > 1 and len(values) < self.samples:
            samples = min(self._round_size(len(values)), self.samples - len(values), _WORLDS_AT_ONCE)
            worlds = self._worlds(view, rules, samples)
            finished = self._outcomes(worlds, cards, rules)
            latest = np.empty(len(finished))
            _judge(finished, int(view[TURN]), latest)
            values = np.concatenate([values, latest.reshape(len(worlds), -1) + head_start])
            # All cards meet the same deals, so their differences are far less noisy than their values.
            behind = values[:, [values.mean(0).argmax()]] - values
            alive = behind.mean(0) <= self._doubt * behind.std(0) / np.sqrt(len(values))
            cards, head_start, values = cards[alive], head_start[alive], values[:, alive]
        return int(cards[values.sum(0).argmax()])

    def _round_size(self, done: int) -> int:
        """How many more deals to try after `done`, before cards are dropped again."""
        return -(-self.samples // _ROUNDS)

    def _candidates(self, view: Table, rules: Rules) -> tuple[Cards, Values]:
        """The cards worth trying, and a head start in points for each."""
        cards = np.array(cards_in(distinct_cards(view)), np.int64)
        return cards, np.zeros(len(cards))

    def _worlds(self, view: Table, rules: Rules, samples: int) -> Tables:
        return sample_worlds(view, int(view[TURN]), samples, self._stream)

    def _outcomes(self, worlds: Tables, cards: Cards, rules: Rules) -> Tables:
        """The finished hand after each card in each world."""
        branches = np.empty((len(worlds) * len(cards), worlds.shape[1]), np.int64)
        if worlds[0, PHASE] == PASSING:
            self._pass_again(worlds, rules)
        _branch(worlds, cards, branches)
        self._finish(branches, rules)
        return branches

    def _pass_again(self, worlds: Tables, rules: Rules) -> None:
        """Let the seats before ours choose their passes, as the sampler's random ones are unlike any player's."""
        seat, rows = int(worlds[0, TURN]), np.arange(len(worlds))
        worlds[:, HAND : HAND + seat] |= worlds[:, PASSED : PASSED + seat]
        worlds[:, PASSED : PASSED + seat] = 0
        worlds[:, TURN], worlds[:, LEGAL] = 0, worlds[:, HAND]
        for _ in range(PASS_SIZE * seat):
            play_cards(worlds, rows, self._rollout_player.act_batch(worlds, rules))

    def _finish(self, tables: Tables, rules: Rules) -> None:
        _play_out(tables, self._expert.weights)
