import html
import json
import random
import re
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from plain_groups import kind, situation

from hearts_agents import AgentError, action_values, advise, diagnose, evaluate, load
from hearts_agents.measures.decisions import KINDS, SITUATIONS, kinds_of, situations_of
from hearts_agents.neural.checkpoint import run_checkpoints
from hearts_env import GameBatch, HeartsError, ViewBatch
from helpers import hearts, random_position


class Flawed:
    """The reference, except where `flaw(view)` holds: there it takes the card that `choose` picks."""

    def __init__(self, flaw, reference="expert", choose=lambda view: max(view.legal, key=lambda card: card % 13)):
        self.flaw, self.reference, self.choose = flaw, load(reference), choose

    def act(self, view):
        return self.act_batch(ViewBatch.of([view]))[0]

    def act_batch(self, views):
        cards = self.reference.act_batch(views)
        return [self.choose(view) if self.flaw(view) else card for view, card in zip(views, cards, strict=True)]


class Lowest:
    def __init__(self, fail_after=None):
        self.calls, self.fail_after = 0, fail_after

    def act(self, view):
        if self.calls == self.fail_after:
            raise RuntimeError("out of credit")
        self.calls += 1
        return min(view.legal, key=lambda card: card % 13)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_decisions_are_sorted_as_the_manual_says():
    rng, seen = random.Random(0), set()
    for _ in range(1500):
        view = random_position(rng).view()
        views = ViewBatch.of([view])
        found = KINDS[kinds_of(views)[0]], SITUATIONS[situations_of(views)[0]]
        assert found == (kind(view), situation(view))
        seen.update(found)
    assert seen == {*KINDS, *SITUATIONS}


def lowest(view):
    return min(view.legal, key=lambda card: card % 13)


def worst(view):
    return int(np.nanargmin(action_values([view], "expert", samples=16)[0]))


@pytest.mark.parametrize(
    ("split", "sort", "name"),
    [("parts", kind, name) for name in KINDS] + [("situations", situation, name) for name in SITUATIONS[1:]],
)
def test_a_planted_flaw_lands_in_its_part_alone(split, sort, name):
    flawed = Flawed(lambda view: sort(view) == name and len(view.legal) > 1, choose=worst)
    found = diagnose(flawed, "expert", deals={"moon to make": 200, "moon to stop": 600}.get(name, 30))
    for part in getattr(found, split):
        if part.name == name:
            assert part.gap == pytest.approx(found.gap)
            assert part.gap_ci[1] < 0
        else:
            assert (part.gap, part.gap_ci, part.disagreements) == (0, (0, 0), 0)


def test_so_it_does_with_the_champion_as_the_default_reference():
    found = diagnose(Flawed(lambda view: kind(view) == "following", "champion"), deals=40)
    assert found.reference_version == "champion-v3"
    assert [part.gap_ci[1] < 0 for part in found.parts] == [False, False, True, False]
    assert [part.gap for part in found.parts] == pytest.approx([0, 0, found.gap, 0])


@pytest.mark.parametrize("rules", ["standard", "omnibus", "classic:players=3", "standard:players=5,moon=subtract"])
def test_the_parts_add_up_to_the_own_points_of_a_match(rules):
    found = diagnose("heuristic", "expert", deals=210, rules=rules, seed=3)
    lineup = f"1v{GameBatch(1, rules).rules.players - 1}"
    theirs, ours = (
        evaluate(agent, "expert", deals=210, lineup=lineup, rules=rules, seed=3).results[0].points
        for agent in ("expert", "heuristic")
    )
    assert (found.reference_points, found.points, found.gap) == pytest.approx((theirs, ours, theirs - ours))
    assert sum(part.gap for part in found.parts) == pytest.approx(found.gap)
    assert sum(part.gap for part in found.situations) == pytest.approx(found.gap)


