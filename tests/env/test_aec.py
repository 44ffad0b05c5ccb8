import copy
import pickle
import random

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, render_test, seed_test

import hearts_env
from hearts_env import HeartsError, IllegalMoveError, Rules
from helpers import random_rules, suit_of
from referee import Referee, winners

EPISODES_AND_REWARDS = [(e, r) for e in ("hand", "game") for r in ("penalty", "relative", "trick")] + [("game", "win")]
# PettingZoo's advice for envs that are not on its own list of board games.
pytestmark = pytest.mark.filterwarnings("ignore:Observation (is not a NumPy|space for each)", "ignore:Action mask")


def legal_cards(env):
    return np.flatnonzero(env.observe(env.agent_selection)["action_mask"])


def play_out(env, rng):
    """The sums of `last()` and of `rewards`, and the referee's scores for each hand."""
    from_last, from_rewards = dict.fromkeys(env.possible_agents, 0.0), dict.fromkeys(env.possible_agents, 0.0)
    referee, hands = None, []
    for agent in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last()
        from_last[agent] += reward
        if terminated or truncated:
            assert all(env.terminations.values()) or all(env.truncations.values())
            env.step(None)
        else:
            game = env.unwrapped.game
            referee = referee or Referee(game.rules, game.hands, game.pass_direction)
            card = rng.choice(legal_cards(env))
            referee.play(card)
            env.step(card)
            if referee.over:
                hands.append(referee.score())
                assert env.infos[agent]["hand_points"].tolist() == referee.score()
                referee = None
        for paid, reward in env.rewards.items():
            from_rewards[paid] += reward
    return list(from_last.values()), list(from_rewards.values()), hands


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"observation": "history", "rules": "classic:players=3", "reward": "trick"},
        {"observation": "cards", "rules": "omnibus:players=5", "episode": "game", "reward": "win"},
    ],
)
def test_pettingzoos_own_checks(options):
    api_test(hearts_env.env(**options), num_cycles=300)
    api_test(hearts_env.raw_env(**options), num_cycles=100)
    seed_test(lambda: hearts_env.env(**options), num_cycles=100)


def test_pettingzoos_render_check():
    render_test(hearts_env.env)


def test_renders_show_the_table(capsys):
    env = hearts_env.env(render_mode="human")
    env.reset(seed=0, options={"deal": [suit_of(letter) for letter in "CDHS"], "pass_direction": "hold"})
    before = env.render("rgb_array")
    env.step(0)
    assert "Trick: seat 0 2♣" in capsys.readouterr().out
    assert "Q♠ K♠ A♠" in env.render("ansi")
    assert before.shape == env.render("rgb_array").shape
    assert (before != env.render("rgb_array")).any()


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
def test_registration():
    assert pettingzoo.make("aec", "hearts_env/hearts-v0", rules="omnibus").unwrapped.rules.jack_bonus


@pytest.mark.parametrize(("episode", "reward"), EPISODES_AND_REWARDS)
def test_rewards_sum_to_the_true_score(episode, reward):
    rng = random.Random(episode + reward)
    for seed in range(25):
        rules = random_rules(rng, target_score=20)
        env = hearts_env.env(rules, episode, reward)
        env.reset(seed=seed)
        from_last, from_rewards, hands = play_out(env, rng)
        totals = np.sum(hands, axis=0)
        expected = totals.mean() - totals if reward == "relative" else -totals
        if reward == "win":
            won = np.isin(range(rules.players), winners(rules, totals.tolist()))
            expected = won / won.sum()
        assert from_last == pytest.approx(expected)
        assert from_rewards == pytest.approx(expected)


def test_trick_rewards_come_with_the_trick_and_a_moon_is_corrected():
    env = hearts_env.env(reward="trick")
    env.reset(options={"deal": [suit_of(letter) for letter in "CDHS"], "pass_direction": "hold"})
    paid = []
    for _ in range(52):
        env.step(legal_cards(env)[0])
        paid.append(list(env.rewards.values()))
    assert paid[:4] == [[0, 0, 0, 0]] * 3 + [[-1, 0, 0, 0]]
    assert paid[-1] == [25, -26, -26, -26]


def test_a_users_reward_function():
    env = hearts_env.env("standard:target_score=20", "game", lambda points, scores, done: scores * done + 2 * points)
    env.reset(seed=0)
    from_last, _, hands = play_out(env, random.Random(0))
    assert from_last == (3 * np.sum(hands, axis=0)).tolist()


def test_a_game_that_cannot_end_is_truncated_at_the_hand_limit():
    rules = Rules(target_score=1, moon="subtract", pass_cycle=("hold",))
    env = hearts_env.raw_env(rules, "game", "win")
    env.reset(seed=0, options={"scores": [-(10**6)] * 4})
    moves = 0
    while not env.truncations["player_0"]:
        env.step(legal_cards(env)[0])
        moves += 1
    assert moves == 52 * rules.hand_limit == 52 * 201
    assert not any(env.terminations.values())
    assert not any(env.rewards.values())


