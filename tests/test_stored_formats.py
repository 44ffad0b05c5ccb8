"""What users stored keeps opening. Never regenerate these fixtures: a new format version gets new ones."""

import json
import shutil
from pathlib import Path

import pytest

from hearts_agents import load
from hearts_agents.web.play.room import Room
from hearts_agents.web.play.storage import Storage
from hearts_env.records import read_records
from hearts_train import Config, read_metrics, train
from hearts_train.runs.folder import saved_config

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
    todays = saved_config(run).updated({"sample_share": Config().sample_share})
    assert train(todays, run, resume=True).finished
    assert saved_config(run).sample_share == 1 != todays.sample_share
