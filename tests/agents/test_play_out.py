import dataclasses

import gymnasium
import numpy as np
import pytest

import user_agents
from hearts_agents import AgentError, Seating, evaluate, from_policy, load, play_out, play_records
from hearts_agents.bots.expert import ExpertBot
from hearts_agents.web.play.room import Room
from hearts_agents.web.play.storage import Storage
from hearts_env import GameBatch, HeartsError
from hearts_env.records import HandRecord
from helpers import suit_of
from in_memory import InMemory

SHORT_GAME = "standard:target_score=30"


class LowestAtOnce(user_agents.Lowest):
    def __init__(self):
        self.batches = []

    def act_batch(self, views):
        self.batches.append(len(views))
        return views.legal.argmax(1)


class Contrary(ExpertBot):
    def act(self, view):
        return max(view.legal)


@pytest.mark.parametrize("rules", ["standard", "omnibus:players=3", "strict:players=5"])
def test_it_plays_as_the_agents_do_one_by_one(rules):
    games = GameBatch(6, rules, seed=0, cycle_position=np.arange(6))
    agents = ["expert", LowestAtOnce(), Contrary(), "user_agents:Lowest", "duck"][: games.rules.players]
    singles, loaded = [games.game(row) for row in range(6)], list(map(load, agents))
    play_out(games, agents)
    for row, game in enumerate(singles):
        while not game.hand_over:
            game.play(loaded[game.turn].act(game.view()))
        assert HandRecord.of(games.game(row)) == HandRecord.of(game)
    assert max(agents[1].batches) > 1


def test_a_subclass_in_all_seats_is_still_asked():
    games, expected = GameBatch(2, seed=0), GameBatch(2, seed=0)
    play_out(games, Contrary())
    while not expected.hand_over.all():
        expected.play(51 - expected.legal[:, ::-1].argmax(1))
    np.testing.assert_equal(games.views().plays, expected.views().plays)


@pytest.mark.parametrize(
    "name", ["random", "expert", "search:samples=2", "champion", "user_agents:Lowest", "openspiel:bot=random"]
)
def test_every_loaded_agent_takes_batches_in_which_some_hands_are_over(name):
    games, agent = GameBatch(2, seed=0, cycle_position=[3, 0]), load(name, 0)
    for _ in range(64):
        cards = agent.act_batch(games.views())
        assert ((cards == -1) == games.hand_over).all()
        games.play(cards)
    assert games.hand_over.all()
    assert agent.act_batch(games[[]].views()).shape == (0,)


def test_it_stops_at_the_callers_seat_and_follows_the_seed():
    runs = [GameBatch(20, seed=0, pass_direction="hold") for _ in range(3)]
    for games, seed in zip(runs, (1, 1, 2), strict=True):
        play_out(games, ["random", "random", None, "random"], seed=seed)
        assert (games.turn == 2).all()
    assert [list(games.views()) == list(runs[0].views()) for games in runs] == [True, True, False]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda views: np.zeros(len(views), int), "illegal move in row"),
        (lambda views: np.full(len(views), 99), "99 is not a card"),
        (lambda views: views.legal.argmax(1)[1:], "one card for each row"),
        (lambda views: views.legal.argmax(1) * 1.0, "one card for each row"),
        (lambda views: None, "one card for each row"),
        (lambda views: 1 // 0, "ZeroDivisionError"),
    ],
)
def test_a_bad_batch_of_cards_is_refused_before_any_is_played(answer, cause):
    games, agent = GameBatch(9, seed=0), user_agents.Lowest()
    agent.act_batch = answer
    with pytest.raises(AgentError, match=cause):
        play_out(games, agent)
    assert not games.passed.any()


def test_bad_seatings():
    games = GameBatch(2)
    for agents in (["duck"] * 3, 7, Seating(["duck"], np.zeros((3, 4), int))):
        with pytest.raises(HeartsError):
            play_out(games, agents)
    with pytest.raises(HeartsError, match="row 1 has 1"):
        Seating(["duck"], [[0] * 4, [0, 0, 0, 1]])


@pytest.fixture
def diaries():
    user_agents.Diarist.players.clear()
    return user_agents.Diarist.players


def check_diaries(players):
    """Each player kept one seat, saw its hands in order, and was told of each one's end once."""
    assert players
    for player in players:
        assert len({view.seat for view in player.asked + player.ended}) == 1
        assert all(len(view.plays) == 52 for view in player.ended)
        totals = [sum(view.scores) for view in player.ended]
        assert totals == sorted(set(totals))
        assert {view.scores for view in player.ended} <= {view.scores for view in player.asked}
        assert len({view.scores for view in player.asked}) - len(player.ended) <= 1


