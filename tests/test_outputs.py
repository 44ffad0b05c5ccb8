"""The rule for output files, and output that survives pipes, code pages, Ctrl-C and Windows."""

import json
import mimetypes
import os
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from matplotlib.figure import Figure

from hearts_agents import load
from hearts_agents.neural.checkpoint import run_checkpoints
from hearts_agents.web.play.room import Room
from hearts_agents.web.play.server import table_app
from hearts_agents.web.play.storage import Storage
from hearts_env import files
from hearts_env.records import read_records
from hearts_train import read_metrics, train
from hearts_train.cli.hints import command_line
from helpers import hearts, wait_until

posix = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals, pipes or links")
COMMAND = [sys.executable, "-m", "hearts_train"]
EVAL = "eval duck --vs random --deals 2"
REPORTS = [
    f"{EVAL} --csv",
    f"{EVAL} --html",
    "review in.jsonl --agent duck --samples 1 --out",
    "ladder --deals 1 --plot",
]
DATA = [f"{EVAL} --record", "record duck --hands 1 --out", "convert in.jsonl"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hearts("record", "duck", "--hands", 1, "--out", "in.jsonl")


@pytest.mark.parametrize("command", REPORTS + DATA)
def test_only_force_replaces_a_users_file(command, monkeypatch):
    Path("out.jsonl").write_text("my thesis")
    with monkeypatch.context() as patch:  # checked before the work
        patch.setattr("hearts_agents.bots.basic.DuckBot._choose_cards", None)
        assert "Use --force" in hearts(*command.split(), "out.jsonl").stderr
    assert Path("out.jsonl").read_text() == "my thesis"
    assert hearts(*command.split(), "out.jsonl", "--force").exit_code == 0
    assert Path("out.jsonl").read_bytes() != b"my thesis"


@pytest.mark.parametrize("command", REPORTS)
def test_a_report_replaces_an_earlier_one_of_its_kind_only(command):
    assert [hearts(*command.split(), "out").exit_code for _ in range(2)] == [0, 0]
    assert [hearts(*other.split(), "out").exit_code for other in REPORTS + DATA[:2] if other != command] == [1] * 5


def test_a_ladder_replaces_no_other_picture():
    Figure(figsize=(8, 3)).savefig("mine.png", dpi=110)  # as wide as a ladder, and from the same library
    before = Path("mine.png").read_bytes()
    assert "Use --force" in hearts("ladder", "--deals", 1, "--plot", "mine.png").stderr
    assert Path("mine.png").read_bytes() == before


@pytest.mark.parametrize(
    "arguments",
    [
        f"{EVAL} --csv x --record ./x",
        f"{EVAL} --csv x --html X",
        "convert in.jsonl in.jsonl",
        "review in.jsonl --out in.jsonl",
    ],
)
def test_no_file_serves_twice_even_with_force(arguments):
    before = Path("in.jsonl").read_bytes()
    assert "its own file" in hearts(*arguments.split(), "--force").stderr
    assert ([path.name for path in Path().iterdir()], Path("in.jsonl").read_bytes()) == (["in.jsonl"], before)


@posix
@pytest.mark.parametrize("command", [REPORTS[0], DATA[1]])
def test_links_and_pipes_are_written_through(command):
    Path("link").symlink_to("real")
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_bytes()), daemon=True)
    reader.start()
    assert [hearts(*command.split(), name).exit_code for name in ("link", "pipe")] == [0, 0]
    reader.join(10)
    assert (Path("link").is_symlink(), Path("pipe").is_fifo()) == (True, True)
    assert received[0][:100] == Path("real").read_bytes()[:100] != b""


