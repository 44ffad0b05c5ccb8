"""The JAX example learns from each seat's own rewards, on several devices, and its policy plays in the arena."""

import importlib
import json
import os
from pathlib import Path

import numpy as np
import pytest

from hearts_env import SeatTrajectories
from helpers import hearts, python

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.integration
jax = pytest.importorskip("jax")

ON_FOUR_DEVICES = """
import sys, types, jax, numpy as np
from train.integrations import jax_ppo

deals, collect = [], jax_ppo.collect

def spying(*arguments):
    moves = collect(*arguments)
    jax.debug.callback(lambda first: deals.extend(map(bytes, np.asarray(first))), moves.observation[0])
    return moves

def checked(*arguments, train=jax_ppo.train):
    params = train(*arguments)
    for param in params.values():
        first, *others = (np.asarray(shard.data) for shard in param.addressable_shards)
        assert len(others) == 3 and all((other == first).all() for other in others)
    return params

jax_ppo.collect, jax_ppo.train = spying, checked

def clock():
    # The first update compiles for longer than the whole budget, and each later one takes a second.
    jax.effects_barrier()
    return 100 * bool(deals) + len(deals) // 256

jax_ppo.time = types.SimpleNamespace(monotonic=clock)
jax_ppo.main(["--minutes", "0.5", "--games", "254", "--deals", "2", "--out", sys.argv[1]], standalone_mode=False)
assert len(set(deals)) == len(deals) == 31 * 256
"""


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return importlib.import_module("train.integrations.jax_ppo")


@pytest.mark.parametrize("gae_lambda", [0.5, 1.0])
def test_advantages_follow_each_seat(example, gae_lambda):
    key = jax.random.key(0)
    moves = jax.device_get(jax.jit(lambda: example.collect(example.new_params(key), key, 16))())
    moves = moves._replace(value=np.random.default_rng(0).normal(size=moves.value.shape).astype(np.float32))
    assert set(moves.live.sum(0)) == {52, 64}
    assert np.take_along_axis(moves.mask, moves.card[..., None], 2).all()
    done = ~np.vstack([moves.live[1:], np.zeros((1, 16), bool)])
    expected = SeatTrajectories(moves.seat, moves.rewards, done).advantages(moves.value, gae_lambda)
    assert np.allclose(example.advantages(moves, gae_lambda), expected * moves.live, atol=1e-4)


def test_it_learns_on_four_devices_and_plays_in_hearts_eval(example, tmp_path):
    path = tmp_path / "policy.safetensors"
    done = python(
        ON_FOUR_DEVICES, path, env=os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}, cwd=ROOT
    )
    assert "7,680 hands, over 4 " in done.stdout
    name = f"train.integrations.jax_ppo:load:path={path}"
    result = hearts("eval", name, "--vs", "random", "--deals", 300, "--workers", 1, "--json")
    assert json.loads(result.stdout)["results"][0]["margin_ci"][0] > 1


def test_it_does_not_replace_a_policy_unasked(example, tmp_path):
    from click.testing import CliRunner

    (path := tmp_path / "policy.safetensors").write_text("earlier")
    assert "already exists" in CliRunner().invoke(example.main, ["--out", str(path)]).output
    assert path.read_text() == "earlier"
