import functools
import json
import shutil
import sys
import warnings

import numpy as np
import pytest
import torch

import user_plugins
from hearts_agents import evaluate, ladder, load
from hearts_agents.neural.checkpoint import open_checkpoint
from hearts_agents.neural.network import Policy
from hearts_agents.neural.spec import NetworkSpec
from hearts_agents.web.play.room import Room
from hearts_agents.web.play.storage import Storage
from hearts_env import Game, GameBatch, HeartsError
from hearts_env.observations import ENCODINGS
from hearts_train import Config, read_metrics, train
from helpers import hearts, rigged
from in_memory import InMemory

EVERYTHING = {
    "observation": "user_plugins:hand_and_trick_batched",
    "reward": "user_plugins:final_margin",
    "network": "user_plugins:Flat",
    "network_options": {},
    "algorithm": "user_plugins:Reinforce",
    "algorithm_options": {"scale": 0.2},
    "episode": "game",
    "league_share": 0.3,
    "hands": 96,
    "minibatches": 2,
}


def updated_once(config, **changes):
    run = InMemory(config, **changes)
    return run, run.update()


PAIRS = [("tokens", "transformer")] + [
    (observation, network)
    for observation in [*ENCODINGS, "user_plugins:hand_and_trick"]
    for network in ["cards", "gated", "mlp", "sequence", "user_network:Linear", "user_plugins:Flat"]
    if observation != "tokens"
]


@pytest.mark.parametrize(("observation", "network"), PAIRS)
@pytest.mark.slow
def test_every_network_learns_from_every_observation(tiny_config, observation, network):
    options = {} if ":" in network else tiny_config.network_options
    rules = {"players": 3 + len(observation + network) % 3}
    run, metrics = updated_once(
        tiny_config, observation=observation, network=network, network_options=options, rules=rules
    )
    assert metrics["approx_kl"] > 0
    stepped = run.algorithm.saved_state()
    assert all(f"optimiser.policy.{name}.step" in stepped for name, _ in run.policy.named_parameters())


def test_batched_plugins_train_the_same_weights_as_plain_ones(tiny_config):
    runs = [
        updated_once(
            tiny_config, observation=f"user_plugins:hand_and_trick{kind}", reward=f"user_plugins:queen_only{kind}"
        )[0]
        for kind in ("", "_batched")
    ]
    torch.testing.assert_close(*(run.weights() for run in runs), atol=0, rtol=0)


def test_the_sequence_network_sees_the_order_of_the_plays_and_each_row_alone():
    hands = ["2C AC AD 9H", "3C 4C 2D", "5C 6C 3D", "7C 8C 4D"]
    orders = ["2C 3C 5C 7C 8C AC 4C 6C", "2C 4C 6C 7C 8C AC 3C 5C", "2C"]
    views = GameBatch.of(rigged(hands, plays) for plays in orders).views()
    np.testing.assert_equal(*views[:2].encode("compact"))
    policy = Policy(NetworkSpec(4, name="sequence", observation="compact"))
    logits = policy.logits(views)
    assert not torch.allclose(logits[0], logits[1])
    torch.testing.assert_close(logits[2], policy.logits(views[2:])[0])


@pytest.fixture(scope="module")
def own_run(plugin_config, tmp_path_factory):
    return train(plugin_config.updated(EVERYTHING), tmp_path_factory.mktemp("runs") / "own").path


def test_a_run_of_plugins_resumes_exactly(own_run, plugin_config, tmp_path):
    config = plugin_config.updated(EVERYTHING)
    train(config, tmp_path, on_update=lambda spent, row: row["update"] == 2)
    train(config, tmp_path, resume=True)
    assert open_checkpoint(tmp_path).digests == open_checkpoint(own_run).digests
    assert {"baseline_error", "margin/duck", "league/expert"} <= read_metrics(tmp_path)[-1].keys()
    assert (tmp_path / "curves.png").exists()


def test_it_is_an_agent_like_any_other_once_it_is_trusted(own_run, tiny_config, tmp_path):
    with pytest.raises(HeartsError, match=r"user_plugins:Flat.*trust=true"):
        load(own_run)
    name = f"{own_run}:trust=true"
    assert evaluate(name, name, deals=4).results[0].margin == 0
    assert len(ladder([name, "duck"], bots=False, deals=2).ratings) == 3
    assert name in Room(Storage(tmp_path), [name]).state("play")["preferences"]["agents"]
    assert f"league/{name}" in updated_once(tiny_config, league_share=0.5, league_agents=[name])[1]
    view = Game(seed=0, pass_direction="hold").view()
    assert load(f"{own_run}+search:trust=true,samples=2,first_trick=1").act(view) in view.legal


