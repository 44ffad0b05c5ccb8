import hashlib
import random

import numpy as np
import pytest

import hearts_env
from hearts_env import BatchEnv, Encoding, HeartsError, Rules
from hearts_env.observations import ENCODINGS, VERSION
from hearts_env.observations.clues import write_clues
from hearts_env.observations.features import write_cards
from hearts_env.observations.plain import write_compact, write_history
from helpers import cards, observation_parts, random_position, rigged, suit_of


def ones(vector):
    return tuple(np.flatnonzero(vector))


def test_history_and_compact_say_what_the_view_says():
    rng = random.Random(0)
    for _ in range(200):
        game = random_position(rng)
        n = game.rules.players
        view = game.view(rng.randrange(n))
        seen = observation_parts("history", view)
        assert (ones(seen["hand"]), ones(seen["passed"]), ones(seen["received"])) == (
            view.hand,
            view.passed,
            view.received,
        )
        assert ones(seen["trick"]) == tuple(sorted(card for _, card in view.trick))
        assert ones(seen["led_suit"]) == tuple(card // 13 for _, card in view.trick[:1])
        assert ["hold", "left", "across", "right"][seen["pass_direction"].argmax()] == view.pass_direction
        assert seen["passing"] == view.passing
        for place in range(n):
            seat = (view.seat + place) % n
            assert ones(seen["played"][place]) == tuple(sorted(card for by, card in view.plays if by == seat))
            led = [view.plays[index - index % n][1] // 13 for index in range(len(view.plays))]
            voids = {
                suit for suit, (by, card) in zip(led, view.plays, strict=True) if by == seat and card // 13 != suit
            }
            assert set(ones(seen["voids"][place])) == voids
            assert seen["points"][place] @ ([1] * 13 + [13, -10 * game.rules.jack_bonus, 0]) == view.points[seat]
            assert seen["scores"][place, 8:] @ (1 << np.arange(12)) == view.scores[seat]
            assert seen["scores"][place, :8].sum() == view.scores[seat] * 8 // 100
        plays = [ones(row) for row in seen["plays"] if row.any()]
        assert tuple(((view.seat + by) % n, 13 * (suit - n) + rank - n - 4) for by, suit, rank in plays) == view.plays
        compact = Encoding("compact", game.rules)(view)
        np.testing.assert_equal(compact, Encoding("history", game.rules)(view)[: len(compact)])


def test_card_features_on_a_known_position():
    hand = "3C 9C KC " + suit_of("D", "23456789TJ")
    features = observation_parts("cards", rigged(["2C", "TC", hand], "2C TC").view())["cards"]
    assert ones(features.any(1)) == tuple(cards(hand))
    nine, king = features[cards("9C KC")]
    assert (nine[7:16].sum(), nine[16:23].sum()) == (5, 3)  # unseen: 4 to 8, and J Q A
    assert (nine[33], nine[34], nine[36]) == (0, 1, 1)  # the highest card that ducks
    assert (king[33], king[34], king[37]) == (1, 0, 0)  # wins for now, but the ace is out


@pytest.mark.parametrize("players", [3, 4, 5])
@pytest.mark.parametrize(
    ("name", "write"),
    [("compact", write_compact), ("history", write_history), ("cards", write_cards), ("clues", write_clues)],
)
def test_writers_fill_their_layout_and_nothing_else(players, name, write):
    game = random_position(random.Random(0), Rules(players=players))
    size = Encoding(name, game.rules).size
    out = np.full(size + 128, 7, np.float32)
    assert write(game._state, 1, out, 64) == 64 + size
    assert set(out[64:-64]) == {0, 1}
    assert set(out[:64]) == set(out[-64:]) == {7}


@pytest.mark.parametrize("observation", ENCODINGS)
def test_layouts_are_frozen_for_this_version(observation):
    """Trained networks depend on every bit. A change needs a new version, with the old layout kept."""
    digest = hashlib.sha256()
    for rules in ("standard", "omnibus:players=3", "strict:players=5"):
        batch = BatchEnv(8, rules, seed=0, dtype="int8", episode="game", observation=observation)
        batch.reset()
        for _ in range(600):
            digest.update(batch.step(batch.sample_actions()).observation.tobytes())
    golden = {
        "compact": "901882dfc34c7419",
        "history": "2ec462b376084d32",
        "cards": "e567dfa063aa2771",
        "clues": "8d9830067cd01f33",
        "tokens": "36d5075c3cbbb0d5",
    }
    assert (VERSION, digest.hexdigest()[:16]) == (1, golden[observation])


def test_state_holds_all_hands():
    env = hearts_env.env()
    env.reset(seed=0)
    hands = env.state()[env.unwrapped.state_slices["hands"]].reshape(4, 52)
    assert [ones(hand) for hand in hands] == [env.unwrapped.view(agent).hand for agent in env.agents]
    batch = BatchEnv(1, seed=0)
    batch.reset()
    np.testing.assert_equal(batch.state()[0], env.state())


def test_a_users_encoder():
    env = hearts_env.env(observation=lambda view: [len(view.hand), view.seat])
    env.reset(seed=0)
    assert env.observe("player_2")["observation"].tolist() == [13, 2]
    assert env.observation_space("player_2").contains(env.observe("player_2"))
    batch = BatchEnv(2, observation=lambda view: view.hand)
    batch.reset()
    with pytest.raises(HeartsError, match="flat array of 13"):
        batch.step(batch.sample_actions())
    with pytest.raises(HeartsError, match="do not fit int8"):
        BatchEnv(2, dtype="int8", observation=lambda view: [0.5]).reset()
