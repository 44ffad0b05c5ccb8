"""What users stored keeps opening. Never regenerate these fixtures: a new format version gets new ones."""

import json
import shutil
import warnings
from pathlib import Path

import pytest

from hearts_agents import load
from hearts_agents.neural.checkpoint import open_checkpoint
from hearts_agents.web.play.room import Room
from hearts_agents.web.play.storage import Storage
from hearts_env.records import read_records
from hearts_train import Config, compare, read_metrics, train
from hearts_train.runs.folder import saved_config
from helpers import hearts

V1 = Path(__file__).parent / "fixtures" / "v1"
EXPECTED = json.loads((V1 / "expected.json").read_text())


@pytest.fixture
def run(tmp_path):
    """A run stopped at its third update. The optimiser's large matrices were reset, so that it zips small."""
    shutil.unpack_archive(V1 / "run.zip", tmp_path / "run")
    return tmp_path / "run"


def test_records():
    assert [list(record.replay().scores) for record in read_records(V1 / "records.jsonl")] == EXPECTED["record_scores"]


def policy_of(checkpoint):
    game = next(read_records(V1 / "records.jsonl")).replay()
    for _ in range(EXPECTED["moves_back"]):
        game.undo()
    return list(load(checkpoint).probabilities(game.view()).values())


def test_a_checkpoint_plays_as_it_did(run):
    assert policy_of(run) == pytest.approx(EXPECTED["policy"], abs=1e-5)


def test_a_gated_checkpoint_on_clues_plays_as_it_did():
    expected = json.loads((V1 / "gated" / "expected.json").read_text())
    assert policy_of(V1 / "gated") == pytest.approx(expected["policy"], abs=1e-5)


def test_a_stopped_run_resumes(run):
    before = read_metrics(run)
    assert train(saved_config(run), run, resume=True).finished
    assert read_metrics(run)[: len(before)] == before
    assert "league/snapshot_1" in read_metrics(run)[-1]


def test_a_saved_table(tmp_path):
    shutil.copy(V1 / "table.json", tmp_path)
    state = json.loads(json.dumps(Room(Storage(tmp_path)).state("play")))
    assert {key: state[key] for key in EXPECTED["table"]} == EXPECTED["table"]


def test_a_saved_table_with_agents_of_its_own_for_watching(tmp_path):
    shutil.copy(V1 / "table_watched.json", tmp_path / "table.json")
    room = Room(Storage(tmp_path))
    assert room.state("watch")["preferences"]["agents"] == ("duck", "expert", "duck", "expert")
    assert (room.state("play")["preferences"]["agents"][0], room.state("play")["plays_made"]) == ("heuristic", 10)
    assert json.loads((tmp_path / "table.json").read_text())["play"]["played_by"][1] == ["heuristic", "duck"]


def test_a_run_resumes_with_the_defaults_that_it_began_with(run):
    assert train(Config(hands=64), run, resume=True).finished
    assert saved_config(run).sample_share == 1 != Config().sample_share
    assert (saved_config(run).num_envs, saved_config(run).learning_rate) == (16, 0.1)


def test_a_runs_config_serves_for_a_new_run(run, tmp_path):
    assert hearts("train", run / "config.toml", "--out", tmp_path / "new", "--deals", 0).exit_code == 0
    assert saved_config(tmp_path / "new").num_envs == 16


@pytest.fixture
def experiments(tmp_path, monkeypatch):
    """A run of a plug-in, a recipe and a sweep, each stopped on the way."""
    shutil.unpack_archive(V1 / "experiments.zip", tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("ignore:The source of user_plugins")
def test_a_plugins_run_resumes_with_its_own_optimiser_and_a_setting_without_effect(experiments):
    assert hearts("train", "--resume", "--out", "plugin", "--hands", 48, "--deals", 0).exit_code == 0
    tensors = open_checkpoint(Path("plugin")).tensors("trainer.safetensors")
    assert {tensor.item() for name, tensor in tensors.items() if name.startswith("held.") and not tensor.ndim} == {6}
    assert saved_config(Path("plugin")).points_weight == 0.5


def test_a_stopped_recipe_resumes_with_the_settings_that_it_was_planned_with(experiments):
    assert "Trained on 128 hands" in hearts("train", "--resume", "--out", "recipe", "--deals", 0).stdout
    assert [saved_config(Path("recipe", name)).ent_coef for name in ("base", "four", "three")] == [0.035, 0.02, 0.035]
    assert load("recipe").policy.spec.players == 4


@pytest.mark.slow
def test_a_stopped_sweep_goes_on_in_its_folders(experiments):
    before = read_metrics("sweep/entropy-0.01_seed-0")
    done = hearts("sweep", "sweep.toml", "--vary", "ent_coef=0.01,0.1", "--seeds", 1, "--out", "sweep")
    assert "All 2 runs have finished" in done.stdout
    assert sorted(path.name for path in Path("sweep").iterdir()) == ["entropy-0.01_seed-0", "entropy-0.1_seed-0"]
    assert read_metrics("sweep/entropy-0.01_seed-0") == before
    assert {group.name for group in compare("sweep", deals=2).groups} == {"ent_coef=0.01", "ent_coef=0.1"}


def test_a_run_of_version_2_resumes_with_all_that_its_plugin_held(tmp_path):
    shutil.unpack_archive(V1.with_name("v2") / "run.zip", tmp_path)
    with warnings.catch_warnings(action="ignore"):  # the plug-in's module may have grown
        assert train(Config(), tmp_path, resume=True).finished
    assert [row["rate"] for row in read_metrics(tmp_path)] == [0.01, 0.005, 0.0025, 0.00125]
    assert saved_config(tmp_path).algorithm_options == {"betas": (0.8, 0.9), "note": None}
