"""The update and the rewards, each against values that are worked out another way."""

import dataclasses
import math

import numpy as np
import pytest
import torch

from hearts_agents import play_out
from hearts_agents.neural.inputs import (
    arrays_of,
    copied_together,
    on_device,
    unpacked,
    unpacked_in_torch,
    with_few_shapes,
)
from hearts_agents.neural.spec import POINTS_PER_UNIT
from hearts_env import Game, GameBatch, Rules, batched
from hearts_train.algorithms.optimiser import Optimiser
from hearts_train.algorithms.ppo.losses import clipped_surrogate, step_size
from hearts_train.algorithms.ppo.sampling import Minibatch
from hearts_train.selfplay.rewards import POINTS_PER_WIN
from helpers import refereed, rigged
from in_memory import InMemory

GAMES = {"episode": "game", "reward": "win"}


def whole(run, rollout, targets, device="cpu"):
    """All decisions as one minibatch."""
    rows = np.arange(len(rollout))
    minibatch = Minibatch(rows, np.full(len(rows), 1 / len(rows), np.float32), len(rows), rows)
    return on_device([run.algorithm.batch(rollout, targets, 0, minibatch)], torch.device(device))[0]


def both_losses(run, batch, ent_coef):
    loss, terms = run.algorithm.loss(batch, ent_coef)
    return loss + run.algorithm.critic_loss(batch)[0], terms


def test_the_clipped_loss_equals_values_worked_out_by_hand():
    log_ratio = torch.tensor([1.5, 0.5, 1.5, 0.5, 1.1]).log().requires_grad_()
    advantages, weights = torch.tensor([2.0, 2, -2, -2, 1]), torch.full((5,), 0.2)
    loss = clipped_surrogate(log_ratio, advantages, 0.2, weights)
    # min(3, 2.4) + min(1, 1.6) + min(-3, -2.4) + min(-1, -1.6) + 1.1 = -0.1
    assert loss.item() == pytest.approx(0.02, abs=1e-6)
    loss.backward()
    # No gradient where the policy has already moved far enough in the advantage's direction.
    assert log_ratio.grad.tolist() == pytest.approx([0, -0.2, 0.6, 0, -0.22])
    assert step_size(log_ratio, 0.2, weights)["clip_fraction"].item() == pytest.approx(0.8)


def test_the_update_uses_that_loss_and_each_weight(tiny_config):
    run = InMemory(tiny_config, clip_range=0.1, vf_coef=3, belief_weight=5, points_head_weight=7)
    rollout = run.collected()
    # As if every card had become twice as likely since it was played.
    moved = dataclasses.replace(rollout, log_probabilities=rollout.log_probabilities - np.float32(math.log(2)))
    targets = run.algorithm.targets(moved)
    loss, terms = run.algorithm.loss(whole(run, moved, targets), ent_coef=11.0)
    terms = {name: term.item() for name, term in terms.items()}
    expected = -(np.where(targets.advantages > 0, 1.1, 2) * targets.advantages).mean()
    assert terms["policy_loss"] == pytest.approx(expected, abs=1e-4)
    others = -11 * terms["entropy"] + 5 * terms["belief_loss"] + 7 * terms["points_loss"]
    assert loss.item() == pytest.approx(expected + others, abs=1e-3)
    errors = (run.algorithm.critic.estimate(targets.critic_features) - targets.returns) / POINTS_PER_UNIT
    loss, terms = run.algorithm.critic_loss(whole(run, moved, targets))
    assert (loss.item(), terms["value_loss"].item()) == pytest.approx(np.square(errors).mean() * np.array([3, 1]), 0.02)


def test_gradients_are_finite_with_one_legal_card(tiny_config):
    run, zero = InMemory(tiny_config), np.zeros(1, np.int64)
    forced, rollout = GameBatch.of([rigged(["2C"])]), run.collected()
    rollout = dataclasses.replace(rollout, views=forced.views(), true_positions=forced, cards=zero, game=zero)
    rollout = dataclasses.replace(rollout, log_probabilities=np.zeros(1, np.float32), paid=rollout.paid[:1])
    rollout = dataclasses.replace(rollout, features=run.policy.writer(rollout.views))
    targets = dataclasses.replace(run.algorithm.targets(rollout), advantages=np.ones(1, np.float32))
    loss, terms = both_losses(run, whole(run, rollout, targets), ent_coef=1.0)
    loss.backward()
    assert (terms["entropy"], terms["approx_kl"]) == (0, 0)
    assert all(parameter.grad.isfinite().all() for parameter in run.algorithm.parameters())


