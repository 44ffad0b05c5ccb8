import errno
import json
import random
import socket
from pathlib import Path

import pytest
from tabs import QUICK, Tab

from hearts_agents.web.play.display import displayed
from hearts_agents.web.play.server import table_server
from hearts_agents.web.play.table_game import TableGame
from hearts_env import HeartsError, Rules, sample_games
from hearts_env.records import read_records
from helpers import hearts


@pytest.fixture
def tab(tmp_path):
    opened = Tab(tmp_path)
    opened.send("new_game", preferences=QUICK)
    return opened


@pytest.mark.parametrize("players", [3, 4, 5])
def test_a_finished_game_is_kept_once_with_statistics_and_a_review(tab, tmp_path, players):
    tab.send("new_game", preferences={"players": players, "target": 20})
    assert tab.state["hand_sizes"] == [{3: 17, 4: 13, 5: 10}[players]] * players
    while not tab.state["game_over"]:
        tab.move()
    assert tab.send("undo").status_code == tab.send("next_hand").status_code == 400
    restarted = Tab(tmp_path)
    (record,) = (record for path in (tmp_path / "games").iterdir() for record in read_records(path))
    assert list(record.replay().scores) == tab.state["scores"]
    (counted,) = restarted.client.get("/api/history").json["statistics"]
    assert (counted["players"], counted["games"]) == (players, 1)
    assert counted["wins"] + counted["shared_wins"] == int(0 in tab.state["winners"])
    assert counted["points_per_hand"] == tab.state["scores"][0] / len(record.hands)
    assert "Costliest" in restarted.client.get(f"/review/{tab.state['game']}").text


@pytest.mark.parametrize("players", [3, 4, 5])
def test_no_hidden_card_reaches_the_browser(tab, players):
    rng, table_game = random.Random(0), TableGame(Rules(players), watching=False, seed=0)
    while not table_game.game.hand_over:
        copied = table_game.copy()
        (copied.game,) = sample_games(table_game.game.view(0), seed=0)
        public = {"turn": None, "hand_sizes": None} if not table_game.game.view().plays else {}  # not in a SeatView
        assert displayed(copied) | public == displayed(table_game) | public
        table_game.game.play(rng.choice(table_game.game.legal))
    added = {"revision", "agents", "preferences", "next_game", "choices", "notices"}
    assert tab.state.keys() - displayed(table_game).keys() == added
    assert tab.client.get(f"/review/{tab.state['game']}").status_code == 400
    assert tab.client.get("/api/watch").json["hands"][0] != tab.state["hands"][0]


@pytest.mark.slow
def test_a_restart_resumes_after_every_move_with_the_same_future_deals(tab, tmp_path):
    for _ in range(60):
        saved = (tmp_path / "table.json").read_bytes()
        tab.move()
        assert Tab(tmp_path).position() == tab.position()
        (tmp_path / "table.json").write_bytes(saved)
        again = Tab(tmp_path)
        again.move()
        assert again.position() == tab.position()
    assert tab.state["hand_number"] == 2


def test_undo_goes_back_through_the_persons_decisions_to_the_deal(tab, tmp_path):
    decisions = []
    while not tab.state["hand_over"]:
        decisions += [tab.position()] * tab.state["your_turn"]
        tab.move()
    tab = Tab(tmp_path)
    for earlier in reversed(decisions):
        tab.send("undo")
        assert tab.position() == earlier
    assert tab.send("undo").status_code == 400
    for _ in range(20):
        tab.move()
    tab.send("replay_hand")
    assert tab.position() == decisions[0]


def test_a_hint_changes_nothing(tab):
    cards = tab.client.get("/api/hint").json["cards"]
    assert tab.client.get(tab.api).json == tab.state
    assert tab.send("play", cards=cards).status_code == 200


def test_stale_doubled_and_illegal_requests_do_no_harm(tab, tmp_path):
    before, hand = (tmp_path / "table.json").read_bytes(), tab.state["legal"]
    missing = next(card for card in range(52) if card not in hand)
    for cards in ([], hand[:2], hand[:4], hand[:1] * 3, [*hand[:2], missing], [*hand[:2], 99], [[], {}, None], "QS"):
        assert tab.send("play", cards=cards).status_code == 400
    for action in ("advance", "next_hand", "undo", "replay_hand", "resume", "copy"):
        assert tab.send(action).status_code == 400
    odd = [{"agents": ["os:abort"] * 4}, {"agents": ["duck"] * 6}, {"agents": "duck"}, {"target": "7"}, {"target": 0}]
    for preferences in (*odd, {"players": 6}, {"rules": "standard:x"}, {"rules": {}}, {"speed": []}, {"x": 1}, []):
        assert tab.send("new_game", preferences=preferences).status_code == 400
    for body in ("{", "[]", "[" * 5000, " " * 100_000):
        assert tab.client.post("/api/play/undo", data=body, content_type="application/json").status_code in (400, 413)
    assert (tmp_path / "table.json").read_bytes() == before
    request = {"revision": tab.state["revision"], "cards": hand[:3]}
    assert [tab.client.post("/api/play/play", json=request).status_code for _ in range(2)] == [200, 409]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Origin": "http://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://localhost:1"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_sites_are_refused(tab, headers):
    request = {"revision": tab.state["revision"]}
    assert tab.client.get(tab.api, headers=headers).status_code in (400, 403)
    assert tab.client.post("/api/play/new_game", json=request, headers=headers).status_code in (400, 403)
    assert tab.client.post("/api/play/new_game", data=json.dumps(request)).status_code == 415
    assert tab.client.get(tab.api, headers={"Origin": "http://localhost"}).json == tab.state