def test_a_changed_module_is_warned_of_and_is_not_run_to_find_out(tiny_config, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = shutil.copy(user_plugins.__file__, tmp_path / "changing_idea.py")
    train(tiny_config.updated({"reward": "changing_idea:queen_only", "hands": 16}), tmp_path / "run")
    del sys.modules["changing_idea"]
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))  # as git on Windows would
    with warnings.catch_warnings(action="error"):
        load(tmp_path / "run")
    source.write_text("raise SystemError")
    with pytest.warns(UserWarning, match="'changing_idea' has changed"):
        load(tmp_path / "run")


@pytest.mark.parametrize(
    ("key", "name", "cause"),
    [
        ("observation", "no_such_module:encode", "Cannot import"),
        ("reward", "user_plugins:missing", "has no 'missing'"),
        ("observation", "user_plugins:growing", "always return a flat array"),
        ("observation", "user_plugins:late_nan", "NaN"),
        ("observation", "user_plugins:one_row", "for each of its"),
        ("observation", "user_plugins:queen_only", "TypeError"),
        ("reward", "user_plugins:one_number", "one finite number per seat"),
        ("reward", "user_plugins:nan_at_the_end", "finite"),
        ("network", "user_plugins:Narrow", "shape"),
        ("network", "user_plugins:NanNetwork", "NaN"),
        ("network", "user_plugins:queen_only", "torch Module"),
        ("algorithm", "user_plugins:NanLoss", "not finite"),
        ("algorithm", "user_plugins:NanWeights", "NaN"),
        ("algorithm", "user_plugins:Typo", "reutrns"),
        ("algorithm", "builtins:id", "subclass of hearts_train.Algorithm"),
    ],
)
def test_a_broken_plugin_is_named_before_the_run_folder_is_made(tmp_path, monkeypatch, key, name, cause):
    monkeypatch.chdir(tmp_path)
    failed = hearts("train", "--set", f"{key}={name}", "--set", "episode=game", "--hands", 16, "--threads", 1)
    assert failed.exit_code == 1
    assert name in failed.stderr
    assert cause in failed.stderr
    assert list(tmp_path.iterdir()) == []


def test_ppo_can_be_subclassed(tiny_config):
    _, metrics = updated_once(tiny_config, algorithm=user_plugins.LoudPPO, algorithm_options={"loudness": 11})
    assert metrics == updated_once(tiny_config)[1] | {"loudness": 11}
    with pytest.raises(HeartsError, match="Did you mean 'scale'"):
        updated_once(tiny_config, algorithm=user_plugins.Reinforce, algorithm_options={"scal": 1})


def test_python_objects_stand_for_their_names():
    assert Config(observation=user_plugins.hand_and_trick).observation == "user_plugins:hand_and_trick"
    for nameless in (lambda view: [0], functools.partial(user_plugins.hand_and_trick)):
        with pytest.raises(HeartsError, match="top level of a module"):
            Config(observation=nameless)


def test_runs_and_results_say_what_they_were_made_with(tiny_run):
    printed = json.loads(hearts("eval", "champion", "--vs", "expert:noise=0.1", "duck", "--deals", 1, "--json").stdout)
    assert printed["agent_version"] == "champion-v3"
    assert [result["opponent_version"] for result in printed["results"]] == ["expert-v1:noise=0.1", "duck"]
    assert "expert is expert-v1" in hearts("ladder", "--deals", 1).stdout
    in_run = json.loads((tiny_run / "provenance.json").read_text())
    for made_with in (printed["provenance"], in_run, open_checkpoint(tiny_run).training["provenance"]):
        assert made_with["libraries"]["numpy"] == np.__version__
        assert made_with["version"] and made_with["hardware"]["cpu"]
        assert made_with["commit"] is None or len(made_with["commit"].removesuffix("-dirty")) == 40


@pytest.mark.slow
@pytest.mark.parametrize("plugin", ["observation=user_plugins:hand_and_trick", "reward=user_plugins:queen_only"])
def test_the_command_that_a_sweep_suggests_works(plugin, tmp_path):
    small = "--seeds", 1, "--hands", 16, "--set", "num_envs=16", "--set", "eval_deals=2"
    done = hearts("sweep", "--vary", plugin, *small, "--out", tmp_path / "sweep")
    trust = ["--trust"] * done.stdout.rstrip().endswith("--trust")
    assert bool(trust) == plugin.startswith("observation")
    assert hearts("compare", tmp_path / "sweep", *trust, "--deals", 2).exit_code == 0
