"""A whole PPO update: estimate advantages with the critic, then descend on minibatches."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from hearts_agents.agent import LoadedAgent
from hearts_agents.neural.inputs import arrays_of, on_device, with_few_shapes
from hearts_agents.neural.network import Policy
from hearts_agents.turns import apart_by_deal
from hearts_env.cards import CARDS
from hearts_env.rows import Rows
from hearts_train.algorithms.algorithm import Algorithm
from hearts_train.algorithms.ppo import losses
from hearts_train.algorithms.ppo.advantages import NOT_PASSING, advantages_of, lambda_returns
from hearts_train.algorithms.ppo.beliefs import hidden_holders
from hearts_train.algorithms.ppo.critic import Arrays, Critic
from hearts_train.algorithms.ppo.sampling import Minibatch, minibatches
from hearts_train.config.groups import CriticSettings, PPOSettings, keys_of
from hearts_train.parallel.threads import side_by_side
from hearts_train.selfplay.rollout import Floats, Rollout

Batch = Mapping[str, Tensor]
Loss = tuple[Tensor, dict[str, Tensor]]  # and its terms, by their names in the metrics
Step = Callable[[Tensor], None]


@dataclass(frozen=True)
class Targets:
    """One row for each decision of a rollout."""

    critic_features: Arrays
    returns: Floats  # [decisions, seats]
    advantages: Floats  # normalised
    own_points: Floats
    spread: float = 1.0  # the reward that an advantage of 1 stands for
    explained_variance: float = 0.0


class PPO(Algorithm, PPOSettings):
    """The default algorithm. A subclass takes `**settings`, and passes them on.

    With several threads `loss` and `critic_loss` run side by side, so neither may use the other's network.
    """

    _stepped_apart = ("critic",)  # so that it can learn beside the policy

    def __init__(
        self, policy: Policy, teacher: LoadedAgent | None = None, scores_matter: bool = False, **settings: Any
    ) -> None:
        """`settings` are those of the critic and of PPO. Each of PPO's becomes an attribute, as `self.clip_range`."""
        super().__init__(policy)
        of_critic = {key: settings.pop(key) for key in keys_of(CriticSettings) if key in settings}
        PPOSettings.__init__(self, **settings)
        self.critic, self.teacher = Critic(policy.spec.players, scores_matter, CriticSettings(**of_critic)), teacher

    def critic_step(self, loss: Tensor) -> None:
        """`step`, for the critic."""
        self._run_optimisers["critic"].step(loss)

    def update(self, rollout: Rollout, progress: float, rng: np.random.Generator) -> dict[str, float | Tensor]:
        ent_coef = self.ent_coef + (self.final_ent_coef - self.ent_coef) * progress
        targets = self.targets(rollout)
        # Zero where the card was certain, or turned out as expected.
        gradient_sizes = np.abs(targets.advantages) * -np.expm1(rollout.log_probabilities)
        logged: defaultdict[str, list[Tensor]] = defaultdict(list)

        def descend(batches: list[dict[str, Tensor]], loss_of: Callable[[Batch], Loss], step: Step) -> None:
            for batch in batches:
                loss, terms = loss_of(batch)
                step(loss)
                for name, term in terms.items():
                    logged[name].append(term.detach())

        learners = (lambda batch: self.loss(batch, ent_coef), self.step), (self.critic_loss, self.critic_step)
        for _ in range(self.epochs):
            drawn = enumerate(minibatches(gradient_sizes, self.sample_share, self.minibatches, rng))
            # An epoch goes to the device in one copy, and nothing is read back until the update is over.
            batches = on_device([self.batch(rollout, targets, *numbered) for numbered in drawn], self.policy.device)
            side_by_side([functools.partial(descend, batches, *learner) for learner in learners], self.policy.device)
        means = {name: torch.stack(logged[name]).mean() for name in sorted(logged)}
        return {**means, "explained_variance": targets.explained_variance, "entropy_weight": ent_coef}

    def targets(self, rollout: Rollout) -> Targets:
        """GAE along each game's decisions, for all seats at once."""
        seat, game = rollout.views.seat, rollout.game
        features = self.critic.features(rollout.true_positions, game, rollout.finished, rollout.learner_seats)
        # With the rewards so far, these are values of the whole hand, so all rewards count at its end.
        values = rollout.paid + self.critic.estimate(features, self._run_config.int8)
        passer = np.where(rollout.views.passing, seat, NOT_PASSING)
        returns = lambda_returns(game, values, rollout.rewards, self.gae_lambda, passer)
        advantages, outcomes = advantages_of(seat, values, returns), rollout.rewards[game]
        spread = float(advantages.std()) + 1e-8
        return Targets(
            features,
            returns - rollout.paid,
            (advantages - advantages.mean()) / spread,
            rollout.finished.hand_points[game, seat].astype(np.float32),
            spread,
            explained_variance=1 - float((outcomes - values).var() / ((outcomes - rollout.paid).var() + 1e-8)),
        )

    def batch(self, rollout: Rollout, targets: Targets, number: int, minibatch: Minibatch) -> Arrays:
        """All that the loss needs of one minibatch. The policy's rows are followed by those of its duels."""
        rows, critic_rows = minibatch.policy_rows, minibatch.critic_rows
        duels = None if rollout.duels is None else rollout.duels[number :: self.minibatches]
        batch = arrays_of(rollout.features[rows if duels is None else np.concatenate([rows, duels.decision])])
        batch |= {name: array.take(critic_rows, 0) for name, array in targets.critic_features.items()}
        if self._run_config.bfloat16:
            batch = with_few_shapes(batch)
        batch |= {
            "weights": minibatch.weights,
            "chosen": rollout.cards[rows, None],
            "old_log_probabilities": rollout.log_probabilities[rows],
            "advantages": targets.advantages[rows],
            "own_points": targets.own_points[rows],
            "holders": hidden_holders(rollout.true_positions[rows[: minibatch.even_rows]]),
            "returns": targets.returns[critic_rows],
        }
        if self.equivalent_card_penalty:
            batch["higher_equivalents"] = (views := rollout.views[rows]).legal & ~views.distinct()
        if self.teacher is not None:
            batch["teacher"] = _taught(self.teacher, rollout, rows)
        if duels is not None:
            like_a_decision = self.minibatches / (targets.spread * len(rollout))
            batch |= {"duel_cards": duels.cards, "duel_margins": duels.margins * np.float32(like_a_decision)}
        return batch

    def critic_loss(self, batch: Batch) -> Loss:
        """The critic's loss on one minibatch, and a dict of terms to log. The loss goes to `critic_step`."""
        with self._precision():
            values = self.critic(batch)
        value_loss = losses.squared_error(values[: len(batch["returns"])], batch["returns"]).mean()
        return self.vf_coef * value_loss, {"value_loss": value_loss}

    def logits(self, batch: Batch) -> Tensor:
        """float32 [n, 52]: the policy's logits for the `n` decisions of a minibatch, and -1e9 for illegal cards."""
        with self._precision():
            return self.policy.evaluate_packed(batch)[0][: len(batch["weights"])]

    def loss(self, batch: Batch, ent_coef: float) -> Loss:
        """The policy's loss on one minibatch, and a dict of terms to log. All are scalar tensors. The loss goes to
        `step`.

        `batch` is a dict of tensors. These have a row for each of its `n` decisions; its other keys may change.

        | key | dtype and shape | is |
        |---|---|---|
        | "chosen" | int64 [n, 1] | the card that was played |
        | "old_log_probabilities" | float32 [n] | of that card, when it was played |
        | "advantages" | float32 [n] | normalised over the whole update |
        | "weights" | float32 [n] | Decisions are drawn unevenly, so take a mean as `values @ weights`. |
        """
        weights, rows = batch["weights"], len(batch["weights"])
        with self._precision():
            all_logits, summary = self.policy.evaluate_packed(batch)
        logits, summary = all_logits[:rows], summary[:rows].float()
        log_probabilities, probabilities = logits.log_softmax(1), logits.softmax(1)
        # The old probabilities are from the forward pass that played, so the ratio allows for int8 rounding too.
        log_ratio = log_probabilities.gather(1, batch["chosen"]).squeeze(1) - batch["old_log_probabilities"]

        policy_loss = losses.clipped_surrogate(log_ratio, batch["advantages"], self.clip_range, weights)
        entropy = losses.policy_entropy(probabilities, log_probabilities, weights)
        belief_loss = cross_entropy(self.policy.holder_logits(summary[: len(batch["holders"])]), batch["holders"])
        points_loss = losses.squared_error(self.policy.expected_points(summary), batch["own_points"]) @ weights
        equivalent_cards = teacher_kl = duel_loss = logits.new_zeros(())
        if self.equivalent_card_penalty:
            equivalent_cards = (probabilities * batch["higher_equivalents"]).sum(1) @ weights
        if "teacher" in batch:
            teacher_kl = losses.kl_divergence(batch["teacher"], log_probabilities, weights)
        if "duel_cards" in batch:
            duel_loss = losses.duel_loss(all_logits[rows:], batch["duel_cards"], batch["duel_margins"])

        loss = (
            policy_loss
            - ent_coef * (entropy - self.equivalent_card_penalty * equivalent_cards)
            + self.belief_weight * belief_loss
            + self.points_head_weight * points_loss
            + teacher_kl
            + duel_loss
        )
        terms = {"policy_loss": policy_loss, "belief_loss": belief_loss, "points_loss": points_loss, "entropy": entropy}
        terms |= losses.step_size(log_ratio, self.clip_range, weights)
        terms |= {} if self.teacher is None else {"teacher_kl": teacher_kl}
        return loss, terms | ({"duel_loss": duel_loss} if "duel_cards" in batch else {})

    def _precision(self) -> contextlib.AbstractContextManager[object]:
        reduced = self._run_config.bfloat16
        return torch.autocast(self.policy.device.type, torch.bfloat16) if reduced else contextlib.nullcontext()


def _taught(teacher: LoadedAgent, rollout: Rollout, rows: Rows) -> Floats:
    """[rows, 52]: its probabilities. Views of one deal show each other's cards, so a user's agent gets them apart."""
    probabilities = np.empty((len(rows), CARDS), np.float32)
    for part in [np.arange(len(rows))] if teacher.rowwise else apart_by_deal(rollout.finished, rollout.game[rows]):
        probabilities[part] = teacher.probabilities_batch(rollout.views[rows[part]])
    return probabilities