def test_a_failed_save_changes_nothing(tab, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert "No space left" in tab.send("play", cards=tab.state["legal"][:3]).json["error"]
    assert tab.client.get(tab.api).json == tab.state


def test_a_damaged_save_is_set_aside_and_a_newer_one_left_alone(tab, tmp_path):
    saved = (tmp_path / "table.json").read_text()
    (tmp_path / "table.json").write_text(saved[:200])
    assert "could not be read" in Tab(tmp_path).state["notices"][0]
    assert next(tmp_path.glob("table-unreadable-*")).read_text() == saved[:200]
    (tmp_path / "table.json").write_text(saved.replace('"version": 2', '"version": 3', 1))
    with pytest.raises(HeartsError, match="version 3"):
        Tab(tmp_path)


def test_a_checkpoint_from_the_command_line_takes_the_seats_until_it_is_left_out(tiny_run, tmp_path):
    tab = Tab(tmp_path, agents=[str(tiny_run)])
    assert tab.state["preferences"]["agents"][1:] == [str(tiny_run)] * 3
    tab.send("new_game", preferences={"rules": "omnibus"})
    for _ in range(8):
        tab.move()
    assert "trained for the rules" in tab.state["notices"][0]
    later = Tab(tmp_path).state
    assert (later["hands"], later["preferences"]["agents"][1]) == (tab.state["hands"], "expert")


def test_watching_shows_all_hands_and_leaves_the_persons_game(tab, tmp_path):
    watcher = Tab(tmp_path, "watch")
    watcher.send("preferences", preferences=QUICK)
    assert [len(hand) for hand in watcher.state["hands"]] == [13] * 4
    watcher.move()
    assert [len(hand) for hand in watcher.state["hands"]] == [10, 13, 13, 13]
    assert Tab(tmp_path).position() == tab.position()


def test_the_server_listens_on_loopback_and_refuses_a_busy_port_or_folder(tmp_path):
    with table_server([], 0, tmp_path) as server:
        assert server.socket.getsockname()[0] == "127.0.0.1"
        assert "already open" in hearts("play", "--no-browser", "--data", tmp_path).stderr
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "Cannot listen" in hearts("play", "--data", tmp_path, "--port", busy.getsockname()[1]).stderr
    assert "Did you mean" in hearts("play", "exprt", "--data", tmp_path, "--port", 0).stderr


@pytest.mark.slow
def test_history_names_the_opponents_who_played(tab, tmp_path):
    while not tab.state["game_over"]:
        if tab.state["hand_number"] == 2 and tab.state["preferences"]["agents"][1] != "duck":
            tab.send("preferences", preferences={"agents": ["heuristic", "duck", "heuristic", "heuristic"]})
        tab.move()
    tab.send("preferences", preferences={"agents": ["expert"] * 4})
    (game,) = Tab(tmp_path).client.get("/api/history").json["games"]
    assert "heuristic" in game["players"][1]
    assert "duck" in game["players"][1]
    assert game["players"][2:] == ["heuristic"] * 2
    assert game["tied"] == (game["scores"].count(game["scores"][0]) > 1)


def test_a_dismissed_notice_stays_away(tmp_path):
    (tmp_path / "table.json").write_text("not a saved game")
    tab = Tab(tmp_path)
    (notice,) = tab.state["notices"]
    tab.client.post("/api/dismiss", json={"notice": notice})
    assert tab.client.get(tab.api).json["notices"] == []


def test_the_hint_and_the_advice_page_give_one_answer(tab):
    hand, hint = tab.state["hands"][0], tab.client.get("/api/hint").json
    advice = tab.client.post("/api/advise", json={"dealt": hand, "agent": "heuristic"}).json
    assert advice["options"][0]["cards"] == hint["cards"]
    for request, cause in [({"dealt": hand[:5]}, "8 to go"), ({"dealt": hand, "agent": "user_agents:Lowest"}, "agent")]:
        refused = tab.client.post("/api/advise", json=request)
        assert (refused.status_code, cause in refused.json["error"]) == (400, True)
