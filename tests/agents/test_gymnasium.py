import copy
import pickle

import gymnasium
import gymnasium.wrappers.vector
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import user_agents
from hearts_env import HeartsError, IllegalMoveError
from helpers import refereed, suit_of

ID = "hearts_agents:Hearts-v0"


class Watcher(user_agents.Lowest):
    def __init__(self):
        self.seats = []

    def act(self, view):
        self.seats.append(view.seat)
        return super().act(view)


def play_episode(env, **reset):
    (_, info), total, done = env.reset(**reset), 0.0, False
    while not done:
        _, reward, done, _, info = env.step(np.flatnonzero(info["action_mask"])[-1])
        total += reward
    return total, info


@pytest.mark.filterwarnings("ignore:.*forfeited")
@pytest.mark.parametrize(
    "options", [{}, {"flat": True, "seat": 2, "opponents": "random"}, {"episode": "game", "rules": "classic:players=3"}]
)
def test_gymnasiums_own_checks(options):
    check_env(gymnasium.make(ID, **options).unwrapped)


@pytest.mark.parametrize("reward", ["penalty", "relative", "trick", lambda points, scores, done: -points])
def test_returns_are_the_referees(reward):
    env, seats = gymnasium.make(ID, opponents=["random", "shooter"], reward=reward, rules="omnibus"), set()
    for seed in range(40):
        total, info = play_episode(env, seed=seed)
        points = np.array(refereed(env.unwrapped._game()).score())
        assert total == pytest.approx((points.mean() if reward == "relative" else 0) - points[info["seat"]])
        assert info["hand_points"].tolist() == points.tolist()
        seats.add(info["seat"])
    assert seats == {0, 1, 2, 3}


def test_whole_games():
    env = gymnasium.make(ID, opponents="random", episode="game", reward="win", seat=1)
    outcomes = [play_episode(env, seed=seed) for seed in range(12)]
    for total, info in outcomes:
        won = info["scores"] == info["scores"].min()
        assert info["scores"].max() >= 100
        assert total == won[1] / won.sum()


def test_the_mask_is_in_all_three_places():
    env = gymnasium.make(ID, seat=0)
    observation, info = env.reset(options={"deal": [suit_of(letter) for letter in "CDHS"], "pass_direction": "hold"})
    for mask in (observation["action_mask"], info["action_mask"], env.unwrapped.action_masks()):
        assert np.flatnonzero(mask).tolist() == [0]


def test_an_illegal_card_forfeits_by_default_or_raises():
    env = gymnasium.make(ID)
    with pytest.warns(UserWarning, match="forfeited"):
        assert env.step(env.reset(seed=0)[1]["action_mask"].argmin())[1:4] == (-26, True, False)
    env = gymnasium.make(ID, on_illegal="raise")
    with pytest.raises(IllegalMoveError):
        env.step(env.reset(seed=0)[1]["action_mask"].argmin())


def test_the_pool_is_weighted_and_swappable():
    often, seldom, later = Watcher(), Watcher(), Watcher()
    env = gymnasium.make(ID, opponents={often: 3, seldom: 1}, seat=2)
    for seed in range(60):
        play_episode(env, seed=seed)
    assert len(often.seats) / (len(often.seats) + len(seldom.seats)) == pytest.approx(0.75, abs=0.1)
    before = len(often.seats)
    env.unwrapped.set_opponents(later)
    play_episode(env)
    assert (len(often.seats), set(later.seats)) == (before, {0, 1, 3})


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_go_on_alike(duplicate):
    env = gymnasium.make(ID, opponents=["random", "expert"]).unwrapped
    env.reset(seed=1)
    np.testing.assert_equal(play_episode(duplicate(env)), play_episode(env))


@pytest.mark.parametrize("options", [{"opponents": []}, {"opponents": {"duck": -1}}, {"opponents": 3}, {"seat": 4}])
def test_bad_options(options):
    with pytest.raises(HeartsError):
        gymnasium.make(ID, **options)