def test_each_epoch_goes_through_every_decision_again(tiny_config):
    run, seen = InMemory(tiny_config, epochs=3, minibatches=2, sample_share=1), []
    batch = run.algorithm.batch

    def noting(rollout, targets, number, minibatch):
        seen.append(minibatch.policy_rows)
        return batch(rollout, targets, number, minibatch)

    run.algorithm.batch = noting
    run.update()
    assert np.bincount(np.concatenate(seen)).tolist() == [3] * run.decisions
    assert set(seen[0]) != set(seen[2])
    steps = [int(tensor) for name, tensor in run.algorithm.saved_state().items() if name.endswith(".step")]
    assert steps == [6] * len(list(run.algorithm.parameters()))


@pytest.mark.parametrize(
    "reward", ["penalty", "relative", "trick", "user_plugins:queen_only", "user_plugins:queen_only_batched"]
)
def test_the_returns_that_reach_the_loss_are_the_referees(tiny_config, reward):
    run = InMemory(tiny_config, reward=reward, gae_lambda=1, rules="omnibus")
    rollout = run.collected()
    returns = run.algorithm.targets(rollout).returns
    for row in range(0, len(rollout), 7):
        points = np.array(refereed(rollout.finished.game(rollout.game[row])).score())
        so_far = refereed(rollout.true_positions.game(row)).points()
        by_name = {"penalty": -points, "relative": points.mean() - points, "trick": so_far - points}
        expected = by_name.get(reward, -1.0 * (points >= 13))
        assert returns[row] == pytest.approx(expected, abs=1e-4)
        assert rollout.returns[row] == pytest.approx(expected[rollout.views.seat[row]])


@pytest.mark.parametrize("points_weight", [0, 0.25, 1])
def test_win_rewards_add_up_to_the_win_and_the_points_in_their_shares(tiny_config, points_weight):
    reward = InMemory(tiny_config, **GAMES, points_weight=points_weight).reward
    game, total = Game(seed=0), np.zeros(4)
    while not game.over:
        game.next_hand() if game.hand_over else game.play(game.legal[0])
        total += reward(GameBatch.of([game]))[0] if game.hand_over else 0
    won, relative = np.isin(range(4), game.winners) / len(game.winners), np.mean(game.scores) - game.scores
    expected = (1 - points_weight) * POINTS_PER_WIN * (won - 0.25) + points_weight * relative
    assert total == pytest.approx(expected, abs=1e-3)


def test_the_win_critic_learns_who_wins(tiny_config):
    """Judged by real winners of other games, against the log(4) of knowing nothing."""
    run = InMemory(tiny_config, **GAMES, rules=Rules(target_score=40), num_envs=256, minibatches=8, learning_rate=0.01)
    with torch.no_grad():  # start it from nonsense: the seat that is furthest behind will win
        run.reward.critic.correction[0].weight[0] = torch.tensor([0.5, 0, 0, 0, 0])
        run.reward.critic.correction[2].weight[0, 0] = 5
    games, standings = GameBatch(2000, run.config.rules, seed=1), None
    while not games.over.all():
        games.next_hand()
        standings = games.scores if games.hand_number.max() == 2 else standings
        play_out(games, "random", seed=0)
    winners = torch.tensor(games.winners / games.winners.sum(1, keepdims=True)).float()

    def surprise():
        return torch.nn.functional.cross_entropy(run.reward.critic(torch.tensor(standings).float()), winners).item()

    assert surprise() > math.log(4)
    for _ in range(12):
        run.update()
    assert surprise() < 0.85 * math.log(4)


def test_a_reward_at_the_games_end_reaches_the_earlier_hands(tiny_config):
    changes = {"episode": "game", "reward": "user_plugins:final_margin", "rules": "standard:target_score=40"}
    run = InMemory(tiny_config, **changes, num_envs=128, minibatches=8, learning_rate=0.01)
    for _ in range(30):
        run.update()
    first_hands = GameBatch(300, run.config.rules, seed=1)
    play_out(first_hands, "random", seed=0)
    assert not first_hands.over.any()
    assert np.corrcoef(run.reward(first_hands).ravel(), -first_hands.hand_points.ravel())[0, 1] > 0.7


def test_the_optimiser_and_the_gradient_clip_are_settings(tiny_config):
    run = InMemory(tiny_config, optimiser="adam", max_grad_norm=1e-3)
    run.algorithm.update(run.collected(), 0.0, np.random.default_rng(0))
    assert any(name.endswith(".exp_avg_sq") for name in run.algorithm.saved_state())
    for network in (run.policy, run.algorithm.critic):
        gradients = torch.cat([parameter.grad.ravel() for parameter in network.parameters()])
        assert gradients.norm().item() == pytest.approx(1e-3, rel=1e-3)


