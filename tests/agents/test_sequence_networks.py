"""The "transformer" network, and exporting it and "sequence"."""

import numpy as np
import pytest
import torch

from hearts_agents import evaluate, load
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.checkpoint import open_checkpoint, save_checkpoint
from hearts_agents.neural.network import Policy
from hearts_agents.neural.spec import NetworkSpec
from hearts_env import GameBatch, HeartsError, Rules
from hearts_train import Config, train
from helpers import hearts, positions, rigged


def seeded_policy(players=4, name="transformer", sees_scores=False, **options):
    torch.manual_seed(0)
    return Policy(NetworkSpec(players, sees_scores, name, {"width": 8, "card_width": 8} | options)).eval()


def test_the_transformer_sees_the_order_of_the_plays():
    hands = ["2C AC AD 9H", "3C 4C 2D", "5C 6C 3D", "7C 8C 4D"]
    views = GameBatch.of(
        rigged(hands, plays) for plays in ["2C 3C 5C 7C 8C AC 4C 6C", "2C 4C 6C 7C 8C AC 3C 5C"]
    ).views()
    np.testing.assert_equal(*views.encode("compact"))
    assert not torch.allclose(*seeded_policy().logits(views), atol=1e-4)


@pytest.mark.parametrize(("players", "card_width"), [(3, 6), (4, 8), (5, 7)])
def test_padding_and_other_rows_change_nothing_and_each_legal_card_has_its_own_logit(players, card_width):
    policy, views = seeded_policy(players, card_width=card_width), positions(range(0, 55, 3), Rules(players)).views()
    together = policy.logits(views)
    for row, legal in enumerate(views.legal):
        torch.testing.assert_close(together[row], policy.logits(views[[row]])[0])
        assert len(set(together[row, legal].tolist()) - {0}) == legal.sum()


def test_it_reads_the_scores_only_if_it_was_trained_with_them():
    views = positions([0, 30]).views()
    for sees_scores in (False, True):
        policy = seeded_policy(sees_scores=sees_scores)
        assert torch.equal(policy.logits(views), policy.logits(views.with_scores([0, 9, 50, 90]))) != sees_scores


def test_the_transformer_and_the_tokens_go_together():
    for config in (Config(network="transformer"), Config(observation="tokens")):
        assert (config.network, config.observation) == ("transformer", "tokens")
    for name, observation in [("transformer", "cards"), ("transformer", "mine:own"), ("mlp", "tokens")]:
        with pytest.raises(HeartsError, match="cannot read"):
            NetworkSpec(4, name=name, observation=observation)
    with pytest.raises(HeartsError, match="parameters"):
        NetworkSpec(4, name="transformer", options={"card_width": 2048, "depth": 64})


class Bag(torch.nn.Module):
    def __init__(self, context_features, score_features, card_features):
        super().__init__()
        self.logits = torch.nn.EmbeddingBag(562, 52, padding_idx=0)

    def forward(self, inputs):
        return self.logits(inputs.context)


def test_a_users_network_gets_the_tokens_as_integers():
    policy = Policy(NetworkSpec(4, name=f"{__name__}:Bag", observation="tokens"))
    views = positions([2, 30]).views()
    expected = policy.network.logits(torch.from_numpy(views.encode("tokens")))
    torch.testing.assert_close(policy.logits(views)[views.legal], expected[views.legal])


@pytest.mark.slow
def test_a_transformer_trains_resumes_exactly_and_moves_to_another_table(tiny_config, tmp_path):
    config = tiny_config.updated({"network": "transformer", "episode": "game", "reward": "win", "duels": 4})
    whole = train(config, tmp_path / "whole").path
    train(config, tmp_path / "cut", on_update=lambda spent, row: row["update"] == 2)
    train(config, tmp_path / "cut", resume=True)
    assert open_checkpoint(tmp_path / "cut").digests == open_checkpoint(whole).digests
    moved = train(tiny_config.updated({"init": whole, "rules.players": 5}), tmp_path / "five").path
    assert evaluate(f"{moved}+search:samples=2", "duck", deals=2, rules="standard:players=5").results[0].deals == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "players", "sees_scores"),
    [
        ("transformer", 4, False),
        ("transformer", 5, True),
        ("sequence", 4, False),
        ("sequence", 3, True),
        ("mlp", 4, False),
    ],
)
def test_the_exported_network_plays_as_its_checkpoint_in_batches_of_any_size(name, players, sees_scores, tmp_path):
    pytest.importorskip("onnxscript")
    policy, rules = seeded_policy(players, name, sees_scores), Rules(players)
    save_checkpoint(tmp_path / "saved", policy, rules, {})
    done = hearts("export", tmp_path / "saved", "--out", tmp_path / "m.onnx")
    assert done.exit_code == 0, done.output
    assert ("input tokens" in done.stdout) == (name == "sequence")
    exported, network = load(tmp_path / "m.onnx"), NetworkAgent(policy, rules)
    views = positions(range(58), rules, scores=[90, 3, 41, 0, 17][:players]).views()
    views = views[views.on_turn]
    for part in (views, views[:1], views[-1:], views[20:27]):
        np.testing.assert_allclose(exported.probabilities_batch(part), network.probabilities_batch(part), atol=1e-5)
    assert evaluate(exported, network, deals=4, rules=rules, workers=1).results[0].margin == pytest.approx(0)
