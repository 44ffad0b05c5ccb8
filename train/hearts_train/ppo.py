"""The PPO update: from one batch of finished hands to better networks."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from hearts_agents.neural.inputs import inputs_of
from hearts_agents.neural.network import POINTS_PER_UNIT, NetworkSpec, Policy
from hearts_env.engine.scoring import FINISHED, settle
from hearts_env.engine.table import SCORE, TURN, Tables
from hearts_env.errors import HeartsError
from hearts_train.advantages import Floats, advantages_of, lambda_returns
from hearts_train.config import Config
from hearts_train.critic import Critic, Standings, hidden_holders
from hearts_train.ranks import Ranks
from hearts_train.rollout import Decisions
from hearts_train.soap import Soap

POINTS_PER_WIN = 60.0  # early in a game, a point is worth about this fraction of a win
_MAX_GRADIENT_NORM = 1.0
_SIDE_HEAD_SHARE = 4  # the side heads learn from one decision in this many, which saves most of their cost
_ROWS_PER_PASS = 2048


class DivergedError(HeartsError):
    """The loss or its gradient is not finite. The weights are as they were before that step."""


@dataclass
class Batch:
    """Decisions with their targets."""

    decisions: Decisions
    learners: NDArray[np.bool_]  # [decisions, seats]
    returns: Floats  # [decisions, seats]
    advantages: Floats
    own_points: Floats


class Learner(nn.Module):
    """The policy, its critics and their optimiser."""

    def __init__(self, config: Config, spec: NetworkSpec, ranks: Ranks) -> None:
        super().__init__()
        self.config, self.ranks = config, ranks
        self.policy = Policy(spec)
        self.critic = Critic(spec.players, config.reward == "win", config.critic_width, config.critic_depth)
        self.standings = Standings(config.rules.target_score) if config.reward == "win" else None
        self.to(ranks.device)
        self.optimiser = Soap(self.parameters(), config.learning_rate, config.weight_decay)

    def learn(
        self,
        decisions: Decisions,
        finished: Tables,
        learners: NDArray[np.bool_],
        learning_rate: float,
        entropy_weight: float,
        rng: np.random.Generator,
    ) -> dict[str, float]:
        """Train on the hands that ended as `finished`, where `learners` [tables, seats] marks the learner's seats."""
        batch, explained_variance = self._prepare(decisions, finished, learners)
        self.optimiser.param_groups[0]["lr"] = learning_rate
        logged: defaultdict[str, list[Tensor]] = defaultdict(list)
        for _ in range(self.config.epochs):
            # Every rank must take the same number of steps, however few decisions it has.
            order = np.resize(
                rng.permutation(len(batch.advantages)), max(len(batch.advantages), self.config.minibatches)
            )
            for rows in np.array_split(order, self.config.minibatches):
                loss, parts = self.loss(batch, rows, entropy_weight)
                if self.standings is not None:
                    before, after = self._win_chances(finished)
                    loss = loss + functional.cross_entropy(before, after)
                self._descend(loss)
                for name, part in parts.items():
                    logged[name].append(part.detach())
        means = {name: float(torch.stack(parts).mean()) for name, parts in logged.items()}
        return means | {"explained_variance": explained_variance}

    def loss(self, batch: Batch, rows: NDArray[np.int64], entropy_weight: float) -> tuple[Tensor, dict[str, Tensor]]:
        config, states = self.config, batch.decisions.states[rows]
        logits, summary = self.policy(inputs_of(states, self.ranks.device))
        log_probabilities = logits.log_softmax(1)
        chosen = log_probabilities.gather(1, self._tensor(batch.decisions.cards[rows, None])).squeeze(1)
        log_ratio = chosen - self._tensor(batch.decisions.log_probabilities[rows])
        ratio, advantages = log_ratio.exp(), self._tensor(batch.advantages[rows])
        clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
        policy_loss = -torch.minimum(ratio * advantages, clipped * advantages).mean()
        entropy = -(logits.softmax(1) * log_probabilities).sum(1).mean()

        errors = self.critic(states, batch.learners[rows]) - self._tensor(batch.returns[rows])
        value_loss = (errors / POINTS_PER_UNIT).square().mean()

        few = -(-len(rows) // _SIDE_HEAD_SHARE)
        holders = self._tensor(hidden_holders(states[:few]))
        belief_loss = functional.cross_entropy(self.policy.holder_logits(summary[:few]), holders)
        errors = self.policy.expected_points(summary) - self._tensor(batch.own_points[rows])
        points_loss = (errors / POINTS_PER_UNIT).square().mean()

        loss = policy_loss - entropy_weight * entropy + value_loss
        loss = loss + config.belief_weight * belief_loss + config.points_head_weight * points_loss
        return loss, {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "belief_loss": belief_loss,
            "points_loss": points_loss,
            "entropy": entropy,
            "approx_kl": (ratio - 1 - log_ratio).mean(),
            "clip_fraction": (ratio != clipped).float().mean(),
        }

    @torch.no_grad()
    def rewards(self, finished: Tables) -> Floats:
        """What each finished hand pays each seat, in points."""
        points = settle(finished)[0].astype(np.float32)
        if self.config.reward == "penalty":
            return -points
        relative = points.mean(1, keepdims=True) - points
        if self.standings is None:
            return relative
        before, after = self._win_chances(finished)
        gain = POINTS_PER_WIN * (after - before.softmax(1)).cpu().numpy()
        return (1 - self.config.points_weight) * gain + self.config.points_weight * relative

    def _win_chances(self, finished: Tables) -> tuple[Tensor, Tensor]:
        """The logits of winning the game before each hand, and the chance after it: exact if the game is over."""
        assert self.standings is not None
        points, status = settle(finished)
        before = finished[:, SCORE : SCORE + points.shape[1]].astype(np.float32)
        after = self._tensor(before + points.astype(np.float32))
        winners = (after == after.amin(1, keepdim=True)).float()
        over = self._tensor(status[:, None] == FINISHED)
        chance = torch.where(over, winners / winners.sum(1, keepdim=True), self.standings(after).softmax(1))
        return self.standings(self._tensor(before)), chance.detach()

    @torch.no_grad()
    def _prepare(self, decisions: Decisions, finished: Tables, learners: NDArray[np.bool_]) -> tuple[Batch, float]:
        seat, learners = decisions.states[:, TURN], learners[decisions.table]
        parts = [slice(start, start + _ROWS_PER_PASS) for start in range(0, len(seat), _ROWS_PER_PASS)]
        values = torch.cat([self.critic(decisions.states[part], learners[part]) for part in parts]).cpu().numpy()
        rewards = self.rewards(finished)
        returns = lambda_returns(decisions.table, values, rewards, self.config.trace_decay)
        advantages = advantages_of(seat, values, returns)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        own_points = settle(finished)[0][decisions.table, seat].astype(np.float32)
        outcomes = rewards[decisions.table]
        explained_variance = 1 - float((outcomes - values).var() / (outcomes.var() + 1e-8))
        return Batch(decisions, learners, returns, advantages, own_points), explained_variance

    def _descend(self, loss: Tensor) -> None:
        self.optimiser.zero_grad()
        loss.backward()
        self.ranks.average_gradients(list(self.parameters()))
        # Checked after averaging, so that all ranks stop together.
        norms = [nn.utils.clip_grad_norm_(part.parameters(), _MAX_GRADIENT_NORM) for part in self.children()]
        if not torch.stack(norms).isfinite().all() or (self.ranks.size == 1 and not loss.isfinite()):
            raise DivergedError("Training stopped: the loss or its gradient is not finite.")
        self.optimiser.step()

    def _tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(array).to(self.ranks.device)
