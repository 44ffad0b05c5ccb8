"""A run is what it says it is: when it is resumed, reused by a sweep, or grouped by `compare`."""

import shutil
import sys

import pytest
import torch

from hearts_agents import load
from hearts_env import HeartsError
from hearts_train import Config, Recipe, compare, read_metrics, train, train_recipe
from hearts_train.experiments.sweeps import planned_runs
from hearts_train.runs.folder import latest_run, saved_config
from helpers import hearts

STAGES = {"base": {}, "four": {"init": "base", "plays": True}}


@pytest.fixture
def quick(tiny_config):
    return tiny_config.updated({"hands": 32, "milestones": 1, "eval_opponents": []})


@pytest.fixture
def idea(tmp_path, monkeypatch):
    """A reward whose scale is in a module that it imports. Returns a function that edits that."""
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_idea.py").write_text("import my_scale\npay = lambda points, *_: my_scale.SCALE * points")

    def edit(scale):
        (tmp_path / "my_scale.py").write_text(f"SCALE = {scale}")
        for module in ("my_idea", "my_scale"):
            sys.modules.pop(module, None)

    edit(-1)
    yield edit
    edit(0)


def groups_of(runs):
    return sorted((group.name, group.seeds) for group in compare(runs, "duck", deals=2, workers=1).groups)


def test_runs_of_an_edited_plugin_are_neither_reused_nor_pooled(quick, idea, tmp_path):
    config, out = quick.updated({"reward": "my_idea:pay"}), tmp_path / "sweep"
    (first, planned), (second, later) = planned_runs(config, {}, 2, out).items()
    train(planned, first)
    assert list(planned_runs(config, {}, 2, out)) == [first, second]
    idea(-20)
    with pytest.raises(HeartsError, match="another source of my_scale"):
        planned_runs(config, {}, 2, out)
    train(later, second)
    assert [(name.partition("=")[0], seeds) for name, seeds in groups_of(out)] == [("source of my_scale", 1)] * 2


def test_a_run_that_went_on_after_an_edit_is_neither_the_old_nor_the_new(quick, idea, tmp_path):
    config = quick.updated({"reward": "my_idea:pay"})
    train(config, tmp_path / "runs" / "old")
    train(config, tmp_path / "runs" / "both", on_update=lambda *_: True)
    idea(-20)
    with pytest.warns(UserWarning, match="source of my_scale has changed"):
        train(config, tmp_path / "runs" / "both", resume=True)
    train(config, tmp_path / "runs" / "new")
    with pytest.warns(UserWarning, match="has changed"):
        assert len(groups_of(tmp_path / "runs")) == 3


@pytest.mark.parametrize("key", ["init", "teacher"])
def test_a_named_checkpoint_counts_by_its_weights_and_not_by_its_path(quick, tiny_run, tmp_path, key):
    source, copy = (shutil.copytree(tiny_run, tmp_path / name) for name in ("source", "copy"))
    for seed, named in enumerate([source, copy]):
        train(quick.updated({key: named, "seed": seed}), tmp_path / "runs" / str(seed))
    assert groups_of(tmp_path / "runs") == [("all runs", 2)]
    train(Config(hands=96), source, resume=True)
    train(quick.updated({key: source, "seed": 2}), tmp_path / "runs" / "2")
    assert sorted(seeds for _, seeds in groups_of(tmp_path / "runs")) == [1, 2]


def test_a_recipe_is_one_run_and_its_seeds_one_group(quick, tmp_path):
    for seed, rate in enumerate([0.01, 0.01, 0.02]):
        train_recipe(
            Recipe(quick.given | {"seed": seed, "learning_rate": rate, "stages": STAGES}), tmp_path / str(seed)
        )
    expected = [("learning_rate=0.01", 2), ("learning_rate=0.02", 1)]
    assert groups_of(tmp_path) == groups_of(list(tmp_path.glob("*/four"))) == expected


def plays_its_newest(run):
    newest, played = (load(path).policy.state_dict() for path in (run / "four", run))
    return all(torch.equal(played[name], newest[name].half().float()) for name in newest)


def test_a_finished_recipe_spends_a_larger_budget_and_plays_what_it_then_has(quick, tmp_path):
    recipe = Recipe(quick.given | {"hands": 64, "stages": STAGES})
    train_recipe(recipe, tmp_path / "run")
    run = (tmp_path / "run").rename(tmp_path / "moved")
    longer = recipe.updated({"hands": 128})
    assert not train_recipe(longer, run, resume=True, on_update=lambda *_: True).finished
    assert [train_recipe(longer, run, resume=True).hands for _ in range(2)] == [128, 128]
    assert [read_metrics(run / name)[-1]["hands"] for name in STAGES] == [32, 96]
    assert plays_its_newest(run)
    train(Config(hands=112), run / "four", resume=True)
    assert plays_its_newest(run)
    with pytest.raises(HeartsError, match="already spent"):
        train_recipe(recipe, run, resume=True)


def test_a_stage_may_name_an_earlier_one_with_a_plugin_network(quick, tmp_path):
    own = {"network": "user_network:Linear", "network_options": {}}
    stages = {"a": own, "b": {"teacher": "a", "league_share": 0.3, "league_agents": ["a"], "plays": True}}
    train_recipe(Recipe(quick.given | {"stages": stages}), tmp_path)
    assert "teacher_kl" in read_metrics(tmp_path / "b")[-1]


@pytest.mark.parametrize("budget", [["--hands", 32], ["--minutes", 0.001]])
def test_a_budget_that_is_already_spent_is_refused(tiny_run, tmp_path, budget):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    description = next(run.glob("checkpoints/0000004/*.json"))
    description.write_text(description.read_text().replace('"seconds": 0', '"seconds": 1'))
    assert "already played 64 hands" in hearts("train", "--resume", "--out", run, *budget).stderr
    assert saved_config(run).hands == 64


def test_the_latest_run_is_the_one_last_trained(quick, tmp_path):
    for name in ("older", "newer"):
        train(quick, tmp_path / name)
    (tmp_path / "older" / "ladder.png").write_bytes(b"")
    assert latest_run(tmp_path).name == "newer"


def test_planning_a_sweep_compares_no_run_with_every_other(tiny_config, tmp_path, monkeypatch):
    monkeypatch.setattr(Config, "__eq__", lambda *_: pytest.fail("compared two configs"))
    assert len(planned_runs(tiny_config, {"ent_coef": [n / 100 for n in range(100)]}, 2, tmp_path)) == 200


def test_a_stored_run_starts_no_program_unless_the_user_names_it(quick, tmp_path):
    train(quick, tmp_path, on_update=lambda *_: True)
    saved = tmp_path / "config.toml"
    saved.write_text(saved.read_text().replace("eval_opponents = []", 'eval_opponents = ["program:command=none"]'))
    assert "could start a program" in hearts("train", "--resume", "--out", tmp_path).stderr
    assert hearts("train", "--resume", "--out", tmp_path, "--set", "eval_opponents=duck", "--deals", 0).exit_code == 0


def test_a_sweep_does_not_import_the_network_of_an_untrusted_init(quick, tmp_path, monkeypatch):
    train(quick.updated({"network": "user_network:Linear", "network_options": {}}), tmp_path / "theirs")
    monkeypatch.delitem(sys.modules, "user_network")
    (config,) = planned_runs(Config(init=tmp_path / "theirs"), {}, 1, tmp_path / "sweep").values()
    with pytest.raises(HeartsError, match="trust=true"):
        train(config, tmp_path / "mine")
    assert "user_network" not in sys.modules
