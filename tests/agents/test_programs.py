"""Programs as players, and `hearts serve`."""

import dataclasses
import io
import json
import os
import pickle
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from hearts_agents import evaluate, load, play_records
from hearts_agents.programs.protocol import view_from_json, view_to_json
from hearts_agents.programs.serving import serve
from hearts_env import Game, HeartsError, SeatView
from hearts_env.cards import card_text
from helpers import hearts, random_position, wait_until

PYTHON = f'"{sys.executable}"'
SERVE = f"{PYTHON} -m hearts_train serve"
VIEW = Game(seed=0).view()
# Each program notes its process id and that of a child, says something on stderr, and reads a request.
START = """
import json, os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], stdin=subprocess.DEVNULL)
with open("pids", "a") as pids: pids.write(f"{os.getpid()} {child.pid} ")
print("my last words\\x1b[2J", file=sys.stderr, flush=True)
request = json.loads(input())
def say(**answer): print(json.dumps(answer), flush=True)
"""
LOWEST = """
while True:
    say(id=request["id"], card=request["view"]["legal"][0])
    request = json.loads(input())
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    paths = [str(Path(path).absolute()) for path in sys.path]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(paths))
    monkeypatch.chdir(tmp_path)


def program(code, options=""):
    Path("my bot.py").write_text(START + code)
    return f'program:{options}command={PYTHON} "my bot.py"'


def all_have_ended():
    def has_ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    pids = list(map(int, Path("pids").read_text().split()))
    # Windows cannot find the child of a process that has gone.
    wait_until(lambda: all(map(has_ended, pids[:: 2 if sys.platform == "win32" else 1])), 10)
    return len(pids) // 2


def test_a_request_holds_the_view_and_nothing_else():
    rng = random.Random(0)
    for _ in range(100):
        game = random_position(rng)
        view = game.view(rng.randrange(game.rules.players))
        sent = json.loads(json.dumps(view_to_json(view)))
        assert view_from_json(sent) == view
        assert sent.keys() == {field.name for field in dataclasses.fields(SeatView)} | {"trick"}
    with load(program('json.dump(request, open("request", "w"))' + LOWEST)) as agent:
        assert agent.act(VIEW) == VIEW.legal[0]
    assert json.loads(Path("request").read_text()) == {"version": 1, "id": 1, "type": "act", "view": view_to_json(VIEW)}


def test_the_champion_plays_the_same_cards_as_a_program():
    for rules, episode in (("standard:target_score=40", "game"), ("standard:players=3", "hand")):
        others = ["expert"] * (3 if episode == "game" else 2)
        served, direct = (
            [record.hands for record in play_records([name, *others], 4, episode, rules)]
            for name in (f"program:command={SERVE} champion", "champion")
        )
        assert served == direct
    assert not [child for child in psutil.Process().children() if "serve" in child.cmdline()]


class Counts:
    """Its cards depend on all that its seat has been shown."""

    def __init__(self, seed=None):
        print("this must not be taken for an answer")
        os.write(1, b"nor this\n")
        self.seen = 0

    def for_seat(self):
        player = object.__new__(Counts)
        player.seen = 0
        return player

    def act(self, view):
        self.seen += 1
        return view.legal[self.seen % len(view.legal)]

    def hand_ended(self, view):
        self.seen += view.points[view.seat]


def test_an_agent_that_remembers_is_served_with_its_memory():
    name, options = "test_programs:Counts", {"deals": 2, "episode": "game", "rules": "standard:target_score=20"}
    served = evaluate(f"program:memory=true,command={SERVE} {name}", "duck", concurrency=2, **options)
    assert served.results[0].margin == evaluate(name, "duck", **options).results[0].margin
    with load(f"program:command={SERVE} {name}") as agent, pytest.raises(HeartsError, match="program:memory=true"):
        agent.act(VIEW)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize("rules", ["standard", "omnibus:players=5"])
def test_the_javascript_bot_beats_random(rules):
    bot = Path(__file__).parents[2] / "train" / "examples" / "bot.js"
    done = hearts("eval", f'program:command=node "{bot}"', "--vs", "random", "--deals", 20, "--rules", rules, "--json")
    assert json.loads(done.stdout)["results"][0]["margin_ci"][0] > 0


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("time.sleep(600)", "no answer in 1.5 s"),
        ("print(end='{', flush=True); time.sleep(600)", "no answer in 1.5 s"),
        ("while True: print('x' * 999, 'my last words', file=sys.stderr)", "no answer in 1.5 s"),
        ("sys.exit(3)", "ended with status 3"),
        ("while True: print(end='x' * 999)", "over 65,536 bytes"),
        ("while True: print()", "over 65,536 bytes"),
        ("while True: print('thinking')", "'thinking' is not a JSON object. Other output belongs on stderr"),
        ("os.write(1, b'\\xff\\x00\\n'); input()", "not a JSON object"),
        ("print('[' * 60000, flush=True); input()", "not a JSON object"),
        ("say(id=5, card='2C'); input()", 'does not repeat the request\'s "id": 1'),
        ("say(id=1); input()", 'has no "card"'),
        ("say(id=1, card='joker'); input()", "'joker' is not a card"),
        ("say(id=1, card=[1e999]); input()", "is not a card"),
        ("say(id=1, error='no licence'); input()", "It reported: no licence"),
    ],
    ids=lambda value: value[:24],
)
def test_a_program_that_fails_is_reported_and_ended(code, cause):
    agent = load(program(code, "timeout=1.5," if "no answer" in cause else ""))
    with pytest.raises(HeartsError) as raised:
        agent.act(VIEW)
    message = str(raised.value)
    assert all(part in message for part in (cause, VIEW.describe(rules=False), "my last words"))
    assert ("\x1b" not in message, len(message) < 6000, all_have_ended()) == (True, True, 1)


def test_a_failure_at_the_command_line_is_a_message_and_ends_every_copy():
    code = LOWEST.replace("while True", "for _ in range(5)")
    failed = hearts("eval", program(code), "--vs", "duck", "--concurrency", 3)
    assert (failed.exit_code, type(failed.exception), "Legal cards:" in failed.stderr) == (1, SystemExit, True)
    assert all_have_ended() == 3


def test_illegal_cards_are_errors_or_are_replaced():
    name = program(LOWEST.replace('request["view"]["legal"][0]', "None"))
    with pytest.raises(HeartsError, match=r"(?s)illegal move.*Legal cards.*Its stderr"):
        evaluate(name, "duck", deals=1)
    assert evaluate(name, "duck", deals=1, on_illegal="replace").results[0].illegal_moves.rate == 1
    assert all_have_ended() == 2


def test_one_process_plays_all_blocks_and_one_that_ignores_the_end_is_killed():
    deaf = LOWEST.replace("json.loads(input())", "json.loads(sys.stdin.readline() or time.sleep(600))")
    evaluate(program(deaf), ["duck", "random"], deals=14, workers=2)
    assert all_have_ended() == 1


def test_a_program_ends_with_python_and_a_copy_starts_its_own():
    name = program(LOWEST)
    code = "import hearts_agents, hearts_env, sys; a = hearts_agents.load(sys.argv[1]); a.act(hearts_env.Game().view())"
    subprocess.run([sys.executable, "-c", code, name], check=True)
    with load(name) as agent:
        assert agent.act(VIEW) == pickle.loads(pickle.dumps(agent)).act(VIEW)
    assert all_have_ended() == 3


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and process groups")
@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_programs_that_hang_end_with_the_command_that_is_stopped(name):
    arguments = ["eval", program("time.sleep(600)"), "--concurrency", "8"]
    with subprocess.Popen([sys.executable, "-m", "hearts_train", *arguments], stderr=subprocess.PIPE) as command:
        wait_until(lambda: Path("pids").exists() and len(Path("pids").read_text().split()) == 16)
        command.send_signal(signal.Signals[name])
        assert b"Traceback" not in command.communicate(timeout=12)[1]
    assert all_have_ended() == 8


def test_no_shell_reads_the_command_and_the_seed_is_in_the_environment():
    name = program('json.dump([os.environ["HEARTS_SEED"], *sys.argv[1:]], open("seen", "w"))' + LOWEST)
    with load(f"{name} $HOME * ; > out a=b,c:d #e x+search", seed=5) as agent:
        agent.act(VIEW)
    assert json.loads(Path("seen").read_text()) == ["5", "$HOME", "*", ";", ">", "out", "a=b,c:d", "#e", "x+search"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("program", "command="),
        ("program:command=", "empty"),
        ("program:command=bot 'a", "quote is not closed"),
        ("program:command=no-such-bot", "no program 'no-such-bot'"),
        ("program:timeout=0,command=hearts", "timeout must be"),
        ("program:timout=1,command=hearts", "Did you mean 'timeout'"),
    ],
)
def test_a_bad_name_is_refused_when_it_is_loaded(name, cause):
    with pytest.raises(HeartsError, match=cause):
        load(name)


def test_serve_answers_a_bad_request_with_an_error_and_goes_on():
    good = {"version": 1, "id": "a", "type": "act", "view": view_to_json(VIEW), "new key": 0}
    junk = [None, -1, 1.5, "x", [], [[]], {}, 10**30]
    bad = [good | {key: value} for key in ("version", "type", "view") for value in junk]
    bad += [good | {"view": good["view"] | {key: "x"}} for key in good["view"].keys() - {"trick", "points"}]
    bad += [good | {"view": good["view"] | {"hand": value}} for value in junk]
    lines = ["\ufeff" + json.dumps(good), "", "nonsense", *map(json.dumps, bad), json.dumps(good)]
    serve(load("duck"), io.BytesIO("\r\n".join(lines).encode()), answers := io.BytesIO())
    first, *errors, last = map(json.loads, answers.getvalue().splitlines())
    assert first == last == {"id": "a", "card": card_text(load("duck").act(VIEW))}
    assert [answer.keys() for answer in errors] == [{"id", "error"}] * (len(bad) + 1)
