"""Preferences, tables of other sizes, and the games that are kept meanwhile."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from tabs import QUICK, Tab

from hearts_env import HeartsError
from helpers import hearts

FIXTURES = Path(__file__).parent.parent / "fixtures"


def under_way(folder, moves=6, **preferences):
    tab = Tab(folder)
    tab.send("new_game", preferences=QUICK | preferences)
    for _ in range(moves):
        tab.move()
    return tab


def unfinished(tab):
    return [game["name"] for game in tab.client.get("/api/history").json["unfinished"]]


@pytest.mark.parametrize(("players", "names"), [(3, "You West East"), (5, "You West Northwest Northeast East")])
def test_other_tables_pass_left_and_right_and_then_hold(tmp_path, players, names):
    tab = under_way(tmp_path, 0, players=players, target=250)
    assert tab.state["names"] == names.split()
    while tab.state["hand_number"] < 3:
        tab.move()
    assert [hand["pass_direction"] for hand in tab.state["sheet"]] == ["left", "right"]
    assert (tab.state["pass_direction"], tab.state["passing"]) == ("hold", False)
    assert sum(tab.state["sheet"][0]["points"]) in (26, 26 * (players - 1))
    assert Tab(tmp_path).position() == tab.position()


def test_rules_on_the_command_line_open_another_table_and_lose_no_game(tmp_path):
    four = under_way(tmp_path)
    five = Tab(tmp_path, rules="standard:players=5")
    assert (five.state["hand_sizes"], unfinished(five)) == ([10] * 5, [four.state["game"]])
    assert len(Tab(tmp_path, "watch").state["names"]) == 5
    five.move()
    assert Tab(tmp_path).position() == Tab(tmp_path, rules="standard:players=5").position() == five.position()
    back = Tab(tmp_path, rules="standard")
    assert (back.position(), unfinished(back)) == (four.position(), [five.state["game"]])
    back.send("resume", game=five.state["game"])
    assert (back.position(), unfinished(back)) == (five.position(), [four.state["game"]])


def test_house_rules_stay_when_the_players_or_the_target_change(tmp_path):
    tab = Tab(tmp_path, rules="classic:moon=off,target_score=30")
    assert (tab.state["rules"], tab.state["target"]) == ("classic:moon=off", 30)
    tab.send("new_game", preferences={"players": 3})
    assert tab.state["next_game"] == {"players": 3, "rules": "classic:moon=off", "target": 30}
    tab.send("new_game", preferences={"rules": "omnibus"})
    assert Tab(tmp_path).state["next_game"] == {"players": 3, "rules": "omnibus", "target": 30}
    assert "players must be" in hearts("play", "--rules", "standard:players=6", "--data", tmp_path, "--port", 0).stderr


def test_a_new_game_keeps_one_that_has_begun_until_it_is_deleted(tmp_path):
    tab = under_way(tmp_path)
    begun = tab.state["game"]
    for _ in range(2):
        tab.send("new_game")
    assert unfinished(tab) == [begun]
    assert tab.client.post("/api/discard", json={"game": "../table"}).status_code == 400
    assert tab.client.post("/api/discard", json={"game": begun}).json["unfinished"] == []
    assert "no unfinished game" in tab.send("resume", game=begun).json["error"]


def test_a_damaged_unfinished_game_is_named_and_left_alone(tmp_path):
    under_way(tmp_path).send("new_game", preferences={"players": 3})
    (path,) = (tmp_path / "unfinished").iterdir()
    path.write_text(path.read_text()[:300])
    (complaint,) = Tab(tmp_path, rules="standard").client.get("/api/history").json["unreadable"]
    assert (path.name in complaint, path.exists()) == (True, True)


@pytest.mark.parametrize("change", [{"target": 250}, {"rules": "omnibus"}, {"players": 5}])
def test_rules_apply_at_once_until_the_first_move(tmp_path, change):
    def in_force(state):
        return {"players": len(state["names"]), "rules": state["rules"], "target": state["target"]}

    tab = under_way(tmp_path, 0)
    first = tab.state
    tab.send("preferences", preferences=change)
    assert in_force(tab.state) == in_force(first) | change
    assert "players" in change or tab.state["hands"] == first["hands"]
    tab.move()
    tab.send("preferences", preferences=in_force(first))
    assert (in_force(tab.state), tab.state["next_game"]) == (in_force(first) | change, in_force(first))


def test_saving_one_preference_leaves_the_others(tmp_path):
    tab = under_way(tmp_path, players=5, speed="fast")
    tab.send("preferences", preferences={"agents": [None, None, None, None, "duck"]})
    tab.send("preferences", preferences={"agents": [None, "shooter", None], "rules": "strict"})
    agents = ["heuristic", "shooter", "heuristic", "heuristic", "duck"]
    assert tab.state["preferences"] == {"rules": "strict:players=5", "target": 50, "speed": "fast", "agents": agents}


def test_the_two_tables_keep_their_preferences_apart(tmp_path):
    own = under_way(tmp_path).state["preferences"]
    wanted = {"rules": "omnibus:players=3", "target": 250, "speed": "slow", "agents": ["duck"] * 4}
    Tab(tmp_path, "watch").send("new_game", preferences=wanted)
    tab = Tab(tmp_path)
    assert tab.send("new_game").json["preferences"] == own
    tab.send("preferences", preferences={"speed": "instant"})
    assert Tab(tmp_path, "watch").state["preferences"] == wanted


def test_a_network_sits_only_at_tables_of_its_size(tiny_run, tmp_path):
    run = str(tiny_run)
    with pytest.raises(HeartsError, match="trained for 4 players"):
        Tab(tmp_path, agents=[run], rules="standard:players=3")
    tab = Tab(tmp_path, agents=[run])
    tab.send("new_game", preferences={"players": 3, "agents": [run]})
    assert (tab.state["agents"], "cannot play with 3" in tab.state["notices"][0]) == (["expert"] * 3, True)
    assert len(tab.client.get("/api/hint").json["cards"]) == 3
    for _ in range(4):
        tab.move()
    again = Tab(tmp_path, agents=[run])
    assert (again.state["agents"], unfinished(again)) == ([run] * 4, [tab.state["game"]])


def test_a_name_from_the_page_or_from_a_file_starts_nothing(tmp_path):
    script, marker = tmp_path / "bot.py", tmp_path / "started"
    script.write_text(f"open({str(marker)!r}, 'w').close()")
    name = f"program:command={Path(sys.executable).as_posix()} {script.as_posix()}"
    tab = under_way(tmp_path)
    waiting = tab.state["game"]
    tab.send("new_game")
    for named in (name, f"{name},trust=true"):
        assert "Unknown agent" in tab.send("preferences", preferences={"agents": [named] * 4}).json["error"]
        entries = {"dealt": tab.state["hands"][0], "agent": named}
        assert "Unknown agent" in tab.client.post("/api/advise", json=entries).json["error"]
    for path in (tmp_path / "table.json", tmp_path / "unfinished" / f"{waiting}.json"):
        path.write_text(path.read_text().replace('"heuristic"', json.dumps(f"{name},trust=true")))
    tab = Tab(tmp_path)
    assert (tab.state["agents"], "not named on the command line" in tab.state["notices"][0]) == (["expert"] * 4, True)
    assert tab.client.get("/api/hint").status_code == tab.send("resume", game=waiting).status_code == 200
    for _ in range(6):
        tab.move()
    assert (tab.state["agents"], marker.exists()) == (["expert"] * 4, False)


def test_version_1_gives_both_tables_its_preferences(tmp_path):
    shutil.copy(FIXTURES / "v1" / "table_watched.json", tmp_path / "table.json")
    saved = json.loads((tmp_path / "table.json").read_text())
    assert Tab(tmp_path).state["preferences"] == saved["preferences"]
    assert Tab(tmp_path, "watch").state["preferences"] == saved["preferences"] | {"agents": saved["watched"]}
    migrated = json.loads((tmp_path / "table.json").read_text())
    assert [migrated[mode]["record"]["hands"] for mode in ("play", "watch")] == [
        saved[mode]["record"]["hands"] for mode in ("play", "watch")
    ]


def test_version_2_opens_with_its_unfinished_game(tmp_path):
    shutil.copytree(FIXTURES / "v2" / "table", tmp_path, dirs_exist_ok=True)
    tab = Tab(tmp_path)
    agents = ["heuristic", "duck", "heuristic", "heuristic", "shooter"]
    assert tab.state["preferences"] == {"rules": "omnibus:players=5", "target": 50, "speed": "fast", "agents": agents}
    assert (tab.state["plays_made"], tab.state["notices"]) == (7, [])
    assert Tab(tmp_path, "watch").state["preferences"]["speed"] == "slow"
    tab.send("resume", game=unfinished(tab)[0])
    assert (len(tab.state["names"]), tab.state["rules"], tab.state["plays_made"]) == (3, "classic:moon=off", 5)
