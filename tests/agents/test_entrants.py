"""What the arena shows an agent, which agent it plays, and what it calls it."""

import json
import shutil
import threading
from collections import Counter

import gymnasium
import numpy as np
import pytest

import user_agents
from hearts_agents import AgentError, evaluate, from_policy, ladder, load, play_out, play_records
from hearts_agents.arena.evaluation import deal_margins
from hearts_agents.bots.expert import ExpertBot
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.checkpoint import POLICY, open_checkpoint, run_checkpoints
from hearts_agents.neural.network import Policy
from hearts_agents.neural.spec import NetworkSpec
from hearts_env import GameBatch, HeartsError, Rules
from hearts_env.records import HandRecord
from helpers import python

SHORT_GAME = "standard:target_score=20"


class Spy(user_agents.Lowest):
    """Keeps the hand that each row of each call was dealt. Two hands of one deal are equal, or share no card."""

    def __init__(self):
        self.calls = []

    def act_batch(self, views):
        played = views.played[np.arange(len(views)), views.seat]
        self.calls.append((views.hand | played) & ~views.received | views.passed)
        return views.legal.argmax(1)

    def check(self, deals):
        """`deals` has the hands of every deal that was played."""
        owner = {frozenset(hand): frozenset(map(frozenset, deal)) for deal in deals for hand in deal}
        for hands in self.calls:
            assert len({owner[frozenset(np.flatnonzero(hand).tolist())] for hand in hands}) == len(hands)
        assert max(map(len, self.calls)) > 1


def as_subclass(spy):
    return type("Peeker", (ExpertBot,), {"act_batch": lambda self, views: spy.act_batch(views)})()


@pytest.mark.parametrize("disguise", [lambda spy: spy, load, as_subclass])
@pytest.mark.parametrize(
    "options", [{"deals": 14}, {"deals": 3, "lineup": "all", "episode": "game", "rules": f"{SHORT_GAME},players=3"}]
)
def test_no_batch_of_an_evaluation_holds_two_views_of_a_deal(disguise, options):
    spy, deals = Spy(), []

    def keep(names, hands):
        deals.extend(HandRecord.of(hand).deal for hand in hands)

    evaluate(disguise(spy), ["random", disguise(spy)], on_episode=keep, **options)
    spy.check(deals)


def test_a_policy_and_a_plug_in_network_get_each_deal_once_in_a_batch():
    sizes = []
    evaluate(from_policy(lambda _, mask: sizes.append(len(mask)) or mask.argmax(1), batched=True), "duck", deals=3)
    ladder([from_policy(lambda _, mask: sizes.append(len(mask)) or mask.argmax(1), batched=True)], deals=3)
    assert max(sizes) == 3
    sizes.clear()
    policy = Policy(NetworkSpec(4, name="user_plugins:Flat"))
    policy.network.register_forward_pre_hook(lambda module, inputs: sizes.append(len(inputs[0].context)))
    evaluate(NetworkAgent(policy, Rules()), "duck", deals=3)
    assert max(sizes) == 3


def test_copies_of_a_game_are_kept_apart_wherever_they_are_played():
    def deals_of(games):
        return [HandRecord.of(games.game(row)).deal for row in range(len(games))]

    spy, deals = Spy(), deals_of(GameBatch(3, seed=0))
    play_out(GameBatch(6, deals=[*deals, *(deal[1:] + deal[:1] for deal in deals)])[[0, 0, 1, 2, 3, 4, 5]], spy)
    spy.check(deals)
    spy = Spy()
    records = list(play_records([spy, spy, "duck", spy], 3))
    spy.check([record.hands[0].deal for record in records])
    spy = Spy()
    env = gymnasium.make_vec("Hearts-v0", 4, opponents=spy, seat=3)
    env.reset(seed=0)
    spy.calls.clear()
    mask = env.reset(seed=[1, 2, 1, 2], options={"reset_mask": np.ones(4, bool)})[1]["action_mask"]
    for _ in range(8):
        mask = env.step(mask.argmax(1))[4]["action_mask"]
    spy.check(deals_of(env.unwrapped._games.games))


