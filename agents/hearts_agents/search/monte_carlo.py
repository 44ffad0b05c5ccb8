"""Monte Carlo search: draw the hidden cards, try each legal card, and play the hand out."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearts_agents.agent import Agent, BatchedAgent, Cards, on_turn
from hearts_agents.bots.expert import ExpertBot
from hearts_agents.play_out import play_out
from hearts_env.errors import whole_number
from hearts_env.game_batch import MAX_SAMPLES, GameBatch
from hearts_env.view import SeatView
from hearts_env.view_batch import ViewBatch

_GAME_WORTH = 40.0  # in points: winning a game that ends with this hand, against losing it
_ROUNDS = 4
_WORLDS_AT_ONCE = 4096
Values = NDArray[np.float64]


def values_of(finished: GameBatch, seat: int, in_a_game: bool) -> Values:
    """The seat's margin over the others, and its win or loss if the hand ends a game."""
    points, players = finished.hand_points, finished.rules.players
    values = points @ np.ones(players) / players - points[:, seat]
    if in_a_game:
        winners = finished.winners
        rows = np.flatnonzero(winners @ np.ones(players, bool))
        values[rows] += _GAME_WORTH * (winners[rows, seat] / winners[rows].sum(1) - 1 / players)
    return values


class SearchBot(BatchedAgent):
    """Tries each card in up to `samples` deals of the hidden cards, with the expert playing every seat after that.

    Its private methods take the view as a batch of one row.
    """

    _doubt = 1.5  # standard errors behind the best at which a card is dropped

    def __init__(self, seed: int | None = None, noise: float = 0.0, samples: int = 800) -> None:
        super().__init__(seed, noise)
        self.samples = whole_number("samples", samples, 1, MAX_SAMPLES)
        self.rollout_agent: Agent = ExpertBot()

    @classmethod
    def around(cls, agent: Any) -> "SearchBot":
        """A search in which `agent` plays the hands out."""
        search = cls()
        search.rollout_agent = agent
        return search

    def expected_points(self, view: SeatView) -> dict[int, float]:
        """For each legal card, the seat's mean score in this hand over `samples` play-outs."""
        row, cards, totals = on_turn(view), np.array(view.legal, np.int64), np.zeros(len(view.legal))
        for finished in self.play_outs_in_parts(row, cards[:, None], self.samples):
            totals += finished.hand_points[:, view.seat].reshape(-1, len(cards)).sum(0)
        return dict(zip(view.legal, (totals / self.samples).tolist(), strict=True))

    def _choose_cards(self, views: ViewBatch) -> Cards:
        return np.array([self._search(views[row : row + 1]) for row in range(len(views))], np.int64)

    def _search(self, view: ViewBatch) -> int:
        cards, head_start = self._candidates(view)
        values, seat, in_a_game = np.empty((0, len(cards))), view.seat.item(), bool(view.scores.any())
        while len(cards) > 1 and len(values) < self.samples:
            samples = min(self._round_size(len(values)), self.samples - len(values), _WORLDS_AT_ONCE)
            latest = values_of(self.play_outs(view, cards[:, None], samples), seat, in_a_game)
            values = np.concatenate([values, latest.reshape(samples, -1) + head_start])
            # All cards meet the same deals, so their differences are far less noisy than their values.
            behind = values[:, [values.mean(0).argmax()]] - values
            alive = behind.mean(0) <= self._doubt * behind.std(0) / np.sqrt(len(values))
            cards, head_start, values = cards[alive], head_start[alive], values[:, alive]
        return int(cards[values.sum(0).argmax()])

    def _round_size(self, done: int) -> int:
        """How many more deals to try after `done`, before cards are dropped again."""
        return -(-self.samples // _ROUNDS)

    def _candidates(self, view: ViewBatch) -> tuple[Cards, Values]:
        """The cards worth trying, and a head start in points for each."""
        cards = np.flatnonzero(view.distinct(in_passes=True))
        return cards, np.zeros(len(cards))

    def _worlds(self, view: ViewBatch, samples: int) -> GameBatch:
        return GameBatch.sample(view, samples, self._stream)

    def play_outs_in_parts(self, view: ViewBatch, choices: Cards, samples: int) -> Iterator[GameBatch]:
        """`play_outs`, with memory that does not grow with `samples`."""
        for start in range(0, samples, _WORLDS_AT_ONCE):
            yield self.play_outs(view, choices, min(_WORLDS_AT_ONCE, samples - start))

    def play_outs(self, view: ViewBatch, choices: Cards, samples: int) -> GameBatch:
        """The finished hand in `samples` fresh worlds after each row of `choices`: a card, or the rest of a pass."""
        worlds, seat = self._worlds(view, samples), view.seat.item()
        if view.passing and seat:
            # The sampler's random passes are unlike any player's, so the seats before ours choose theirs again.
            worlds.take_back_passes()
            play_out(worlds, [self.rollout_agent] * seat + [None] * (view.rules.players - seat))
        return self.branched(worlds, choices)

    def branched(self, worlds: GameBatch, choices: Cards) -> GameBatch:
        """Each of `worlds` played out after each row of `choices`."""
        branches = worlds[np.arange(len(worlds)).repeat(len(choices))]
        for cards in choices.T:
            branches.play(np.tile(cards, len(worlds)))
        play_out(branches, self.rollout_agent)
        return branches