@posix
def test_files_are_written_though_nobody_reads_what_is_printed():
    with subprocess.Popen(
        [*COMMAND, *EVAL.split(), "--csv", "r.csv"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()
    assert Path("r.csv").read_text().startswith("agent,")


@pytest.mark.parametrize(("arguments", "shown"), [(f"{EVAL} --csv r.csv", "QS taken"), ("replay in.jsonl", "2C")])
def test_a_code_page_without_suit_symbols_gets_letters(arguments, shown):
    done = subprocess.run(
        [*COMMAND, *arguments.split()], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert (done.returncode, shown in done.stdout.decode("cp1252")) == (0, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    "command", ["record duck --hands 100000 --out", "eval duck --vs duck --deals 100000 --workers 1 --record"]
)
def test_ctrl_c_keeps_the_finished_records(command, number, monkeypatch):
    from hearts_env.records import streams

    written, to_json = [], streams.to_json

    def interrupting(record):
        written.append(record)
        if len(written) == 7:
            signal.raise_signal(number)
        return to_json(record)

    monkeypatch.setattr(streams, "to_json", interrupting)
    stopped = hearts(*command.split(), "kept.jsonl")
    assert (stopped.exit_code, "the 7 finished records" in stopped.stderr) == (130, True)
    assert list(read_records("kept.jsonl")) == written


@posix
@pytest.mark.slow
def test_a_killed_ladder_leaves_no_worker():
    with subprocess.Popen([*COMMAND, "ladder", "--deals", "1000000", "--workers", "2"]) as process:
        parent = psutil.Process(process.pid)
        wait_until(lambda: sum(sum(child.cpu_times()[:2]) > 3 for child in parent.children()) == 2)
        children = parent.children(recursive=True)
        process.kill()
    wait_until(lambda: all(not child.is_running() or child.status() == psutil.STATUS_ZOMBIE for child in children), 20)


def test_the_hint_is_a_command_that_works(tiny_config, monkeypatch):
    from hearts_train.runs.run import Run

    Path("c.toml").write_text(tiny_config.to_toml())
    next_update = Run.next_update
    monkeypatch.setattr(Run, "next_update", lambda run: signal.raise_signal(signal.SIGINT) or next_update(run))
    for start in (["train", "c.toml"], ["exploit", "duck", "--minutes", 30, "--seed", 3, "--threads", 1]):
        stopped = hearts(*start, "--out", run := f"my {start[0]} run")
        hint = shlex.split(stopped.stderr.split("Go on with: ")[1], posix=os.name == "posix")
        program, *arguments = [word.strip('"') for word in hint]
        assert (stopped.exit_code, Path(program).stem) == (130, "hearts")
        assert hearts(*arguments).stderr.endswith(stopped.stderr.split("Go on with: ")[1])
        assert len(read_metrics(run)) == 2
    assert "minutes = 30" in Path("my exploit run/config.toml").read_text()


def test_the_hint_under_torchrun_names_this_machines_place(monkeypatch):
    place = {"WORLD_SIZE": 8, "RANK": 4, "LOCAL_WORLD_SIZE": 4, "GROUP_WORLD_SIZE": 2, "GROUP_RANK": 1}
    for name, value in (place | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": 29501}).items():
        monkeypatch.setenv(name, str(value))
    assert command_line("train").endswith(
        "--nproc-per-node 4 --nnodes 2 --node-rank 1 --master-addr 127.0.0.1 --master-port 29501 -m hearts_train train"
    )


def test_a_run_with_a_built_in_name_is_ambiguous(tiny_config):
    train(tiny_config, "champion")
    for arguments in (
        ["eval", "champion"],
        ["eval", "duck", "--vs", "champion+search"],
        ["train", "--init", "champion"],
    ):
        assert "./champion for your run, or builtin:champion" in hearts(*arguments).stderr
    with pytest.warns(UserWarning, match="ambiguous"):
        load("champion")
    widths = [
        load(name).policy.spec.options["width"] for name in ("./champion", Path("champion"), "builtin:champion:noise=0")
    ]
    assert widths == [8, 8, 192]


@pytest.fixture
def windows(monkeypatch):
    """No file that is open or mapped can be renamed, replaced or deleted, and neither can its folder."""

    def guarded(real):
        def call(*paths, **options):
            process = psutil.Process()
            busy = [
                Path(entry.path) for entry in (*process.open_files(), *process.memory_maps()) if "pytest" in entry.path
            ]
            if not options and any(file.is_relative_to(Path(path).absolute()) for file in busy for path in paths):
                raise PermissionError(13, "The file is being used by another process")
            return real(*paths, **options)

        return call

    monkeypatch.setattr(files, "_PATIENCE", (0, 0))
    for name in ("rename", "replace", "unlink"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))


linux = pytest.mark.skipif(sys.platform != "linux", reason="simulates Windows through /proc")


@linux
@pytest.mark.slow
def test_on_windows_a_checkpoint_that_is_being_read_is_dropped_later(windows, tiny_config):
    readers, agents = [], []

    def read(spent, row):
        if row["update"] == 2:
            agents.append(load("run"))
            readers.append((run_checkpoints(Path("run"))[-1] / "policy.safetensors").open("rb"))
        if row["update"] == 3:
            assert len(run_checkpoints(Path("run"))) == 2
            readers.pop().close()

    assert train(tiny_config.updated({"checkpoint_seconds": 0, "milestones": 1}), "run", on_update=read).finished
    assert [folder.name for folder in run_checkpoints(Path("run"))] == ["0000004"]


@linux
def test_on_windows_a_saved_game_is_set_aside_and_a_busy_one_loses_nothing(windows, monkeypatch):
    monkeypatch.setattr("hearts_agents.web.play.storage.MAX_LINE_LENGTH", 9000)
    Path("table.json").write_text("x\n" * 9000)
    room = Room(Storage(Path()))
    assert "It is kept as" in room.state("play")["notices"][0]
    client, saved = table_app(room).test_client(), Path("table.json").read_text()
    with Path("table.json").open():
        refused = client.post("/api/play/new_game", json={"revision": room.state("play")["revision"]})
    assert "used by another process" in refused.json["error"]
    assert json.loads(saved)["play"]["name"] == room.state("play")["game"]


def test_scripts_have_their_type_whatever_the_registry_says():
    for suffix in (".js", ".css"):
        mimetypes.add_type("text/plain", suffix)
    client = table_app(Room(Storage(Path()))).test_client()
    served = [client.get(path).mimetype for path in ("/static/table.js", "/shared/cards.js", "/static/table.css")]
    assert served == ["text/javascript", "text/javascript", "text/css"]
