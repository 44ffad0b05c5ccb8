"""The parts for learning from search: its values and its improved policy."""

import os
import platform

import numpy as np
import pytest

from hearts_agents import action_values, advise, load, play_out
from hearts_env import GameBatch, HeartsError
from helpers import positions, python


@pytest.mark.parametrize("rules", ["standard", "omnibus:players=3"])
def test_action_values_agree_with_plain_play_outs(rules):
    views, errors = positions([0, 1, 20, 27, 33, 38, 45, 99], rules).views(), []
    values = action_values(views, "expert", 5000)
    assert (np.isnan(values) == ~views.legal).all()
    for row, card in np.argwhere(views.legal).tolist():
        games = GameBatch.sample(views[row], 2000, seed=card)
        games.play(np.full(len(games), card))
        play_out(games, "expert")
        plain = games.hand_points.mean(1) - games.hand_points[:, views.seat[row]]
        errors.append((values[row, card] - plain.mean()) / (plain.std() * np.sqrt(1 / 2000 + 1 / 5000) + 1e-6))
    assert np.abs(errors).max() < 4


@pytest.mark.parametrize("agent", ["champion", "expert", "search", "champion+search", "user_agents:Diarist"])
@pytest.mark.parametrize("scores", [None, [95, 60, 99, 80]])
def test_action_values_are_those_of_advice(agent, scores):
    views = positions(range(28, 36), scores=scores).views()
    views = views[[views.distinct().sum(1).argmax()]]
    (values,) = action_values(views, agent, samples=16, seed=3)
    assert len(set(values[views.legal[0]])) > 1
    advice = advise(views[0], agent, samples=16, seed=3)
    assert [values[option.card] for option in advice] == pytest.approx([option.value for option in advice])


@pytest.mark.parametrize("name", ["random", "champion:temperature=5"])
def test_valuing_with_an_agent_leaves_its_random_draws_alone(name):
    views, (used, twin) = positions(range(20)).views(), (load(name, 1) for _ in range(2))
    action_values(views[:1], used, 1)
    advise(views[0], used, 1)
    assert used.act_batch(views).tolist() == twin.act_batch(views).tolist()


def test_action_values_follow_the_seed_and_check_their_input():
    views = positions([5, 30]).views()
    first, same, other = (action_values(views, "random", 8, seed) for seed in (1, 1, 2))
    assert np.array_equal(first, same, equal_nan=True) and not np.array_equal(first, other, equal_nan=True)
    assert action_values(views[[]], "champion").shape == (0, 52)
    for bad in ((views, "expert", 0), (views, "expert", 10**7), (positions([0]), "expert"), (7, "expert")):
        with pytest.raises(HeartsError):
            action_values(*bad)


@pytest.mark.parametrize("name", ["search:samples=20", "champion+search:samples=16", "champion+search:caution=0"])
def test_the_improved_policy_favours_the_card_that_the_search_plays(name):
    views = positions(range(44, 60) if "caution" in name else range(0, 64, 3)).views()
    shares, cards = load(name, 0).probabilities_batch(views), load(name, 0).act_batch(views)
    assert (shares[np.arange(len(views)), cards] == shares.max(1)).all()


def test_the_improved_policy_is_the_prior_times_the_exponential_of_the_value():
    """With one deal, the race is a single round of the play-outs that `action_values` makes."""
    checked = 0
    for views in (positions([moves]).views() for moves in range(24, 56)):
        if views.trivial or (views.distinct() != views.legal).any():
            continue
        (shares,) = load("champion+search:samples=1,caution=3", 0).probabilities_batch(views)
        odds = load("champion").probabilities_batch(views) * np.exp(action_values(views, "champion", 1, 0) / 3)
        assert shares[shares > 0] == pytest.approx(odds[0, shares > 0] / odds[0, shares > 0].sum())
        checked += np.count_nonzero(shares) > 1
    assert checked > 3


def test_only_a_search_against_the_clock_takes_its_precision_from_the_processor(monkeypatch):
    views, found = positions(range(24, 40)).views(), []
    for has_vnni in (False, True):
        monkeypatch.setattr("hearts_agents.neural.compiled.HAS_VNNI", has_vnni)
        shares = load("champion+search:samples=16", 0).probabilities_batch(views)
        found.append((shares.tolist(), advise(views[1], samples=64)))
        assert load("champion+search:ms=10").player.int8 == has_vnni
    assert found[0] == found[1]


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="it compiles for an older x86 processor")
def test_a_seeded_search_plays_the_same_cards_on_another_processor():
    code = """
import hearts_agents, hearts_env
games = hearts_env.GameBatch(8, seed=0)
hearts_agents.play_out(games, "champion+search:samples=64", seed=0)
print(games.views().plays.tolist())
"""
    older = os.environ | {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": "+sse4.2,+popcnt"}
    assert python(code).stdout == python(code, env=older).stdout
