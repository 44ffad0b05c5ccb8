import collections
import dataclasses
import itertools
import random

import numpy as np
import pytest
from scipy.stats import chisquare

import hearts_env
from hearts_env import Encoding, Game, GameBatch, HeartsError, Rules, ViewBatch, sample_games
from hearts_env.observations import ENCODINGS
from hearts_env.records import HandRecord
from helpers import cards, random_position, refereed, rigged, suit_of
from referee import Referee


def plays_are_legal(view, hands):
    """Whether the referee allows the view's plays, if the seats now hold `hands`."""
    dealt = [[*hand, *(card for by, card in view.plays if by == seat)] for seat, hand in enumerate(hands)]
    referee = Referee(view.rules, dealt, "hold")
    for seat, card in view.plays:
        if seat != referee.turn or card not in referee.legal():
            return False
        referee.play(card)
    return True


def test_samples_are_real_games_that_look_like_the_view():
    rng = random.Random(0)
    for _ in range(300):
        game = random_position(rng)
        view = game.view(rng.choice([game.turn, rng.randrange(game.rules.players)]))
        for sample in sample_games(view, 3, seed=1):
            assert sample.view(view.seat) == view
            referee = refereed(sample)
            assert (sample.turn, list(sample.legal)) == (referee.turn, referee.legal())


def test_samples_are_uniform_over_exactly_the_deals_that_fit():
    rng, p_values = random.Random(2), []
    while len(p_values) < 12:
        game = random_position(rng, moves=0)
        while sum(map(len, game.hands)) - len(game.hands[game.turn]) > 6:
            game.play(rng.choice(game.legal))
        view, n = game.view(), game.rules.players
        others = [seat for seat in range(n) if seat != view.seat]
        receiver = (view.seat + {"hold": 0, "left": 1, "across": 2, "right": -1}[view.pass_direction]) % n
        hidden = [card for seat in others for card in game.hands[seat]]
        fitting = set()
        for holders in set(itertools.permutations([seat for seat in others for _ in game.hands[seat]])):
            hands = [tuple(sorted(c for c, by in zip(hidden, holders, strict=True) if by == seat)) for seat in range(n)]
            hands[view.seat] = view.hand
            if set(view.passed) & set(hidden) <= set(hands[receiver]) and plays_are_legal(view, hands):
                fitting.add(tuple(hands))
        drawn = collections.Counter(sample.hands for sample in sample_games(view, 40 * len(fitting), seed=0))
        assert drawn.keys() == fitting
        if len(fitting) > 1:
            p_values.append(chisquare(list(drawn.values())).pvalue)
    assert min(p_values) > 0.001


def test_the_rules_reveal_a_hand_of_point_cards():
    points = suit_of("H", "3456789TJQKA") + " QS"
    view = rigged(["2C", points, "2H"], "2C 3H").view(2)
    assert {sample.hands[1] for sample in sample_games(view, 50, seed=0)} == {tuple(cards(points)[1:])}


