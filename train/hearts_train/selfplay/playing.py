"""Playing one hand of every game, and keeping the learner's decisions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hearts_agents.agent import BatchedAgent, Cards, LoadedAgent
from hearts_agents.neural.compiled import CompiledNetwork
from hearts_agents.neural.features import Features
from hearts_agents.neural.playable import Forward
from hearts_agents.neural.sampling import best_cards, sample_cards
from hearts_agents.play_out import Seating, play_out
from hearts_env.errors import HeartsError
from hearts_env.game_batch import GameBatch, joined
from hearts_env.rows import Rows
from hearts_env.seeds import Streams
from hearts_env.view_batch import Integers, ViewBatch
from hearts_train.parallel.threads import over_rows
from hearts_train.selfplay.rewards import HandReward
from hearts_train.selfplay.rollout import Floats, Rollout

LEARNER = -1  # in a lineup's seats; the other numbers index its opponents


class Learner(BatchedAgent):
    """The policy as it plays in training: it samples its cards, or if `greedy` takes its best."""

    name, skips_trivial = "learner", True

    def __init__(self, forward: Forward, stream: Streams, greedy: bool = False) -> None:
        super().__init__(0)
        self.rowwise = not (greedy and forward.writer.spec.plugins)  # a duel plays one deal twice
        self.forward, self.greedy, self._stream = forward, greedy, stream
        # Of the decisions that it sampled, call by call.
        self.features: list[Features] = []
        self.log_probabilities: list[Floats] = []

    def _choose_cards(self, views: ViewBatch) -> Cards:
        if isinstance(self.forward, CompiledNetwork):  # a user's code may not be safe in threads
            scored = over_rows(lambda rows: self._scored(views[rows]), len(views))
        else:
            scored = [self._scored(views)]
            if not np.isfinite(scored[0][1]).all():
                raise HeartsError("The network returned a NaN or an infinity.")
        return np.concatenate([self._cards(*part) for part in scored])

    def _scored(self, views: ViewBatch) -> tuple[Features, Floats]:
        features = self.forward.writer(views)
        return features, self.forward(features)[0]

    def _cards(self, features: Features, logits: Floats) -> Cards:
        if self.greedy:
            return best_cards(logits, features.legal)
        cards, log_probabilities = sample_cards(logits, features.legal, self._stream)
        self.features.append(features)
        self.log_probabilities.append(log_probabilities)
        return cards


@dataclass(frozen=True)
class Lineup:
    """Who shares each game with the learner."""

    opponents: Sequence[LoadedAgent]
    seats: Integers  # [games, seats]

    def seating(self, learner: Learner, games: Rows | slice = slice(None)) -> Seating:
        """The learner is its last agent."""
        seats = np.where(self.seats[games] == LEARNER, len(self.opponents), self.seats[games])
        return Seating([*self.opponents, learner], seats)


def play_hands(policy: Forward, games: GameBatch, lineup: Lineup, reward: HandReward, stream: Streams) -> Rollout:
    """Play the dealt `games` to the hand's end, sampling the learner's cards from `policy`."""
    learner, moves = Learner(policy, stream), []

    def keep(agent: int, rows: Rows, cards: Cards) -> None:
        if agent == len(lineup.opponents):
            moves.append((games[rows], rows, cards))

    play_out(games, lineup.seating(learner), on_play=keep)
    before, rows, cards = zip(*moves, strict=True)
    positions = joined(before)
    return Rollout(
        views=positions.views(),
        features=Features.joined(learner.features),
        cards=np.concatenate(cards),
        log_probabilities=np.concatenate(learner.log_probabilities),
        game=np.concatenate(rows),
        paid=reward.so_far(positions),
        true_positions=positions,
        finished=games,
        rewards=reward(games),
        learner_seats=lineup.seats == LEARNER,
    )
