import dataclasses
import json
import re

import pytest

from hearts_agents.arena.recording import play_records
from hearts_agents.web.review import review_page
from hearts_agents.web.review.analysis import analyse
from hearts_env import HeartsError
from hearts_env.rules import as_rules
from helpers import hearts


def decisions(review):
    return [step["decision"] for hand in review["hands"] for step in hand["steps"] if "decision" in step]


@pytest.mark.parametrize(
    ("agent", "rules", "hands", "samples"),
    [
        ("expert", "standard", 12, 30),
        ("expert", "omnibus:players=3", 4, 30),
        ("heuristic", "strict:players=5,moon=subtract", 4, 30),
        ("champion", "standard", 1, 10),
        ("user_agents:Lowest", "classic", 1, 2),
        ("expert", "standard", 1, 1),
    ],
)
def test_the_verdict_the_options_and_the_mistakes_agree(agent, rules, hands, samples):
    seats = ["random", "shooter", "expert", "duck", "heuristic"][: as_rules(rules).players]
    for record in play_records(seats, hands, rules=rules, seed=5):
        reviewed = decisions(analyse(record, agent, samples))
        passers = [decision["seat"] for decision in reviewed if decision["passing"]]
        assert sorted(passers) == ([] if record.hands[0].pass_direction == "hold" else list(range(len(seats))))
        for decision in (decision for decision in reviewed if decision["options"]):
            options, mistake = decision["options"], decision["mistake"]
            (played,) = (option for option in options if option["played"])
            assert list(played["cards"]) == decision["cards"]
            assert [option["value"] for option in options] == sorted((o["value"] for o in options), reverse=True)
            assert played["cost"] == pytest.approx(options[0]["value"] - played["value"])
            judged = [option["is_mistake"] for option in options]
            assert judged == sorted(judged)  # a costlier choice is never judged more mildly
            clearly_behind = (played["cost_ci"][0] or 0) > 0 and played["cost"] >= 0.1
            assert bool(mistake) == clearly_behind == decision["verdict"].startswith("A mistake")
            if mistake:
                assert f"better by {played['cost']:.1f} " in decision["verdict"]
                assert "by 0.0" not in decision["verdict"]
                assert set(mistake["wrong"]) == set(played["cards"]) - set(options[0]["cards"])


def test_a_random_player_makes_more_mistakes_than_the_reviewer():
    costs = [0, 0]
    for record in play_records(["expert", "random"] * 2, 6, seed=1):
        for decision in decisions(analyse(record, "expert", 60)):
            costs[decision["seat"] % 2] += decision["cost"] or 0
    assert costs[1] > 3 * costs[0]


def test_a_moon_shot_is_named_before_and_after_it_comes_off():
    record = next(r for r in play_records(["shooter", *["duck"] * 3], 200) if r.hands[0].points == (0, 26, 26, 26))
    review = analyse(record, "shooter", 40)
    assert "South (shooter) shot the moon. Taking points was right" in review["hands"][0]["steps"][-1]["ending"]
    assert any("plays for a moon shot" in decision["verdict"] for decision in decisions(review))


def test_players_go_by_their_names_and_one_seat_can_be_judged_alone():
    (record,) = play_records(["random"] * 3, 1, rules="standard:players=3")
    whole = analyse(record, "expert", 5)
    assert whole["names"] == ["South (random)", "West (random)", "East (random)"]
    alone = analyse(dataclasses.replace(record, players=("Ada", "Bo", "Cy")), "expert", 5, only=1)
    assert alone["names"] == ["Ada", "Bo", "Cy"]
    assert [d for d in decisions(alone) if d["verdict"]] == [d for d in decisions(whole) if d["seat"] == 1]
    for wrong in ({"seat_only": True}, {"seat": 3}, {"move": 60}):
        with pytest.raises(HeartsError, match="whole number"):
            review_page(record, "expert", 1, **wrong)


def test_a_reviewer_that_does_not_know_the_rules_says_so():
    (record,) = play_records(["duck"] * 4, 1, rules="omnibus")
    with pytest.warns(UserWarning, match="jack_bonus"):
        assert "jack_bonus" in analyse(record, "champion-v1", 1)["warning"]
    assert analyse(record, "champion", 1)["warning"] is None
    assert analyse(record, "expert", 1)["warning"] is None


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
    assert "also the input" in hearts("review", path, "--out", path).stderr
