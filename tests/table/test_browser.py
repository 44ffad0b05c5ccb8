"""The table and the review in headless Chromium, against a real `hearts play`."""

import re
import shutil
import subprocess
import sys

import pytest

from helpers import hearts

pytestmark = pytest.mark.browser
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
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


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    assert path, "These tests need Chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def open_page(browser):
    contexts, errors = [], []

    def opened(address, device=DESKTOP):
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)  # a cold start compiles the kernels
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


def test_a_whole_game_by_touch_on_a_phone_then_its_review(server, open_page):
    page = open_page(server.address, PHONE)
    new_quick_game(page)
    boxes = [card.bounding_box() for card in page.locator(".card").all()]
    assert all(0 <= box["x"] <= 360 - box["width"] and 0 <= box["y"] <= 640 - box["height"] for box in boxes)
    while not page.is_visible("#review-game"):
        move(page, "tap")
    assert "win" in page.inner_text("#scores-title")
    totals = [int(cell) for cell in page.locator("tr.total td").all_inner_texts()[1:]]
    assert max(totals) >= 50
    assert sum(totals) % 26 == 0
    with page.expect_popup() as popup:
        page.click("#review-game")
    assert popup.value.locator("#table .seat").first.inner_text().startswith("you (seat 0)")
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
    assert held(page) == held(other)
    assert len(held(page)) == len(before) - 1


def test_watching_four_agents(server, open_page):
    page = open_page(server.address)
    new_quick_game(page)
    page.click("#open-menu")
    page.click("#switch-mode")
    page.wait_for_function("() => document.body.matches('.watching') && state?.hand_number > 1")
    assert page.locator(".card.back").count() == 0


def test_the_review_page_steps_and_jumps_to_a_disagreement(open_page, tmp_path):
    path, name = tmp_path / "r.jsonl", "<b id=injected>"
    hearts("record", "random", "--hands", 1, "--out", path)
    path.write_text(path.read_text().replace("random", name))
    hearts("review", path, "--agent", "expert", "--samples", 20)
    page = open_page((tmp_path / "r.review.html").as_uri())
    assert page.locator("#options tr").count() == 1 + 13
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#headline") == f"Move 2, the pass: {name} (seat 0)"
    page.locator("#costliest button").first.click()
    assert "The reviewer prefers" in page.inner_text("#verdict")
    assert page.locator("#injected").count() == 0
