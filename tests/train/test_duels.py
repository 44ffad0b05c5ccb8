import numpy as np
import pytest
import torch

from hearts_agents import load
from hearts_agents.neural.agent import NetworkAgent
from hearts_env import Game, GameBatch, Rules
from hearts_env.seeds import new_streams
from hearts_train.algorithms.ppo import losses
from hearts_train.algorithms.ppo.losses import duel_loss
from hearts_train.selfplay.duels import draw_decisions, pick_pairs, play_duels
from hearts_train.selfplay.playing import LEARNER
from helpers import cards, rigged, suit_of
from in_memory import InMemory

RULES = Rules()


@pytest.fixture
def played(tiny_config):
    changes = {"league_share": 0.4, "league_agents": ["expert"], "league_snapshots": 0, "num_envs": 60}
    run = InMemory(tiny_config, **changes)
    lineup = run.league.draw(60, rng())
    return run, lineup, run.collected()


def rng():
    return np.random.default_rng(0)


def duels_of(played, count):
    run, lineup, rollout = played
    rows = draw_decisions(rollout.views, count, rng())
    return rows, play_duels(run.policy.for_playing(), rollout, rows, lineup, run.reward, new_streams(2, 1))


def is_trivial(game):
    return GameBatch.of([game]).views().trivial[0]


def test_margins_equal_those_of_playing_each_card_out_by_hand(played):
    run, lineup, rollout = played
    network, expert = NetworkAgent(run.policy, RULES), load("expert")

    def paid(row, card):
        game, seats = rollout.true_positions.game(row), lineup.seats[rollout.game[row]]
        seat = game.turn
        game.play(card)
        while not game.hand_over:
            if seats[game.turn] != LEARNER:
                game.play(expert.act(game.view()))
            else:
                game.play(min(game.legal) if is_trivial(game) else network.act(game.view()))
        return np.mean(game.hand_points) - game.hand_points[seat]

    rows, duels = duels_of(played, 30)
    expected = [paid(row, first) - paid(row, second) for row, (first, second) in zip(rows, duels.cards, strict=True)]
    assert duels.margins.tolist() == expected
    assert min(expected) < 0 < max(expected)


def test_the_draw_is_of_different_decisions_from_the_fourth_trick_on(played):
    views = played[2].views
    rows = draw_decisions(views, 100, rng())
    assert len(set(rows)) == 100
    assert views.play_count[rows].min() in range(12, 16)


def test_a_rival_is_never_equivalent_to_the_favourite():
    game = rigged(["2C", "3C 4C 5C 9C JC QC " + suit_of("D", "2345678")], "2C")
    logits = np.zeros((200, 52), np.float32)
    logits[:, cards("3C 4C")] = 10, 9
    favourites, rivals = pick_pairs(GameBatch.of([game] * 200).views(), logits, new_streams(0, 1)).T
    assert (set(favourites), set(rivals)) == (set(cards("3C")), set(cards("9C JC")))


def test_the_loss_prefers_the_higher_mean_to_the_more_frequent_winner():
    logits, margins = torch.zeros(2, requires_grad=True), torch.tensor([4.0, 4, 4, 4, -26])
    optimiser = torch.optim.SGD([logits], 0.1)
    for _ in range(200):
        optimiser.zero_grad()
        duel_loss(logits.expand(5, 2), torch.tensor([[0, 1]] * 5), margins).backward()
        optimiser.step()
    assert (logits[1] - logits[0]).item() == pytest.approx(4 * np.log(26 / 16), abs=1e-3)


def test_there_may_be_no_duel_or_fewer_than_steps(played, tiny_config):
    assert duels_of(played, 0)[1].margins.shape == (0,)
    run = InMemory(tiny_config, duels=1, minibatches=4)
    assert np.isfinite(run.update()["duel_loss"])


def test_duels_reach_the_policy(tiny_config, monkeypatch):
    runs = [InMemory(tiny_config, duels=64) for _ in range(2)]
    assert runs[0].update()["duel_loss"] > 0
    monkeypatch.setattr(losses, "duel_loss", lambda *_: torch.zeros(()))
    assert runs[1].update()["duel_loss"] == 0
    with_duels, without = (run.policy.network.logit.weight for run in runs)
    assert not torch.equal(with_duels, without)


@pytest.mark.parametrize("rules", ["standard", "omnibus", "standard:no_trick_bonus=true,players=5"])
def test_a_trivial_move_has_no_card_that_changes_the_points(rules):
    """Checked against every way to play the last two tricks."""

    def outcomes(game):
        return {game.hand_points} if game.hand_over else set().union(*after_each_card(game))

    def after_each_card(game):
        for card in game.legal:
            (branch := game.clone()).play(card)
            yield frozenset(outcomes(branch))

    found = 0
    for seed in range(60):
        game = Game(rules, seed=seed)
        while not game.hand_over:
            if len(game.legal) == len(game.hands[game.turn]) == 2 and is_trivial(game):
                assert len(set(after_each_card(game))) == 1
                found += 1
            game.play(game.legal[-1])
    assert found > 5
