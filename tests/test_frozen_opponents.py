"""The frozen opponents play the cards that they played when they were released. Never regenerate a fixture.

Each holds hands at many scores, against the agent itself and against random cards.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from hearts_agents import load, play_out
from hearts_env import Game, GameBatch

FIXTURES = sorted(Path(__file__).parent.glob("fixtures/*/frozen_opponents.json"))
GOLDEN = {name: hands for path in FIXTURES for name, hands in json.loads(path.read_text()).items()}


def positions(hands):
    """The games before the frozen agent's moves, and its cards."""
    for hand in hands:
        game = Game(seed=hand["seed"], pass_direction=hand["pass_direction"], scores=hand["scores"])
        for card in bytes.fromhex(hand["moves"]):
            if game.turn in hand["seats"]:
                yield game.clone(), card
            game.play(card)


@pytest.mark.parametrize("name", ["expert-v1", "champion-v1", "champion-v2", "champion-v3"])
def test_it_plays_its_golden_cards_alone_and_in_a_batch(name):
    games, cards = zip(*positions(GOLDEN[name]), strict=True)
    agent = load(name)
    assert len(cards) > 5000
    assert agent.act_batch(GameBatch.of(games).views()).tolist() == list(cards)
    assert [agent.act(game.view()) for game in games[::10]] == list(cards[::10])


def test_the_expert_plays_them_in_its_kernel_too():
    hands = [hand for hand in GOLDEN["expert-v1"] if len(hand["seats"]) == 4]
    games = GameBatch.of(Game(seed=h["seed"], pass_direction=h["pass_direction"], scores=h["scores"]) for h in hands)
    play_out(games, "expert-v1")
    np.testing.assert_equal(games.views().plays[:, :, 1], [list(bytes.fromhex(hand["moves"]))[-52:] for hand in hands])
