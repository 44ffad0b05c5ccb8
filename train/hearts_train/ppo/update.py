"""A whole PPO update: estimate advantages with the critic, then descend on minibatches."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.network import Policy, chunks
from hearts_train.algorithm import Algorithm
from hearts_train.critics.beliefs import hidden_holders
from hearts_train.critics.value import Critic, CriticInputs
from hearts_train.ppo import losses
from hearts_train.ppo.advantages import NOT_PASSING, advantages_of, lambda_returns
from hearts_train.ppo.sampling import Minibatch, minibatches
from hearts_train.rollout import Duels, Floats, Rollout


@dataclass(frozen=True)
class Targets:
    """One row for each decision of a rollout."""

    critic_inputs: CriticInputs
    returns: Floats  # [decisions, seats]
    advantages: Floats  # normalised
    own_points: Floats
    spread: float = 1.0  # the reward that an advantage of 1 stands for
    explained_variance: float = 0.0


class PPO(Algorithm):
    """The parameters after `policy` are the config's settings of those names."""

    def __init__(
        self,
        policy: Policy,
        *,
        scores_matter: bool,
        critic: str,
        critic_width: int,
        critic_depth: int,
        epochs: int,
        minibatches: int,
        sample_share: float,
        gae_lambda: float,
        clip_range: float,
        ent_coef: float,
        final_ent_coef: float,
        vf_coef: float,
        belief_weight: float,
        points_head_weight: float,
        equivalent_card_penalty: float,
        teacher: NetworkAgent | None,
    ) -> None:
        super().__init__(policy)
        self.critic = Critic(policy.spec.players, scores_matter, critic_width, critic_depth, critic == "foresight")
        self.epochs, self.minibatches, self.sample_share = epochs, minibatches, sample_share
        self.gae_lambda, self.clip_range = gae_lambda, clip_range
        self.ent_coef, self.final_ent_coef, self.vf_coef = ent_coef, final_ent_coef, vf_coef
        self.belief_weight, self.points_head_weight = belief_weight, points_head_weight
        self.equivalent_card_penalty, self.teacher = equivalent_card_penalty, teacher

    def update(self, rollout: Rollout, progress: float, rng: np.random.Generator) -> dict[str, float]:
        ent_coef = self.ent_coef + (self.final_ent_coef - self.ent_coef) * progress
        targets = self.targets(rollout)
        # None where the card was certain, or turned out as expected.
        gradient_sizes = np.abs(targets.advantages) * -np.expm1(rollout.log_probabilities)
        logged: defaultdict[str, list[Tensor]] = defaultdict(list)
        for _ in range(self.epochs):
            for index, minibatch in enumerate(minibatches(gradient_sizes, self.sample_share, self.minibatches, rng)):
                duels = None if rollout.duels is None else rollout.duels[index :: self.minibatches]
                loss, terms = self.loss(rollout, targets, minibatch, ent_coef, duels)
                self.step(loss)
                for name, term in terms.items():
                    logged[name].append(term.detach())
        means = {name: float(torch.stack(terms).mean()) for name, terms in logged.items()}
        return means | {"explained_variance": targets.explained_variance, "entropy_weight": ent_coef}

    @torch.no_grad()
    def targets(self, rollout: Rollout) -> Targets:
        """GAE along each game's decisions, for all seats at once."""
        seat, game = rollout.views.seat, rollout.game
        inputs = self.critic.inputs(rollout.true_positions, game, rollout.finished, rollout.learner_seats)
        to_come = torch.cat([self.critic(inputs[rows]) for rows in chunks(len(rollout), self.critic)]).cpu().numpy()
        values = rollout.paid + to_come  # of the whole hand, so that every reward can be counted at its end
        passer = np.where(rollout.views.passing, seat, NOT_PASSING)
        returns = lambda_returns(game, values, rollout.rewards, self.gae_lambda, passer)
        advantages, outcomes = advantages_of(seat, values, returns), rollout.rewards[game]
        spread = float(advantages.std()) + 1e-8
        return Targets(
            inputs,
            returns - rollout.paid,
            (advantages - advantages.mean()) / spread,
            rollout.finished.hand_points[game, seat].astype(np.float32),
            spread,
            explained_variance=1 - float((outcomes - values).var() / ((outcomes - rollout.paid).var() + 1e-8)),
        )

    def loss(
        self, rollout: Rollout, targets: Targets, minibatch: Minibatch, ent_coef: float, duels: Duels | None = None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss, and its terms by their names in the metrics."""
        tensor, rows, even = self.tensor, minibatch.policy_rows, minibatch.even_rows
        views, weights = rollout.views[rows], tensor(minibatch.weights)
        logits, summary = self.policy.evaluate(views)
        log_probabilities, probabilities = logits.log_softmax(1), logits.softmax(1)
        chosen = log_probabilities.gather(1, tensor(rollout.cards[rows, None])).squeeze(1)
        log_ratio = chosen - tensor(rollout.log_probabilities[rows])

        policy_loss = losses.clipped_surrogate(log_ratio, tensor(targets.advantages[rows]), self.clip_range, weights)
        entropy = losses.policy_entropy(probabilities, log_probabilities, weights)
        equivalent_cards = teacher_kl = duel_loss = logits.new_zeros(())
        if self.equivalent_card_penalty:
            higher = tensor((views.legal & ~views.distinct()).astype(np.float32))
            equivalent_cards = losses.cost_of_cards(probabilities, higher, self.equivalent_card_penalty, weights)
        holders = tensor(hidden_holders(rollout.true_positions[rows[:even]]))
        belief_loss = cross_entropy(self.policy.holder_logits(summary[:even]), holders)
        own_points = tensor(targets.own_points[rows])
        points_loss = losses.squared_error(self.policy.expected_points(summary), own_points) @ weights
        values = self.critic(targets.critic_inputs[minibatch.critic_rows])
        value_loss = losses.squared_error(values, tensor(targets.returns[minibatch.critic_rows])).mean()
        if self.teacher is not None:
            taught = self.teacher.evaluate(views)[0].log_softmax(1)
            teacher_kl = losses.kl_divergence(taught, log_probabilities, weights)
        if duels is not None and len(duels.views):
            total = losses.duel_loss(self.policy.evaluate(duels.views)[0], tensor(duels.cards), tensor(duels.margins))
            duel_loss = total / (targets.spread * len(rollout)) * self.minibatches  # a duel counts like one decision

        loss = (
            policy_loss
            - ent_coef * (entropy - equivalent_cards)
            + self.vf_coef * value_loss
            + self.belief_weight * belief_loss
            + self.points_head_weight * points_loss
            + teacher_kl
            + duel_loss
        )
        terms = {"policy_loss": policy_loss, "value_loss": value_loss, "belief_loss": belief_loss}
        terms |= {"points_loss": points_loss, "entropy": entropy} | losses.step_size(
            log_ratio, self.clip_range, weights
        )
        terms |= {} if self.teacher is None else {"teacher_kl": teacher_kl}
        return loss, terms | ({} if duels is None else {"duel_loss": duel_loss})
