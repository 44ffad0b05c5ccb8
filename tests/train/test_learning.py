import numpy as np
import pytest
import torch

import user_agents
from hearts_agents import evaluate, load
from hearts_agents.neural.features import FeatureWriter, belief_slots
from hearts_agents.neural.inputs import arrays_of, inputs_from, on_device
from hearts_agents.neural.spec import NetworkSpec
from hearts_env import Encoding, Game, GameBatch
from hearts_train import Config, train
from hearts_train.algorithms.ppo.advantages import NOT_PASSING, advantages_of, lambda_returns
from hearts_train.algorithms.ppo.beliefs import NOT_HIDDEN, hidden_holders
from hearts_train.algorithms.soap import Soap
from hearts_train.selfplay.playing import LEARNER
from helpers import cards, rigged, suit_of
from in_memory import CPU, InMemory


def test_advantages_equal_values_worked_out_by_hand():
    # At game 0, seat 0 acts twice in a row and then seat 1; a decision of game 1 falls in between.
    game, seat = np.array([0, 1, 0, 0]), np.array([0, 1, 0, 1])
    values = np.array([[1, -1], [5, 6], [2, -2], [4, -4]], np.float32)
    rewards = np.array([[8, -8], [-3, 3]], np.float32)
    returns = lambda_returns(game, values, rewards, 0.5)
    # Last: 8. Before it: (4 + 8) / 2 = 6. First: (2 + 6) / 2 = 4.
    assert returns.tolist() == [[4, -4], [-3, 3], [6, -6], [8, -8]]
    assert advantages_of(seat, values, returns).tolist() == [3, -3, 4, -4]
    assert lambda_returns(game, values, rewards, 1.0).tolist() == rewards[game].tolist()
    assert lambda_returns(game, values, rewards, 0.0)[:, 0].tolist() == [2, -3, 4, 8]


def test_each_seats_pass_leads_straight_to_the_play():
    # Seat 0 passes twice, seat 1 once, and then come two plays.
    game, passer = np.zeros(5, np.int64), np.array([0, 0, 1, NOT_PASSING, NOT_PASSING])
    values = np.array([[1, -1], [2, -2], [100, -100], [0, 0], [4, -4]], np.float32)
    returns = lambda_returns(game, values, np.array([[8, -8]], np.float32), 0.5, passer)
    # The play: 8, then (4 + 8) / 2 = 6. Each last pass: (0 + 6) / 2 = 3. Seat 0's first: (2 + 3) / 2.
    assert returns[:, 0].tolist() == [2.5, 3, 3, 6, 8]


def views_of(game):
    return GameBatch.of([game]).views()


def higher_equivalents(views):
    return views.legal & ~views.distinct()


@pytest.mark.parametrize("name", ["cards", "clues"])
def test_the_policy_gets_its_observation_and_no_hidden_card(name):
    game = Game(seed=0, scores=[3, 50, 90, 20])
    encoding, writer = Encoding(name), FeatureWriter(NetworkSpec(4, True, observation=name), game.rules)
    while not game.hand_over:
        (tensors,) = on_device([arrays_of(writer(views_of(game)))], CPU)
        inputs, observation = inputs_from(tensors, writer.sizes), encoding(game.view())
        split = encoding.slices["cards"].start
        assert torch.cat([inputs.context, inputs.scores], 1)[0].tolist() == observation[:split].tolist()
        assert inputs.cards.tolist() == observation[split:].reshape(52, -1)[list(game.legal)].tolist()
        game.play(game.legal[-1])


def test_belief_targets_name_the_holder_of_each_hidden_card():
    game = Game(seed=1)
    for _ in range(33):
        game.play(game.legal[0])
    (holders,), (slots,) = hidden_holders(GameBatch.of([game])), belief_slots(views_of(game))
    for place in range(3):
        assert {holders[slots[card]] for card in game.hands[(game.turn + place + 1) % 4]} == {place}
    assert (holders != NOT_HIDDEN).sum() == (slots >= 0).sum() == sum(map(len, game.hands)) - len(game.view().hand)


def test_only_the_learners_real_choices_are_trained_on(tiny_config):
    run = InMemory(tiny_config, league_share=0.5, num_envs=2000)
    lineup = run.league.draw(2000, np.random.default_rng(0))
    assert (lineup.seats != LEARNER).mean() == pytest.approx(0.5, abs=0.02)
    assert (lineup.seats == LEARNER).any(1).all()
    rollout = run.collected()
    assert (lineup.seats[rollout.game, rollout.views.seat] == LEARNER).all()
    assert rollout.views.distinct().sum(1).min() == 2
    assert rollout.views.legal[np.arange(len(rollout)), rollout.cards].all()