@pytest.mark.parametrize("options", [{"deals": 450}, {"precision": 0.5}, {"deals": 140, "on_illegal": "replace"}])
def test_batches_stay_large_and_change_no_figure(options):
    spy, opponents = Spy(), {"random": 1, "expert:noise=0.1": 1}
    one_by_one = type("Lowest", (ExpertBot,), {"_choose_cards": lambda self, views: views.legal.argmax(1)})()
    assert evaluate(spy, opponents, **options).results == evaluate(one_by_one, opponents, **options).results
    assert max(map(len, spy.calls)) == (60 if "on_illegal" in options else 360)


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
@pytest.mark.parametrize("suffix", ["", "+search:samples=1,first_trick=12"])
def test_a_run_that_trains_on_is_fixed_at_the_start(tiny_run, tmp_path, workers, suffix):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    oldest, newest = run_checkpoints(run)
    later = shutil.move(newest, tmp_path / "later")
    expected = evaluate(f"{oldest}{suffix}", ["duck", oldest], deals=20, workers=1)
    checksum = open_checkpoint(oldest).digests[POLICY]

    def train_on(*progress):
        if oldest.exists():
            shutil.move(later, newest)
            shutil.rmtree(oldest)

    found = evaluate(f"{run}{suffix}", ["duck", run], deals=20, workers=workers, on_progress=train_on)
    assert [result.margin_ci for result in found.results] == [result.margin_ci for result in expected.results]
    assert (found.agent, found.agent_version, found.agent_checksum) == (f"{run}{suffix}", f"{oldest}{suffix}", checksum)
    assert found.results[1].opponent_version == str(oldest)


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_run_that_a_factory_loads_is_fixed_too(tiny_run, tmp_path, monkeypatch, workers):
    monkeypatch.chdir(tmp_path)
    run = shutil.copytree(tiny_run, tmp_path / "run")
    expected, newest = evaluate(run, "duck", deals=14).results, run_checkpoints(run)[-1]
    options = {"deals": 14, "workers": workers, "on_progress": lambda *_: shutil.rmtree(newest, ignore_errors=True)}
    assert evaluate("user_agents:Around:name=run", "duck", **options).results == expected
    assert evaluate(run, "duck", deals=14).results != expected


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("expert", "expert-v1"),
        ("champion:temperature=1", "champion-v3:temperature=1"),
        ("champion-v1", "champion-v1"),
        ("champion+search:first_trick=13", "champion-v3+search:first_trick=13"),
        ("user_agents:Dice:chatty=false", "user_agents:Dice:chatty=false"),
    ],
)
def test_a_loaded_agent_is_reported_by_its_name_and_version(name, version):
    agent = load(name)
    found = evaluate(agent, agent, deals=1, compare=agent)
    (result,) = found.results
    assert {found.agent, result.opponent, result.comparison.agent, *found.ms_per_move} == {name}
    assert {found.agent_version, result.opponent_version, result.comparison.agent_version} == {version}
    ratings = ladder([agent, "duck"], bots=False, deals=1).ratings
    assert (name, version) in [(rating.agent, rating.agent_version) for rating in ratings]
    assert next(play_records([agent] * 4, 1)).players == (name,) * 4


def test_a_network_that_was_changed_does_not_pass_for_the_one_that_was_loaded():
    agent, checksum = load("champion"), load("champion").checksum
    weights = next(agent.policy.parameters())
    assert (agent.version, agent.checksum) == ("champion-v3", checksum)
    weights.data += 1
    found = evaluate(agent, "duck", deals=1)
    assert found.agent_version == "champion-v3 (weights changed)"
    assert found.agent_checksum not in ("", checksum)


