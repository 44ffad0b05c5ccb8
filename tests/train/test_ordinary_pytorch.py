"""What people put in a module or an algorithm trains, plays, loads and resumes as it does anywhere."""

import json
import pickle

import numpy as np
import pytest
import torch

from hearts_agents import evaluate, load
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.checkpoint import open_checkpoint, run_checkpoints
from hearts_env import GameBatch, HeartsError
from hearts_train import read_metrics, train
from hearts_train.algorithms.held import HeldState
from hearts_train.algorithms.optimiser import load_by_name
from in_memory import CPU, InMemory


def resumed_after_every_update(config, folder):
    train(config, folder, on_update=lambda *_: True)
    while not train(config, folder, resume=True, on_update=lambda *_: True).finished:
        continue
    return folder


def assert_same_run(first, second):
    rows = [[row | {"seconds": 0} for row in read_metrics(run)] for run in (first, second)]
    assert rows[0] == rows[1]
    assert len({open_checkpoint(run).digests["policy.safetensors"] for run in (first, second)}) == 1


@pytest.mark.parametrize("fused", [False, True])
def test_an_own_schedule_goes_on_where_it_was(plugin_config, tmp_path, fused):
    config = plugin_config.updated({"algorithm": "user_algorithms:Scheduled", "algorithm_options.fused": fused})
    rows = read_metrics(resumed_after_every_update(config, tmp_path))
    assert [row["rate"] for row in rows] == [0.01, 0.005, 0.0025, 0.00125]
    assert "learning_rate" not in rows[0]  # the run's optimiser took no step


@pytest.mark.filterwarnings("ignore:.*lr_scheduler.step")
def test_all_that_an_algorithm_holds_is_resumed(plugin_config, tmp_path):
    config = plugin_config.updated({"algorithm": "user_algorithms:Hoarder", "hands": 80})
    assert_same_run(train(config, tmp_path / "whole").path, resumed_after_every_update(config, tmp_path / "parts"))
    assert {path.suffix for path in tmp_path.glob("parts/checkpoints/*/*")} == {".json", ".safetensors"}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"algorithm": "user_algorithms:WithGenerator"}, r"self.helpers\['rates'\], a generator, cannot be saved"),
        ({"algorithm": "user_algorithms:WithLateLambda"}, "self.weight, a function, cannot be saved"),
        ({"network": "user_algorithms:Forgetful", "network_options": {}}, "outside its state_dict"),
    ],
)
def test_what_cannot_be_saved_is_named_at_the_start(plugin_config, tmp_path, changes, cause):
    with pytest.raises(HeartsError, match=cause):
        train(plugin_config.updated(changes), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_checkpoint_cannot_ask_to_call_a_function():
    (held := HeldState(CPU)).note(torch.nn.Identity(), [])
    change = {"set": {"x": ["object", ["named", "builtins:print"], ["tuple"], [], None]}, "delete": []}
    text = json.dumps(["cpu", [["self", change]]]).encode()
    with pytest.raises(ValueError, match="asks to call"):
        held.apply({"json": torch.tensor(list(text), dtype=torch.uint8)})


@pytest.mark.parametrize("compiled", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_network_plays_in_eval_mode_and_loads_and_resumes(tiny_config, tmp_path, compiled):
    changes = {"network": "user_algorithms:Ordinary", "network_options": {"sizes": (6, 5), "compiled": compiled}}
    config = tiny_config.updated(changes | {"league_share": 0.5, "league_agents": [], "league_snapshots": 2})
    whole = train(config, tmp_path / "whole").path
    assert_same_run(whole, resumed_after_every_update(config, tmp_path / "parts"))
    agent, views = load(f"{whole}:trust=true"), GameBatch(4, seed=0).views()
    logits = agent.logits(views)
    agent.policy.train()
    np.testing.assert_equal(agent.logits(views), logits)
    assert agent.policy.network.training


@pytest.mark.slow
def test_an_algorithm_may_compile_a_built_in_network(tiny_config, tiny_run, tmp_path):
    run = resumed_after_every_update(tiny_config.updated({"algorithm": "user_algorithms:Compiling"}), tmp_path)
    torch.testing.assert_close(load(run).policy.state_dict(), load(tiny_run).policy.state_dict())


def test_the_logged_margin_is_that_of_the_checkpoint(plugin_config, tmp_path):
    changes = {"algorithm": "user_algorithms:Scheduled", "algorithm_options.fused": True, "eval_deals": 40}
    train(plugin_config.updated(changes), tmp_path)
    seed = int(np.random.SeedSequence(0, spawn_key=[210]).generate_state(1, np.uint64)[0]) & 0xFFFFFFFF
    margins = [evaluate(saved, "duck", deals=40, seed=seed).results[0].margin for saved in run_checkpoints(tmp_path)]
    assert [row["margin/duck"] for row in read_metrics(tmp_path) if "margin/duck" in row] == margins


def test_a_network_plays_with_weights_that_were_edited_through_data(tiny_config):
    run, views = InMemory(tiny_config), GameBatch(4, seed=0).views()
    agent = NetworkAgent(run.policy, views.rules)
    before = agent.logits(views)[views.legal]
    run.policy.network.logit.weight.data *= -1
    np.testing.assert_equal(agent.logits(views)[views.legal], -before)


def test_a_pickled_agent_holds_no_weights_packed_for_this_processor():
    agent, views = load("champion-v1"), GameBatch(4, seed=0).views()
    logits = agent.logits(views)
    data = pickle.dumps(agent)
    assert agent.source.for_playing()._trunk._first[1].tobytes()[:4096] not in data
    np.testing.assert_equal(pickle.loads(data).logits(views), logits)


def test_a_fused_optimisers_step_count_is_restored_to_its_device():
    """Torch's "meta" device stands in for a GPU."""
    network = torch.nn.Linear(2, 2)
    network(torch.ones(2)).sum().backward()
    (first := torch.optim.Adam(network.parameters(), fused=True)).step()
    elsewhere = torch.nn.Linear(2, 2, device="meta")
    saved = {f"{name}.{key}": value for name, p in network.named_parameters() for key, value in first.state[p].items()}
    for fused in (True, False):
        load_by_name(rule := torch.optim.Adam(elsewhere.parameters(), fused=fused), elsewhere, saved)
        assert [(state["step"].is_meta, state["exp_avg"].is_meta) for state in rule.state.values()] == [
            (fused, True)
        ] * 2
