"""The JAX env against the engine, and under pgx's and mctx's own code."""

import random
import re
from typing import Literal
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

import hearts_env
from hearts_env import Game, GameBatch, HeartsError, Rules
from helpers import SWITCHES, positions, python

pytestmark = pytest.mark.integration
jax, pgx = pytest.importorskip("jax"), pytest.importorskip("pgx")

from pgx.experimental import act_randomly, auto_reset  # noqa: E402

from hearts_env.jax import Hearts, from_games  # noqa: E402
from jax_reference import Comparison, hard_games, random_variant, same  # noqa: E402

KINDS = [
    ("hand", None),
    ("game", None),
    ("hand", "trick"),
    ("game", "relative"),
    ("game", "penalty"),
    ("game", "trick"),
]


def keys(size, seed=0):
    return jax.random.split(jax.random.key(seed), size)


@pytest.mark.parametrize("number", range(12))
def test_it_agrees_with_the_engine_at_every_step(number):
    """Each pair of cases has every switch both ways."""
    rng, pair = random.Random(number), random.Random(number // 2)
    options = {name: (pair.random() < 0.5) ^ (number % 2 == 1) for name in SWITCHES}
    options |= {"players": 3 + number % 3, "moon": ("add", "subtract", "off")[number // 4]}
    rules = random_variant(rng, tie=("share", "play_on")[number // 6], **options)
    episode, reward = KINDS[number % len(KINDS)]
    met = Comparison(rules, episode, reward).run(hard_games(rng, rules, 256), number)
    assert met["hands"] >= 256
    assert met["wins"] > 0
    assert met["moons"] > 0 or rules.moon == "off"
    assert met["truncations"] > 0 or episode == "hand"


def test_whole_games_agree_from_first_deal_to_winner_with_a_reward_function():
    rules = Rules(target_score=30)
    comparison = Comparison(rules, "game", lambda points, scores, done: done * scores - 2 * points)
    met = comparison.run(GameBatch(32, rules, seed=0), 0, steps=5 * 64)
    assert met["wins"] == 32 < met["hands"]


@pytest.mark.parametrize("rules", ["standard", "omnibus:players=5"])
def test_games_load_from_any_position(rules):
    games = positions(range(66), rules, scores=[3, -7, 99, 20, 0][: hearts_env.rules.as_rules(rules).players])
    games = GameBatch.of([games, games[:14], GameBatch.sample(games.views()[10:40], 1, seed=0)])
    rewound = games[66:80]
    rewound.take_back_passes()
    games[66:80] = rewound
    assert Comparison(games.rules).run(games, 0)["hands"] > 80


def test_a_finished_hand_is_dealt_on_only_for_whole_games():
    games = GameBatch.of([positions([64], scores=[0] * 4), positions([64], scores=[99] * 4)])
    assert from_games(games).terminated.tolist() == [True, True]
    state = from_games(games, episode="game")
    assert state.terminated.tolist() == [False, True]
    assert state.hands.sum((1, 2)).tolist() == [52, 0]
    assert games.hand_over.all()
    same("scores", state.scores, games.scores)


def test_an_observation_holds_nothing_hidden():
    views = positions(range(0, 52, 3)).views()
    state = from_games(GameBatch.sample(views, 8, seed=0))
    observations, hands = (np.reshape(array, (len(views), 8, -1)) for array in (state.observation, state.hands))
    assert (observations == observations[:, :1]).all()
    assert (hands != hands[:, :1]).any((1, 2)).all()


@pytest.mark.parametrize("players", [3, 4, 5])
def test_deals_and_pass_directions_are_uniform(players):
    rules, size = Rules(players=players), 20_000
    state = jax.jit(jax.vmap(Hearts(rules).init))(keys(size))
    hands, deck = np.asarray(state.hands), np.array([rules.deck >> card & 1 for card in range(52)], bool)
    assert (hands.sum(1) == deck).all()
    assert (hands.sum(2) == rules.hand_size).all()
    assert stats.chisquare(hands.sum(0)[:, deck].ravel(), ddof=deck.sum() + players - 2).pvalue > 1e-4
    # Two cards share a hand as often as after a fair shuffle.
    held = hands[:, :, deck].reshape(-1, deck.sum()).astype(np.float32)
    together, chance = (held.T @ held)[np.triu_indices(deck.sum(), 1)], (rules.hand_size - 1) / (deck.sum() - 1)
    assert np.abs(together - size * chance).max() < 5 * np.sqrt(size * chance * (1 - chance))
    directions = np.asarray(state.observation)[:, hearts_env.Encoding("compact", rules).slices["pass_direction"]].sum(0)
    assert np.count_nonzero(directions) == len(rules.pass_cycle)
    assert stats.chisquare(directions[directions > 0]).pvalue > 1e-4


def test_a_game_begins_its_pass_cycle_and_agrees_with_the_engine_at_once():
    rules = Rules(pass_cycle=["hold", "left"])
    state = jax.jit(jax.vmap(Hearts(rules, episode="game").init))(keys(16))
    deals = [[np.flatnonzero(hand).tolist() for hand in hands] for hands in np.asarray(state.hands)]
    Comparison(rules, "game").check(state, GameBatch(16, rules, deals=deals))


@pytest.mark.parametrize(
    ("options", "penalty"),
    [({}, -26), ({"episode": "game"}, -1), ({"episode": "game", "reward": "penalty"}, -26 * 300)],
)
def test_an_illegal_card_ends_the_episode_as_in_pgx_and_never_pays(options, penalty):
    deal = [range(13 * suit, 13 * suit + 13) for suit in (3, 0, 1, 2)]  # seat 0 may pass card 51, or -1 as an index
    cards = np.array([0, 38, 52, 99, -1, -(2**31), 51])
    before = from_games(GameBatch(len(cards), deals=[[list(hand) for hand in deal]] * len(cards)))
    step = jax.jit(jax.vmap(Hearts(**options).step))
    state = step(before, cards, keys(len(cards)))
    assert state.terminated.tolist() == [True] * 6 + [False]
    assert state.rewards.tolist() == [[penalty] + [-3 * penalty] * 3] * 6 + [[0] * 4]
    assert state.legal_action_mask[:6].all()
    same("observation", state.observation[:6], before.observation[:6])
    assert not step(state, cards, keys(len(cards))).rewards[:6].any()


@pytest.mark.parametrize("options", [{}, {"rules": "omnibus:players=3,target_score=20", "episode": "game"}])
def test_it_passes_pgxs_api_test(options, monkeypatch):
    # It admits only the ids of pgx's own games, and its random player fails on every game under JAX 0.10.
    monkeypatch.setattr("pgx._src.api_test.EnvId", Literal["hearts"])
    monkeypatch.setattr(
        "pgx._src.api_test.act_randomly", lambda key, mask: jax.random.categorical(key, np.where(mask, 0, -np.inf))
    )
    env = Hearts(**options)
    assert isinstance(env, pgx.Env)
    assert (env.num_actions, env.observation_shape) == (52, (hearts_env.Encoding("compact", env.rules).size,))
    pgx.api_test(env, 2, use_key=bool(options))


@pytest.mark.parametrize("x64", [False, True])
def test_it_scans_with_auto_reset(x64):
    env = Hearts("standard:moon=off")
    step = jax.vmap(auto_reset(env.step, env.init))

    def move(state, key):
        state = step(state, act_randomly(key, state.legal_action_mask), jax.random.split(key, 32))
        return state, (state.rewards, state.terminated)

    with jax.enable_x64(x64):
        played = jax.jit(lambda: jax.lax.scan(move, jax.vmap(env.init)(keys(32)), keys(200, 1))[1])()
    rewards, ends = map(np.asarray, played)
    same("rewards", rewards.sum(2), -26 * ends)
    assert {length for game in ends.T for length in np.diff(np.flatnonzero(game), prepend=-1)} == {52, 64}


def test_mctx_finds_the_card_that_ducks_the_queen():
    import mctx

    games = GameBatch(512, "standard:moon=off", seed=0, pass_direction="hold")
    for _ in range(47):  # the last card of the last trick but one: after it, every card is forced
        games.play(np.where(games.legal, np.random.default_rng(0).random((512, 52)), -1).argmax(1))
    games = games[games.legal.sum(1) == 2]
    rows, costs = np.arange(len(games)), np.full((len(games), 52), 99)
    for first in (games.legal.argmax(1), 51 - games.legal[:, ::-1].argmax(1)):
        ending = games.clone()
        ending.play(first)
        for _ in range(4):
            ending.play(ending.legal.argmax(1))
        costs[rows, first] = ending.hand_points[rows, games.turn]
    env, root, zeros = Hearts(games.rules), from_games(games), np.zeros(len(games), np.float32)

    def priors(state):
        return jax.numpy.where(state.legal_action_mask, 0.0, -1e9)

    def recurrent(params, key, card, state):
        state = jax.vmap(env.step)(state, card)
        reward = state.rewards[rows, root.current_player]
        discount = 1.0 - state.terminated
        return mctx.RecurrentFnOutput(reward=reward, discount=discount, prior_logits=priors(state), value=zeros), state

    start = mctx.RootFnOutput(prior_logits=priors(root), value=zeros, embedding=root)
    options = {"invalid_actions": ~root.legal_action_mask, "gumbel_scale": 0.0}
    found = jax.jit(lambda key: mctx.gumbel_muzero_policy(None, key, start, recurrent, 16, **options).action)
    assert (np.sort(costs)[:, 1] - costs.min(1) >= 13).any()
    same("cost", costs[rows, found(jax.random.key(0))], costs.min(1))


def test_bad_input_is_refused():
    env, key = Hearts(), jax.random.key(0)
    batch = from_games(GameBatch(2))
    state = jax.tree.map(lambda leaf: leaf[0], batch)
    for message, call in {
        "Choose from: compact": lambda: Hearts(observation="cards"),
        "Did you mean 'omnibus'": lambda: Hearts("omnibu"),
        "Unknown episode": lambda: Hearts(episode="match"),
        "Unknown reward": lambda: Hearts(reward="points"),
        "needs episode='game'": lambda: Hearts(reward="win"),
        "one number per seat": lambda: jax.jit(Hearts(reward=lambda *_: 1.0).step)(state, 0),
        "plays omnibus, but the state is of standard": lambda: Hearts("omnibus").step(state, 0),
        "jax.vmap": lambda: env.step(batch, np.zeros(2, int)),
        "float32": lambda: env.step(state, 1.0),
        "needs a key": lambda: Hearts(episode="game").step(state, 0),
        "takes a GameBatch": lambda: from_games(Game()),
        "scores must be from": lambda: from_games(GameBatch(1, scores=[0, 0, 0, 2**31])),
    }.items():
        with pytest.raises(HeartsError, match=re.escape(message)):
            call()
    assert env.step(state, int(state.legal_action_mask.argmax()), key)._step_count == 1


def test_a_state_draws_its_games():
    games = positions([0, 14])
    svg = ElementTree.fromstring(from_games(games)._repr_html_())
    text = " ".join("".join(svg.itertext()).split())
    for row in range(2):
        for seat in range(4):
            assert hearts_env.cards.card_names(games.game(row).view(seat).hand) in text


def test_stepping_loads_neither_torch_nor_numba():
    code = """
import sys, hearts_env
assert "jax" not in sys.modules
env = hearts_env.jax.Hearts()
import jax
state = jax.jit(env.init)(jax.random.key(0))
jax.jit(env.step)(state, state.legal_action_mask.argmax())
print({"torch", "numba", "hearts_env.engine"} & sys.modules.keys())
"""
    assert python(code).stdout == "set()\n"