@pytest.mark.parametrize("mode", ["same_step", "next_step"])
@pytest.mark.parametrize("episode", ["hand", "game"])
def test_the_vector_env_steps_like_gymnasiums_own(mode, episode):
    options = {"opponents": "random", "episode": episode, "rules": "standard:target_score=20", "reward": "trick"}
    ours = gymnasium.make_vec(ID, 1, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(ID, 1, "sync", {"autoreset_mode": AutoresetMode[mode.upper()]}, **options)
    assert ours.metadata["autoreset_mode"] == theirs.metadata["autoreset_mode"]
    step, ends = ours.reset(seed=3), 0
    np.testing.assert_equal(step, theirs.reset(seed=3))
    for _ in range(150):
        actions = step[-1]["action_mask"].argmax(1)
        step, expected = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(*(list(result[-1].pop("final_obs", [])) for result in (step, expected)))
        np.testing.assert_equal(step, expected)
        ends += step[2].sum()
    assert ends > 2


def test_vector_returns_are_true_at_every_table():
    env = gymnasium.make_vec(ID, 50, opponents=["heuristic", "random"], reward="trick", dtype="int8")
    assert env.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
    (observation, _), totals, ends = env.reset(seed=0), np.zeros(50), 0
    for _ in range(70):
        assert env.observation_space.contains(observation)
        assert env.action_masks().any(1).all()
        observation, rewards, done, _, info = env.step(observation["action_mask"].argmax(1))
        totals += rewards
        for row in np.flatnonzero(done):
            assert totals[row] == -info["final_info"]["scores"][row, info["final_info"]["seat"][row]]
            totals[row], ends = 0, ends + 1
    assert ends >= 200


def first_hands(env, resets=3):
    return [env.reset()[0]["observation"][..., :52].tolist() for _ in range(resets)]


@pytest.mark.parametrize(
    "make", [lambda: gymnasium.make(ID), lambda: gymnasium.make_vec(ID, 2)], ids=["single", "vector"]
)
def test_np_random_governs_the_deals(make):
    first, second = make(), make()
    dealt = first_hands(first)
    assert second.reset(seed=first.np_random_seed)[0]["observation"][..., :52].tolist() == dealt[0]
    assert first_hands(second, 2) == dealt[1:]
    hands = []
    for env, seed in ((first, 5), (second, 5), (first, 6)):
        env.np_random = np.random.default_rng(seed)
        hands.append(first_hands(env))
    assert hands[0] == hands[1] != hands[2]


def assert_steps_alike(ours, theirs, step, steps):
    for _ in range(steps):
        actions = step[-1]["action_mask"].argmax(1)
        step, expected = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(*(list(result[-1].pop("final_obs", [])) for result in (step, expected)))
        np.testing.assert_equal(step[:4], expected[:4])
    return step


@pytest.mark.parametrize("mode", ["same_step", "next_step"])
@pytest.mark.parametrize("limit", [None, 5, 16])
def test_lists_of_seeds_and_step_limits_work_as_in_gymnasiums_own(mode, limit):
    options = {"opponents": ["duck", "expert"], "max_episode_steps": limit}
    ours = gymnasium.make_vec(ID, 3, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(ID, 3, "sync", {"autoreset_mode": AutoresetMode[mode.upper()]}, **options)
    for seeds in ([4, 9, 4], [None, 1, None]):
        np.testing.assert_equal(step := ours.reset(seed=seeds), theirs.reset(seed=seeds))
        assert_steps_alike(ours, theirs, step, 45)


def test_reset_mask_restarts_only_its_envs():
    ours = gymnasium.make_vec(ID, 3, autoreset_mode="disabled", opponents="duck")
    theirs = gymnasium.make_vec(ID, 3, "sync", {"autoreset_mode": AutoresetMode.DISABLED}, opponents="duck")
    step, _ = ours.reset(seed=[1, 2, 3]), theirs.reset(seed=[1, 2, 3])
    for seed in (None, 7):
        assert_steps_alike(ours, theirs, step, 4)
        step, expected = (
            env.reset(seed=seed, options={"reset_mask": np.array([True, False, True])}) for env in (ours, theirs)
        )
        np.testing.assert_equal(step[0], expected[0])
    with pytest.raises(HeartsError, match="env 1 is over"):
        assert_steps_alike(ours, theirs, step, 12)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_misspelt_option_names_the_nearest(make):
    with pytest.raises(HeartsError, match="Did you mean 'opponents'"):
        make(ID, oponents="duck")


SAME = lambda value: value  # noqa: E731
# Whether each stock wrapper gets the flat observation, and its arguments.
STOCK_WRAPPERS = {
    "TransformObservation": (True, [SAME]),
    "VectorizeTransformObservation": (False, [gymnasium.wrappers.FlattenObservation]),
    "FilterObservation": (False, [["observation"]]),
    "FlattenObservation": (False, []),
    "ReshapeObservation": (True, [(2, 293)]),
    "RescaleObservation": (True, [np.float32(-1), np.float32(1)]),
    "DtypeObservation": (True, [np.float64]),
    "NormalizeObservation": (True, []),
    "TransformAction": (True, [SAME]),
    "TransformReward": (True, [SAME]),
    "VectorizeTransformReward": (True, [gymnasium.wrappers.ClipReward]),
    "ClipReward": (True, [-5, 0]),
    "NormalizeReward": (True, []),
    "RecordEpisodeStatistics": (False, []),
    "DictInfoToList": (False, []),
}


@pytest.mark.parametrize("name", STOCK_WRAPPERS)
def test_the_stock_vector_wrappers_work_with_next_step_autoreset(name):
    flat, arguments = STOCK_WRAPPERS[name]
    inner = gymnasium.make_vec(ID, 4, autoreset_mode="next_step", flat=flat, on_illegal="raise")
    options = {"min_reward": -5} if name == "VectorizeTransformReward" else {}
    env, ends = getattr(gymnasium.wrappers.vector, name)(inner, *arguments, **options), 0
    env.reset(seed=0)
    for _ in range(36):
        observation, _, done, _, _ = env.step(inner.action_masks().argmax(1))
        assert name == "NormalizeObservation" or env.observation_space.contains(observation)
        ends += done.sum()
    assert ends == 8
