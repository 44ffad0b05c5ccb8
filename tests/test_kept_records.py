"""No finished record is lost, and no two writers share a file."""

import subprocess
import sys
from pathlib import Path

import pytest

from hearts_agents import play_records
from hearts_env import HeartsError
from hearts_env.records import read_records, record_writer
from helpers import hearts, wait_until

COMMAND = [sys.executable, "-m", "hearts_train"]
RECORDERS = ["record {} --vs duck --hands 1000 --out", "eval {} --vs duck --deals 1000 --workers 1 --record"]


class Tires:
    moves = 0  # of all its copies

    def __init__(self, seed=None):
        pass

    def act(self, view):
        Tires.moves += 1
        if Tires.moves > 3000:
            raise RuntimeError("out of credit")
        return view.legal[0]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Tires.moves = 0


def names():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("command", RECORDERS)
def test_an_agents_exception_keeps_the_finished_records(command):
    failed = hearts(*command.format("test_kept_records:Tires").split(), "a.jsonl")
    kept = len(list(read_records("a.jsonl")))
    assert (failed.exit_code, names(), "out of credit" in failed.stderr) == (1, ["a.jsonl"], True)
    assert kept >= 72
    assert f"Kept the {kept} finished records in a.jsonl" in failed.stderr


def test_a_failure_keeps_both_the_file_to_replace_and_the_new_records():
    Path("a.jsonl").write_text("the only copy")
    failed = hearts(*RECORDERS[0].format("test_kept_records:Tires").split(), "a.jsonl", "--force")
    _, beside = names()
    assert Path("a.jsonl").read_text() == "the only copy"
    assert len(list(read_records(beside))) >= 120
    assert beside in failed.stderr


def test_games_that_ended_before_an_exception_are_given():
    seats, kept = [Tires(), "duck", "duck", "duck"], []
    with pytest.raises(Exception, match="out of credit"):
        kept.extend(play_records(seats, 80, "game", "standard:target_score=25"))
    assert 0 < len(kept) < 80
    assert all(record.replay().over and not record.unfinished for record in kept)


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files as POSIX does")
def test_a_failed_write_keeps_the_whole_records():
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))\n"
    limited += "from hearts_train.cli import main; main()"
    arguments = [*RECORDERS[0].format("duck").split(), "a.jsonl"]
    failed = subprocess.run([sys.executable, "-c", limited, *arguments], capture_output=True, text=True)
    kept = list(read_records("a.jsonl"))
    assert (failed.returncode, "Cannot write a.jsonl" in failed.stderr, names()) == (1, True, ["a.jsonl"])
    assert len(kept) > 10
    assert kept == list(play_records(["duck"] * 4, 120))[: len(kept)]


def test_a_second_writer_is_refused_and_a_killed_one_keeps_its_records():
    with subprocess.Popen([*COMMAND, "record", "duck", "--hands", "1000000", "--out", "a.jsonl"]) as first:
        try:
            wait_until(lambda: Path("a.jsonl").exists() and Path("a.jsonl").stat().st_size > 10_000)
            assert "is writing it now" in hearts("record", "random", "--out", "a.jsonl", "--force").stderr
            with pytest.raises(HeartsError, match="is writing it now"), record_writer("a.jsonl"):
                pass
        finally:
            first.kill()
    assert next(read_records("a.jsonl")).players == ("duck",) * 4
    assert hearts("record", "random", "--hands", 1, "--out", "a.jsonl", "--force").exit_code == 0
    assert names() == ["a.jsonl"]


def test_a_file_can_be_rewritten_from_itself_and_an_error_in_python_loses_nothing():
    records = list(play_records(["duck"] * 4, 4))
    with pytest.raises(ZeroDivisionError), record_writer("a.jsonl") as write:
        for place, record in enumerate(records):
            1 / (3 - place)
            write(record)
    with record_writer("a.jsonl") as write:
        for record in read_records("a.jsonl"):
            write(record)
    assert (list(read_records("a.jsonl")), names()) == (records[:3], ["a.jsonl"])


@pytest.mark.parametrize("digits", [20, 400, 5000])
@pytest.mark.parametrize(
    "command",
    [
        "replay in.jsonl --record {}",
        "replay in.jsonl --rules standard:target_score={}",
        "replay in.jsonl --rules standard:players={}",
        "review in.jsonl --agent duck --record {}",
        "review in.jsonl --agent duck --samples {}",
        "record duck --out a.jsonl --hands {}",
        "record duck --out a.jsonl --games {}",
        "record duck --out a.jsonl --hands 1 --seed -{}",
    ],
)
def test_a_huge_number_is_refused_in_a_line(command, digits):
    hearts("record", "duck", "--hands", 1, "--out", "in.jsonl")
    refused = hearts(*command.format("9" * digits).split())
    assert (type(refused.exception), "Error: " in refused.stderr, names()) == (SystemExit, True, ["in.jsonl"])
