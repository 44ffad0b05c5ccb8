"""The table in real browsers."""

import re

import pytest
from screens import FAULTS_OF_LAYOUT, LAPTOP, PHONE, SCREENS

pytestmark = pytest.mark.browser
HAND, PLAYABLE = "#seat-0 .card", "#seat-0 .playable"


def settle(page):
    """Wait until it is the person's turn, or the score sheet is up."""
    page.wait_for_function("() => !sending && !asking && (state?.your_turn || byId('scores').open)")


def choose(page, dialog="preferences", **choices):
    page.click("#open-menu")
    page.click(f"#open-{dialog}")
    for name, value in choices.items():
        page.select_option(f"#choose-{name.replace('_', '-')}", str(value))


def new_quick_game(page, players=4):
    page.wait_for_selector(".seat")
    choose(page, "new-game", players=players, speed="instant", target=50, agent_0="expert", agent_1="duck")
    page.click("#confirm-new-game")
    page.wait_for_function(f"() => !asking && state.target === 50 && state.names.length === {players}")


def touch(page, place, cards=PLAYABLE):
    page.locator(cards).nth(place).click(position={"x": 8, "y": 20}, force=True)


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


@pytest.mark.parametrize("players", [3, 5])
def test_a_whole_game_by_touch_on_a_phone_then_its_review(server, open_page, browser, players):
    page = open_page(server.address, PHONE)
    new_quick_game(page, players)
    boxes = [card.bounding_box() for card in page.locator(".card").all()]
    assert all(0 <= box["x"] <= 360 - box["width"] and 0 <= box["y"] <= 640 - box["height"] for box in boxes)
    while not page.is_visible("#review-game"):
        move(page, "tap" if browser.browser_type.name == "chromium" else "click")  # Playwright cannot tap in Firefox
    assert "win" in page.inner_text("#scores-title")
    totals = [int(cell) for cell in page.locator("tr.total td").all_inner_texts()[1:]]
    assert (len(totals), max(totals) >= 50) == (players, True)
    assert page.evaluate(FAULTS_OF_LAYOUT, "#sheet th") == []
    assert sum(totals) % 26 == 0
    with page.expect_popup() as popup:
        page.click("#review-game")
    review = popup.value
    review.wait_for_selector("#table .seat", timeout=90_000)
    assert review.locator("#table .seat").nth(1).inner_text().startswith("West (duck)")
    assert re.search(r": You (passed|led|played) ", review.inner_text("#headline"))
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
    page.wait_for_selector("#message:has-text('Hint: Pass')")
    page.evaluate("refresh()")
    assert "Hint: Pass" in page.inner_text("#message")
    assert (page.locator(".hinted").count(), page.locator(".chosen").count()) == (3, 0)
    for _ in range(3):
        touch(page, 0, f"{HAND}:not(.hinted, .chosen)")
    looks = "node => [getComputedStyle(node).backgroundColor, getComputedStyle(node.firstChild, '::after').content]"
    hinted, picked = (page.locator(kind).first.evaluate(looks) for kind in (".hinted", ".chosen"))
    assert all(one != other for one, other in zip(hinted, picked, strict=True))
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
    assert "Your move was not made" in page.inner_text("#notices")
    for _ in range(3):
        page.click("#undo")
    assert "Nothing was undone" in page.inner_text("#notices")
    server.start()
    page.wait_for_function("() => !away")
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
    choose(page, agent_2="heuristic")
    server.kill()
    server.start()
    page.click("#save-preferences")
    page.wait_for_selector("#seat-2 .agent:has-text('heuristic')")
    server.kill()
    server.start()
    move(page)
    assert page.locator(".received").count() == 3


def test_a_pass_that_found_no_server_is_not_sent_later(server, open_page):
    page = open_page(server.address)
    new_quick_game(page)
    dealt = held(page)
    for place in range(3):
        touch(page, place)
    server.kill()
    page.click("#proceed")
    page.wait_for_selector("#notices:has-text('Your move was not made')")
    for place in (0, 5):
        touch(page, place)
    server.start()
    page.wait_for_selector("#message:has-text('Choose three cards')")
    assert held(page) == dealt
    page.click("#proceed")
    settle(page)
    assert set(dealt) - set(held(page)) == {dealt[1], dealt[2], dealt[5]}


def test_requests_do_not_pile_up_behind_a_slow_answer(server, open_page):
    page = open_page(server.address)
    new_quick_game(page)
    for _ in range(5):
        move(page)
    before = len(held(page))
    page.evaluate("() => { const real = fetch; fetch = (...asked) => sleep(1500).then(() => real(...asked)); }")
    page.evaluate("() => [1, 2, 3].forEach(() => byId('undo').click())")
    settle(page)
    assert (len(held(page)), "A further undo was not carried out" in page.inner_text("#notices")) == (before + 1, True)


