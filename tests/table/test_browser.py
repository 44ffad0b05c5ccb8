"""The table and the review in headless Chromium and Firefox, against a real `hearts play`."""

import re
import shutil
import subprocess
import sys

import pytest

from hearts_env.cards import parse_cards
from helpers import hearts

pytestmark = pytest.mark.browser
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True}
HAND, PLAYABLE = "#seat-0 .card", "#seat-0 .playable"


class Server:
    def __init__(self, folder):
        self.folder, self.port = folder, 0
        self.start()

    def start(self):
        command = [sys.executable, "-m", "hearts_train", "play", "--no-browser", "--port", str(self.port)]
        self.process = subprocess.Popen([*command, "--data", self.folder], stdout=subprocess.PIPE, text=True)
        self.address, self.port = re.search(r"(http://127.0.0.1:(\d+)/)", self.process.stdout.readline()).groups()

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def server(tmp_path):
    started = Server(tmp_path)
    yield started
    started.kill()


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    from playwright.sync_api import sync_playwright

    programs = {"chromium": ["chromium", "chromium-browser", "google-chrome"], "firefox": ["firefox-esr", "firefox"]}
    options = {"chromium": {"args": ["--disable-quic"]}, "firefox": {"channel": "moz-firefox"}}
    path = next(filter(None, map(shutil.which, programs[request.param])), None)
    assert path, f"These tests need {request.param} on PATH."
    with sync_playwright() as playwright:
        yield getattr(playwright, request.param).launch(executable_path=path, **options[request.param])


@pytest.fixture
def open_page(browser):
    contexts, errors = [], []

    def opened(address, device=DESKTOP):
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.set_default_timeout(90_000)  # a cold start compiles the kernels
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not errors


def settle(page):
    """Wait until it is the person's turn, or the score sheet is up."""
    page.wait_for_function("() => !sending && (state?.your_turn || byId('scores').open)")


def new_quick_game(page):
    settle(page)
    page.click("#open-menu")
    page.click("#open-preferences")
    for name, value in {"speed": "instant", "target": "50", "agent-0": "expert", "agent-1": "duck"}.items():
        page.select_option(f"#choose-{name}", value)
    page.click("#save-preferences")
    page.click("#open-menu")
    page.click("#open-new-game")
    page.click("#confirm-new-game")
    page.wait_for_selector("#summary:has-text('to 50')")


def held(page):
    return page.eval_on_selector_all(HAND, "cards => cards.map(card => Number(card.dataset.card))")


def move(page, press="click"):
    """Play through the page, touching only the strip of each card that its neighbour leaves visible."""
    if page.is_visible("#scores"):
        page.click("#scores-proceed")
    else:
        passing = page.is_visible("#proceed")
        for place in range(3 if passing else 1):
            getattr(page.locator(PLAYABLE).nth(place), press)(position={"x": 8, "y": 30})
        if passing:
            page.click("#proceed")
    settle(page)


def test_a_whole_game_by_touch_on_a_phone_then_its_review(server, open_page, browser):
    page = open_page(server.address, PHONE)
    new_quick_game(page)
    boxes = [card.bounding_box() for card in page.locator(".card").all()]
    assert all(0 <= box["x"] <= 360 - box["width"] and 0 <= box["y"] <= 640 - box["height"] for box in boxes)
    while not page.is_visible("#review-game"):
        move(page, "tap" if browser.browser_type.name == "chromium" else "click")  # Playwright cannot tap in Firefox
    assert "win" in page.inner_text("#scores-title")
    totals = [int(cell) for cell in page.locator("tr.total td").all_inner_texts()[1:]]
    assert max(totals) >= 50
    assert sum(totals) % 26 == 0
    with page.expect_popup() as popup:
        page.click("#review-game")
    review = popup.value
    review.wait_for_selector("#table .seat", timeout=90_000)
    assert review.locator("#table .seat").nth(1).inner_text().startswith("West (duck)")
    assert re.search(r": You, ", review.inner_text("#headline"))
    assert review.inner_text("#verdict").startswith("A mistake")
    page.click("#scores-proceed")
    page.click("#open-menu")
    page.click("#open-history")
    page.wait_for_selector("#statistics:has-text('of 1 game')")


