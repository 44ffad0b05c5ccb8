"""What every loaded agent can do, whatever it was made from."""

import asyncio
import copy
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
import torch

import user_agents
from hearts_agents import AgentError, Seating, action_values, advise, evaluate, from_policy, ladder, load, play_out
from hearts_agents.bots.expert import ExpertBot
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.network import Policy
from hearts_agents.neural.spec import NetworkSpec
from hearts_agents.search.presets import network_search
from hearts_env import Game, GameBatch, HeartsError, Rules
from helpers import hearts, positions

AGENTS = [
    "random",
    "expert:noise=0.1",
    "search:samples=8",
    "champion",
    "champion:temperature=0.5",
    "champion+search:samples=8",
    "openspiel:bot=random",
    "user_agents:Lowest",
    "user_agents:Diarist",
    "user_agents:Awaited",
    from_policy(lambda observation, mask: mask.argmax()),
]


@pytest.mark.parametrize("name", AGENTS)
def test_probabilities_add_up_over_the_legal_cards(name):
    views = positions(range(0, 65, 8)).views()
    shares = load(name, 0).probabilities_batch(views)
    assert shares.shape == (9, 52)
    assert not shares[~views.legal].any()
    assert shares.sum(1) == pytest.approx([1] * 8 + [0])
    assert load(name).probabilities_batch(views[[]]).shape == (0, 52)


def test_a_users_probabilities_are_used_and_checked():
    agent, views = user_agents.Lowest(), positions([0, 20]).views()
    agent.probabilities_batch = lambda views: np.ones((len(views), 52))
    assert load(agent).probabilities_batch(views) == pytest.approx(views.legal / views.legal.sum(1, keepdims=True))
    agent.probabilities_batch = lambda views: np.full((len(views), 52), np.nan)
    with pytest.raises(AgentError, match="NaN"):
        load(agent).probabilities_batch(views)


def test_a_loaded_object_keeps_its_attributes_and_is_left_unchanged():
    own = user_agents.Dice(0)
    before, loaded = set(vars(own)), load(own)
    loaded.chatty = "a little"
    assert (own.chatty, loaded.rng, set(vars(own))) == ("a little", own.rng, before)
    assert load(loaded) is loaded
    views = positions(range(30)).views()
    twins = copy.deepcopy(loaded), pickle.loads(pickle.dumps(loaded)), loaded
    assert len({tuple(twin.act_batch(views)) for twin in twins}) == 1


def test_a_wrapper_that_forwards_to_a_built_in_agent_is_still_asked():
    class Wrapper(user_agents.Lowest):
        def __getattr__(self, name):
            return getattr(load("expert"), name)

    views = positions(range(30)).views()
    assert load(Wrapper()).probabilities_batch(views).argmax(1).tolist() == views.legal.argmax(1).tolist()


def test_a_subclass_with_its_own_batches_plays_them_alone_too():
    class Highest(ExpertBot):
        def act_batch(self, views):
            return 51 - views.legal[:, ::-1].argmax(1)

    views = positions(range(30)).views()
    assert [load(Highest()).act(view) for view in views] == [max(view.legal) for view in views]


def test_an_async_agent_plays_on_one_loop_and_inside_a_running_one():
    async def in_a_notebook():
        return evaluate(agent, "duck", deals=2).results

    agent = user_agents.Awaited()
    assert asyncio.run(in_a_notebook()) == evaluate("user_agents:Lowest", "duck", deals=2).results
    assert len(agent.loops) == 1


@pytest.mark.parametrize("error", [KeyError, SystemExit, asyncio.CancelledError])
def test_an_async_agent_that_fails_is_reported_with_the_position(error):
    class Failing:
        async def act(self, view):
            raise error

    with pytest.raises(AgentError, match=r"(?s)Failing raised.*hand: "):
        evaluate(Failing(), "duck", deals=1)


def in_gymnasium(agent, make):
    env = make("Hearts-v0", opponents=agent)
    env.reset(seed=0)
    env.unwrapped.set_opponents([agent, agent])
    env.close()


USES = {
    "evaluate": lambda agent: evaluate(agent, {"duck": 1, agent: 1}, deals=13, compare=agent, workers=1),
    "ladder": lambda agent: ladder([agent, "duck"], bots=False, deals=1),
    "play_out": lambda agent: play_out(GameBatch(1), agent),
    "Seating": lambda agent: Seating([agent], [[0] * 4]).close(),
    "advise": lambda agent: advise(Game(seed=0).view(), agent, samples=1),
    "action_values": lambda agent: action_values(positions([50]).views(), agent, 1),
    "env": lambda agent: in_gymnasium(agent, gymnasium.make),
    "vector env": lambda agent: in_gymnasium(agent, gymnasium.make_vec),
}


