"""The compiled forward pass, against torch on the same weights."""

import os
import platform

import numpy as np
import pytest
import torch

from hearts_agents import evaluate, load
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.layers import dense, dense_layers
from hearts_agents.neural.network import Policy, arrays_in
from hearts_agents.neural.sampling import sample_cards, softmax
from hearts_agents.neural.simd import HAS_VNNI
from hearts_agents.neural.spec import NetworkSpec
from hearts_agents.neural.stored import StoredPolicy
from hearts_env import GameBatch, Rules
from hearts_env.seeds import new_streams
from helpers import python


def decisions(games, agent):
    """Every position with a choice, as `agent` plays `games` out."""
    kept = []
    while not games.hand_over.all():
        views = games.views()
        kept.append(games[views.on_turn & ~views.forced])
        games.play(agent.act_batch(views))
    return GameBatch.of(kept).views()


@pytest.fixture(scope="module")
def champion_views():
    return decisions(GameBatch(200, seed=0, cycle_position=np.arange(200), scores=[10, 80, 45, 60]), load("champion"))


@pytest.mark.parametrize("name", ["cards", "gated", "mlp"])
@pytest.mark.parametrize(
    ("observation", "players", "sees_scores", "sizes"),
    [
        ("cards", 4, False, (96, 2, 32)),
        ("clues", 3, True, (37, 3, 5)),
        ("history", 5, True, (128, 1, 70)),
        ("cards", 5, True, (1, 2, 1)),
    ],
)
def test_it_computes_what_torch_does(name, observation, players, sees_scores, sizes):
    spec = NetworkSpec(
        players, sees_scores, name, dict(zip(["width", "depth", "card_width"], sizes, strict=True)), observation
    )
    torch.manual_seed(0)
    policy, rules = Policy(spec), Rules(players)
    for parameter in policy.parameters():  # some start at zero
        torch.nn.init.normal_(parameter, std=0.1)
    stored = StoredPolicy(spec, rules, arrays_in(policy))
    assert stored.shapes() == {key: tensor.shape for key, tensor in policy.state_dict().items()}
    views = decisions(GameBatch(7, rules, 0, scores=range(10, 10 + 20 * players, 20)), load("random", 0))
    agent = NetworkAgent(stored, rules)
    with torch.no_grad():
        logits, summary = policy.evaluate(views)
        np.testing.assert_allclose(agent.logits(views), logits, atol=1e-4, rtol=1e-4)
        np.testing.assert_allclose(agent.holders(views), policy.holder_logits(summary).softmax(1), atol=1e-4)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_a_rows_logits_do_not_depend_on_its_batch(champion_views, precision):
    agent, views = load(f"champion:precision={precision}"), champion_views[::17]
    whole = agent.logits(views)
    for size in (1, 7, 100):
        np.testing.assert_equal(
            np.concatenate([agent.logits(views[at : at + size]) for at in range(0, len(views), size)]), whole
        )


def test_int8_products_are_the_exact_sums_of_the_rounded_values():
    rng = np.random.default_rng(0)
    weight, inputs = (rng.integers(-127, 128, shape).astype(np.float32) for shape in ((45, 70), (19, 70)))
    weight[:, 0], inputs[:, 1], bias = 127, -127, rng.integers(9, size=45).astype(np.float32)  # so all scales are 1
    np.testing.assert_equal(dense(dense_layers([weight], [bias], int8=True), inputs)[:, :45], inputs @ weight.T + bias)


def test_int8_chooses_the_same_card_in_99_positions_of_100(champion_views):
    exact, reduced = (load(f"champion:precision={name}").logits(champion_views) for name in ("float32", "int8"))
    assert not np.array_equal(exact, reduced)
    assert (exact.argmax(1) == reduced.argmax(1)).mean() >= 0.99


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="VNNI is an x86 extension")
@pytest.mark.parametrize(
    ("processor", "features"), [("znver4", "+avx512f,+avx512vnni"), ("alderlake", "+avx2,+avxvnni")]
)
def test_the_int8_product_compiles_to_vnni(processor, features):
    """For a processor that this machine need not be, so it is not run."""
    code = """
import numba
from hearts_agents.neural import layers
product, array = numba.njit(layers._multiply.py_func), lambda rank: numba.types.Array(numba.int32, rank, "C")
product.compile((array(2), array(3), array(1), array(2)))
print(product.inspect_asm(product.signatures[0]).count("vpdpbusd"))
"""
    assert (
        int(python(code, env=os.environ | {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": features}).stdout) >= 12
    )


@pytest.mark.slow
@pytest.mark.skipif(not HAS_VNNI, reason="needs a processor that can stand in for an older x86 one")
def test_logits_are_the_same_to_the_bit_with_narrower_vectors(tmp_path):
    code = """
import hashlib, hearts_agents, hearts_env
agent, games, digest = hearts_agents.load("champion"), hearts_env.GameBatch(50, seed=0), hashlib.sha256()
while not games.hand_over.all():
    digest.update(agent.logits(games.views()).tobytes() + agent.holders(games.views()).tobytes())
    games.play(agent.act_batch(games.views()))
print(digest.hexdigest())
"""
    avx2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt"}
    assert python(code, env=os.environ | avx2 | {"NUMBA_CACHE_DIR": str(tmp_path)}).stdout == python(code).stdout


def test_playing_and_searching_never_import_torch():
    code = """
import sys, hearts_agents
hearts_agents.evaluate("champion", ["champion+search:samples=2,first_trick=11"], deals=1)
print("torch" in sys.modules)
"""
    assert python(code).stdout == "False\n"


def test_an_agent_follows_changes_to_its_torch_policy(tiny_run):
    agent = load(tiny_run)
    before = evaluate(agent, "duck", deals=4).results
    with torch.no_grad():
        agent.policy.network.logit.weight.neg_()
    assert evaluate(agent, "duck", deals=4).results != before


def test_sampled_cards_follow_the_softmax_and_come_with_their_probabilities():
    logits = np.full((20_000, 52), -1e9, np.float32)
    logits[:, [3, 20, 51]] = 101, 100, 98.5
    cards, log_probabilities = sample_cards(logits, np.full(20_000, 1 << 3 | 1 << 20 | 1 << 51), new_streams(0, 1))
    assert np.bincount(cards, minlength=52) / 20_000 == pytest.approx(softmax(logits[0]), abs=0.01)
    np.testing.assert_allclose(np.exp(log_probabilities), softmax(logits[0])[cards], rtol=1e-5)
