import random

import numpy as np
import pytest

from hearts_agents import action_values, evaluate, load, play_out
from hearts_env import Game, GameBatch, HeartsError, Rules, ViewBatch
from helpers import cards, random_position, random_rules, refereed, rigged

NAMES = ["random", "duck", "heuristic", "expert", "shooter", "search:samples=4"]


@pytest.mark.parametrize("name", NAMES)
def test_bots_play_legal_cards_under_all_rules(name):
    """By the referee, and before the engine has had a chance to object."""
    rng, bot = random.Random(name), load(name, seed=0)
    for _ in range(60):
        game = random_position(rng, moves=0)
        referee = refereed(game)
        while not referee.over:
            (card,) = bot.act_batch(GameBatch.of([game]).views()).tolist()
            assert card in referee.legal()
            referee.play(card)
            game.play(card)


@pytest.mark.parametrize("name", [*NAMES, "champion", "champion+search:samples=4,first_trick=1"])
def test_hidden_cards_change_no_choice(name):
    """`play_out` gets whole games that differ only in what the seat cannot see, so the product has to conceal them."""
    rng, bot, differed = random.Random(name), load(name), 0
    for trial in range(20 if "champion" in name else 80):
        game = random_position(
            rng, Rules() if "champion" in name else None, rng.randrange(12) if trial % 3 == 0 else None
        )
        worlds, chosen = GameBatch.of([game, GameBatch.sample(game.view(), 2, seed=trial)]), set()
        for row in range(3):
            bot.reseed(trial)
            moves, seats = [], [bot if seat == game.turn else None for seat in range(game.rules.players)]
            play_out(worlds[[row]], seats, on_play=lambda agent, rows, played, moves=moves: moves.extend(played))
            chosen.add(moves[0])
        assert len(chosen) == 1
        differed += (worlds.hands[0] != worlds.hands[1]).any()
    assert differed > 15


@pytest.mark.parametrize("name", ["expert", "shooter"])
def test_the_expert_does_not_peek_when_it_plays_whole_hands_in_a_kernel(name):
    rng = random.Random(0)
    for _ in range(25):
        rules = random_rules(rng)
        compiled = GameBatch.of(random_position(rng, rules) for _ in range(20))
        asked, bot = compiled.clone(), load(name)
        play_out(compiled, bot)
        while not asked.hand_over.all():
            asked.play(bot.act_batch(asked.views()))
        assert (compiled.views().plays == asked.views().plays).all()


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
    assert ViewBatch.of([view]).distinct(in_passes=True)[0].nonzero()[0].tolist() == cards("2C 6C TD 2H 9S JS QS KS")


def test_search_values_are_exact_when_nothing_is_hidden():
    game = Game(random_rules(random.Random(0)), seed=0)
    while len(game.hands[game.turn]) > 1:
        game.play(game.legal[0])
    while len(game.view().trick) < game.rules.players - 1:
        game.play(game.legal[0])
    seat, values = game.turn, action_values([game.view()], "search", 3)[0, game.legal]
    game.play(game.legal[0])
    assert values == pytest.approx([np.mean(game.hand_points) - game.hand_points[seat]])


def test_a_seat_off_turn_cannot_act():
    with pytest.raises(HeartsError, match="not on turn"):
        load("duck").act(Game(seed=0).view(2))