def test_neighbours_are_equivalent_in_play_but_not_in_a_pass():
    hands = ["2C", "3C 4C 5C 9C JC QC " + suit_of("D", "2345678")]
    assert np.flatnonzero(higher_equivalents(views_of(rigged(hands, "2C")))).tolist() == cards("4C 5C QC")
    assert not higher_equivalents(views_of(rigged(hands[::-1], direction="left"))).any()


def trained(config, updates):
    run = InMemory(config, num_envs=64, network_options={})
    return run, [run.update() for _ in range(updates)]


@pytest.mark.slow
def test_the_penalty_moves_the_policy_to_the_lowest_of_equivalent_cards(tiny_config):
    view = views_of(rigged(["2C", "3C 4C 5C 9C JC QC " + suit_of("D", "2345678")], "2C"))
    shares = []
    for penalty in (0, 100):
        policy = trained(tiny_config.updated({"equivalent_card_penalty": penalty, "minibatches": 8}), 15)[0].policy
        shares.append(policy.logits(view).softmax(1).detach().numpy()[0] @ higher_equivalents(view)[0])
    assert shares[1] < 0.1 < 0.3 < shares[0]


@pytest.mark.slow
@pytest.mark.parametrize("teacher", ["champion", "expert", "user_agents:Lowest"])
def test_a_pupil_of_another_kind_learns_its_teachers_cards(tiny_config, teacher):
    _, metrics = trained(tiny_config.updated({"teacher": teacher, "network": "gated", "minibatches": 4}), 30)
    assert metrics[-1]["teacher_kl"] < 0.7 * metrics[0]["teacher_kl"]


def test_a_teacher_of_your_own_gets_no_two_views_of_a_deal_in_one_call(tiny_config):
    run, calls = InMemory(tiny_config, teacher="user_agents:Lowest", num_envs=8), []
    rollout = run.collected()
    game_of = {repr(view): game for view, game in zip(rollout.views, rollout.game, strict=True)}

    class Spy(user_agents.Lowest):
        def act_batch(self, views):
            calls.append([game_of[repr(view)] for view in views])
            return views.legal.argmax(1)

    run.algorithm.teacher = load(Spy())
    run.algorithm.update(rollout, 0.0, np.random.default_rng(0))
    assert max(map(len, calls)) > 1
    assert all(len(set(games)) == len(games) for games in calls)


def test_the_league_favours_opponents_that_beat_the_learner(tiny_config):
    run = InMemory(tiny_config, league_share=0.5, league_agents=["random", "expert"], league_snapshots=0)
    for _ in range(12):
        run.update()
    random_share, expert_share = run.league.weights()
    assert expert_share > 0.8
    assert random_share >= 0.1


def test_soap_is_torchs_adam_on_vectors():
    ours, theirs = (torch.ones(3, requires_grad=True) for _ in range(2))
    optimisers = Soap([ours], 0.1, 0.05), torch.optim.AdamW([theirs], 0.1, (0.9, 0.99), weight_decay=0.05)
    for gradient in torch.randn(50, 3, generator=torch.Generator().manual_seed(0)):
        ours.grad = theirs.grad = gradient
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(ours, theirs)


def test_soap_is_torchs_adam_in_the_eigenbasis_of_a_matrixs_gradients():
    gradients = torch.randn(60, 4, 6, generator=torch.Generator().manual_seed(0))
    matrix = torch.zeros(4, 6, requires_grad=True)
    soap = Soap([matrix], 0.1)
    for gradient in gradients[:40]:  # the last of these refreshes the bases
        matrix.grad = gradient
        soap.step()
    state = soap.state[matrix]
    left, right = state["left"], state["right"]
    for basis, sides in ((left, gradients[:40]), (right, gradients[:40].mT)):
        covariance = sum(0.99 ** (39 - step) * side @ side.T for step, side in enumerate(sides))
        torch.testing.assert_close(
            basis.T @ covariance @ basis, torch.linalg.eigvalsh(covariance).diag(), atol=1e-2, rtol=0
        )
    rotated = (left.T @ matrix @ right).detach().requires_grad_()
    adam = torch.optim.Adam([rotated], 0.1, (0.9, 0.99))
    adam.state[rotated] = {
        "step": torch.tensor(40.0),
        "exp_avg": state["mean"].clone(),
        "exp_avg_sq": state["square"].clone(),
    }
    for gradient in gradients[40:]:
        matrix.grad, rotated.grad = gradient, left.T @ gradient @ right
        soap.step()
        adam.step()
    torch.testing.assert_close(matrix, left @ rotated @ right.T, atol=1e-4, rtol=0)


def test_a_short_run_beats_random(tmp_path):
    train(Config(hands=3072, num_envs=128, minibatches=4, threads=1, eval_opponents=(), milestones=1), tmp_path)
    assert evaluate(load(tmp_path), "random", deals=100).results[0].margin_ci[0] > 3
