import copy
import pickle
import random

import numpy as np
import pytest

import hearts_env
from hearts_env import BatchEnv, Encoding, Game, GameBatch, HeartsError, IllegalMoveError, Rules, ViewBatch, card_name
from hearts_env.observations import ENCODINGS
from hearts_env.records import HandRecord
from helpers import lopsided_deal, random_position, random_rules, refereed, rigged, suit_of

SUITS = [suit_of(letter) for letter in "CDHS"]


def listed(mask):
    return tuple(np.flatnonzero(mask).tolist())


def random_cards(games, rng):
    return (rng.random((len(games), 52)) * games.legal).argmax(1)


@pytest.mark.parametrize("trial", range(12))
def test_each_row_is_a_game_that_the_referee_agrees_with(trial):
    rules, rng = random_rules(random.Random(trial), target_score=20, tie="share"), np.random.default_rng(trial)
    games = GameBatch(3, rules, seed=trial)
    singles = [games.game(row) for row in range(3)]
    assert singles[0].hands == Game(rules, trial).hands != singles[1].hands
    while not games.over.all() and games.hand_number.max() < 6:
        referees = [refereed(game) for game in singles]
        while not games.hand_over.all():
            assert [listed(mask) for mask in games.legal] == [tuple(referee.legal()) for referee in referees]
            assert games.turn.tolist() == [referee.turn for referee in referees]
            assert games.points.tolist() == [referee.points() for referee in referees]
            games.play(cards := random_cards(games, rng))
            for game, referee, card in zip(singles, referees, cards.tolist(), strict=True):
                if not referee.over:
                    referee.play(card)
                    game.play(card)
        assert games.hand_points.tolist() == [referee.score() for referee in referees]
        for row, game in enumerate(singles):
            assert (tuple(games.scores[row]), games.over[row]) == (game.scores, game.over)
            assert (listed(games.winners[row]), games.pass_direction[row]) == (game.winners, game.pass_direction)
            if not game.over:
                game.next_hand()
        games.next_hand()
        assert [tuple(map(listed, hands)) for hands in games.hands] == [game.hands for game in singles]


def test_views_hold_what_seat_views_hold_and_nothing_else():
    rng = random.Random(0)
    for _ in range(40):
        rules = random_rules(rng)
        singles = [random_position(rng, rules, rng.choice([None, rng.randrange(13)])) for _ in range(8)]
        seats = [rng.choice([game.turn, rng.randrange(rules.players)]) for game in singles]
        views = GameBatch.of(singles).views(seats)
        expected = [game.view(seat) for game, seat in zip(singles, seats, strict=True)]
        assert list(views) == expected
        # Bit for bit what the SeatViews alone give, so nothing hidden can be in it.
        assert pickle.dumps(views) == pickle.dumps(ViewBatch.of(expected))
        for row, view in enumerate(expected):
            for name in ("hand", "legal", "passed", "received"):
                assert listed(getattr(views, name)[row]) == getattr(view, name)
            assert listed(views.trick[row]) == tuple(sorted(card for _, card in view.trick))
            assert views.plays[row].tolist() == [*map(list, view.plays), *[[-1, -1]] * (52 - len(view.plays))]
            assert sorted(map(tuple, np.argwhere(views.played[row]).tolist())) == sorted(view.plays)
            assert (tuple(views.points[row]), tuple(views.scores[row])) == (view.points, view.scores)
            assert (views.seat[row], views.passing[row], views.forced[row]) == (
                view.seat,
                view.passing,
                len(view.legal) == 1,
            )


@pytest.mark.parametrize("observation", ENCODINGS)
def test_views_encode_as_the_env_does(observation):
    batch = BatchEnv(5, "classic:players=3", seed=0, observation=observation, episode="game")
    step = batch.reset()
    for _ in range(70):
        np.testing.assert_equal(batch.views().encode(observation), step.observation)
        step = batch.step(batch.sample_actions())
    dtype = "float32" if observation == "tokens" else "int8"
    np.testing.assert_equal(batch.views().encode(Encoding(observation, batch.rules), dtype), step.observation)


