import random

import numpy as np
import pytest

from hearts_agents import load
from hearts_env import Game, GameBatch, Rules
from hearts_env.engine.state import HAND, PASSED, TURN
from hearts_train.algorithms.ppo.critic import as_last_to_pass
from hearts_train.algorithms.ppo.foresight import PROSPECT_FEATURES, expert_outcomes, write_prospects
from helpers import random_position, rigged, suit_of


def played_hand(rules, seed):
    """The games before each move of a hand that the expert plays with some noise, and the finished game."""
    game, agent, before = Game(rules, seed), load("expert:noise=0.3", seed), []
    while not game.hand_over:
        before.append(game.clone())
        game.play(agent.act(game.view()))
    return before, game


@pytest.mark.parametrize("rules", ["standard", "omnibus:players=3", "strict:players=5"])
@pytest.mark.slow
def test_outcomes_are_what_the_expert_would_reach_from_each_state(rules):
    hands, expert = [played_hand(rules, seed)[0] for seed in range(2)], load("expert")
    games = [game for pair in zip(*hands, strict=True) for game in pair]
    outcomes = expert_outcomes(np.array([game._state for game in games]), np.arange(len(games)) % 2)
    for game, outcome in zip(games, outcomes, strict=True):
        turn = game.turn
        while not game.hand_over:
            game.play(expert.act(game.view()))
        points = np.roll(game.hand_points, -turn)
        assert outcome[:, 0] * 8 == pytest.approx(points - points.mean(), abs=1e-4)
        assert outcome[:, 2].sum() == 1


def test_a_passer_is_judged_with_the_others_passes_made_and_its_own_still_open():
    before, finished = played_hand("standard", 0)
    states, row = np.array([game._state for game in before]), np.zeros(len(before), np.int64)
    judged = as_last_to_pass(GameBatch.of(before), GameBatch.of([finished]), row)
    np.testing.assert_equal(judged[12:], states[12:])
    for move, state in enumerate(judged[:12]):
        for seat in range(4):
            expected = states[move] if seat == state[TURN] else finished._state
            assert state[PASSED + seat] == expected[PASSED + seat]
            assert state[HAND + seat] | state[PASSED + seat] == states[0, HAND + seat]
    # The play-out keeps those passes: with seat 0's last card the expert's too, it reaches the real first trick.
    last = before[2].clone()
    last.play(load("expert").act(last.view()))
    for seat in range(1, 4):
        for card in finished.view(seat).passed:
            last.play(card)
    from_the_pass = expert_outcomes(judged[2:3], row[:1])[0]
    np.testing.assert_equal(np.roll(from_the_pass, -last.turn, 0), expert_outcomes(last._state[None], row[:1])[0])


def prospects(game, seat):
    out = np.full(PROSPECT_FEATURES + 2, 7, np.float32)
    assert write_prospects(game._state, seat, out, 1) == 1 + PROSPECT_FEATURES
    assert out[0] == out[-1] == 7
    return out[1:33].reshape(4, 8).astype(int), out[33:-1].astype(int)


def test_prospects_of_a_known_deal():
    # Seat 0 has the top hearts and a lone A♣; seat 1 has Q♠ and no club.
    hands = ["AC " + suit_of("H", "3456789TJQKA"), "QS 2H " + suit_of("D", "23456789TJQ"), "2C 3C 4C", "5C 6C 7C"]
    game = rigged(hands)
    suits, whole = prospects(game, 0)
    # No loser; must win the first round, on which someone discards.
    assert suits[0].tolist() == [0, 0, 1, 0, 1, 0, 1, 1]
    assert whole[9] == 1  # trapped: it must win clubs, which Q♠'s holder lacks
    assert whole[17:24].tolist() == [1] * 7  # a certain moon
    suits, whole = prospects(game, 1)
    assert suits[2, :5].tolist() == [1, 0, 0, 0, 0]  # 2♥ loses, and never has to win
    assert (whole[22], whole[24:28].sum(), whole[28:31].sum()) == (0, 4, 3)  # a bare Q♠, and a void


@pytest.mark.parametrize("players", [3, 4, 5])
def test_one_seat_is_expected_to_win_an_open_trick(players):
    rng = random.Random(players)
    for _ in range(100):
        game = random_position(rng, Rules(players=players))
        expected = [prospects(game, seat)[1][34] for seat in range(players)]
        trick = list(game.view().trick)
        assert sum(expected) == (0 < len(trick) < players)
        while 0 < len(trick) < players:
            trick.append((game.turn, game.legal[0]))
            game.play(game.legal[0])
        if sum(expected):
            assert expected[max((card, seat) for seat, card in trick if card // 13 == trick[0][1] // 13)[1]]
