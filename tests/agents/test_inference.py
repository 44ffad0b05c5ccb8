"""Weighing sampled deals by the plays seen, and the search that has a budget in time."""

import dataclasses
import itertools
import random
import time

import numpy as np
import pytest

from hearts_agents import load, play_out
from hearts_agents.neural.sampling import softmax
from hearts_agents.search import inference
from hearts_agents.search.search import thinned
from hearts_agents.search.settings import SearchSettings
from hearts_env import Game, GameBatch, ViewBatch
from hearts_env.records import HandRecord
from helpers import random_position, rigged


def test_taking_back_the_plays_gives_the_position_of_the_first_lead():
    rng = random.Random(0)
    for _ in range(40):
        game = random_position(rng)
        hand, games = HandRecord.of(game), GameBatch.of([game])
        start = Game(game.rules, deal=hand.deal, pass_direction=hand.pass_direction, scores=game.view().scores)
        for card in hand.moves[: len(hand.moves) - len(game.view().plays)]:
            start.play(card)
        games.take_back_plays()
        assert all(games.game(0).view(seat) == start.view(seat) for seat in range(game.rules.players))


def test_a_hand_that_is_over_or_abandoned_keeps_its_plays_and_scores():
    games = GameBatch(2, seed=0)
    games.play(games.legal.argmax(1))
    games.abandon([0])
    play_out(games, "duck")
    scores = games.scores
    games.take_back_plays()
    assert games.hand_over.all()
    assert (games.views().play_count.tolist(), games.scores.tolist()) == ([0, 52], scores.tolist())


def played_by(agent, seed, plays):
    game, seen = Game(seed=seed), []
    while len(game.view().plays) < plays:
        seen.append((game.view(), agent.act(game.view())))
        game.play(seen[-1][1])
    return game, [(view, card) for view, card in seen if not view.passing]


def test_the_likelihood_is_what_a_plain_loop_over_the_plays_gives():
    agent = load("champion")
    game, seen = played_by(load("expert:noise=0.3", 0), 3, 30)
    by_style = np.ones((4, 2))
    for (view, card), style in itertools.product(seen, range(2)):
        others = (
            set(range(52)) - {played for _, played in view.plays[: len(view.plays) - len(view.trick)]} - set(view.legal)
        )
        between = lambda rival, card=card: range(min(card, rival), max(card, rival) + 1)  # noqa: E731
        equivalent = [
            rival
            for rival in view.legal
            if rival == card
            or (rival // 13 == card // 13 and not (others | {49} & set(view.legal)) & set(between(rival)))
        ]
        logits = agent.logits(ViewBatch.of([view]))[0].astype(float)
        liking = softmax(logits / (1, 4)[style])[equivalent].mean()
        odd = (0.02, 0.2)[style]
        by_style[view.seat, style] *= 1 if view.seat == game.turn else (1 - odd) * liking + odd / len(view.legal)
    games = GameBatch.of([game])
    found = inference.log_likelihoods(agent, games.views(), games, SearchSettings())
    assert found == pytest.approx(np.log(by_style.mean(1)).sum())


def test_the_true_deal_weighs_more_than_most_that_the_beliefs_draw():
    search, shares = load("champion+search", 0), []
    for seed in range(20):
        games = GameBatch.of([played_by(search.prior, seed, 24)[0]])
        worlds = GameBatch.of([games, search.worlds(games.views(), 30)])
        weights = search.sampler.weights(games.views(), worlds, search.settings)
        shares.append((weights[0] > weights[1:]).mean())
    assert np.mean(shares) > 0.8


def test_thinning_keeps_the_heavy_deals_and_the_mean():
    rng = np.random.default_rng(0)
    weights = rng.exponential(size=20_000) ** 3
    values = np.log(weights)
    kept, kept_weights = thinned(weights, 10.0)
    assert set(np.flatnonzero(weights >= 10)) <= set(kept) and len(kept) < 6000
    assert np.average(values[kept], weights=kept_weights) == pytest.approx(
        np.average(values, weights=weights), abs=0.03
    )


@pytest.mark.parametrize("ms", [2, 40, 400])
def test_a_move_draws_the_deals_that_fit_its_time(monkeypatch, ms):
    """On a clock where each deal takes a tenth of a millisecond, and with no card ever dropped."""
    search, drawn = load(f"champion+search:ms={ms}", 0), []
    worlds = search.worlds
    monkeypatch.setattr(search, "worlds", lambda view, size: drawn.append(size) or worlds(view, size))
    monkeypatch.setattr(time, "perf_counter", lambda: sum(drawn) / 10_000)
    search.settings = dataclasses.replace(search.settings, doubt=np.inf, least_probability=0)
    game = next(
        game
        for seed in itertools.count()
        if not GameBatch.of([game := played_by(search.prior, seed, 40)[0]]).views().trivial
    )
    assert search.act(game.view()) in game.legal
    assert 8 * ms <= sum(drawn) <= 10 * ms


@pytest.mark.parametrize("ms", [1, 10, 100])
def test_play_outs_that_would_overrun_the_budget_are_given_up(monkeypatch, ms):
    """On a clock where each step of the play-outs takes a twenty-fifth of the budget, so that none can finish."""
    search, steps = load(f"champion+search:ms={ms},first_trick=1", 0), []
    ask = search.player.ask
    monkeypatch.setattr(search.player, "ask", lambda *arguments: steps.append(ms / 25) or ask(*arguments))
    monkeypatch.setattr(time, "perf_counter", lambda: sum(steps) / 1000)
    search.settings = dataclasses.replace(search.settings, least_probability=0)
    games = GameBatch(1, seed=0, pass_direction="hold")
    for _ in range(4):
        games.play(games.legal.argmax(1))
    assert search.act_batch(games.views()) == search.prior.act_batch(games.views())
    assert 0.9 * ms < sum(steps) <= ms


def test_the_weighted_search_overrules_a_policy_that_would_take_the_queen(tiny_run):
    game = rigged(["2C AS 2S", "AC QS"], "2C AC")
    while len(game.view().plays) < 4:
        game.play(game.legal[0])
    game.play(49)
    while game.turn != 0:
        game.play(min(game.legal))
    search = load(f"{tiny_run}+search:inference=true,samples=200,first_trick=1,caution=0", 0)
    assert search.act(game.view()) < 49


@pytest.mark.parametrize(("swing", "overruled"), [(20, False), (0, True)])
def test_a_small_lead_overrules_the_policy_only_if_it_is_steady(monkeypatch, swing, overruled):
    """The policy likes the second card e times less, and the play-outs give it a fifth of a point more on average."""
    search = load("champion+search:inference=true,samples=64,first_trick=1", 0)
    view = played_by(search.prior, 0, 12)[0].view()
    cards, shares = np.array([view.legal[0], view.legal[-1]]), np.zeros((1, 52))
    shares[0, cards] = softmax(np.array([0.0, -1.0]))
    monkeypatch.setattr(search.prior, "probabilities_batch", lambda view: shares)
    monkeypatch.setattr(search.sampler, "weights", lambda view, worlds, *_: np.ones(len(worlds)))
    monkeypatch.setattr(search, "values", lambda ends, *_: np.resize([0, 0.2 + swing, 0, 0.2 - swing], len(ends)))
    assert cards[0] != cards[1]
    assert search.act(view) == cards[int(overruled)]
