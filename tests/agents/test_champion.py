"""The shipped networks, and a set of networks as one agent."""

import pickle
import shutil
import warnings

import numpy as np
import pytest

from hearts_agents import evaluate, load
from hearts_agents.loading import CHAMPION
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.network import Policy
from hearts_agents.neural.seats import for_players
from hearts_agents.neural.spec import NetworkSpec
from hearts_env import GameBatch, HeartsError, Rules
from hearts_env.rules import as_rules

NETWORKS = {
    "standard": "standard",
    "classic": "classic",
    "omnibus": "omnibus",
    "standard:players=3": "three",
    "standard:players=5": "five",
}


def test_all_shipped_networks_are_under_20_megabytes():
    assert sum(path.stat().st_size for path in CHAMPION.rglob("*.safetensors")) < 20_000_000


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rules", [*NETWORKS, "strict"])
def test_it_beats_the_expert_under_all_these_rules_with_no_warning(rules):
    assert evaluate("champion", "expert", deals=200, rules=rules, workers=1).results[0].margin_ci[0] > 1
    views = GameBatch(3, rules, 0, pass_direction="hold").views()
    assert views.legal[range(3), load("champion+search:samples=4,first_trick=1").act_batch(views)].all()


def test_one_agent_plays_each_rule_set_with_its_own_network():
    agent = load("champion")
    for rules, name in NETWORKS.items():
        views, own = GameBatch(5, rules, 0).views(), load(CHAMPION / "networks" / name)
        assert own.rules == as_rules(rules) == agent.under(own.rules).rules
        np.testing.assert_equal(agent.logits(views), own.logits(views))
        np.testing.assert_equal(pickle.loads(pickle.dumps(agent)).holders(views), own.holders(views))
    assert (agent.rules, agent.policy.spec.players) == (Rules(), 4)


@pytest.mark.parametrize(
    ("rules", "nearest", "differing"),
    [
        ("classic:jack_bonus=true,no_trick_bonus=true", "omnibus", "no_trick_bonus"),
        ("omnibus:players=3", "standard:players=3", "jack_bonus"),
        ("strict:moon=off", "standard", "moon"),
    ],
)
def test_under_other_scoring_the_nearest_network_plays_and_warns_once(rules, nearest, differing):
    agent, views = load("champion"), GameBatch(2, rules, 0).views()
    with warnings.catch_warnings(record=True, action="always") as caught:
        agent.act_batch(views), agent.act_batch(views)
    (warning,) = caught
    assert f"{nearest!r}; these differ in {differing}" in str(warning.message)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rules", "network"),
    [
        ("standard:queen_breaks_hearts=false", "standard"),
        ("standard:must_break_hearts=false", "standard"),
        ("standard:queen_leads_unbroken=false", "standard"),
        ("standard:hearts_instead_of_queen=true", "standard"),
        ("standard:open_with_any_club=true", "standard"),
        ("standard:moon=subtract", "standard"),
        ("standard:pass_cycle=hold", "standard"),
        ("strict", "standard"),
        ("standard:points_on_first_trick=true", "classic"),
        ("classic:jack_bonus=true", "omnibus"),
        ("classic:players=5", "five"),
    ],
)
def test_under_house_rules_the_best_network_plays_with_no_warning(rules, network):
    agent, views = load("champion"), GameBatch(5, rules, 0).views()
    agent.act_batch(views)
    np.testing.assert_equal(agent.logits(views), load(CHAMPION / "networks" / network).logits(views))


def test_a_set_refuses_a_player_count_that_it_has_no_network_for(tmp_path):
    shutil.copytree(CHAMPION / "networks" / "five", tmp_path / "networks" / "five")
    with pytest.raises(HeartsError, match="trained for 5 players"):
        load(tmp_path).act_batch(GameBatch(1).views())


@pytest.mark.parametrize("players", [3, 5])
def test_weights_carried_over_to_another_player_count_already_beat_the_heuristic(players):
    source = load("champion-v1").policy
    spec = NetworkSpec(players, True, source.spec.name, source.spec.options, source.spec.observation)
    policy = Policy.with_weights(spec, Rules(players), for_players(source, players))
    result = evaluate(NetworkAgent(policy, Rules(players)), "heuristic", deals=150, rules=Rules(players), workers=1)
    assert result.results[0].margin_ci[0] > 1
