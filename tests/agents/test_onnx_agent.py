"""A file from `hearts export` as an agent."""

import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

from hearts_agents import evaluate, load
from hearts_env import Game, GameBatch, HeartsError
from helpers import hearts, python

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")
NOTES = {"rules": '"standard"', "encoding": "compact, version 1"}


def saved(path, weights=None, size=586, **notes):
    """A linear policy, which by default likes the highest card best."""
    helper, floats = onnx.helper, onnx.TensorProto.FLOAT
    bias = np.arange(52) if weights is None else weights
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["observation", "weight", "bias"], ["logits"])],
        "policy",
        [
            helper.make_tensor_value_info("observation", floats, ["batch", size]),
            helper.make_tensor_value_info("action_mask", onnx.TensorProto.INT8, ["batch", 52]),
        ],
        [helper.make_tensor_value_info("logits", floats, ["batch", 52])],
        [
            onnx.numpy_helper.from_array(np.zeros((size, 52), np.float32), "weight"),
            onnx.numpy_helper.from_array(np.float32(bias), "bias"),
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, NOTES | notes)
    Path(path).write_bytes(model.SerializeToString())
    return str(path)


def test_it_plays_its_best_legal_card_and_gives_its_softmax(tmp_path):
    views = GameBatch(300, seed=0).views()
    agent = load(saved(tmp_path / "My Model.ONNX") + ":temperature=2", seed=0)
    odds = views.legal * np.exp(np.arange(52) / 2)
    np.testing.assert_allclose(agent.probabilities_batch(views), odds / odds.sum(1, keepdims=True), atol=1e-12)
    greedy = pickle.loads(pickle.dumps(load(tmp_path / "My Model.ONNX")))
    assert greedy.act_batch(views).tolist() == odds.argmax(1).tolist() != agent.act_batch(views).tolist()
    assert len(evaluate(greedy, "duck", deals=2).agent_checksum) == 64


def test_what_it_cannot_play_is_refused(tmp_path):
    (tmp_path / "text.onnx").write_text("my thesis")
    for path, cause in [
        (tmp_path / "missing.onnx", "There is no file"),
        (tmp_path / "text.onnx", "no ONNX model"),
        (saved(tmp_path / "a.onnx", encoding=""), "not from `hearts export`"),
        (saved(tmp_path / "b.onnx", encoding="compact, version 2"), "version '2'"),
        (saved(tmp_path / "c.onnx", encoding="user_plugins:hand_and_trick, version 1"), "trust=true"),
        (saved(tmp_path / "d.onnx", np.full(52, np.nan)), "NaN"),
        (saved(tmp_path / "e.onnx", size=7), "does not take"),
        (saved(tmp_path / "f.onnx", rules='"standard:players=3"', size=498), "3 players"),
    ]:
        with pytest.raises(HeartsError, match=cause):
            load(path).act(Game(seed=0).view())
    with pytest.warns(UserWarning, match="jack_bonus"):
        load(saved(tmp_path / "g.onnx")).act(Game("omnibus").view())


@pytest.mark.slow
def test_the_exported_champion_plays_the_same_cards_without_torch(tmp_path):
    assert hearts("export", "champion", "--out", tmp_path / "champion.onnx").exit_code == 0
    code = """
import sys, hearts_agents
sys.modules["torch"] = None
print(hearts_agents.evaluate("champion.onnx", "champion", deals=3, episode="game").results[0].margin_ci)
"""
    paths = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
    assert python(code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths}).stdout == "(0.0, 0.0)\n"


@pytest.mark.slow
def test_a_plug_in_network_plays_without_its_source(tiny_config, tmp_path):
    from hearts_train import train

    run = train(tiny_config.updated({"network": "user_plugins:Flat", "network_options": {}}), tmp_path / "run").path
    assert hearts("export", f"{run}:trust=true", "--out", tmp_path / "m.onnx").exit_code == 0
    views = GameBatch(50, seed=0).views()
    assert (load(tmp_path / "m.onnx").act_batch(views) == load(f"{run}:trust=true").act_batch(views)).all()
    assert b"user_plugins" not in (tmp_path / "m.onnx").read_bytes()