def test_two_flaws_are_split_as_matches_would_split_them():
    """The pass comes first, so its part is the whole gap of an agent that has only that flaw."""
    both, one = (
        Flawed(lambda view, flaws=flaws: kind(view) in flaws, choose=lowest)
        for flaws in (("passing", "discarding"), ("passing",))
    )
    sound, flawed, worse = (
        evaluate(agent, "expert", deals=60, lineup="1v3").results[0].points for agent in ("expert", one, both)
    )
    gaps = [part.gap for part in diagnose(both, "expert", deals=60).parts]
    assert gaps == pytest.approx([sound - flawed, 0, 0, flawed - worse])


def test_a_reference_that_plays_by_chance_gives_fair_intervals():
    """Against itself every true part is 0, although most of its cards differ."""
    parts = [
        part
        for seed in range(60)
        for part in diagnose("expert:noise=0.3", "expert:noise=0.3", deals=100, seed=seed, workers=1).parts
    ]
    assert all(part.disagreements for part in parts)
    assert 0.9 < np.mean([part.gap_ci[0] <= 0 <= part.gap_ci[1] for part in parts]) < 0.99


def test_it_plays_until_every_part_is_known():
    found = diagnose("duck", "expert", precision=0.2, workers=1)
    assert 0.18 < max(part.gap_ci[1] - part.gap for part in found.parts) <= 0.2
    assert diagnose("duck", "expert", precision=0.01, deals=30).deals == 30


def test_no_call_holds_two_views_of_one_deal():
    class Spy(Flawed):
        def act_batch(self, views):
            deals = [view.plays[:8] for view in views if len(view.plays) >= 8]
            assert len(set(deals)) == len(deals)
            assert len(views) <= 12
            return super().act_batch(views)

    assert diagnose(Spy(lambda view: False), "expert", deals=12).calls == 12 * 4 * 13 + 9 * 4 * 3


def test_an_agent_that_remembers_plays_whole_hands_and_cannot_be_the_reference():
    hands = []

    class Seat(Lowest):
        def hand_ended(self, view):
            hands.append(self.calls - len(view.passed))

    class Remembering:
        for_seat = Seat

    assert diagnose(Remembering(), "expert", deals=5).gap == diagnose(Lowest(), "expert", deals=5).gap
    assert hands == [13] * 20
    with pytest.raises(HeartsError, match="cannot be the reference"):
        diagnose("expert", Remembering(), deals=5)


def test_forced_and_illegal_cards():
    asked, spared = (diagnose(Lowest(), "expert", deals=10, skip_forced=skip) for skip in (False, True))
    assert spared.parts == asked.parts
    assert spared.calls == round(40 * (sum(part.decisions for part in asked.parts) + 2 * asked.parts[0].decisions))
    wrong = Flawed(lambda view: view.passing, choose=lambda view: 99)
    with pytest.raises(AgentError, match="illegal move"):
        diagnose(wrong, "expert", deals=4)
    assert diagnose(wrong, "expert", deals=4, on_illegal="replace").illegal_moves == 3 * 4 * 3


def test_a_journal_goes_on_and_concurrency_changes_no_figure():
    plain, first, second = diagnose(Lowest(), "expert", deals=15), Lowest(fail_after=300), Lowest()
    with pytest.raises(AgentError, match="out of credit"):
        diagnose(first, "expert", deals=15, journal="answers")
    assert diagnose(second, "expert", deals=15, journal="answers") == plain
    assert first.calls + second.calls == plain.calls
    with pytest.raises(HeartsError, match="another evaluation"):
        diagnose(Lowest(), "expert", deals=15, journal="answers", seed=1)
    together = threading.Barrier(4, timeout=60)  # every deal asks its four seats at once
    waiting = Lowest()
    waiting.act = lambda view: (together.wait(), Lowest().act(view))[1]
    assert diagnose(waiting, "expert", deals=15, concurrency=4) == plain


@pytest.mark.slow
def test_workers_change_nothing():
    one, two = (diagnose("heuristic:noise=0.1", "expert", deals=600, workers=workers) for workers in (1, 2))
    assert one == two
    assert one.costliest() == two.costliest()