@pytest.mark.parametrize("episode", ["hand", "game"])
def test_agents_that_remember_in_the_arena(diaries, episode):
    hands = []
    options = {"deals": 2, "episode": episode, "rules": SHORT_GAME, "workers": 1}
    kept = evaluate("user_agents:Diarist", "duck", on_episode=lambda _, played: hands.append(len(played)), **options)
    check_diaries(diaries)
    assert sorted(len(player.ended) for player in diaries) == sorted(hands * 2)
    assert kept.results == evaluate("user_agents:Lowest", "duck", **options).results
    diaries.clear()
    (record,) = play_records([user_agents.Diarist()] * 4, 1, episode, SHORT_GAME)
    assert [len(player.ended) for player in diaries] == [len(record.hands)] * 4


def test_agents_that_remember_in_the_gymnasium_views(diaries):
    env = gymnasium.make_vec("Hearts-v0", 3, opponents="user_agents:Diarist", episode="game", rules=SHORT_GAME)
    info, episodes = env.reset(seed=0)[1], 0
    for _ in range(200):
        *_, done, _, info = env.step(info["action_mask"].argmax(1))
        episodes += done.sum()
    check_diaries(diaries)
    finished = [player for player in diaries if len({view.scores for view in player.asked}) == len(player.ended)]
    assert len(finished) == 3 * episodes > 0
    assert max(len(player.ended) for player in finished) > 1


def test_agents_that_remember_in_the_league(diaries, tiny_config):
    changes = {"league_share": 0.75, "league_agents": ["user_agents:Diarist"], "league_snapshots": 0}
    run = InMemory(tiny_config, **changes)
    run.update()
    run.update()
    check_diaries(diaries)
    assert [len(player.ended) for player in diaries] == [1] * (2 * 16 * 3)


def test_agents_that_remember_at_the_table(diaries, tmp_path):
    def play_until(room, stop):
        while not stop(state := room.state("play")):
            action = "next_hand" if state["hand_over"] else "play" if state["your_turn"] else "advance"
            cards = list(state["legal"][: 3 if state["passing"] else 1])
            room.act("play", action, {"revision": state["revision"], "cards": cards})

    room = Room(Storage(tmp_path), ["user_agents:Diarist"])
    diaries.clear()
    play_until(room, lambda state: state["hand_number"] == 2 and state["plays_made"] > 8)
    check_diaries(diaries)
    assert [len(player.ended) for player in diaries] == [1] * 3
    # An undo leaves no memory of the cards that were taken back.
    room.act("play", "replay_hand", {"revision": room.state("play")["revision"]})
    diaries.clear()
    play_until(room, lambda state: state["hand_over"])
    assert [(len(player.ended), len(player.asked)) for player in diaries] == [(2, 16)] * 3


def test_the_gymnasium_view_takes_later_deals():
    deals = [None, [suit_of(letter) for letter in "CDHS"]]
    env = gymnasium.make("Hearts-v0", episode="game", seat=2)
    info = env.reset(seed=0, options={"deals": deals})[1]
    while not info["scores"].any():
        info = env.step(info["action_mask"].argmax())[4]
    assert env.unwrapped.view().hand == tuple(range(26, 39))


def test_forced_moves_can_be_skipped_without_changing_a_figure():
    asked = []

    class Slow:
        def act(self, view):
            asked.append(len(view.legal))
            return min(view.legal)

    expected = evaluate(Slow(), "random", deals=10).results
    assert min(asked) == 1
    asked.clear()
    assert evaluate(Slow(), "random", deals=10, skip_forced=True).results == expected
    assert min(asked) == 2


def test_illegal_cards_can_be_replaced_and_are_counted():
    @dataclasses.dataclass
    class Unreliable:
        moves: int = 0

        def act(self, view):
            self.moves += 1
            return [min(view.legal), "the queen", min(view.legal), next(c for c in range(52) if c not in view.legal)][
                self.moves % 4
            ]

    agent = Unreliable()
    (result,) = evaluate(agent, "duck", deals=8, on_illegal="replace").results
    assert dataclasses.astuple(result.illegal_moves) == (agent.moves // 2, 0.5, 0, 0)
    assert evaluate(Unreliable(), "duck", deals=8, on_illegal="replace").results == [result]
    unmasked = from_policy(lambda observation, mask: mask.argmin())
    assert evaluate(unmasked, "duck", deals=2, on_illegal="replace").results[0].illegal_moves.rate == 1
    assert evaluate("duck", "duck", deals=2).results[0].illegal_moves is None
