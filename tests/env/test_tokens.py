"""The "tokens" observation. The tests that run over ENCODINGS pin its layout, and show that it hides what is hidden."""

import random

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import api_test

import hearts_env
from hearts_agents import from_policy, play_records
from hearts_env import BatchEnv, Encoding, Game, HeartsError, Rules, ViewBatch
from hearts_env.observations.tokens import write_tokens
from hearts_env.records import to_arrays
from hearts_env.records.arrays import save_arrays
from helpers import lopsided_deal, random_position, random_rules, rigged, suit_of


def by_the_manual(seat, deal, direction, scores, passes, plays):
    """From what happened at the table, with the numbers of the manual and nothing of the engine."""
    players = len(deal)
    tokens = [418 + ["hold", "left", "across", "right"].index(direction)]
    for score in scores[seat:] + scores[:seat]:
        tens, units = divmod(min(max(score, -300), 999), 10)
        tokens += [452 + tens, 552 + units]
    tokens += [261 + card for card in sorted(deal[seat])]
    if direction == "hold":
        tokens += [417] * 6
    else:
        tokens += [313 + card for card in sorted(passes[seat])]
        giver = (seat - {"left": 1, "across": 2, "right": -1}[direction]) % players
        if all(len(cards) == 3 for cards in passes):
            tokens += [365 + card for card in sorted(passes[giver])]
    tokens += [1 + 52 * ((by - seat) % players) + card for by, card in plays]
    return tokens + [0] * ({3: 81, 4: 80, 5: 77}[players] - len(tokens))


def test_every_seat_has_the_manuals_tokens_after_every_move():
    rng = random.Random(0)
    for _ in range(24):
        rules = random_rules(rng, target_score=10**9)
        players = rules.players
        deal, direction = lopsided_deal(rng, players), rng.choice(rules.pass_cycle)
        scores = [rng.choice([rng.randrange(-320, 1020), rng.randrange(-20, 20), -(10**8), 10**8]) for _ in deal]
        env = hearts_env.raw_env(rules, observation="tokens")
        env.reset(seed=0, options={"deal": deal, "pass_direction": direction, "scores": scores})
        passes, plays = [[] for _ in deal], []
        while True:
            seen = [env.observe(agent)["observation"].tolist() for agent in env.possible_agents]
            assert seen == [by_the_manual(seat, deal, direction, scores, passes, plays) for seat in range(players)]
            assert seen == ViewBatch.of(map(env.view, env.possible_agents)).encode("tokens").tolist()
            if env.terminations["player_0"]:
                break
            view = env.view(env.agent_selection)
            env.step(card := rng.choice(view.legal))
            passes[view.seat].append(card) if view.passing else plays.append((view.seat, card))


def test_the_vocabulary_names_each_token():
    encoding, game = Encoding("tokens"), rigged([suit_of("C"), suit_of("D")], "2C 5D", scores=[7, -13, 120, 0])
    names = [encoding.vocabulary[token] for token in encoding(game.view(1))]
    assert names[:6] == ["pass hold", "score -20", "plus 7", "score 120", "plus 0", "score 0"]
    assert names[encoding.slices["dealt"]][0] == "dealt 2♦"
    assert names[encoding.slices["received"]] == ["no card"] * 3
    assert names[encoding.slices["plays"]][:3] == ["seat+3 played 2♣", "seat+0 played 5♦", "padding"]
    assert len(set(encoding.vocabulary)) == len(encoding.vocabulary) == 562
    assert Encoding("compact").vocabulary == ()


@pytest.mark.parametrize("players", [3, 4, 5])
def test_the_writer_fills_its_layout_and_nothing_else(players):
    game, out = random_position(random.Random(0), Rules(players)), np.full(100, -7)
    size = Encoding("tokens", game.rules).size
    assert write_tokens(game._state, 1, out, 8) == 8 + size
    assert np.flatnonzero(out != -7).tolist() == list(range(8, 8 + size))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_multi_agent_envs_give_integers_of_their_space():
    api_test(hearts_env.env(observation="tokens"), num_cycles=20)
    env = hearts_env.parallel_env("classic:players=5", observation="tokens")
    observations, _ = env.reset(seed=0)
    for agent, observation in observations.items():
        assert env.observation_space(agent)["observation"] == gymnasium.spaces.Box(0, 561, (77,), np.int64)
        assert observation in env.observation_space(agent)
        assert observation["observation"].dtype == np.int64


@pytest.mark.parametrize(("dtype", "of_state"), [("float32", "float32"), ("int8", "int8"), ("int64", "float32")])
def test_they_are_int64_in_a_batch_whatever_the_dtype(dtype, of_state):
    batch = BatchEnv(3, seed=0, observation="tokens", dtype=dtype)
    observation = batch.reset().observation
    assert (observation.dtype, observation.shape, batch.state().dtype) == (np.int64, (3, 80), of_state)
    np.testing.assert_array_equal(batch.views().encode("tokens", dtype), observation, strict=True)
    assert batch.encoding(batch.views()[:0]).dtype == np.int64
    with pytest.raises(HeartsError, match="dtype"):
        Encoding("tokens", dtype="float16")


@pytest.mark.parametrize("flat", [False, True])
def test_the_gymnasium_views_give_integers_of_their_space(flat):
    options = {"observation": "tokens", "flat": flat, "opponents": "duck"}
    for env in (gymnasium.make("Hearts-v0", **options), gymnasium.make_vec("Hearts-v0", 2, **options)):
        observation, info = env.reset(seed=0)
        for _ in range(13):
            observation, *_, info = env.step(info["action_mask"].argmax(-1))
            assert observation in env.observation_space
            assert (observation if flat else observation["observation"]).dtype == np.int64


def test_a_policy_and_the_arrays_get_the_same_tokens(tmp_path):
    seen = []
    agent = from_policy(lambda tokens, mask: seen.append(tokens) or mask.argmax(), "tokens")
    agent.act(view := Game(seed=0).view())
    np.testing.assert_array_equal(seen[0], Encoding("tokens")(view), strict=True)
    (record,) = play_records(["duck"] * 4, 1)
    expected = np.array([Encoding("tokens")(game.view()) for game, card in record.steps() if card is not None])
    save_arrays(tmp_path / "a.npz", [record], "tokens")
    with np.load(tmp_path / "a.npz") as saved:
        for arrays in (to_arrays([record], "tokens"), saved):
            np.testing.assert_array_equal(arrays["observation"], expected, strict=True)
