import numpy as np
import pytest

import hearts_env
from hearts_env import BatchEnv, HeartsError, SeatTrajectories


def test_a_case_worked_out_by_hand():
    # One table of two seats. Seat 0 moves twice, seat 1 ends the episode, and the next has only begun.
    seats, done = [[0], [0], [1], [1], [0], [1]], [[False], [False], [True], [False], [False], [False]]
    rewards = np.array([[0, 0], [1, 0], [2, 5], [0, 0], [0, 3], [7, 7]], float)[:, None]
    paths = SeatTrajectories(seats, rewards, done)
    assert paths.reward.ravel().tolist() == [0, 3, 5, 3, 7, 7]
    assert paths.next_step.ravel().tolist() == [1, -1, -1, 5, -1, -1]
    assert paths.last.ravel().tolist() == [False, True, True, False, False, False]
    assert paths.complete.ravel().tolist() == [True] * 4 + [False] * 2
    np.testing.assert_equal(paths.returns(0.5).ravel(), [1.5, 3, 5, np.nan, np.nan, np.nan])
    # The errors are 0 + 2 - 1, 3 - 2, 5 - 3 and 3 + 6 - 4.
    assert paths.advantages(np.arange(1.0, 7)[:, None], gae_lambda=0.5).ravel().tolist() == [1.5, 1, 2, 5, 0, 0]


@pytest.mark.parametrize(
    ("episode", "reward", "players"), [("hand", "penalty", 4), ("hand", "trick", 5), ("game", "relative", 3)]
)
def test_each_seat_gets_what_pettingzoo_gives_it(episode, reward, players):
    options = {"rules": {"players": players, "target_score": 30}, "episode": episode, "reward": reward}
    batch, env = BatchEnv(2, seed=0, **options), hearts_env.env(**options)
    step, steps, expected, latest = batch.reset(), [], {}, {}
    env.reset(seed=0)
    for number in range(600):
        actions, mover = batch.sample_actions(), step.seat
        step = batch.step(actions)
        steps.append((mover, step.rewards, step.done))
        if env.agent_selection in latest:
            expected[latest[env.agent_selection]] = env.last()[1], number
        latest[env.agent_selection] = number
        env.step(actions[0])
        if step.done[0]:
            for agent in env.agent_iter():
                expected[latest.pop(agent)] = env.last()[1], -1
                env.step(None)
            env.reset()
    paths = SeatTrajectories(*map(np.stack, zip(*steps, strict=True)))
    assert np.flatnonzero(paths.complete[:, 0]).tolist() == sorted(expected)
    for number, (paid, following) in expected.items():
        assert (paths.reward[number, 0], paths.next_step[number, 0]) == (pytest.approx(paid, abs=1e-4), following)
    values = np.random.default_rng(0).normal(size=(600, 2))
    assert paths.finished.sum() > 600
    assert (paths.advantages(values, 1) + values)[paths.finished] == pytest.approx(
        paths.returns()[paths.finished], abs=1e-3
    )


def test_letting_one_agent_play_every_seat_loses_most_of_the_points():
    """The pattern of PettingZoo's SB3 tutorial: each step returns the mover's reward, and the hand's end resets."""
    batch = BatchEnv(2000, seed=0, rules="standard:pass_cycle=left")
    step, received, paid = batch.reset(), 0.0, 0.0
    for _ in range(64):
        mover, step = step.seat, batch.step(batch.sample_actions())
        received, paid = received + step.rewards[np.arange(2000), mover].sum(), paid + step.rewards.sum()
    assert received / paid == pytest.approx(0.21, abs=0.01)


def test_bad_shapes():
    for seats, rewards, done in [
        ([0], [[0, 0]], [False]),
        ([[2]], [[[0, 0]]], [[False]]),
        ([[0]], [[[0, 0]]], [False]),
    ]:
        with pytest.raises(HeartsError):
            SeatTrajectories(seats, rewards, done)
