import random

import numpy as np
import pytest
from hearts_agents.choices import distinct_cards

from hearts_agents import evaluate, load
from hearts_agents.bots.expert.bot import choose_card
from hearts_env import Game, HeartsError, sample_games
from hearts_env.cards import cards_in
from hearts_env.engine.hidden import concealed
from hearts_env.view import table_of
from helpers import cards, random_position, random_rules, rigged

NAMES = ["random", "duck", "heuristic", "expert", "shooter", "search:samples=4"]


@pytest.mark.parametrize("name", NAMES)
def test_bots_play_legal_cards_under_all_rules(name):
    rng, bot = random.Random(name), load(name, seed=0)
    for _ in range(60):
        game = random_position(rng, moves=0)
        while not game.hand_over:
            game.play(bot.act(game.view()))
        assert len(game.view().plays) == game.rules.players * game.rules.hand_size


def test_the_batched_path_gets_exactly_what_a_seat_view_holds():
    rng = random.Random(0)
    for _ in range(300):
        game = random_position(rng)
        np.testing.assert_equal(concealed(game.table[None], np.zeros(1, np.int64))[0], table_of(game.view()))


@pytest.mark.parametrize("name", NAMES)
def test_hidden_cards_change_no_choice(name):
    rng = random.Random(name)
    for trial in range(80):
        game = random_position(rng, moves=rng.randrange(12) if trial % 3 == 0 else None)
        expected = load(name, seed=trial).act(game.view())
        for world in sample_games(game.view(), 2, seed=trial):
            views = concealed(world.table[None], np.zeros(1, np.int64))
            assert load(name, seed=trial).act_batch(views, game.rules)[0] == expected


def test_the_expert_does_not_peek_when_search_runs_it_on_full_tables():
    rng, expert = random.Random(0), load("expert")
    for _ in range(1500):
        game = random_position(rng)
        assert choose_card(game.table, expert.weights[0]) == expert.act(game.view())


@pytest.mark.parametrize(("weaker", "stronger"), [("random", "duck"), ("duck", "heuristic"), ("heuristic", "expert")])
@pytest.mark.parametrize("rules", ["standard", "omnibus:players=3", "classic:players=5"])
def test_the_bots_are_graded(weaker, stronger, rules):
    assert evaluate(stronger, weaker, deals=300, rules=rules).results[0].margin_ci[0] > 0


def test_the_shooter_shoots_more_than_the_expert():
    moons = [
        evaluate(name, "heuristic", deals=300).results[0].behaviour["moons_shot"] for name in ("shooter", "expert")
    ]
    assert moons[0] > 1.3 * moons[1] > 0


def test_noise_weakens_a_bot():
    assert evaluate("expert:noise=0.2", "expert", deals=100).results[0].margin_ci[1] < -0.5
    view = Game(seed=0).view()
    shares = load("expert:noise=0.26").probabilities(view)
    assert sorted(shares.values()) == pytest.approx([0.02] * 12 + [0.76])


@pytest.mark.slow
def test_search_beats_the_expert():
    assert evaluate("search:samples=60", "expert", deals=120).results[0].margin_ci[0] > 0


def test_search_tries_one_of_each_run_of_equal_cards():
    view = rigged(["2C 3C 4C 6C TD JD QD 2H JS QS KS AS 9S"], direction="left").view()
    assert list(cards_in(distinct_cards(table_of(view)))) == cards("2C 6C TD 2H 9S JS QS KS")


def test_search_values_are_exact_when_nothing_is_hidden():
    game = Game(random_rules(random.Random(0)), seed=0)
    while len(game.hands[game.turn]) > 1:
        game.play(game.legal[0])
    while len(game.view().trick) < game.rules.players - 1:
        game.play(game.legal[0])
    seat, values = game.turn, load("search:samples=3").expected_points(game.view())
    game.play(game.legal[0])
    assert list(values.values()) == [game.hand_points[seat]]


def test_a_seat_off_turn_cannot_act():
    with pytest.raises(HeartsError, match="not on turn"):
        load("duck").act(Game(seed=0).view(2))
