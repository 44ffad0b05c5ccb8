"""Policies trained elsewhere, OpenSpiel in both directions, and ONNX."""

import json

import numpy as np
import pyspiel
import pytest

import user_agents
from hearts_agents import AgentError, evaluate, from_policy, load
from hearts_agents.openspiel import from_bot, to_bot
from hearts_env import Encoding, Game, HeartsError
from helpers import hearts


@pytest.mark.parametrize("batched", [False, True])
def test_a_policy_function_is_an_agent(batched):
    agent = from_policy(lambda observation, mask: mask.argmax(-1), batched=batched)
    assert evaluate(agent, user_agents.Lowest(), deals=3).results[0].margin_ci == (0, 0)


def test_a_policy_gets_the_envs_observation():
    seen, view = [], Game(seed=0).view()
    from_policy(lambda observation, mask: seen.append(observation) or mask.argmax(), "history").act(view)
    np.testing.assert_equal(seen, [Encoding("history")(view)])


@pytest.mark.parametrize(
    "policy",
    [
        lambda _, mask: mask.argmin(),
        lambda *_: -1,
        lambda *_: 10**30,
        lambda *_: 0.5,
        lambda _, mask: mask,
        lambda *_: 1 / 0,
    ],
)
def test_a_failing_policy_is_reported_with_the_position(policy):
    with pytest.raises(AgentError, match="hand: "):
        evaluate(from_policy(policy), "duck", deals=1)


@pytest.mark.parametrize("parameters", [{}, {"jd_bonus": True, "pass_cards": False, "can_lead_any_club": True}])
@pytest.mark.slow
def test_our_agents_play_in_openspiels_own_loop(parameters):
    game = pyspiel.load_game("hearts", parameters)
    bots = [to_bot("expert"), *(pyspiel.make_uniform_random_bot(seat, seat) for seat in (1, 2, 3))]
    returns = np.mean([pyspiel.evaluate_bots(game.new_initial_state(), bots, seed) for seed in range(30)], axis=0)
    assert returns[0] > returns[1:].mean() + 3


def test_an_openspiel_bot_sees_its_own_cards_and_invented_others():
    game, states = Game(seed=0), []

    class Peeker:
        def step(self, state):
            states.append(state)
            return state.legal_actions()[0]

    for _ in range(4):
        game.play(game.legal[0])
    assert from_bot(lambda *_: Peeker(), seed=0, worlds=3).act(game.view()) in game.legal
    assert len({state.information_state_string(1) for state in states}) == 1
    assert len({str(state) for state in states}) == 3


def test_openspiels_bots_are_opponents_in_eval():
    opponents = ["openspiel:bot=random", "openspiel:simulations=5,worlds=1"]
    printed = json.loads(hearts("eval", "expert", "--vs", *opponents, "--deals", 4, "--json").stdout)
    assert all(result["margin"] > 0 for result in printed["results"])
    with pytest.raises(HeartsError, match="cannot play players=3"):
        load("openspiel").act(Game("standard:players=3").view())


@pytest.mark.slow
def test_the_exported_champion_plays_the_same_cards(tmp_path):
    import onnxruntime

    assert 'observation="clues"' in hearts("export", "champion", "--out", tmp_path / "m.onnx").stdout
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    agent = from_policy(
        lambda o, m: session.run(["action"], {"observation": o, "action_mask": m})[0], "clues", batched=True
    )
    assert evaluate(agent, "champion", deals=3, episode="game").results[0].margin_ci == (0, 0)
    assert "already exists" in hearts("export", "champion", "--out", tmp_path / "m.onnx").stderr
    assert "not a plain network" in hearts("export", "expert", "--out", tmp_path / "e.onnx").stderr