def test_copies_and_arrays_are_independent():
    games = GameBatch(4, seed=0)
    before, views = pickle.dumps(games), games.views()
    for other in (games.clone(), games[:], games[[0, 1, 2, 3]], copy.copy(games), GameBatch.of([games])):
        other.play(other.legal.argmax(1))
    games.game(0).play(games.game(0).legal[0])
    for array in (games.turn, games.legal, games.scores, games.hand_number, views.seat, views.scores):
        array[...] = 1
    assert pickle.dumps(games) == before
    games.play(games.legal.argmax(1))
    assert list(views) == list(pickle.loads(before).views())


def test_rows_are_picked_as_in_numpy():
    games = GameBatch(4, seed=0)
    for index, rows in [
        ([3, 3], [3, 3]),
        (slice(None, None, -2), [3, 1]),
        (np.arange(4) > 2, [3]),
        (-1, [3]),
        ([], []),
    ]:
        np.testing.assert_equal(games[index].hands, games.hands[rows])
    assert games.views()[np.int64(-1)] == games.game(3).view()
    assert games[[]].views().encode("cards").shape == (0, 2898)
    for index in (4, [0, 9], [True], 1.5, "a", [[0]]):
        for batch in (games, games.views()):
            with pytest.raises(HeartsError):
                batch[index]
    games[1:3] = Game(seed=5)
    assert games.game(2).hands == Game(seed=5).hands


def test_a_bad_card_names_its_row_and_changes_nothing():
    games = GameBatch(4, seed=0)
    good, before = games.legal.argmax(1), pickle.dumps(games)
    for last, error in [(games.legal[3].argmin(), IllegalMoveError), (52, HeartsError), (-1, HeartsError)]:
        with pytest.raises(error, match="row 3"):
            games.play([*good[:3], last])
    for cards in (good[:3], good * 1.0, good[None], None, [[1], 2, 3, 4]):
        with pytest.raises(HeartsError, match="4 integers"):
            games.play(cards)
    assert pickle.dumps(games) == before


def test_a_finished_hand_ignores_its_card_and_only_finished_hands_are_dealt_again():
    games = GameBatch(2, seed=0, cycle_position=[3, 0])
    for _ in range(52):
        games.play(games.legal.argmax(1))
    points = games.hand_points
    games.play([99, games.legal[1].argmax()])
    assert (games.hand_over.tolist(), games.hand_points.tolist()) == ([True, False], points.tolist())
    with pytest.raises(HeartsError, match="row 0"):
        games.next_hand(deals=[SUITS[:3], None])
    games.next_hand(deals=[SUITS, SUITS])
    assert (games.hand_number.tolist(), games.scores.tolist()) == ([1, 0], points.tolist())
    assert [listed(hand)[0] for hand in games.hands[0]] == [0, 13, 26, 39]


def test_mixed_rules_are_refused():
    with pytest.raises(HeartsError, match="Row 1 has the rules 'omnibus'"):
        GameBatch.of([Game(), Game("omnibus")])
    with pytest.raises(HeartsError, match="loads a GameBatch of 2 under standard"):
        BatchEnv(2).load(GameBatch(2, "omnibus"))


@pytest.mark.parametrize("episode", ["hand", "game"])
def test_a_batch_env_goes_on_from_a_copy(episode):
    batch, other = BatchEnv(3, seed=0, episode=episode), BatchEnv(3, seed=9, episode=episode)
    step = batch.reset()
    for _ in range(30):
        step = batch.step(batch.sample_actions())
    games = batch.games()
    np.testing.assert_equal(other.load(games)[:3], step[:3])
    while not games.hand_over.all():
        games.play(games.legal.argmax(1))
    for _ in range(150):
        actions = batch.sample_actions()
        np.testing.assert_equal(other.step(actions), batch.step(actions))
    assert other.load(games).action_mask.any(1).all()
    np.testing.assert_equal(other.games().scores, games.scores * (episode == "game"))


