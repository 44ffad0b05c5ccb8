"""The PPO update: from one batch of finished hands to better networks."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from hearts_agents.loading import load
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.network import POINTS_PER_UNIT, NetworkSpec, Policy, chunks
from hearts_env.engine.scoring import FINISHED, settle
from hearts_env.engine.table import PASSING, PHASE, SCORE, TURN, Tables
from hearts_env.errors import HeartsError
from hearts_train.advantages import NOT_PASSING, Floats, advantages_of, lambda_returns
from hearts_train.config import Config
from hearts_train.critic import Critic, Positions, Standings, hidden_holders
from hearts_train.duels import Duels, duel_loss
from hearts_train.ranks import Ranks
from hearts_train.rollout import Decisions, higher_twins
from hearts_train.sampling import Minibatch, minibatches
from hearts_train.soap import Soap

POINTS_PER_WIN = 60.0  # early in a game, a point is worth about this fraction of a win
_MAX_GRADIENT_NORM = 1.0


class DivergedError(HeartsError):
    """The loss or its gradient is not finite. The weights are as they were before that step."""


@dataclass
class Batch:
    """Decisions with their targets."""

    decisions: Decisions
    positions: Positions
    returns: Floats  # [decisions, seats]
    advantages: Floats
    own_points: Floats
    spread: float = 1.0  # the points that an advantage of 1 stands for


def _teacher(config: Config, ranks: Ranks) -> NetworkAgent:
    teacher = load(config.teacher or "", 0)
    if not isinstance(teacher, NetworkAgent):
        raise HeartsError(f"teacher must be a checkpoint or a run folder, which {config.teacher!r} is not.")
    teacher.check_rules(config.rules)
    teacher.policy.to(ranks.device)
    return teacher


class Learner(nn.Module):
    """The policy, its critics and their optimiser."""

    def __init__(self, config: Config, spec: NetworkSpec, ranks: Ranks) -> None:
        super().__init__()
        self.config, self.ranks = config, ranks
        self.policy = Policy(spec)
        self.critic = Critic(
            spec.players, config.reward == "win", config.critic_width, config.critic_depth, config.critic == "foresight"
        )
        self.standings = Standings(config.rules.target_score) if config.reward == "win" else None
        self.to(ranks.device)
        self.teacher = None if config.teacher is None else _teacher(config, ranks)
        self.optimiser = Soap(self.parameters(), config.learning_rate, config.weight_decay)

    def learn(
        self,
        decisions: Decisions,
        finished: Tables,
        learners: NDArray[np.bool_],
        learning_rate: float,
        entropy_weight: float,
        rng: np.random.Generator,
        duels: Duels | None = None,
    ) -> dict[str, float]:
        """Train on the hands that ended as `finished`, where `learners` [tables, seats] marks the learner's seats."""
        batch, explained_variance = self._prepare(decisions, finished, learners)
        self.optimiser.param_groups[0]["lr"] = learning_rate
        logged: defaultdict[str, list[Tensor]] = defaultdict(list)
        # The size of the policy gradient: none where the card was certain, or turned out as expected.
        pull = np.abs(batch.advantages) * -np.expm1(decisions.log_probabilities)
        steps = self.config.minibatches
        for _ in range(self.config.epochs):
            for step, rows in enumerate(minibatches(pull, self.config.sample_share, steps, rng)):
                loss, parts = self.loss(batch, rows, entropy_weight)
                if duels is not None:
                    parts["duel_loss"] = self._duel_loss(duels.part(slice(step, None, steps)), batch) * steps
                    loss = loss + parts["duel_loss"]
                if self.standings is not None:
                    before, after = self._win_chances(finished)
                    loss = loss + functional.cross_entropy(before, after)
                self._descend(loss)
                for name, part in parts.items():
                    logged[name].append(part.detach())
        means = {name: float(torch.stack(parts).mean()) for name, parts in logged.items()}
        return means | {"explained_variance": explained_variance}

    def loss(self, batch: Batch, minibatch: Minibatch, entropy_weight: float) -> tuple[Tensor, dict[str, Tensor]]:
        config, rows, weights = self.config, minibatch.policy_rows, self._tensor(minibatch.weights)
        states = batch.decisions.states[rows]
        logits, summary = self.policy(self.policy.inputs(states))
        log_probabilities, probabilities = logits.log_softmax(1), logits.softmax(1)
        chosen = log_probabilities.gather(1, self._tensor(batch.decisions.cards[rows, None])).squeeze(1)
        log_ratio = chosen - self._tensor(batch.decisions.log_probabilities[rows])
        ratio, advantages = log_ratio.exp(), self._tensor(batch.advantages[rows])
        clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
        policy_loss = -torch.minimum(ratio * advantages, clipped * advantages) @ weights
        entropy = -(probabilities * log_probabilities).sum(1) @ weights
        bonus = entropy
        if config.twin_penalty:
            bonus = bonus - config.twin_penalty * (probabilities * self._tensor(higher_twins(states))).sum(1) @ weights

        even = minibatch.even_rows
        holders = self._tensor(hidden_holders(states[:even]))
        belief_loss = functional.cross_entropy(self.policy.holder_logits(summary[:even]), holders)
        errors = self.policy.expected_points(summary) - self._tensor(batch.own_points[rows])
        points_loss = (errors / POINTS_PER_UNIT).square() @ weights

        rows = minibatch.critic_rows
        errors = self.critic(batch.positions.part(rows)) - self._tensor(batch.returns[rows])
        value_loss = (errors / POINTS_PER_UNIT).square().mean()

        loss = policy_loss - entropy_weight * bonus + value_loss
        loss = loss + config.belief_weight * belief_loss + config.points_head_weight * points_loss
        imitation = {}
        if self.teacher is not None:
            taught = self.teacher.evaluate(states, config.rules)[0].log_softmax(1)
            imitation["teacher_kl"] = (taught.exp() * (taught - log_probabilities)).sum(1) @ weights
            loss = loss + imitation["teacher_kl"]
        return loss, imitation | {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "belief_loss": belief_loss,
            "points_loss": points_loss,
            "entropy": entropy,
            "approx_kl": (ratio - 1 - log_ratio) @ weights,
            "clip_fraction": (ratio != clipped).float() @ weights,
        }

    def _duel_loss(self, duels: Duels, batch: Batch) -> Tensor:
        """In the units of the policy's loss, so that a duel counts like one more decision of the batch."""
        if not len(duels.states):
            return torch.zeros((), device=self.ranks.device)
        logits, _ = self.policy(self.policy.inputs(duels.states))
        total = duel_loss(logits, self._tensor(duels.cards), self._tensor(duels.margins))
        return total / (batch.spread * len(batch.advantages))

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
        seat = decisions.states[:, TURN]
        positions = self.critic.positions(decisions.states, decisions.table, finished, learners)
        values = torch.cat([self.critic(positions.part(rows)) for rows in chunks(len(seat), self.critic)]).cpu().numpy()
        rewards = self.rewards(finished)
        passer = np.where(decisions.states[:, PHASE] == PASSING, seat, NOT_PASSING)
        returns = lambda_returns(decisions.table, values, rewards, self.config.trace_decay, passer)
        advantages = advantages_of(seat, values, returns)
        spread = float(advantages.std()) + 1e-8
        advantages = (advantages - advantages.mean()) / spread
        own_points = settle(finished)[0][decisions.table, seat].astype(np.float32)
        outcomes = rewards[decisions.table]
        explained_variance = 1 - float((outcomes - values).var() / (outcomes.var() + 1e-8))
        return Batch(decisions, positions, returns, advantages, own_points, spread), explained_variance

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