def test_an_early_heart_lead_reveals_a_hand_of_hearts():
    view = rigged(["2C", "AC " + suit_of("H", "3456789TJQKA"), "3C 2H", "4C"], "2C AC 3C 4C 3H").view(2)
    assert all(card // 13 == 2 for sample in sample_games(view, 50, seed=0) for card in sample.hands[1])


def test_beliefs_weigh_the_draw():
    view = rigged(["2C", "QS"]).view(0)
    beliefs = np.ones((4, 52))
    beliefs[1, 49] = 6
    worlds = GameBatch.sample(view, 4000, seed=0, beliefs=beliefs)
    assert worlds.hands[:, 1, 49].mean() == pytest.approx(6 / 8, abs=0.025)


@pytest.mark.parametrize("scale", [1e8, 1e-9, 1e300, 1e-300, [[1e90], [1], [1e-90], [1]], np.logspace(-200, 200, 52)])
def test_the_scale_of_beliefs_changes_no_deal(scale):
    view, beliefs = Game(seed=0).view(), np.random.default_rng(0).uniform(0.1, 1, (4, 52))
    plain, scaled = (GameBatch.sample(view, 200, 0, beliefs=odds).hands for odds in (beliefs, beliefs * scale))
    assert (plain == scaled).all()


def test_beliefs_that_cannot_all_come_true_are_weighed_exactly():
    view, beliefs = Game(seed=0).view(), np.ones((4, 52))
    hidden = [card for card in range(52) if card not in view.hand]
    beliefs[2:, hidden[:30]] = 1e-40  # seat 1 has room for 13 of these 30
    held = GameBatch.sample(view, 3000, 0, beliefs=beliefs).hands[:, 1].mean(0)
    assert held[hidden] == pytest.approx([13 / 30] * 30 + [0] * 9, abs=0.04)
    beliefs[2:, hidden[:30]] = 0
    with pytest.raises(HeartsError, match="beliefs of 0 rule all out"):
        GameBatch.sample(view, 1, 0, beliefs=beliefs)


@pytest.mark.parametrize(("scale", "like"), [(1e308, 1), (1e-320, 1), (0, None)])
def test_the_scale_of_pass_odds_changes_no_pass(scale, like):
    view = Game(seed=0).view(3)
    game = Game(seed=0)
    while game.view().passing:
        game.play(game.legal[0])
    for seen in (view, game.view()):
        expected = GameBatch.sample(seen, 50, 0, pass_odds=like and np.ones(52))
        assert (GameBatch.sample(seen, 50, 0, pass_odds=np.full(52, scale)).passed == expected.passed).all()


def test_a_batch_of_views_is_sampled_in_its_order_and_each_by_its_own_beliefs():
    rng = random.Random(0)
    games = [Game(seed=seed) for seed in range(12)]
    for game in games:
        for _ in range(rng.randrange(60)):
            game.play(rng.choice(game.legal))
    truth = GameBatch.of(games)
    views, rows = truth.views(), np.arange(12).repeat(5)
    worlds = GameBatch.sample(views, 5, seed=0)
    assert list(worlds.views()) == list(views[rows])
    assert (worlds.hands != truth.hands[rows]).any()
    playing = truth[~truth.passing]
    certain = GameBatch.sample(playing.views(), 5, beliefs=playing.hands, pass_odds=np.ones((len(playing), 52)))
    assert (certain.hands == playing.hands.repeat(5, 0)).all()
    twins = GameBatch.sample(ViewBatch.of([Game(seed=0).view()] * 2), 1, seed=0)
    assert (twins.hands[0] != twins.hands[1]).any()
    assert len(GameBatch.sample(views[:0], 5)) == 0
    with pytest.raises(HeartsError, match="at most 1,048,576 games, not 1,200,000"):
        GameBatch.sample(views, 100_000)


def test_pass_odds_weigh_the_unseen_passes_and_leave_the_seen_ones():
    game = Game(seed=0)
    for _ in range(12):
        game.play(game.legal[0])
    odds = np.where(np.arange(52) % 13 >= 7, 1e6, 1.0)
    worlds = GameBatch.sample(game.view(0), 200, seed=0, pass_odds=odds)
    assert (worlds.passed[:, [0, 3]] == GameBatch.of([game]).passed[:, [0, 3]]).all()
    for seat in (1, 2):
        passed, held = worlds.passed[:, seat], worlds.hands[:, seat + 1]
        assert (passed <= held).all()
        assert (passed @ (odds > 1).astype(int) == np.minimum(3, held @ (odds > 1).astype(int))).all()
    assert len(np.unique(worlds.passed[:, 1], axis=0)) > 100


@pytest.mark.parametrize(
    "change",
    [
        {"seat": 4},
        {"hand": (0, 1, 99)},
        {"hand": (0,)},
        {"legal": (51,)},
        {"legal": (1,)},
        {"legal": (0, 1)},
        {"hand": None},
        {"plays": (3,)},
        {"plays": ((9, 0),)},
        {"plays": ((0, 5), (1, 5))},
        {"passed": (30,)},
        {"passing": True},
        {"scores": (0,)},
        {"pass_direction": "up"},
    ],
)
def test_an_impossible_view_never_reaches_a_kernel(change):
    with pytest.raises(HeartsError):
        sample_games(dataclasses.replace(rigged([suit_of("C")]).view(0), **change))


@pytest.mark.parametrize("observation", ENCODINGS)
def test_hidden_cards_change_no_observation_or_info(observation):
    rng = random.Random(observation)
    for trial in range(60):
        game = random_position(rng, moves=rng.randrange(12) if trial % 2 else None)
        view = game.view(rng.choice([game.turn, rng.randrange(game.rules.players)]))
        seen = []
        for world in (game, *sample_games(view, 2, seed=trial)):
            hand = HandRecord.of(world)
            env = hearts_env.env(game.rules, observation=observation)
            env.reset(
                seed=trial, options={"deal": hand.deal, "pass_direction": view.pass_direction, "scores": view.scores}
            )
            for card in hand.moves:
                env.step(card)
            seen.append({**env.observe(f"player_{view.seat}"), **env.infos[f"player_{view.seat}"]})
        for other in seen[1:]:
            np.testing.assert_equal(other, seen[0])
        np.testing.assert_equal(Encoding(observation, game.rules)(view), seen[0]["observation"])


def test_incoming_cards_stay_hidden_until_all_have_passed():
    game = hearts_env.Game(Rules(), 0, pass_direction="left")
    for _ in range(11):
        game.play(game.legal[0])
        assert not any(game.view(seat).received for seat in range(4))
    game.play(game.legal[0])
    assert game.view(1).received == game.view(0).passed
