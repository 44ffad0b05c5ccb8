import pickle
import random
import types

import numpy as np
import pytest

import hearts_env
from hearts_env import BatchEnv, HeartsError, IllegalMoveError
from hearts_env.observations import ENCODINGS
from hearts_env.threads import SharedWork
from helpers import random_rules


def run(batch, steps=150):
    return [batch.reset()] + [batch.step(batch.sample_actions()) for _ in range(steps)]


def doubled(points, scores, done):
    return 2.0 * points + done * scores


@pytest.mark.parametrize(
    ("episode", "reward"),
    [("hand", "penalty"), ("hand", "trick"), ("game", "relative"), ("game", "win"), ("game", doubled)],
)
@pytest.mark.parametrize("observation", ENCODINGS)
def test_a_table_of_the_batch_is_the_aec_env(episode, reward, observation):
    options = {"episode": episode, "reward": reward, "observation": observation}
    rules = random_rules(random.Random(episode + observation), target_score=12, tie="share")
    batch, env = BatchEnv(3, rules, seed=4, **options), hearts_env.env(rules, **options)
    step, episodes = batch.reset(), 0
    env.reset(seed=4)
    while episodes < 3:
        assert env.agent_selection == f"player_{step.seat[0]}"
        assert env.unwrapped.view(env.agent_selection) == batch.view(0)
        np.testing.assert_equal(env.last()[0], {"observation": step.observation[0], "action_mask": step.action_mask[0]})
        actions = batch.sample_actions()
        step = batch.step(actions)
        env.step(actions[0])
        assert list(env.rewards.values()) == pytest.approx(step.rewards[0], abs=1e-5)
        assert env.terminations["player_0"] == step.done[0]
        if step.done[0]:
            env.reset()
            episodes += 1


def test_results_depend_on_the_seed_but_not_on_threads_or_dtype(monkeypatch):
    monkeypatch.setattr("hearts_env.threads._WORTH_A_THREAD", 0)
    alone = run(BatchEnv(37, seed=1))
    np.testing.assert_equal(run(BatchEnv(37, seed=1, threads=3)), alone)
    np.testing.assert_equal(run(BatchEnv(37, seed=1, dtype="int8", threads=64)), alone)
    assert (run(BatchEnv(37, seed=2))[-1].observation != alone[-1].observation).any()


@pytest.mark.parametrize("observation", ["history", "cards"])
def test_int8_holds_the_same_values(observation):
    np.testing.assert_equal(
        *(run(BatchEnv(3, seed=1, dtype=d, observation=observation), 70) for d in ("int8", "float32"))
    )


def test_sampled_actions_are_uniform_over_the_legal_cards():
    batch = BatchEnv(1, seed=0)
    mask = batch.reset().action_mask[0]
    counts = np.bincount([batch.sample_actions()[0] for _ in range(13_000)], minlength=52)
    assert np.abs(counts - 1000 * mask.astype(int)).max() < 120


def test_a_pickled_batch_goes_on_alike():
    batch = BatchEnv(5, seed=0, threads=2)
    run(batch, 30)
    copied = pickle.loads(pickle.dumps(batch))
    for _ in range(80):
        np.testing.assert_equal(copied.step(copied.sample_actions()), batch.step(batch.sample_actions()))


def test_one_bad_action_moves_no_table():
    batch = BatchEnv(4, seed=0)
    step = batch.reset()
    good, before = batch.sample_actions(), batch.state()
    for last, error in [(step.action_mask[3].argmin(), IllegalMoveError), (52, HeartsError), (-1, HeartsError)]:
        with pytest.raises(error, match="table 3"):
            batch.step([*good[:3], last])
    for actions in (good[:3], good * 1.0, good[None], None):
        with pytest.raises(HeartsError, match="4 integers"):
            batch.step(actions)
    np.testing.assert_equal(batch.state(), before)


def test_a_forfeit_ends_only_its_table():
    batch = BatchEnv(3, seed=0, on_illegal="forfeit")
    step, actions = batch.reset(), batch.sample_actions()
    actions[1] = step.action_mask[1].argmin()
    with pytest.warns(UserWarning, match="table 1"):
        step = batch.step(actions)
    assert step.done.tolist() == [False, True, False]
    assert step.rewards.tolist() == [[0] * 4, [-26, 0, 0, 0], [0] * 4]
    assert batch.view(1).passed == ()


@pytest.mark.parametrize(
    "options", [{"tables": 0}, {"tables": 10**12}, {"dtype": "float64"}, {"threads": 0}, {"seed": 1.5}]
)
def test_bad_options(options):
    with pytest.raises(HeartsError, match=next(iter(options))):
        BatchEnv(**{"tables": 2, **options})


def test_stepping_before_reset():
    with pytest.raises(HeartsError, match="reset"):
        BatchEnv(2).step([0, 0])


def test_large_batches_give_the_same_steps_on_threads(monkeypatch):
    monkeypatch.setattr("hearts_env.threads._WORTH_A_THREAD", 0)
    whole, shared = BatchEnv(3701, seed=1, dtype="int8"), BatchEnv(3701, seed=1, threads=3)
    whole.reset(), shared.reset()
    for _ in range(10):
        step = shared.step(shared.sample_actions())
        np.testing.assert_equal(step, whole.step(whole.sample_actions()))
        np.testing.assert_equal(step.observation, whole.views().encode("compact"))


@pytest.mark.parametrize(
    ("alone", "shared", "threads_used"), [(1e-3, 6e-4, True), (1e-3, 1.1e-3, False), (1e-5, 1e-6, False)]
)
def test_threads_are_used_only_where_they_pay(monkeypatch, alone, shared, threads_used):
    clock, shares, work = [0.0], [], SharedWork(100, 2)
    monkeypatch.setattr("hearts_env.threads.time", types.SimpleNamespace(perf_counter=lambda: clock[0]))

    def job(rows):
        if rows.start == 0:
            shares.append(rows.stop < 100)
            clock[0] += shared if shares[-1] else alone

    for _ in range(20):
        work(job)
    assert shares[10:] == [threads_used] * 10
