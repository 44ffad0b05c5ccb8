"""Concurrency and the journal."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from hearts_agents import evaluate
from hearts_env import HeartsError
from helpers import hearts, wait_until


def figures(evaluation):
    return evaluation.to_dict()["results"]


class Blocking:
    """Deterministic. It raises once it has given `credit` answers."""

    name = "costly"

    def __init__(self, seed=None, credit=10**9, seconds=0):
        self.credit, self.seconds, self.asked = credit, seconds, []
        self.in_flight = self.most = 0
        self.lock = threading.Lock()

    def enter(self):
        with self.lock:
            self.credit -= 1
            if self.credit < 0:
                raise RuntimeError("out of credit")
            self.in_flight += 1
            self.most = max(self.most, self.in_flight)

    def leave(self, view):
        with self.lock:
            self.in_flight -= 1
            self.asked.append(view)
        return view.legal[sum(view.hand) % len(view.legal)]

    def act(self, view):
        self.enter()
        time.sleep(self.seconds)
        return self.leave(view)

    def close(self):
        Path("closed").touch()


class Async(Blocking):
    async def act(self, view):
        self.enter()
        await asyncio.sleep(self.seconds)
        return self.leave(view)

    async def close(self):
        Path("closed").touch()


class Batched(Blocking):
    def act_batch(self, views):
        if self.credit < len(views):
            raise RuntimeError("out of credit")
        return [self.act(view) for view in views]


class Remembers(Blocking):
    def for_seat(self):
        agent, memory = self, []

        class Player:
            def act(self, view):
                memory.append(Blocking.act(agent, view))
                return view.legal[sum(memory) % len(view.legal)]

            def hand_ended(self, view):
                memory.append(view.points[view.seat])

        return Player()


class Logged(Blocking):
    def act(self, view):
        card = super().act(view)
        with self.lock, Path("asked").open("a") as log:
            print(view.seat, view.hand, view.passed, view.plays, file=log)
        return card


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(str(Path(path).absolute()) for path in sys.path))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kind", [Blocking, Async, Remembers])
def test_concurrency_keeps_that_many_in_flight_and_changes_no_figure(kind):
    plain, agent = kind(), kind(seconds=0.01)
    assert figures(evaluate(agent, "random", deals=4, concurrency=8)) == figures(evaluate(plain, "random", deals=4))
    assert (agent.most, plain.most, len(agent.asked)) == (8, 1, len(plain.asked))


def test_the_first_two_blocks_of_deals_are_in_flight_together():
    agent, opponents = Blocking(seconds=0.05), {"random": 1, "expert:noise=0.1": 1}
    together = evaluate(agent, opponents, deals=20, concurrency=100)
    assert figures(together) == figures(evaluate(Blocking(), opponents, deals=20))
    assert agent.most > 12 * 6


@pytest.mark.parametrize("kind", ["Blocking", "Async:credit=20"])
def test_an_agent_is_closed_whether_or_not_it_fails(kind):
    done = hearts("eval", f"test_slow_agents:{kind}", "--vs", "duck", "--deals", 1, "--concurrency", 2)
    assert (done.exit_code, Path("closed").exists()) == ("credit" in kind, True)


def test_an_async_agent_plays_inside_a_running_loop():
    async def notebook():
        return evaluate(Async(), "duck", deals=1, concurrency=4)

    assert figures(asyncio.run(notebook())) == figures(evaluate(Blocking(), "duck", deals=1))


@pytest.mark.parametrize(("kind", "concurrency"), [(Blocking, 1), (Blocking, 8), (Async, 8), (Batched, 8)])
def test_after_an_exception_a_journal_goes_on_and_asks_nothing_twice(kind, concurrency):
    options = {"opponents": ["random", "expert:noise=0.2"], "deals": 14}
    expected, asked = figures(evaluate(kind(), **options)), []
    for credit in (50, 2500):
        with pytest.raises(HeartsError, match="out of credit"):
            evaluate(agent := kind(credit=credit), concurrency=concurrency, journal="j.jsonl", **options)
        asked += agent.asked
        assert len(Path("j.jsonl").read_text().splitlines()) == 1 + len(asked)
    agent = kind()
    assert figures(evaluate(agent, concurrency=concurrency, journal="j.jsonl", **options)) == expected
    assert len(set(asked + agent.asked)) == len(asked) + len(agent.asked) > 2550
    assert figures(evaluate(kind(credit=0), journal="j.jsonl", **options)) == expected
    assert [path.name for path in Path().iterdir()] == ["j.jsonl"]


def test_a_player_that_remembers_is_shown_again_only_the_episodes_that_were_cut_short():
    options = {"opponents": "random", "deals": 13, "episode": "game", "rules": "standard:target_score=20"}
    expected = figures(evaluate(whole := Remembers(), **options))
    with pytest.raises(HeartsError, match="out of credit"):
        evaluate(Remembers(credit=len(whole.asked) - 30), journal="j.jsonl", concurrency=4, **options)
    assert figures(evaluate(rest := Remembers(), journal="j.jsonl", **options)) == expected
    assert 30 < len(rest.asked) < len(whole.asked) / 5
    assert figures(evaluate(Remembers(credit=0), journal="j.jsonl", **options)) == expected


@pytest.mark.slow
def test_a_killed_command_goes_on():
    command = ["eval", "test_slow_agents:Logged:seconds=0.002", "--vs", "random", "--deals", "6", "--json"]
    slowly = [*command, "--journal", "j.jsonl", "--concurrency", "4"]
    with subprocess.Popen([sys.executable, "-m", "hearts_train", *slowly]) as process:
        wait_until(lambda: Path("asked").exists() and Path("asked").stat().st_size > 5000)
        process.kill()
    first = Path("asked").read_text().splitlines()
    resumed = json.loads(hearts(*slowly).stdout)["results"]
    asked = Path("asked").read_text().splitlines()
    assert len(first) < len(asked) <= len(set(asked)) + 4  # those in flight are lost
    assert resumed == json.loads(hearts(*command).stdout)["results"]


@pytest.mark.parametrize("name", ["random", "champion:temperature=1"])
def test_a_journal_changes_no_draw_of_a_seeded_built_in(name):
    expected = figures(evaluate(name, "random", deals=14))
    assert figures(evaluate(name, "random", deals=14, journal="j.jsonl", concurrency=2)) == expected
    Path("j.jsonl").write_text("".join(Path("j.jsonl").read_text().splitlines(keepends=True)[:-200]))
    assert figures(evaluate(name, "random", deals=14, journal="j.jsonl")) == expected


@pytest.mark.parametrize(
    "change",
    [
        {"agent": "duck"},
        {"seed": 1},
        {"rules": "omnibus"},
        {"opponents": "duck"},
        {"lineup": "1v3"},
        {"episode": "game"},
    ],
    ids=str,
)
def test_a_journal_of_another_agent_or_other_deals_is_refused(change):
    options = {"agent": Blocking(), "opponents": "random", "deals": 1, "journal": "j.jsonl"}
    evaluate(**options)
    before = Path("j.jsonl").read_bytes()
    with pytest.raises(HeartsError, match="is of another evaluation"):
        evaluate(**options | change)
    assert Path("j.jsonl").read_bytes() == before


def test_only_a_journal_is_taken_for_one():
    Path("thesis").write_text("my thesis\n")
    assert "is not a journal" in hearts("eval", "duck", "--deals", 1, "--journal", "thesis").stderr
    assert Path("thesis").read_text() == "my thesis\n"
    assert "Cannot write" in hearts("eval", "duck", "--deals", 1, "--journal", "no/such/folder").stderr
    for number in (0, 10**20):
        assert "concurrency" in hearts("eval", "duck", "--concurrency", number).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_stored_journal_opens_as_an_editor_or_a_kill_left_it(encoding):
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "v1" / "journal.jsonl", "j.jsonl")
    text = Path("j.jsonl").read_text()
    Path("j.jsonl").write_bytes(text[:-9].replace("\n", "\r\n\r\n").encode(encoding))
    options = {"opponents": "duck", "deals": 1, "lineup": "1v3"}
    resumed = evaluate(agent := Blocking(), journal="j.jsonl", **options)
    assert (figures(resumed), len(agent.asked)) == (figures(evaluate(Blocking(), **options)), 1)
    assert Path("j.jsonl").read_text() == text


def test_an_illegal_card_is_kept_only_for_an_evaluation_that_replaces_it():
    class Careless(Blocking):
        def act(self, view):
            return super().act(view) if len(view.hand) > 3 else "no idea"

    options = {"opponents": "duck", "deals": 2}
    expected = figures(evaluate(Careless(), on_illegal="replace", **options))
    for credit in (10**9, 0):
        assert (
            figures(evaluate(Careless(credit=credit), on_illegal="replace", journal="j.jsonl", **options)) == expected
        )
    assert figures(evaluate(Blocking(), journal="j.jsonl", **options)) == figures(evaluate(Blocking(), **options))
