"""The review and the report in real browsers."""

import pytest
from screens import FAULTS_OF_LAYOUT, PHONE

from hearts_agents.arena.recording import play_records
from hearts_agents.web.review import review_page
from hearts_env.cards import card_name
from helpers import hearts

pytestmark = pytest.mark.browser


def test_the_review_page_steps_across_hands_and_jumps_to_a_mistake(open_page, tmp_path):
    path, name = tmp_path / "r.jsonl", "<b id=injected>"
    hearts("record", "random", "--games", 1, "--rules", "standard:target_score=30", "--out", path)
    path.write_text(path.read_text().replace("random", name))
    hearts("review", path, "--agent", "expert", "--samples", 40)
    page = open_page((tmp_path / "r.review.html").as_uri(), PHONE)
    page.locator("#move").focus()
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#headline").startswith(f"The pass: West ({name}) passed")
    page.select_option("#hand", "1")
    page.locator("#hand").focus()
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#headline") == "End of hand 1"
    page.locator("#costliest button").first.click()
    assert page.inner_text("#verdict").startswith("A mistake")
    assert page.evaluate(FAULTS_OF_LAYOUT, "#back, #forward, #verdict") == []
    assert page.locator("#injected").count() == 0


def test_a_review_opens_on_a_given_move(open_page, tmp_path):
    (record,) = play_records(["duck"] * 4, 1)
    led = card_name(record.hands[0].plays[8])
    for move, beginning, ending in [(7, "The pass: North (duck) passed", ""), (12 + 8, "Trick 3: ", f"led {led}")]:
        (tmp_path / "r.html").write_text(review_page(record, "expert", 2, seat=2, move=move, seat_only=True), "utf-8")
        headline = open_page((tmp_path / "r.html").as_uri()).inner_text("#headline").replace("\ufe0e", "")
        assert (headline.startswith(beginning), headline.endswith(ending)) == (True, True)


def test_the_reports_plots_are_not_shrunk_on_a_phone(open_page, tmp_path):
    hearts("eval", "expert", "--vs", "duck", "--deals", 8, "--workers", 1, "--html", tmp_path / "r.html")
    page = open_page((tmp_path / "r.html").as_uri(), PHONE)
    # They are drawn at 200 dots an inch with text of 10 points.
    heights = page.eval_on_selector_all("img", "all => all.map(img => 10 / 72 * 200 * img.width / img.naturalWidth)")
    assert (len(heights), page.eval_on_selector("img", "img => img.naturalWidth"), min(heights) > 12) == (2, 700, True)