@pytest.mark.parametrize("changes", [{}, GAMES])
def test_the_critics_compiled_estimate_is_its_forward_pass(tiny_config, changes):
    run = InMemory(tiny_config, **changes, critic_depth=3)
    for _ in range(3):
        run.update()
    features, critic = run.algorithm.targets(run.collected()).critic_features, run.algorithm.critic
    np.testing.assert_allclose(
        critic.estimate(features), critic(on_device([features], run.policy.device)[0]).detach(), atol=1e-4
    )


def test_a_users_encoder_is_called_once_for_each_decision(tiny_config, monkeypatch):
    run, encoded = InMemory(tiny_config, observation="user_plugins:hand_and_trick_batched", epochs=2), []
    encoder = run.policy.writer.encoding._custom
    monkeypatch.setattr(
        run.policy.writer.encoding, "_custom", batched(lambda views: (encoded.append(len(views)), encoder(views))[1])
    )
    run.update()
    assert sum(encoded) == run.decisions


def test_the_old_probabilities_are_those_of_the_pass_that_played(tiny_config):
    run = InMemory(tiny_config, precision="reduced", init="champion", network_options={})
    rollout = run.collected()
    for int8, matches in ((True, True), (False, False)):
        logits = torch.from_numpy(run.policy.for_playing(int8)(rollout.features)[0])
        expected = logits.log_softmax(1)[np.arange(len(rollout)), rollout.cards]
        assert np.allclose(rollout.log_probabilities, expected, atol=1e-4) == matches


def test_bfloat16_gives_nearly_the_same_gradient(tiny_config):
    config, gradients = tiny_config.updated({"network": "gated", "critic": "foresight", "network_options": {}}), []
    rollout = (run := InMemory(config)).collected()
    batch = whole(run, rollout, run.algorithm.targets(rollout))
    for run in (InMemory(config, precision=precision) for precision in ("float32", "reduced")):
        both_losses(run, batch, 0.01)[0].backward()
        gradients.append([torch.cat([p.grad.ravel() for p in part.parameters()]) for part in run.algorithm.children()])
    for exact, reduced in zip(*gradients, strict=True):
        assert 0 < (exact - reduced).norm() < 0.1 * exact.norm()


@pytest.mark.parametrize("network", ["gated", "mlp"])
def test_a_step_reads_nothing_back_from_the_device(tiny_config, network):
    """Torch's "meta" device has no values, so anything that would make a GPU wait fails on it."""
    changes = {"duels": 8, "teacher": "champion", "critic": "foresight", "equivalent_card_penalty": 1}
    run = InMemory(tiny_config, network=network, optimiser="adam", **changes)
    rollout = run.collected()
    batch = whole(run, rollout, run.algorithm.targets(rollout), "meta")
    optimiser = Optimiser([list(run.algorithm.to("meta").parameters())], run.config, bfloat16=False)
    optimiser.step(both_losses(run, batch, 0.01)[0])
    assert all(state["exp_avg"].is_meta for state in optimiser.rule.state.values()) and optimiser.rule.state


def test_a_batch_survives_being_packed_for_a_device(tiny_config):
    run = InMemory(tiny_config, duels=8, equivalent_card_penalty=1)
    rollout = run.collected()
    batch = whole(run, rollout, run.algorithm.targets(rollout))
    copies = copied_together([batch, batch], torch.device("cpu"))
    torch.testing.assert_close(copies, [batch, batch], atol=0, rtol=0)
    assert len({tensor.untyped_storage().data_ptr() for copy in copies for tensor in copy.values()}) == 1
    assert torch.equal(unpacked_in_torch(batch["context"], 400), unpacked(batch["context"], 400))


def test_padding_a_batch_changes_neither_its_logits_nor_their_gradient(tiny_config):
    policy, views = InMemory(tiny_config).policy, GameBatch(333, seed=0).views()
    arrays, found = arrays_of(policy.writer(views)), []
    for batch in on_device([arrays, with_few_shapes(arrays)], policy.device):
        logits = policy.evaluate_packed(batch)[0][:333]
        found.append((logits, torch.autograd.grad(logits.log_softmax(1).amax(1).sum(), policy.network.card.weight)))
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)
    assert len({len(with_few_shapes(arrays_of(policy.writer(views[:n])))["cards"]) for n in range(300, 333)}) <= 3


@pytest.mark.parametrize("precision", ["float32", "reduced"])
def test_a_subclass_gets_one_row_of_logits_for_each_decision(tiny_config, precision):
    """Duels and padding add rows to the features."""
    run = InMemory(tiny_config, duels=8, precision=precision)
    rollout = run.collected()
    batch = whole(run, rollout, run.algorithm.targets(rollout))
    assert len(batch["context"]) > len(rollout)
    torch.testing.assert_close(run.algorithm.logits(batch), run.policy.logits(rollout.views), atol=0.02, rtol=0)
