"""Recipes: runs as stages, and `hearts train champion`."""

import os
import subprocess
import sys

import pytest
import tomli_w
import torch

from hearts_agents import evaluate, load
from hearts_agents.neural.checkpoint import open_checkpoint
from hearts_env import HeartsError
from hearts_train import Config, Recipe, read_metrics, train, train_recipe
from hearts_train.experiments.recipe import BUILT_IN
from hearts_train.runs.folder import saved_config
from helpers import hearts

STAGES = {
    "base": {"share": 1},
    "four": {"share": 2, "init": "base", "plays": True, "league_share": 0.3, "league_agents": ["base"]},
    "three": {"share": 1, "init": "four", "plays": True, "rules": "standard:players=3"},
}


@pytest.fixture(scope="module")
def recipe(tiny_config):
    return Recipe(dict(tiny_config.updated({"hands": 128}).to_dict()) | {"stages": STAGES})


@pytest.fixture(scope="module")
def finished(recipe, tmp_path_factory):
    return train_recipe(recipe, tmp_path_factory.mktemp("recipes") / "run").path


def weights(run):
    return [open_checkpoint(run / "networks" / name).tensors("policy.safetensors") for name in ("four", "three")]


@pytest.mark.filterwarnings("error")
def test_the_stages_share_the_budget_and_the_folder_plays_all_their_rules(finished):
    assert [read_metrics(finished / name)[-1]["hands"] for name in STAGES] == [32, 64, 32]
    assert saved_config(finished / "four").league_agents == (str(finished / "base"),)
    assert sorted(path.name for path in (finished / "networks").iterdir()) == ["four", "three"]
    assert evaluate(finished, "duck", deals=2, rules="standard:players=3").results[0].deals == 2
    for name, tensor in load(finished / "four").policy.state_dict().items():
        assert torch.equal(load(finished).policy.state_dict()[name], tensor.half().float())


def test_stopped_after_every_update_it_ends_with_the_same_weights(recipe, finished, tmp_path):
    seen, outcomes = [], []
    while not outcomes or not outcomes[-1].finished:
        outcomes.append(train_recipe(recipe, tmp_path, bool(outcomes), lambda *update: not seen.append(update[:2])))
    assert seen == list(zip(["base"] * 2 + ["four"] * 4 + ["three"] * 2, [n / 8 for n in range(1, 9)], strict=True))
    assert [outcome.hands for outcome in outcomes] == list(range(16, 129, 16))
    torch.testing.assert_close(weights(tmp_path), weights(finished), atol=0, rtol=0)


def test_the_command_resumes_with_a_new_budget_but_not_with_other_settings(recipe, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train_recipe(recipe, "runs/mine", on_update=lambda stage, *_: stage == "four")
    assert "another gae_lambda" in hearts("train", "--resume", "--set", "gae_lambda=0.5").stderr
    assert "Continue it with --resume" in hearts("train", "champion", "--out", "runs/mine").stderr
    assert "Trained on 272 hands" in hearts("train", "--resume", "--hands", 256, "--deals", 1).stdout
    assert [read_metrics(f"runs/mine/{name}")[-1]["hands"] for name in STAGES] == [32, 160, 80]


def test_the_champions_recipe_starts_from_nothing():
    stages = Recipe.read(str(BUILT_IN["champion"])).updated({"minutes": 30}).stages
    assert sum(stage.share for stage in stages) == pytest.approx(1)
    assert set().union(*(stage.needs for stage in stages)) <= {"expert", "shooter", *(s.name for s in stages)}
    assert len({stage.config.seed for stage in stages}) == len(stages)


def test_from_a_trained_network_it_skips_the_stages_that_lead_up_to_one():
    stages = Recipe.read(BUILT_IN["champion"]).updated({"init": "champion-v1"}).stages
    inits = {stage.name: stage.config.init for stage in stages}
    assert "foundation" not in inits
    assert (inits["standard"], inits["omnibus"]) == ("champion-v1", "standard")


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ({}, "needs from 1 to 100 sections"),
        ({"a": {}}, "plays = true"),
        ({"a": {"plays": True}, "b": {"plays": True}}, "same rules"),
        ({"a": {"plays": True, "init": "b"}, "b": {}}, "names b, which does not come before"),
        ({"a": {}, "b": {"plays": True, "init": "A"}}, "names 'A', which is no stage or agent"),
        ({"../a": {"plays": True}}, "cannot name a stage"),
        ({"a": {"plays": True, "share": 0}}, "Stage a: share must be"),
        ({"a": {"plays": True, "minutes": 3}}, "whole recipe's"),
        ({"a": {"plays": True, "learning_rat": 3}}, "Did you mean 'learning_rate'"),
        ({"a": 3}, "section of settings"),
    ],
)
def test_a_bad_recipe_is_refused_before_its_folder_is_made(stages, cause, tmp_path):
    (tmp_path / "r.toml").write_text(tomli_w.dumps({"stages": stages}))
    assert cause in hearts("train", tmp_path / "r.toml", "--out", tmp_path / "run").stderr
    assert not (tmp_path / "run").exists()


def test_its_rules_cannot_be_overridden(recipe):
    with pytest.raises(HeartsError, match="their own rules"):
        recipe.updated({"rules.moon": "off"})


def test_training_on_from_the_champion_starts_with_its_critic(tmp_path):
    config = Config(init="champion", hands=128, num_envs=128, threads=1, eval_opponents=(), rules="omnibus")
    train(config, tmp_path / "new")
    train(config.updated({"hands": 256}), tmp_path / "new", resume=True)
    assert read_metrics(tmp_path / "new")[0]["explained_variance"] > 0.3
    assert saved_config(tmp_path / "new").critic == "foresight"


def test_the_command_takes_the_champions_settings_but_for_those_given(tmp_path):
    given = "--set critic=plain --set num_envs=8 --set eval_opponents=[] --hands 8 --deals 0 --threads 1"
    hearts("train", "--init", "champion", "--out", tmp_path, *given.split())
    config = saved_config(tmp_path)
    assert (config.critic, config.num_envs, config.gae_lambda) == ("plain", 8, 0.93)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32" or not torch.distributed.is_available(), reason="needs gloo")
def test_the_champions_recipe_runs_under_torchrun(tmp_path):
    launch = "-m torch.distributed.run --nproc-per-node=2 --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0"
    command = "-m hearts_train train champion --hands 200 --set num_envs=8 --set eval_opponents=[] --deals 0 --out run"
    loopback = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    words = [sys.executable, *launch.split(), "--local-addr=127.0.0.1", *command.split()]
    subprocess.run(words, cwd=tmp_path, env=os.environ | loopback, check=True, timeout=600)
    assert read_metrics(tmp_path / "run" / "five")[0]["hands"] == 16
    networks = {path.name for path in (tmp_path / "run" / "networks").iterdir()}
    assert networks == {"standard", "classic", "omnibus", "three", "five"}
