"""observation="text", in the AEC env and the Gymnasium views."""

import hashlib
import random

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import hearts_env
from hearts_env import IllegalMoveError, card_name
from hearts_env.cards import card_names
from hearts_env.text import PROMPT_VERSION, prompt
from helpers import random_position

PROMPT_DIGESTS = {"v1": "db0dc83367009ea0"}


def listed(text):
    return text.rpartition("Legal cards: ")[2].splitlines()[0].split()


def test_the_words_of_a_prompt_version_never_change():
    rng = random.Random(0)
    prompts = [prompt(random_position(rng).view()) for _ in range(100)]
    assert hashlib.sha256("".join(prompts).encode()).hexdigest()[:16] == PROMPT_DIGESTS[PROMPT_VERSION]


@pytest.mark.filterwarnings("ignore")
def test_the_libraries_own_checks_pass():
    api_test(hearts_env.env(observation="text"), 100)
    check_env(gymnasium.make("hearts_agents:Hearts-v0", observation="text").unwrapped)


@pytest.mark.parametrize("rules", ["standard", "omnibus:players=3", "standard:players=5,target_score=30"])
def test_replies_play_the_game_that_numbers_play(rules):
    words, numbers = (hearts_env.env(rules, observation=name) for name in ("text", "compact"))
    for env in (words, numbers):
        env.reset(seed=3)
    for agent in words.agent_iter():
        observation, reward, done, _, info = words.last()
        assert (agent, reward, done) == (numbers.agent_selection, *numbers.last()[1:3])
        assert words.observation_space(agent).contains(observation)
        assert info["illegal_replies"] == 0
        view = numbers.unwrapped.view(agent)
        chosen = [None] if done else view.legal[-3:] if view.passing else view.legal[-1:]
        assert done or listed(observation["observation"]) == list(map(card_name, view.legal))
        words.step(None if done else f"Let me think.\nAnswer: {card_names(chosen)}")
        for card in chosen:
            numbers.step(card)
    assert not numbers.agents


def test_an_ambiguous_reply_is_counted_and_changes_nothing_or_forfeits():
    env = hearts_env.env(observation="text")
    env.reset(seed=0)
    before = env.last()[0]["observation"]
    with pytest.raises(IllegalMoveError, match="ambiguous"):
        env.step("3♣ or 5♣")
    assert (env.last()[0]["observation"], env.last()[4]["illegal_replies"]) == (before, 1)
    env = hearts_env.env(observation="text", on_illegal="forfeit")
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="ambiguous"):
        env.step("3♣ or 5♣")
    assert (env.rewards["player_0"], env.infos["player_0"]["illegal_replies"]) == (-26, 1)
    assert all(env.terminations.values())


def test_the_gymnasium_view_takes_replies():
    env = gymnasium.make("hearts_agents:Hearts-v0", observation="text", flat=True, on_illegal="raise")
    (text, info), done, steps, total = env.reset(seed=0, options={"pass_direction": "left"}), False, 0, 0
    while not done:
        text, reward, done, _, info = env.step(" ".join(listed(text)[: 3 if "that you pass" in text else 1]))
        steps, total = steps + 1, total + reward
    assert (steps, total) == (1 + 13, -info["hand_points"][info["seat"]])


def test_in_the_vector_env_only_the_bad_reply_forfeits():
    envs = gymnasium.make_vec("hearts_agents:Hearts-v0", 2, observation="text", flat=True)
    texts, _ = envs.reset(seed=0)
    with pytest.warns(UserWarning, match="In env 1"):
        _, rewards, terminated, _, infos = envs.step([listed(texts[0])[0], "No idea."])
    assert (rewards.tolist(), terminated.tolist()) == ([0, -26], [False, True])
    assert infos["final_info"]["illegal_replies"][1] == 1