@pytest.fixture
def made():
    user_agents.Closing.made.clear()
    return user_agents.Closing.made


@pytest.mark.parametrize("use", USES)
def test_whoever_loads_an_agent_closes_it_once(use, made):
    USES[use]("user_agents:Closing")
    assert {agent.closed for agent in made} == {1}
    USES[use](own := user_agents.Closing())
    assert own.closed == 0


@pytest.mark.parametrize("opponent", ["user_agents:Crash", "no_such_agent"])
def test_an_agent_is_closed_after_an_error(opponent, made):
    for use in (lambda own: evaluate(own, opponent), lambda own: play_out(GameBatch(1), [own, opponent] * 2)):
        with pytest.raises(HeartsError):
            use("user_agents:Closing")
    assert {agent.closed for agent in made} == {1}


def test_a_failing_close_loses_no_result(monkeypatch):
    monkeypatch.setattr(user_agents.Closing, "close", lambda self: 1 // 0)
    with pytest.warns(UserWarning, match="ZeroDivisionError in close"):
        assert evaluate("user_agents:Closing", "duck", deals=1).results


BROKEN_USES = {
    "act": lambda policy, views: NetworkAgent(policy, Rules()).act(views[0]),
    "sampling": lambda policy, views: NetworkAgent(policy, Rules(), temperature=1).act_batch(views),
    "int8": lambda policy, views: NetworkAgent(policy, Rules(), precision="int8").act_batch(views),
    "probabilities": lambda policy, views: NetworkAgent(policy, Rules()).probabilities_batch(views),
    "replacing": lambda policy, views: evaluate(NetworkAgent(policy, Rules()), "duck", deals=1, on_illegal="replace"),
    "search": lambda policy, views: network_search(policy, Rules(), samples=2).act_batch(views),
    "values": lambda policy, views: action_values(views, NetworkAgent(policy, Rules()), 2),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("network", ["cards", "gated", "mlp", "sequence"])
@pytest.mark.parametrize("use", BROKEN_USES)
def test_nan_logits_are_an_error(network, use):
    views, policy = positions([0, 1]).views(), Policy(NetworkSpec(4, name=network))
    for name, _ in policy.network.named_parameters():
        broken = copy.deepcopy(policy)
        with torch.no_grad():
            broken.network.get_parameter(name).fill_(torch.nan)
            if not broken.logits(views).isnan().any():
                continue
        with pytest.raises(HeartsError, match=r"NaN|finite"):
            BROKEN_USES[use](broken, views)


@pytest.mark.parametrize("batched", [False, True])
def test_nan_actions_are_an_error(batched):
    agent = from_policy(lambda observation, mask: mask.sum(-1) * np.nan, batched=batched)
    with pytest.raises(AgentError, match="nan is not a card"):
        evaluate(agent, "duck", deals=1, on_illegal="replace")
    env = gymnasium.make_vec("Hearts-v0", 2)  # which HeartsVecEnv steps
    env.reset()
    with pytest.raises(HeartsError, match="integers"):
        env.step(np.full(2, np.nan))


@pytest.mark.parametrize("value", ["5e-324", "1e-320", "1e-300", "1e-45", "-0.0", "100", "1e308", "inf", "nan"])
@pytest.mark.parametrize(
    "option", ["champion:temperature", "champion:noise", "champion+search:samples=4,caution", "champion+search:ms"]
)
def test_extreme_numbers_play_or_are_refused(option, value):
    views = positions([3, 30]).views()
    try:
        agent = load(f"{option}={value}", 0)
    except HeartsError as error:
        assert "must be a number from" in str(error)
        return
    with warnings.catch_warnings(action="error"):
        assert views.legal[[0, 1], agent.act_batch(views)].all()
        assert (agent.probabilities_batch(views) * views.legal).sum(1) == pytest.approx(1)


def test_a_tiny_temperature_plays_the_best_card():
    views, name = positions(range(40)).views(), "champion:temperature=1e-320"
    best = load("champion").act_batch(views)
    assert load(name).act_batch(views).tolist() == best.tolist()
    assert (load(name).probabilities_batch(views) == np.eye(52)[best]).all()
    hand = "5C 9C KC 3D 8D JD 4H 9H AH 2S 7S QS 2C"
    assert "NaN" not in hearts("advise", "--hand", hand, "--agent", name, "--samples", 2, "--json").stdout


def test_a_seating_chooses_without_playing():
    games = positions([0, 3, 64, 0])
    seating = Seating(["user_agents:Diarist", "duck"], [[0, 1, 0, 0]] * 3 + [[-1] * 4])
    expected = [min(games.game(0).legal), load("duck").act(games.game(1).view()), -1, -1]
    assert seating.choose(games).tolist() == seating.choose(games).tolist() == expected