def test_observations_and_infos_at_any_time():
    env = hearts_env.env("standard:target_score=15", "game")
    env.reset(seed=0)
    shapes = {key: (value.shape, value.dtype) for key, value in env.infos["player_0"].items()}
    for on_turn in env.agent_iter():
        over = env.terminations[on_turn]
        for agent in env.possible_agents:
            first, second = env.observe(agent), env.observe(agent)
            assert env.observation_space(agent).contains(first)
            assert first["action_mask"].dtype == np.int8
            assert first["action_mask"].any() == (agent == on_turn and not over)
            assert not any(np.shares_memory(first[key], second[key]) for key in first)
            if agent in env.agents:
                assert {key: (value.shape, value.dtype) for key, value in env.infos[agent].items()} == shapes
                np.testing.assert_equal(env.infos[agent]["action_mask"], first["action_mask"])
        env.step(None if over else legal_cards(env)[0])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_keep_the_game_in_progress_and_its_future_deals(duplicate):
    env = hearts_env.env("omnibus:target_score=30", "game", "trick")
    env.reset(seed=5)
    for _ in range(64):
        env.step(legal_cards(env)[0])
    twin = duplicate(env)
    assert play_out(twin, random.Random(0)) == play_out(env, random.Random(0))


def test_resets_follow_the_pass_cycle_and_a_seed_restarts_it():
    env, directions, hands = hearts_env.env("strict"), [], []
    for seed in (1, None, None, None, None, None, 1):
        env.reset(seed=seed, options={"someone_elses_key": 1})
        directions.append(env.unwrapped.view("player_0").pass_direction)
        hands.append(env.unwrapped.view("player_0").hand)
    assert directions == ["left", "across", "right", "hold", "left", "across", "left"]
    assert hands[0] == hands[-1]
    assert len(set(hands)) == 6


def test_no_global_random_state_is_touched():
    before = random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    env = hearts_env.env()
    env.reset()
    play_out(env, random.Random(0))
    assert before == (random.getstate(), pickle.dumps(np.random.get_state()))  # noqa: NPY002


@pytest.mark.parametrize("wrap", [np.int8, np.uint64, np.int64, np.array])
def test_numpy_integers_are_accepted(wrap):
    env = hearts_env.env()
    env.reset(seed=wrap(3))
    card = legal_cards(env)[-1]
    env.step(wrap(card))
    assert env.unwrapped.view("player_0").passed == (card,)


@pytest.mark.parametrize("on_illegal", ["raise", "forfeit"])
@pytest.mark.parametrize("action", [-1, 52, 2**70, 1.0, None, "QS", True, np.array([1, 2])])
def test_what_is_not_a_card_always_raises(action, on_illegal):
    env = hearts_env.env(on_illegal=on_illegal)
    env.reset(seed=0)
    before = env.state()
    with pytest.raises(HeartsError, match="is not a card"):
        env.step(action)
    np.testing.assert_equal(env.state(), before)


def test_bad_input_leaves_the_env_as_it_was():
    env = hearts_env.env()
    env.reset(seed=0)
    before = pickle.dumps(env)
    with pytest.raises(IllegalMoveError):
        env.step(env.unwrapped.view("player_1").hand[0])
    for options in ({"deal": [[0]] * 4}, {"pass_direction": "lft"}, {"pass_directon": "left"}, {"scores": [1]}):
        with pytest.raises(HeartsError):
            env.reset(options=options)
    with pytest.raises(HeartsError, match="seed"):
        env.reset(seed=-1)
    assert pickle.dumps(env) == before


@pytest.mark.parametrize(
    "options",
    [{"reward": "win"}, {"reward": "penalti"}, {"episode": "hands"}, {"observation": "x"}, {"render_mode": "x"}],
)
def test_bad_options(options):
    with pytest.raises(HeartsError, match=str(next(iter(options.values())))):
        hearts_env.env(**options)


@pytest.mark.parametrize(("episode", "reward"), EPISODES_AND_REWARDS)
def test_a_forfeit_pays_the_worst_legal_total_and_warns_once(episode, reward):
    env = hearts_env.env(episode=episode, reward=reward, on_illegal="forfeit")
    with pytest.warns(UserWarning, match="forfeited") as warned:
        for moves in (0, 45, 200 if episode == "game" else 60):
            env.reset(seed=moves)
            totals = np.zeros(4)
            for move in range(moves + 1):
                offender = env.possible_agents.index(env.agent_selection)
                env.step(legal_cards(env)[0] if move < moves else env.last()[0]["action_mask"].argmin())
                totals += list(env.rewards.values())
            assert all(env.terminations.values())
            assert totals[offender] == pytest.approx(0 if reward == "win" else -26 if episode == "hand" else -125)
    assert len(warned) == 1


def test_copies_of_the_infos_and_of_the_env_keep_the_mask():
    env = hearts_env.env()
    env.reset(seed=0)
    for infos in (
        copy.deepcopy(env.infos),
        copy.deepcopy(env).infos,
        pickle.loads(pickle.dumps(copy.deepcopy(env.infos))),
    ):
        np.testing.assert_equal(infos, env.infos)
    assert "action_mask" in dict(copy.deepcopy(env).infos["player_0"].items())
