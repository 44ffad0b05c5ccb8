import json
import re

import pytest

from hearts_agents import load
from hearts_agents.arena.recording import play_records
from hearts_agents.web.review.analysis import analyse
from helpers import hearts


def decisions(review):
    return [step["decision"] for hand in review["hands"] for step in hand["steps"] if "decision" in step]


def test_an_agent_agrees_with_its_own_play():
    (record,) = play_records(["expert"] * 3, 1, rules="omnibus:players=3")
    assert {decision["cost"] for decision in decisions(analyse(record, "expert", 2))} == {None}


@pytest.mark.parametrize("agent", ["champion", "user_agents:Lowest"])
def test_every_decision_has_probabilities_points_and_costs(agent):
    (record,) = play_records(["random"] * 4, 1)
    reviewer, views = load(agent), [game.view() for game, card in record.steps() if card is not None]
    reviewed = decisions(analyse(record, agent, 20))
    for view, decision in zip(views, reviewed, strict=True):
        points = {option["card"]: option["points"] for option in decision["options"]}
        assert (tuple(points), decision["best"]) == (view.legal, reviewer.act(view))
        assert sum(option["probability"] for option in decision["options"]) == pytest.approx(1, abs=0.001)
        if decision["cost"] is not None:
            assert decision["cost"] == pytest.approx(points[decision["played"]] - points[decision["best"]], abs=0.02)
    assert reviewed[-1]["options"][0]["points"] == record.hands[0].points[reviewed[-1]["seat"]]
    assert agent != "champion" or sum(decision["cost"] or 0 for decision in reviewed) > 10


def test_the_page_is_self_contained_and_keeps_names_as_text(tmp_path):
    path, name = tmp_path / "r.jsonl", "</script><img src=x>"
    hearts("record", "duck", "--hands", 2, "--out", path)
    path.write_text(path.read_text().replace("duck", name))
    assert hearts("review", path, "--agent", "expert", "--record", 2, "--samples", 2).exit_code == 0
    page = (tmp_path / "r.review.html").read_text("utf-8")
    assert "<img" not in page
    assert not re.search(r"<script[^>]* src=|https?://|@import", page)
    data = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    assert (data["players"][0], data["hands"][0]["direction"]) == (name, "right")
    assert "no record 3" in hearts("review", path, "--record", 3).stderr
    assert "already exists" in hearts("review", path, "--out", path).stderr