def test_a_stale_tab_saves_only_what_was_changed_in_it(server, open_page):
    stale, other = open_page(server.address, LAPTOP), open_page(server.address)
    settle(stale)
    settle(other)
    choose(stale, agent_3="duck")
    choose(other, target=250, speed="fast", agent_1="shooter")
    other.click("#save-preferences")
    other.wait_for_selector("#summary:has-text('to 250')")  # nobody has moved, so it applies at once
    stale.click("#save-preferences")
    stale.wait_for_selector("#seat-3 .agent:has-text('duck')")
    agents = ["champion", "shooter", "expert", "duck"]
    assert stale.evaluate("state.preferences") == {
        "rules": "standard",
        "target": 250,
        "speed": "fast",
        "agents": agents,
    }


def test_a_game_left_for_another_table_is_resumed_from_the_menu(server, open_page):
    page = open_page(server.address, LAPTOP)
    new_quick_game(page)
    move(page)
    before = held(page)
    new_quick_game(page, 5)
    assert (page.locator(".seat").count(), len(held(page))) == (5, 10)
    page.click("#open-menu")
    page.click("#open-history")
    page.click("#games .resume")
    settle(page)
    assert (page.locator(".seat").count(), held(page)) == (4, before)


def test_the_reason_for_an_illegal_lead_outlasts_the_gathering_of_the_trick(server, open_page):
    page = open_page(server.address)
    new_quick_game(page)
    while not page.evaluate("state.last_trick && !state.trick.length && Object.keys(state.reasons).length"):
        move(page)
    # As if the trick had just been taken, at a pace that leaves time to click.
    page.evaluate("""() => {
      const next = { ...state, preferences: { ...state.preferences, speed: "slow" } };
      state.plays_made -= 1;
      show(next, "advance");
    }""")
    assert page.locator("#trick .card").count() == 4
    touch(page, 0, ".illegal")
    page.wait_for_function("() => !doing.gathering")
    assert "cannot be led until" in page.inner_text("#message")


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


def test_a_pause_keeps_the_trick_and_the_sheet_even_over_a_reload(server, open_page):
    page = open_page(server.address)
    settle(page)
    page.click("#open-menu")
    page.click("#switch-mode")
    page.wait_for_url("**/?watch")
    page.wait_for_function("() => state && doing.gathering && (byId('proceed').click(), true)")
    page.wait_for_timeout(2000)
    assert page.locator("#trick .card").count() == 4
    page.reload()
    page.wait_for_selector("#trick .winning")
    new_quick_game(page)
    page.click("#scores-pause")
    page.wait_for_timeout(2000)
    assert (page.is_visible("#sheet"), page.inner_text("#scores-pause")) == (True, "Resume")
    hand = page.evaluate("state.hand_number")
    page.reload()
    page.wait_for_timeout(2000)
    assert (page.evaluate("state.hand_number"), page.inner_text("#message")) == (hand, "Paused.")
    page.click("#scores-proceed")
    page.wait_for_function(f"() => state.hand_number > {hand}")
    assert page.locator(".card.back").count() == 0


# Full hands and the longest texts that a game brings, so that the test does not depend on the deal.
DRAW_FULLEST_TABLE = """([text, notices]) => {
  const each = (value) => state.names.map(() => value);
  const cards = [...Array(Math.floor(52 / state.names.length)).keys()];
  drawTable({
    ...state,
    hands: state.hands.map((hand) => hand && cards), hand_sizes: each(cards.length),
    agents: each("champion+search"), scores: each(249), points: each(25),
    hand_over: false, hand_number: 25, rules: "standard:moon=off", target: 250,
  }, { ...doing, remark: { text } });
  drawNotices(notices, dismiss);
}"""
# An inline node has no clientWidth.
CLIPPED = "nodes => nodes.filter(n => n.clientWidth && n.scrollWidth > n.clientWidth).map(n => n.innerText)"


def assert_table_fits(page, message, notices):
    parts = "h1, nav button, #notices, .plate, .fan, #trick, #message, #proceed"
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate(DRAW_FULLEST_TABLE, [message, notices])
        assert page.evaluate(FAULTS_OF_LAYOUT, parts) == [], (width, height, message, notices)
        assert page.eval_on_selector_all(".standing, .standing > span", CLIPPED) == [], (width, height)


@pytest.mark.parametrize("players", [3, 4, 5])
def test_nothing_overlaps_or_is_cut_off_on_small_screens(server, open_page, players):
    page = open_page(server.address)
    new_quick_game(page, players)
    for hint in ("Hint: Pass 10♣ 10♦ 10♥, to stop a moon shot.", "Hint: Play 10♥, to stop a moon shot."):
        settle(page)
        for notices in ([], ["Your move was not made: the game had moved on in another tab."]):
            assert_table_fits(page, hint, notices)
        page.evaluate("redraw()")
        move(page)
    page.goto(server.address + "?watch")
    new_quick_game(page, players)
    page.wait_for_function("() => state.plays_made > 0 && (setPaused(true), true)")
    assert_table_fits(page, f"Paused. {'Northwest' if players == 5 else 'South'} takes the trick.", [])
