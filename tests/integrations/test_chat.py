"""The agent `chat`, through OpenAI's client, against a mock server on loopback."""

import json
import logging
import pickle
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hearts_agents import AgentError, evaluate, load, rate
from hearts_agents.chat.address import key_for
from hearts_env import Game, HeartsError
from hearts_env.text import prompt
from helpers import hearts
from language_models import Lowest, lowest

pytestmark = pytest.mark.integration
KEY = "sk-test-0123456789"
VIEW = Game(seed=0).view()


def completion(content, finish_reason="stop"):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}


class Handler(BaseHTTPRequestHandler):
    """It gives the server's `script` first, and then plays the lowest card. None in the script is no answer."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], request))
        answer = self.server.script.pop(0) if self.server.script else ()
        if answer is None:
            self.server.ended.wait()
            return
        status, body = answer or completion(lowest(request["messages"][-1]["content"]))
        self.send_response(status)
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.script, server.ended = [], [], threading.Event()
        server.agent = f"chat:url=http://127.0.0.1:{server.server_port}/v1,model=3.10"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.ended.set()
        server.shutdown()


def test_it_sends_the_prompt_the_key_and_only_the_options_given(server):
    with load(server.agent + ",temperature=0,max_tokens=64") as agent:
        assert agent.act(VIEW) == Lowest().act(VIEW)
    messages = [{"role": "user", "content": prompt(VIEW)}]
    request = {"model": "3.10", "temperature": 0, "max_tokens": 64, "messages": messages}
    assert server.requests == [("/v1/chat/completions", f"Bearer {KEY}", request)]


def test_a_result_gives_the_calls_and_tokens_with_any_concurrency(server):
    (wanted,) = evaluate(Lowest(), "duck", deals=2).results
    for concurrency in (1, 8):
        server.requests.clear()
        (result,) = evaluate(server.agent, "duck", deals=2, concurrency=concurrency).results
        calls, usage = len(server.requests), result.usage
        assert result.margin == wanted.margin
        assert (usage.calls, usage.prompt_tokens, usage.completion_tokens) == (calls, 100 * calls, 7 * calls)


def test_rate_limits_are_retried_and_change_no_figure(server):
    server.script += [(429, {}), (429, {}), (), (503, {})]
    rating = rate(server.agent, 10)
    assert (rating.loss, rating.usage.calls, len(server.requests)) == (rate(Lowest(), 10).loss, 10, 13)


def test_empty_and_cut_off_replies_are_illegal_moves(server):
    server.script += [completion(""), completion(None), (200, {"choices": []}), completion("I play 2♣", "length")]
    rating = rate(server.agent, 10)
    assert (rating.illegal_moves, rating.usage.illegal_replies, rating.usage.cut_off_replies) == (4, 4, 1)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((429, {"error": "slow down"}), "limits the rate.*slow down"),
        ((401, {"error": f"Wrong key {KEY}"}), "refused access.*OPENAI_API_KEY"),
        ((400, {"error": f"Bad header: Bearer {KEY}"}), r"status 400.*\[key\]"),
        ((200, "<html>"), "not answer with a chat completion"),
        (None, "timeout of 0.3 seconds"),
    ],
)
def test_a_servers_fault_is_named_without_the_key(server, answer, cause):
    server.script += [answer] * 2
    with pytest.raises(AgentError, match=cause) as raised:
        rate(server.agent + f",retries=1,timeout={0.3 if answer is None else 60}", 5)
    assert KEY not in "".join(traceback.format_exception(raised.value))


def test_a_journal_goes_on_after_a_fault_and_nothing_holds_the_key(server, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    journal = tmp_path / "journal.jsonl"
    arguments = ["rate", server.agent, "--positions", 10, "--journal", journal, "--json"]
    server.script += [(), completion(f"Your key is {KEY}."), (), (400, {})]
    failed, done = hearts(*arguments), hearts(*arguments)
    usage = json.loads(done.stdout)["usage"]
    assert (failed.exit_code, len(server.requests)) == (1, 11)
    assert (usage["calls"], usage["prompt_tokens"], usage["illegal_replies"]) == (10, 1000, 1)
    with load(server.agent) as agent:
        assert KEY.encode() not in pickle.dumps(agent)
    assert KEY not in failed.output + done.output + journal.read_text("utf-8") + caplog.text


def test_the_table_shows_the_usage(server):
    assert "1,000" in hearts("rate", server.agent, "--positions", 10).stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("model=m", "url"),
        ("url=127.0.0.1:8080,model=m", "base of a server's API"),
        ("url=http://me:secret@127.0.0.1/v1,model=m", "no password"),
    ],
)
def test_it_has_no_default_address_and_takes_no_secret_in_its_name(options, cause, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
    with pytest.raises(HeartsError, match=cause) as raised:
        load(f"chat:{options}")
    assert "secret" not in str(raised.value)


def test_the_usual_key_crosses_a_network_only_encrypted(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    urls = ["https://models.invalid/v1", "http://localhost:1/v1", "http://models.invalid/v1"]
    assert [key_for(url) for url in urls] == [KEY, KEY, ""]
    assert key_for(urls[2], "OPENAI_API_KEY") == KEY
