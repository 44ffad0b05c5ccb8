"""Monte Carlo search: draw the hidden cards, try each candidate card in those deals, and play the hands out."""

import time
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from hearts_agents.agent import BatchedAgent, Cards, LoadedAgent, Probabilities
from hearts_agents.neural.agent import tempered
from hearts_agents.search.samplers import Sampler
from hearts_agents.search.settings import SearchSettings
from hearts_agents.turns import PlayCallback, play_seats
from hearts_env.cards import CARDS
from hearts_env.game_batch import GameBatch
from hearts_env.rows import Rows
from hearts_env.rules import Rules
from hearts_env.view_batch import ViewBatch

Values = NDArray[np.float64]


class Search(BatchedAgent):
    """`sampler` deals the hidden cards, and `player` plays every seat of the play-outs.

    A `prior` picks the cards that are tried, and keeps noise in the play-outs from overruling a card that it likes.
    A method that takes a `view` takes it as a batch of one row.
    """

    def __init__(
        self,
        sampler: Sampler,
        player: LoadedAgent,
        prior: LoadedAgent | None,
        settings: SearchSettings,
        seed: int | None = None,
        noise: float = 0.0,
    ) -> None:
        super().__init__(seed, noise)
        self.sampler, self.player, self.prior, self.settings = sampler, player, prior, settings
        self.rowwise = prior is None or prior.rowwise

    def check_rules(self, rules: Rules) -> None:
        self.player.check_rules(rules)

    def rules_warning(self, rules: Rules) -> str | None:
        return self.player.rules_warning(rules)

    def _choose_cards(self, views: ViewBatch) -> Cards:
        started = time.perf_counter()
        cards = np.empty(len(views), np.int64) if self.prior is None else self.prior.ask(views)
        for row, tried, scores in self._races(views, started):
            cards[row] = tried[scores.argmax()]
        return cards

    def _shares(self, views: ViewBatch) -> Probabilities:
        """The improved policy: in proportion to `prior * exp(value / caution)`, over the cards that were tried."""
        started = time.perf_counter()
        shares = np.empty((len(views), CARDS)) if self.prior is None else self.prior.probabilities_batch(views)
        for row, tried, scores in self._races(views, started):
            shares[row] = 0
            shares[row, tried] = tempered(scores, max(self.settings.caution, np.finfo(float).tiny))
        return shares

    def _races(self, views: ViewBatch, started: float) -> Iterator[tuple[int, Cards, Values]]:
        for row in self._searched_rows(views):
            yield row, *self._race(views[row : row + 1], started + self.settings.seconds)
            started = time.perf_counter()

    def _searched_rows(self, views: ViewBatch) -> list[int]:
        if self.prior is None:
            return list(range(len(views)))
        late = views.play_count >= (self.settings.first_trick - 1) * views.rules.players
        return np.flatnonzero(late & ~views.passing & ~views.trivial).tolist()

    def _race(self, view: ViewBatch, deadline: float) -> tuple[Cards, Values]:
        """The candidates, and each one's score less the best score, as it stood when the card was last tried."""
        settings = self.settings
        check_time = _stop_at(deadline) if settings.ms else None
        cards, head_start = self._candidates(view)
        scores, alive = head_start - head_start.max(), np.arange(len(cards))
        values, weights = np.empty((0, len(cards))), np.empty(0)
        drawn, all_weight, size = 0, 0.0, min(settings.first_round, settings.largest_round, settings.samples)
        while len(alive) > 1 and size:
            started, worlds = time.perf_counter(), self.worlds(view, size)
            drawn, found = drawn + size, np.ones(size)
            try:
                if settings.inference:
                    found = self.sampler.weights(view, worlds, settings, check_time)
                    all_weight += found.sum()
                    kept, found = thinned(found, settings.worth_playing * all_weight / drawn)
                    worlds = worlds[kept]
                finished = self.played_out(worlds, cards[alive, None], check_time)
            except _OutOfTimeError:
                break
            latest = self.values(finished, view).reshape(-1, len(alive))
            values, weights = np.concatenate([values, latest]), np.concatenate([weights, found])
            scores[alive], contending = self._standings(values, weights, head_start[alive])
            alive, values = alive[contending], values[:, contending]
            now = time.perf_counter()
            in_time = size * settings.round_share * (deadline - now) / max(now - started, 1e-9)
            wanted = drawn if settings.doubling else settings.first_round
            size = int(min(wanted, settings.largest_round, settings.samples - drawn, in_time))
            size *= in_time >= settings.first_round / 4  # a smaller round takes nearly as long
        return cards, scores

    def _candidates(self, view: ViewBatch) -> tuple[Cards, Values]:
        """The cards worth trying, one of each run of equivalent ones, and a head start in points for each."""
        settings = self.settings
        if self.prior is None:
            cards = np.flatnonzero(view.distinct(in_passes=True))
            return cards, np.zeros(len(cards))
        (shares,), legal = self.prior.probabilities_batch(view), np.flatnonzero(view.legal)
        runs = np.split(legal, np.flatnonzero(view.distinct()[0, legal])[1:])
        totals = np.array([shares[run].sum() for run in runs])
        liked = np.argsort(-totals, kind="stable")[: settings.candidates]
        liked = liked[totals[liked] >= settings.least_probability]
        cards = np.array([max(runs[index], key=shares.__getitem__) for index in liked], np.int64)
        return cards, settings.caution * np.log(totals[liked])

    def _standings(self, values: Values, weights: Values, head_start: Values) -> tuple[Values, NDArray[np.bool_]]:
        """Each card's score less the best, over the weighted deals, and whether the card may still be the best."""

        def mean(per_deal: Values) -> Values:  # not a matrix product, whose rounding depends on the processor
            return (weights[:, None] * per_deal).sum(0) / weights.sum()

        settings, deals, means = self.settings, weights.sum() ** 2 / (weights**2).sum(), mean(values)
        lasting = means + head_start * settings.lasting_weight
        # The first card is the prior's favourite. The noisier a card's lead over it, the more the prior counts.
        noise = np.sqrt((mean((values - values[:, :1]) ** 2) + settings.typical_gap**2 / deals) / deals)
        scores = lasting + (head_start - head_start[0]) * settings.noise_weight * noise
        # All cards meet the same deals, so their differences are far less noisy than their values.
        behind = values[:, [scores.argmax()]] - values
        error = np.sqrt((mean((behind - mean(behind)) ** 2) + settings.typical_gap**2 / deals) / deals)
        close = lasting.max() - lasting <= settings.doubt * error + 1e-9  # whole points can land exactly on the line
        return scores - scores.max(), close | (scores == scores.max())

    def action_values(self, views: ViewBatch) -> Values:
        """[n, 52]: each legal card's mean value over all the samples, and NaN for the other cards."""
        settings, totals, tried = self.settings, np.zeros((len(views), CARDS)), views.distinct()
        on_turn = np.flatnonzero(views.on_turn)
        for samples in self._round_sizes():
            at_once = max(1, settings.largest_round // (settings.candidates * samples))
            for start in range(0, len(on_turn), at_once):
                rows = on_turn[start : start + at_once]
                world, cards = np.nonzero(tried[rows].repeat(samples, 0))
                branches, owners = self.worlds(views[rows], samples)[world], rows[world // samples]
                branches.play(cards)
                play_seats(branches, self.player)
                np.add.at(totals, (owners, cards), self.values(branches, views[owners]))
        stand_ins = np.maximum.accumulate(tried * np.arange(CARDS), 1)  # equivalent cards are tried once
        return np.where(views.legal, np.take_along_axis(totals, stand_ins, 1) / settings.samples, np.nan)

    def play_outs(self, view: ViewBatch, choices: Cards) -> Iterator[GameBatch]:
        """`played_out` in all the samples, a round at a time."""
        return (self.played_out(self.worlds(view, samples), choices) for samples in self._round_sizes())

    def _round_sizes(self) -> list[int]:
        samples, largest = self.settings.samples, self.settings.largest_round
        return [min(largest, samples - start) for start in range(0, samples, largest)]

    def worlds(self, views: ViewBatch, samples: int) -> GameBatch:
        """`samples` games for each view."""
        worlds = self.sampler.draw(views, samples, self._stream, self.settings)
        if (passing := views.passing).any():
            # The sampler's random passes are unlike any player's, so the seats before ours choose theirs again.
            earlier = passing[:, None] & (np.arange(views.rules.players) < views.seat[:, None])
            worlds.take_back_passes()
            play_seats(worlds, self.player, earlier.repeat(samples, 0))
        return worlds

    def played_out(self, worlds: GameBatch, choices: Cards, on_play: PlayCallback | None = None) -> GameBatch:
        """The finished hand in each of `worlds` after each row of `choices`: a card, or the rest of a pass."""
        branches = worlds[np.arange(len(worlds)).repeat(len(choices))]
        for cards in choices.T:
            branches.play(np.tile(cards, len(worlds)))
        play_seats(branches, self.player, on_play=on_play)
        return branches

    def values(self, finished: GameBatch, views: ViewBatch) -> Values:
        """The seat's margin over the mean seat, and its win or loss if the hand ends a game.

        `views` has the position that each hand was played from, or one for all.
        """
        points, players, own = finished.hand_points, finished.rules.players, (np.arange(len(finished)), views.seat)
        values = points @ np.ones(players) / players - points[own]
        if (in_a_game := views.scores.any(1)).any():
            winners = finished.winners
            count = winners @ np.ones(players)
            share = winners[own] / np.maximum(count, 1) - 1 / players
            values += self.settings.game_worth * share * (in_a_game & (count > 0))
        return values


class _OutOfTimeError(Exception):
    pass


def _stop_at(deadline: float) -> Callable[..., None]:
    def check(*_: object) -> None:
        if time.perf_counter() > deadline:
            raise _OutOfTimeError

    return check


def thinned(weights: Values, enough: float) -> tuple[Rows, Values]:
    """Fewer rows of the same expected weight, by systematic sampling of those that weigh less than `enough`."""
    marks = np.floor(np.minimum(weights / enough, 1).cumsum() + 0.5)
    kept = np.flatnonzero(np.diff(marks, prepend=0))
    return kept, np.maximum(weights[kept], enough)
