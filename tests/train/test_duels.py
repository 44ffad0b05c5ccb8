import numpy as np
import pytest
import torch
from hearts_agents.choices import is_formality
from hearts_env.engine.table import HAND_OVER, LEGAL, PHASE, PLAY_COUNT, TURN
from hearts_train.duels import draw_decisions, duel_loss, pick_pairs, play_duels
from hearts_train.ranks import Ranks

from hearts_agents import load
from hearts_agents.neural.agent import NetworkAgent
from hearts_env import Game, Rules
from hearts_env.engine.dealing import dealt_tables
from hearts_env.engine.hidden import concealed
from hearts_env.engine.moves import move
from hearts_env.engine.rng import new_streams
from hearts_env.engine.scoring import settle
from hearts_env.view import view_of
from hearts_train.rollout import LEARNER, play_hands
from hearts_train.starting import new_run
from helpers import cards, rigged, suit_of

RULES = Rules()


@pytest.fixture
def played(tiny_config):
    changes = {"league_share": 0.4, "league_agents": ["expert"], "league_snapshots": 0}
    run = new_run(tiny_config.updated(changes), Ranks(torch.device("cpu")))
    tables, seating = dealt_tables(RULES, new_streams(0, 60), np.arange(60)), run.league.seat(60, rng())
    return run, seating, play_hands(run.learner.policy, tables, seating, run.league.players, RULES, new_streams(1, 1))


def rng():
    return np.random.default_rng(0)


def duels_of(played, count):
    run, seating, decisions = played
    rows, learner = draw_decisions(decisions.states, count, rng()), run.learner
    stream = new_streams(2, 1)
    return rows, play_duels(
        learner.policy, decisions, rows, seating, run.league.players, RULES, stream, learner.rewards
    )


def test_margins_equal_those_of_playing_each_card_out_by_hand(played):
    run, seating, decisions = played
    network, expert = NetworkAgent(run.learner.policy, RULES), load("expert")

    def paid(row, card):
        table, seats = decisions.states[row].copy(), seating[decisions.table[row]]
        seat = table[TURN]
        move(table, card)
        while table[PHASE] != HAND_OVER:
            view = view_of(table, RULES, int(table[TURN]))
            if seats[view.seat] != LEARNER:
                move(table, expert.act(view))
            else:
                move(table, min(view.legal) if is_formality(table) else network.act(view))
        points = settle(table[None])[0][0]
        return points.mean() - points[seat]

    rows, duels = duels_of(played, 30)
    expected = [paid(row, first) - paid(row, second) for row, (first, second) in zip(rows, duels.cards, strict=True)]
    assert duels.margins.tolist() == expected
    assert min(expected) < 0 < max(expected)


def test_the_draw_does_not_depend_on_hidden_cards(played):
    states = played[2].states
    rows = draw_decisions(states, 100, rng())
    assert len(set(rows)) == 100
    assert states[rows, PLAY_COUNT].min() >= 12
    assert rows.tolist() == draw_decisions(concealed(states, np.arange(len(states))), 100, rng()).tolist()


def test_a_rival_never_plays_like_the_favourite():
    state = rigged(["2C", "3C 4C 5C 9C JC QC " + suit_of("D", "2345678")], "2C").table
    logits = np.zeros((200, 52), np.float32)
    logits[:, cards("3C 4C")] = 10, 9
    states = np.tile(state, (200, 1))
    favourites, rivals = pick_pairs(states, logits, new_streams(0, 1)).T
    assert (set(favourites), set(rivals)) == (set(cards("3C")), set(cards("9C JC")))
    assert (states[:, LEGAL] == state[LEGAL]).all()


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
    run = new_run(tiny_config.updated({"duels": 1, "minibatches": 4}), Ranks(torch.device("cpu")))
    assert np.isfinite(run.update()["duel_loss"])


def test_duels_reach_the_policy(tiny_config):
    runs = [new_run(tiny_config.updated({"duels": 64}), Ranks(torch.device("cpu"))) for _ in range(2)]
    runs[1].learner._duel_loss = lambda duels, batch: torch.zeros(())
    assert [run.update()["duel_loss"] > 0 for run in runs] == [True, False]
    with_duels, without = (run.learner.policy.network.logit.weight for run in runs)
    assert not torch.equal(with_duels, without)


@pytest.mark.parametrize("rules", ["standard", "omnibus", "standard:no_trick_bonus=true,players=5"])
def test_a_formality_has_no_card_that_changes_the_points(rules):
    """Checked against every way to play the last two tricks."""

    def outcomes(table):
        if table[PHASE] == HAND_OVER:
            return {tuple(settle(table[None])[0][0])}
        return set().union(*after_each_card(table))

    def after_each_card(table):
        for card in np.flatnonzero(table[LEGAL] >> np.arange(52) & 1):
            move(branch := table.copy(), card)
            yield frozenset(outcomes(branch))

    found = 0
    for seed in range(60):
        game = Game(rules, seed=seed)
        while not game.hand_over:
            if len(game.legal) == len(game.hands[game.turn]) == 2 and is_formality(game.table):
                assert len(set(after_each_card(game.table))) == 1
                found += 1
            game.play(game.legal[-1])
    assert found > 5