def test_the_costliest_positions_are_the_planted_mistakes():
    found = diagnose(Flawed(lambda view: kind(view) == "following"), "expert", deals=60)
    mistakes = found.costliest(4)
    assert [mistake.kind for mistake in mistakes] == ["following"] * 4
    assert [mistake.played.cost for mistake in mistakes] == sorted((m.played.cost for m in mistakes), reverse=True)
    for mistake in mistakes:
        view, card = [(game.view(), card) for game, card in mistake.record.steps()][mistake.move]
        assert (view.seat, len(view.plays) // 4 + 1, card) == (mistake.seat, mistake.trick, mistake.played.card)
        assert mistake.record.players[mistake.seat] == "Flawed"
        assert next(option.cost for option in advise(view, "expert") if option.card == card) == mistake.played.cost > 5
    (passed,) = diagnose(Flawed(lambda view: view.passing, choose=lowest), "expert", deals=4).costliest(1)
    assert passed.played.cards == passed.record.hands[0].passes[passed.seat]
    assert diagnose("expert", "expert", deals=4).costliest() == []


def test_the_page_opens_each_position_in_the_review_and_keeps_names_as_text():
    agent = Lowest()
    agent.name = '"><script>alert(1)</script>$\\frac$'
    found = diagnose(agent, "expert", deals=8)
    found.write_html("page.html")
    page = Path("page.html").read_text("utf-8")
    reviews = [html.unescape(source) for source in re.findall(r'srcdoc="([^"]*)"', page)]
    data = [json.loads(re.search(r'type="application/json">(.*?)</script>', review)[1]) for review in reviews]
    assert [(review["seat"], review["move"]) for review in data] == [(m.seat, m.move) for m in found.costliest()] != []
    assert not any("<script>alert" in text for text in (page, *reviews))


@pytest.mark.browser
def test_in_a_browser_a_position_opens_on_its_mistake():
    from playwright.sync_api import expect, sync_playwright

    found = diagnose("duck", "expert", deals=8)
    found.write_html("page.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(Path("page.html").resolve().as_uri())
        for number, mistake in enumerate(found.costliest()[:2]):
            position = page.locator("details").nth(number)
            if number:
                position.locator("summary").click()
            review = position.frame_locator("iframe").locator("body")
            expect(review).to_contain_text(f"is better by {mistake.played.cost:.1f} ±")


def test_a_run_is_drawn_over_its_checkpoints(tiny_run):
    shutil.copytree(tiny_run, "run")
    checkpoints = list(map(str, run_checkpoints(Path("run"))))
    found = json.loads(hearts("diagnose", "run", "--vs", "expert", "--deals", 6, "--json").stdout)
    assert (found["agent"], found["agent_version"]) == ("run", checkpoints[-1])
    assert [step["agent"] for step in found["history"]] == checkpoints
    assert 0 < found["history"][0]["hands"] < found["history"][-1]["hands"]
    for step in found["history"]:
        assert step["parts"] == diagnose(step["agent"], "expert", deals=6).to_dict()["parts"]
    assert b"Hearts diagnosis" in Path("run/diagnosis.png").read_bytes()[:1024]
    assert diagnose("run", "expert", deals=6, history=False).history == []


def test_the_command_prints_what_python_gives():
    found, command = diagnose("duck", "expert", deals=20), "diagnose duck --vs expert --deals 20"
    assert json.loads(hearts(*command.split(), "--json").stdout) == found.to_dict()
    text = hearts(*command.split()).stdout
    assert text.startswith("duck is behind expert")
    for part in (*found.parts, *found.situations):
        assert re.search(rf"{part.name} +{re.escape(f'{part.gap:+.2f}')} ±", text)


@pytest.mark.parametrize("option", ["--html", "--plot", "--journal"])
def test_no_output_replaces_a_file_that_is_not_its_own(option):
    command = ["diagnose", "expert", "--vs", "expert", "--deals", 1, option]
    Path("thesis").write_text("mine")
    hearts("eval", "duck", "--vs", "duck", "--deals", 1, "--html", "report")
    for name in ("thesis", "report"):
        before = Path(name).read_bytes()
        assert "already exists" in hearts(*command, name).stderr
        assert Path(name).read_bytes() == before
    assert [hearts(*command, "out").exit_code for _ in range(2)] == [0, 0]
    other = "--plot" if option == "--html" else "--html"
    assert "its own file" in hearts(*command, "new", other, "./new", "--force").stderr
