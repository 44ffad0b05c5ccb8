"""TextArena and TRL, against the real libraries."""

import importlib
import json
from pathlib import Path

import numpy as np
import pytest

from hearts_agents import load, rated_positions
from hearts_env import Game, card_name
from language_models import Lowest, lowest

pytestmark = pytest.mark.integration
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def arena(players=4, **options):
    import textarena

    importlib.import_module("hearts_agents.textarena")
    env = textarena.make("Hearts-v0", **options)
    env.reset(num_players=players, seed=0)
    return env


@pytest.mark.parametrize("players", [3, 4, 5])
def test_textarenas_loop_plays_the_game_that_the_engine_plays(players):
    from hearts_agents.textarena import to_agent

    env, game, done = arena(players), Game(f"standard:players={players}", 0), False
    agents = [lowest] + [to_agent("expert", env)] * (players - 1)
    while not done:
        seat, observation = env.get_observation()
        assert "SECRET" not in observation or seat == 0
        done, _ = env.step("SECRET " * (seat == 0) + agents[seat](observation))
    while not game.hand_over:
        game.play((load("expert") if game.turn else Lowest()).act(game.view()))
    rewards, info = env.close()
    assert tuple(info[seat]["score"] for seat in range(players)) == game.scores
    assert sum(rewards.values()) == pytest.approx(0)
    assert max(rewards, key=rewards.get) == np.argmin(game.scores)


def test_a_whole_game_in_textarena_ends_at_the_target():
    env, done = arena(rules="standard:target_score=40", episode="game"), False
    while not done:
        done, _ = env.step(lowest(env.get_observation()[1]))
    assert max(info["score"] for info in env.close()[1].values()) >= 40


def test_in_textarena_a_seat_may_try_again_once():
    env = arena()
    assert env.step("Hmm.")[0] is False
    seat, observation = env.get_observation()
    assert (seat, "chooses no card" in observation) == (0, True)
    assert env.step("Hmm.")[0] is True
    rewards, info = env.close()
    assert (rewards[0], info[0]["illegal_replies"], info[0]["invalid_move"]) == (-1, 2, True)


@pytest.fixture
def grpo(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "train" / "integrations")
    return importlib.import_module("trl_grpo")


def test_grpo_pays_a_card_its_value_and_an_illegal_reply_less_than_any(grpo):
    rated = rated_positions("train")
    for row in range(20):
        legal = rated.views[row].legal
        replies = [[{"role": "assistant", "content": text}] for text in ["No idea.", *map(card_name, legal)]]
        illegal, *paid = grpo.card_value(replies, [row] * len(replies))
        assert np.diff(paid) == pytest.approx(np.diff(rated.values[row, legal]))
        assert illegal < min(paid)


def test_grpo_takes_real_steps(grpo, tmp_path, capsys, monkeypatch):
    from transformers import AutoModelForCausalLM

    def card_value(completions, row, **_):
        """Two replies of so small a model are mostly both illegal, and equal rewards would teach nothing."""
        return np.add(value(completions, row), [0, 0.01]).tolist()

    value = grpo.card_value
    monkeypatch.setattr(grpo, "card_value", card_value)
    options = ["--steps", "2", "--prompts", "1", "--replies", "2", "--max-tokens", "12", "--positions", "2"]
    grpo.main(["--model", SMALL_MODEL, "--out", str(tmp_path / "out"), *options])
    before, after = (
        AutoModelForCausalLM.from_pretrained(name, dtype="float32") for name in (SMALL_MODEL, tmp_path / "out")
    )
    assert not before.lm_head.weight.equal(after.lm_head.weight)
    steps = json.loads((tmp_path / "out" / "trainer_state.json").read_text())["log_history"][:-1]
    assert [step["step"] for step in steps] == [1, 2]
    assert all(step["grad_norm"] > 0 for step in steps)
    assert "after training: a loss of" in capsys.readouterr().out
