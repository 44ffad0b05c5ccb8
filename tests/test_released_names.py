"""Programs written against the first release keep working. Its names are spelt out here on purpose."""

import dataclasses
import importlib

import numpy as np
import pytest
from hearts_env.engine.table import LEGAL, TURN

from hearts_agents import AgentError, evaluate, load, play_out
from hearts_agents.agent import BatchedAgent
from hearts_agents.bots.expert import ExpertBot
from hearts_env import Game, GameBatch, HeartsError, Rules
from hearts_env.engine.hidden import concealed
from hearts_train import Config
from helpers import python

RELEASED = {
    "hearts_env.aec": "HeartsEnv env",
    "hearts_env.batch": "BatchEnv BatchStep MAX_TABLES",
    "hearts_env.parallel": "ParallelHeartsEnv",
    "hearts_env.rewards": "REWARDS RewardFunction",
    "hearts_env.render": "RENDER_MODES Renderer as_text describe_view",
    "hearts_env.picture": "as_image as_png",
    "hearts_env.game": "Game sample_games",
    "hearts_env.view": "SeatView table_of view_of",
    "hearts_env.observations": "ENCODINGS VERSION Encoder Encoding",
    "hearts_env.observations.encoding": "ENCODINGS Encoding",
    "hearts_env.engine.table": "LEGAL TURN PASS_SIZE Table Tables new_tables",
    "hearts_env.engine.dealing": "dealt_tables",
    "hearts_env.engine.rng": "Streams new_streams derive_seed random_card",
    "hearts_env.engine.scoring": "settle",
    "hearts_env.records": "Record read_records record_writer to_arrays",
    "hearts_agents.agent": "Agent BatchedAgent Cards Rows table_on_turn",
    "hearts_agents.arena.results": "Evaluation Result",
    "hearts_agents.arena.round_robin": "Ladder Rating ladder",
    "hearts_agents.arena.reports": "as_csv as_html",
    "hearts_agents.bots.search": "SearchBot",
    "hearts_agents.gym.single": "SingleSeatEnv",
    "hearts_agents.gym.vector": "SingleSeatVectorEnv",
    "hearts_agents.neural.search": "NetworkSearch",
    "hearts_agents.neural.network": "Policy NetworkSpec CardNetwork Trunk",
    "hearts_agents.openspiel": "from_bot to_bot",
    "hearts_agents.review": "review_page",
    "hearts_agents.table.server": "table_app table_server",
    "hearts_train.config": "Config read_settings",
    "hearts_train.curves": "learning_curves",
    "hearts_train.run_folder": "read_metrics saved_config",
    "hearts_train.ppo": "DivergedError",
    "hearts_train.cli.tables": "print_evaluation",
}


@pytest.mark.parametrize("module", RELEASED)
def test_import_paths(module):
    assert [name for name in RELEASED[module].split() if not hasattr(importlib.import_module(module), name)] == []


@pytest.mark.parametrize("package", ["hearts_env", "hearts_agents", "hearts_train"])
def test_every_alias_leads_somewhere(package):
    for old in importlib.import_module(f"{package}.aliases").MOVED:
        assert importlib.import_module(f"{package}.{old}").__file__


def test_a_moved_module_imports_first_thing_and_holds_the_same_objects():
    code = "from hearts_train.run_folder import read_metrics as old; import hearts_train; "
    code += "print(old is hearts_train.read_metrics)"
    assert python(code).stdout == "True\n"


class Highest(BatchedAgent):
    def _choose(self, views, rules):
        assert rules == Rules()
        return np.frexp(views[:, LEGAL])[1].astype(np.int64) - 1


class HighestPasser(ExpertBot):
    def _choose(self, views, rules):
        return np.where(views[:, TURN] == 0, Highest().act_batch(views, rules), super()._choose(views, rules))


class Relay(ExpertBot):
    def act_batch(self, views, rules):
        return np.where(views[:, TURN] == 0, Highest().act_batch(views, rules), super().act_batch(views, rules))


class Plain:
    def act(self, view):
        return max(view.legal)

    def act_batch(self, tables, rules):
        raise AssertionError("The first release asked an agent that is no BatchedAgent only through act.")


def test_a_batched_agent_subclass_plays_everywhere():
    assert evaluate(Highest(), "duck", deals=6).results == evaluate(Plain(), "duck", deals=6).results
    view = Game(seed=0).view()
    assert Highest(noise=0.13).probabilities(view)[max(view.legal)] == pytest.approx(0.88)


@pytest.mark.parametrize("subclass", [HighestPasser, Relay])
def test_a_subclass_of_a_bot_can_call_its_parent(subclass):
    games, expected = GameBatch(5, seed=0), GameBatch(5, seed=0)
    play_out(games, subclass())
    play_out(expected, [Plain(), "expert", "expert", "expert"])
    np.testing.assert_equal(games.views().plays, expected.views().plays)


@pytest.mark.parametrize("name", ["expert", "search:samples=4", "champion"])
def test_act_batch_with_tables_and_rules(name):
    game = Game(seed=0)
    while not game.hand_over:
        tables = concealed(game.table[None], np.zeros(1, np.int64))
        card = load(name, 0).act(game.view())
        assert load(name, 0).act_batch(tables, game.rules).tolist() == [card]
        game.play(card)
    with pytest.raises(HeartsError, match="Row 0"):
        load(name).act_batch(tables + 1, game.rules)


def test_a_subclass_that_returns_illegal_cards_gets_an_error():
    class Zeros(BatchedAgent):
        def _choose(self, views, rules):
            return np.zeros(len(views), np.int64)

    with pytest.raises(AgentError, match="illegal move"):
        evaluate(Zeros(), "random", deals=20)


def test_config_keys():
    old = {"tables": 7, "trace_decay": 0.5, "clip": 0.3, "entropy": 0.2, "final_entropy": 0.1, "twin_penalty": 2.0}
    new = Config(
        num_envs=7, gae_lambda=0.5, clip_range=0.3, ent_coef=0.2, final_ent_coef=0.1, equivalent_card_penalty=2
    )
    assert Config(**old) == Config().updated(old) == dataclasses.replace(Config(), **old) == new
    assert {name: getattr(new, name) for name in old} == {name: new.to_dict()[name] for name in old} == old
    assert Config("classic", "game", "win").reward == "win"
    for build in (Config, lambda **both: Config().updated(both)):
        with pytest.raises(HeartsError, match="clip is another name for clip_range"):
            build(clip=0.1, clip_range=0.1)