def test_keyboard_hint_reasons_and_undo(server, open_page):
    page = open_page(server.address)
    new_quick_game(page)
    dealt = held(page)
    assert dealt == sorted(dealt, key=lambda card: ([0, 1, 3, 2][card // 13], card))
    page.keyboard.press("h")
    page.wait_for_selector("#message:has-text('expert would pass')")
    page.evaluate("refresh()")
    assert "expert would pass" in page.inner_text("#message")
    page.keyboard.press("p")
    settle(page)
    assert page.locator(".received").count() == 3
    while not page.locator(".illegal").count():
        move(page)
    before = held(page)
    page.locator(".illegal").first.click(position={"x": 8, "y": 30}, force=True)
    assert re.match("Not .*: .*(follow suit|first trick|broken)", page.inner_text("#message"))
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    settle(page)
    assert len(held(page)) == len(before) - 1
    page.keyboard.press("Meta+z")
    settle(page)
    assert held(page) == before
    for _ in range(4):
        move(page)
    page.keyboard.down("Control")
    for _ in range(500):
        page.keyboard.down("z")  # from the second on, these are the repeats of a held key
        if page.is_disabled("#undo"):
            break
    assert held(page) == dealt


def test_the_game_survives_a_killed_server_and_a_second_tab(server, open_page):
    page = open_page(server.address)
    new_quick_game(page)
    for _ in range(4):
        move(page)
    before, trick = held(page), page.inner_text("#trick")
    server.kill()
    page.locator(PLAYABLE).first.click(position={"x": 8, "y": 30})
    page.wait_for_selector("#message:has-text('not answering')")
    server.start()
    settle(page)
    other = open_page(server.address)
    settle(other)
    assert (held(other), other.inner_text("#trick")) == (held(page), page.inner_text("#trick")) == (before, trick)
    move(other)
    move(page)  # stale: refused, and the tab catches up
    assert "moved on in another tab" in page.inner_text("#notices")
    page.locator("#notices button").last.click()
    assert "another tab" not in page.inner_text("#notices")
    assert held(page) == held(other)
    assert len(held(page)) == len(before) - 1


def test_a_save_and_a_pass_still_happen_after_a_restart(server, open_page):
    page = open_page(server.address)
    new_quick_game(page)
    page.click("#open-menu")
    page.click("#open-preferences")
    page.select_option("#choose-agent-2", "heuristic")
    server.kill()
    server.start()
    page.click("#save-preferences")
    page.wait_for_selector("#seat-2 .agent:has-text('heuristic')")
    server.kill()
    server.start()
    move(page)
    assert page.locator(".received").count() == 3


def test_the_score_sheet_waits_for_a_dialog_and_outlasts_a_held_enter(server, open_page):
    page = open_page(server.address)
    new_quick_game(page)
    while len(held(page)) > 1:
        move(page)
    page.locator(PLAYABLE).focus()
    while not page.is_visible("#scores"):
        page.keyboard.down("Enter")  # from the second on, these are the repeats of a held key
    for _ in range(5):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    assert (page.is_visible("#scores"), page.evaluate("state.hand_over")) == (True, True)
    page.click("#scores-close")
    page.click("#open-menu")
    page.evaluate("sheetShownFor = null; refresh()")
    assert (page.is_visible("#menu"), page.is_visible("#scores")) == (True, False)
    page.keyboard.press("Escape")
    page.wait_for_selector("#scores[open]")


def test_watching_pauses_at_the_end_of_a_hand_and_over_a_reload(server, open_page):
    page = open_page(server.address)
    new_quick_game(page)
    page.click("#open-menu")
    page.click("#switch-mode")
    page.click("#scores-pause")
    hand = page.evaluate("state.hand_number")
    page.reload()
    page.wait_for_timeout(2000)
    assert (page.evaluate("state.hand_number"), page.inner_text("#message")) == (hand, "Paused.")
    page.click("#scores-proceed")
    page.wait_for_function(f"() => state.hand_number > {hand}")
    assert page.locator(".card.back").count() == 0


FAULTS_OF_LAYOUT = """selector => {
  const boxes = [...document.querySelectorAll(selector)].filter((node) => node.offsetParent)
    .map((node) => [node.id || node.className, node.getBoundingClientRect()]);
  const outside = (box) => box.left < -1 || box.top < -1 || box.right > innerWidth + 1 || box.bottom > innerHeight + 1;
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
  return boxes.flatMap(([name, box], place) => [
    ...(outside(box) ? [`${name} is cut off`] : []),
    ...boxes.slice(0, place).filter(([, other]) => overlap(box, other)).map(([other]) => `${name} overlaps ${other}`),
  ]);
}"""


def test_nothing_overlaps_or_is_cut_off_on_small_screens(server, open_page):
    page = open_page(server.address)
    new_quick_game(page)
    parts = "h1, nav button, #notices, .plate, .fan, #trick, #message, #proceed"
    for _ in ("passing", "playing"):
        page.click("#hint")
        page.wait_for_selector(".hinted")
        for notices in ([], ["Your move was not made: the game had moved on in another tab."]):
            page.evaluate("notices => drawNotices(notices, dismiss)", notices)
            for width, height in [(320, 568), (568, 320), (360, 640), (740, 360), (768, 1024), (1280, 800)]:
                page.set_viewport_size({"width": width, "height": height})
                assert page.evaluate(FAULTS_OF_LAYOUT, parts) == [], (width, height, notices)
        if page.is_visible("#proceed"):
            page.click("#proceed")
            settle(page)


def test_advice_on_a_position_entered_by_clicking(server, open_page):
    page = open_page(server.address + "advise", PHONE)

    def enter(cards):
        for card in parse_cards(cards, "the cards"):
            page.click(f"#deck [data-card='{card}']")

    enter("5C 9C KC 3D 8D JD 4H 9H AH 2S 7S QS")
    page.click("[data-list=plays]")
    page.click("#ask")
    page.wait_for_selector("#advice:has-text('12 cards')")
    enter("2C 3C AC 4C 3S KS 5S")
    page.click("#ask")
    page.wait_for_selector("#advice:has-text('Play Q♠')")
    assert page.locator("#options tr").count() == 1 + 3
    page.click("#undo")
    assert page.inner_text("#advice") == ""


def test_the_review_page_steps_across_hands_and_jumps_to_a_mistake(open_page, tmp_path):
    path, name = tmp_path / "r.jsonl", "<b id=injected>"
    hearts("record", "random", "--games", 1, "--rules", "standard:target_score=30", "--out", path)
    path.write_text(path.read_text().replace("random", name))
    hearts("review", path, "--agent", "expert", "--samples", 40)
    page = open_page((tmp_path / "r.review.html").as_uri(), PHONE)
    page.locator("#move").focus()
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#headline").startswith(f"Move 2, the pass: {name} (seat 1)")
    page.select_option("#hand", "1")
    page.locator("#hand").focus()
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#headline") == "End of hand 1"
    page.locator("#costliest button").first.click()
    assert page.inner_text("#verdict").startswith("A mistake")
    assert page.evaluate(FAULTS_OF_LAYOUT, "#back, #forward, #verdict") == []
    assert page.locator("#injected").count() == 0