@pytest.mark.parametrize("opponents", [{"expert": 0.7, "duck": 0.3}, [("expert", 7), ("duck", 3)]])
def test_weighted_opponents_are_drawn_seat_by_seat(opponents):
    experts = Counter()

    def count(names, hands):
        experts[names.count("expert")] += 1

    (result,) = evaluate("heuristic", opponents, deals=1000, lineup="1v3", on_episode=count).results
    assert (result.opponent, result.opponent_version) == ("0.7 expert + 0.3 duck", "0.7 expert-v1 + 0.3 duck")
    assert [experts[seats] / 4000 for seats in range(4)] == pytest.approx([0.027, 0.189, 0.441, 0.343], abs=0.035)


def test_a_mixture_gives_the_points_that_the_gymnasium_view_gives():
    pool, agent, points = {"expert": 0.7, "duck": 0.3}, load("heuristic"), []
    env = gymnasium.make_vec("Hearts-v0", 20_000, opponents=pool, autoreset_mode="next_step")
    env.reset(seed=0)
    games = env.unwrapped._games
    while not games.done.all():
        points.append(-games.step(agent.act_batch(games.games.views(games.seats))))
    (result,) = evaluate("heuristic", pool, deals=4000, lineup="1v3").results
    assert result.points == pytest.approx(np.sum(points, 0).mean(), abs=0.25)
    assert abs(evaluate("heuristic", "expert", lineup="1v3").results[0].points - result.points) > 1


def test_mixtures_stand_beside_other_opponents_and_are_checked():
    results = evaluate("expert", ["duck", {"duck": 1, "random": 0}, {"duck": 2}], deals=5).results
    assert len({result.margin for result in results}) == 1
    assert deal_margins("expert", "duck", deals=5).mean() == pytest.approx(results[0].margin)
    for pool in ({}, {"duck": 0}, {"duck": -1}, {"duck": "much"}, {"duck": float("nan")}, {"dukc": 1}):
        with pytest.raises(HeartsError):
            evaluate("expert", pool, deals=1)


@pytest.mark.slow
def test_what_main_defines_plays_in_workers(tmp_path):
    code = """
import json, os, random, torch
from hearts_agents import evaluate
from hearts_agents.neural.checkpoint import save_checkpoint
from hearts_agents.neural.network import Policy
from hearts_agents.neural.spec import NetworkSpec
from hearts_env import Rules
from pathlib import Path

class Net(torch.nn.Module):
    def __init__(self, context, scores, cards):
        super().__init__()
        self.out = torch.nn.Linear(context, 52)

    def forward(self, inputs):
        Path(f"network {os.getpid()}").touch()
        return self.out(inputs.context)

class Dice:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        Path(f"dice {os.getpid()}").touch()

    def act(self, view):
        return self.rng.choice(view.legal)

save_checkpoint(Path("saved"), Policy(NetworkSpec(4, name="__main__:Net")), Rules(), {})
found = [evaluate("saved:trust=true", "__main__:Dice", deals=30, workers=workers) for workers in (1, 2)]
print(json.dumps([evaluation.results[0].margin for evaluation in found]))
"""
    alone, shared = json.loads(python(code, cwd=tmp_path).stdout)
    assert alone == shared
    assert len(list(tmp_path.glob("network *"))) > 1 < len(list(tmp_path.glob("dice *")))


def test_an_agent_that_cannot_be_pickled_plays_in_this_process():
    agent = load("expert")
    agent.lock = threading.Lock()
    with pytest.warns(UserWarning, match="cannot be sent"):
        assert evaluate(agent, "duck", deals=20, workers=2).results == evaluate("expert", "duck", deals=20).results


@pytest.mark.slow
def test_an_error_in_a_worker_loses_no_earlier_block():
    counts = []
    for workers in (1, 2):
        played = []
        with pytest.raises(AgentError, match="ZeroDivisionError"):
            evaluate(
                "user_agents:Unlucky", "duck", seed=8, workers=workers, on_episode=lambda *_, to=played: to.append(1)
            )
        counts.append(len(played))
    assert counts[0] == counts[1] > 6 * 72
