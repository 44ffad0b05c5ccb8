import numpy as np
import pytest

import hearts_env
from hearts_env import BatchEnv, GameBatch
from hearts_env.envs.rewards import Reward


@pytest.mark.parametrize("hands", [1, 4, 7])
def test_a_batched_reward_pays_the_rows_that_are_done_whatever_their_number(hands):
    games = GameBatch(hands, seed=0, scores=[[99 * (row % 2 == 0)] * 4 for row in range(hands)])
    while not games.hand_over.all():
        games.play(games.legal.argmax(1))
    reward = Reward(games.rules, "game", hearts_env.batched(lambda points, scores, done: done * scores))
    expected = [scores if row % 2 == 0 else [0] * 4 for row, scores in enumerate(games.scores.tolist())]
    assert reward.of_hands(games).tolist() == expected


def total_of_a_loser(env, choose):
    """Seat 0's return from 90 points down, when it plays by `choose` and the others play their lowest card."""
    env.reset(seed=3, options={"scores": [90, 0, 0, 0]})
    total = 0
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        total += reward * (agent == "player_0")
        legal = np.flatnonzero(observation["action_mask"])
        env.step(None if terminated or truncated else (choose if agent == "player_0" else min)(legal))
    return total


def test_whole_games_pay_for_winning_by_default():
    assert {total_of_a_loser(hearts_env.env(episode="game"), choose) for choose in (min, max)} == {0}
    assert total_of_a_loser(hearts_env.env(episode="game", reward="penalty"), max) < 0
    batch = BatchEnv(8, "standard:target_score=20", seed=0, episode="game")
    batch.reset()
    steps = [batch.step(batch.sample_actions()) for _ in range(400)]
    assert sum(step.done.sum() for step in steps) > 8
    assert all(step.rewards.sum(1) == pytest.approx(step.done.astype(float)) for step in steps)
