import json
import random

import numpy as np
import pytest

from hearts_agents import advise, load, play_out
from hearts_env import Game, GameBatch, HeartsError, parse_card, position
from helpers import hearts

# Last to a trick that holds the king of spades, with the queen and a low spade in hand.
QUEEN = {"hand": "5C 9C KC 3D 8D JD 4H 9H AH 2S 7S QS", "plays": "2C 3C AC 4C 3S KS 5S"}


def position_after(moves, seed, rules="standard"):
    rng, game = random.Random(seed), Game(rules, seed=seed)
    for _ in range(moves):
        game.play(rng.choice(game.legal))
    while len(game.legal) < 2:
        game.play(game.legal[0])
    return game.view()


@pytest.mark.parametrize("agent", ["champion", "expert", "search", "champion+search"])
def test_the_queen_goes_under_the_king(agent):
    advice = advise(position(**QUEEN), agent, samples=100)
    assert advice[0].card == parse_card("QS")
    assert [option.is_mistake for option in advice] == [False, True, True]
    assert sum(option.probability for option in advice) == pytest.approx(1)


def test_the_intervals_hold_the_values_of_a_plain_rollout():
    inside = []
    for seed in range(30):
        view = position_after(30, seed)
        for option in advise(view, "expert", samples=150, seed=seed):
            games = GameBatch.sample(view, 3000, seed=1000 + seed)
            games.play(np.full(len(games), option.card))
            play_out(games, "expert")
            value = (games.hand_points.mean(1) - games.hand_points[:, view.seat]).mean()
            inside.append(option.value_ci[0] - 1e-6 <= value <= option.value_ci[1] + 1e-6)
    assert 0.85 < np.mean(inside) < 1


def test_equivalent_cards_get_one_value():
    advice = advise(position("5C 9C KC 3D 8D JD 4H 9H AH 6S 7S QS", QUEEN["plays"]), "expert", samples=50)
    assert len({option.value for option in advice if option.card != parse_card("QS")}) == 1


@pytest.mark.parametrize("rules", ["standard", "classic:players=3", "omnibus:players=5"])
def test_a_pass_is_valued_as_three_cards(rules):
    view = Game(rules, seed=2).view()
    advice = advise(view, samples=8)
    assert sorted(option.card for option in advice) == sorted(view.legal)
    assert all(len(set(option.cards)) == 3 and option.card in option.cards for option in advice)
    assert advice == advise(view, samples=8)


def test_the_probabilities_are_the_agents_own():
    view = position_after(20, 3)
    shares = {option.card: option.probability for option in advise(view, "champion", samples=2)}
    assert shares == pytest.approx(load("champion").probabilities(view))


def test_a_seat_that_is_not_on_turn_gets_no_advice():
    with pytest.raises(HeartsError, match="turn"):
        advise(position("3C 5C 9C KC 3D 8D JD 4H 9H AH 2S 7S QS", "2C", leader=1))


def test_the_command_takes_cards_quoted_or_not():
    quoted = hearts("advise", "--hand", QUEEN["hand"], "--plays", QUEEN["plays"], "--agent", "expert", "--json")
    loose = "--hand", *QUEEN["hand"].lower().split(), "--plays", *QUEEN["plays"].split(), "--agent", "expert"
    assert hearts("advise", *loose, "--json").stdout == quoted.stdout
    assert json.loads(quoted.stdout)["cards"][0]["card"] == "QS"
    assert "Play Q♠" in hearts("advise", *loose).stdout
    refused = hearts("advise", "--hand", "QS QS")
    assert (refused.exit_code, "Q♠ is in the hand twice" in refused.stderr) == (1, True)