def test_the_later_deals_of_a_game_can_be_fixed():
    rng = random.Random(0)
    deals = [lopsided_deal(rng), None, lopsided_deal(rng)]
    env, dealt = hearts_env.env(Rules(target_score=999), episode="game"), {}
    env.reset(seed=0, options={"deals": deals})
    while len(dealt) < 4:
        game = env.unwrapped.game
        dealt.setdefault(game.hand_number, [list(hand) for hand in HandRecord.of(game).deal])
        env.step(game.legal[0])
    assert [dealt[0], dealt[2]] == [[sorted(hand) for hand in deal] for deal in deals[::2]]
    assert dealt[1] != dealt[0] != dealt[3] != dealt[2]
    for options, cause in [({"deals": [SUITS, SUITS[:3]]}, "hand 2"), ({"deal": SUITS, "deals": [SUITS]}, "not both")]:
        with pytest.raises(HeartsError, match=cause):
            env.reset(options=options)
    with pytest.raises(HeartsError, match="episode='game'"):
        hearts_env.env().reset(options={"deals": deals})


@hearts_env.batched
def hands_at_once(views):
    return np.concatenate([views.hand, views.scores], 1)


def hand_alone(view):
    return np.concatenate([np.isin(range(52), view.hand), view.scores])


def test_batched_encoders_and_rewards_equal_the_plain_ones():
    plain = {"observation": hand_alone, "reward": lambda points, scores, done: done * scores - points}
    fast = {"observation": hands_at_once}
    fast["reward"] = hearts_env.batched(lambda points, scores, done: done * scores - points)
    runs = []
    for options in (plain, fast):
        batch = BatchEnv(3, "standard:target_score=20", 0, episode="game", **options)
        env = hearts_env.env("standard:target_score=20", "game", **options)
        env.reset(seed=0)
        seen = [batch.reset(), *(batch.step(batch.sample_actions()) for _ in range(200))]
        for _ in env.agent_iter():
            seen.append(env.last())
            env.step(None if seen[-1][2] else seen[-1][0]["action_mask"].argmax())
        runs.append(seen)
    np.testing.assert_equal(*runs)
    assert pickle.loads(pickle.dumps(hands_at_once)) is hands_at_once
    with pytest.raises(HeartsError, match="one flat row of numbers for each"):
        GameBatch(2).views().encode(hearts_env.batched(lambda views: views.hand[0]))


def test_a_description_gives_the_position_the_legal_cards_and_no_hidden_card():
    rng = random.Random(0)
    for _ in range(100):
        game = random_position(rng)
        view, text = game.view(), game.view().describe()
        named = {card for card in range(52) if card_name(card) in text}
        assert named == {*view.hand, *view.passed, *view.received, *(card for _, card in view.plays)}
        assert text.endswith("Legal cards: " + " ".join(map(card_name, view.legal)))
    text = rigged(["2C", "AC", "3C", "4C 5C"], "2C AC 3C 4C", "omnibus", scores=[1, 2, 3, 40]).view().describe()
    for part in ("You are seat 1", "seat 3 has 40", "seat 3 4♣; seat 1 took it", "diamonds is worth -10", "to lead"):
        assert part in text


def test_every_rule_of_a_hand_changes_the_description():
    rng = random.Random(0)
    variants = {random_rules(rng, must_break_hearts=True) for _ in range(400)} | {Rules(must_break_hearts=False)}
    assert len({rules.explain() for rules in variants}) == len(variants)


def test_one_ragged_row_for_all_is_refused():
    with pytest.raises(HeartsError, match="scores"):
        GameBatch(2, seed=0).views().with_scores([0, 0, [1], 0])


def test_no_way_of_making_a_batch_gets_past_its_size_limit():
    games = GameBatch(2000, seed=0)
    for rows in (np.zeros(2**20 + 1, int), np.broadcast_to(0, 10**11), range(10**11)):
        with pytest.raises(HeartsError, match="at most 1,048,576"):
            games[rows]
    with pytest.raises(HeartsError, match="at most 1,048,576 games, not 2,000,000"):
        GameBatch.of([games] * 1000)
