"""The advice page in real browsers."""

import pytest
from screens import FAULTS_OF_LAYOUT, LAPTOP, PHONE, SCREENS

from hearts_env import Game
from hearts_env.cards import card_name, parse_cards

pytestmark = pytest.mark.browser
HAND = "9C 10C KC AC QD 4S 9S 10S KS AS 10H QH AH"


class Person:
    def __init__(self, page, players=4):
        self.page = page
        self.click("#open-settings")
        page.select_option("#agent", "expert")
        page.select_option("#players", str(players))
        self.click("#settings [value=save]")

    def click(self, selector):
        self.settle()
        self.page.click(selector)
        self.settle()

    def settle(self):
        self.page.wait_for_function("() => typeof unanswered === 'number' && !unanswered")

    def tap(self, cards):
        for card in parse_cards(cards, "the cards"):
            self.page.click(f"#deck [data-card='{card}']")  # without waiting for the server
        self.settle()

    def begin(self, plays):
        self.page.select_option("#direction", "hold")
        self.tap(HAND)
        self.click("#actions :text('Left')")
        self.tap(plays)

    def told(self):
        return self.page.inner_text("#prompt").replace("\ufe0e", "")

    def cards(self, selector):
        return self.page.eval_on_selector_all(selector, "nodes => nodes.map(node => Number(node.dataset.card))")

    def hand(self):
        return tuple(sorted(self.cards("#hand .held")))


@pytest.mark.parametrize("players", [3, 4, 5])
def test_a_whole_hand_from_the_pass_to_the_next_hands_scores(server, open_page, players):
    person, game = Person(open_page(server.address + "advise", PHONE), players), Game({"players": players}, seed=4)
    page = person.page
    person.tap(game.hands[0])
    person.click("[data-action=passAdvised]")
    for card in person.cards("#log [data-part=passed]"):
        game.play(card)
    while game.view().passing:
        game.play(game.legal[-1])
    person.tap(game.view(0).received)
    if page.locator("[data-action=lead]").count():
        person.click(f"[data-action=lead][data-value='{game.turn}']")
    while not game.hand_over:
        assert person.hand() == game.hands[0]
        assert page.locator("#seats .seat").nth(game.turn).get_attribute("class") == "seat on-turn"
        card = game.legal[0]
        if game.turn == 0:
            page.wait_for_selector("#deck .advised")
            (card,) = person.cards("#deck .advised")
            assert card_name(card) in person.told()
        else:
            assert page.locator(".advised, #options tr").count() == 0
        person.tap([card])
        game.play(card)
    person.click("[data-action=nextHand]")
    page.reload()
    person.settle()
    assert page.locator("#seats small").all_text_contents() == [f"score {score} +0" for score in game.scores]
    assert (page.input_value("#direction"), page.inner_text("#summary")) == ("right", "hand 2")


def test_earlier_cards_are_replaced_and_taken_back(server, open_page):
    person = Person(open_page(server.address + "advise", LAPTOP))
    dealt = tuple(sorted(parse_cards(HAND, "the hand")))
    person.begin("2C QC AD 9C")
    assert "Across took the trick" in person.told()
    person.tap("9C")
    assert (person.hand(), "Your turn" in person.told()) == (dealt, True)
    person.page.wait_for_selector("#advice:has-text('Play')")
    person.tap("9C 5H")
    assert "hearts cannot be led until hearts are broken" in person.told()
    person.tap("3D 4D")
    person.click("#log [data-part=plays][data-index='3']")
    person.tap("AC")  # now the person took the trick, and cannot have led 3♦
    assert ("Not 3♦" in person.told(), person.cards("#log .wrong"), person.cards("#log .waiting")) == (True, [14], [15])
    person.click("#undo")
    person.click("#log [data-part=dealt][data-card='23']")
    person.tap("KD")
    person.page.wait_for_selector("#advice:has-text('K♦')")
    person.click("#log [data-part=plays][data-index='1']")
    person.click("[data-action=takeBack]")
    assert (person.cards("#log [data-part=plays]"), len(person.hand())) == ([0], 13)
    person.page.reload()
    person.click("#undo")
    assert len(person.cards("#log [data-part=plays]")) == 6


def test_a_tap_is_refused_aloud_while_the_server_is_away(server, open_page):
    person = Person(open_page(server.address + "advise", PHONE))
    person.begin("2C")
    server.kill()
    person.tap("QC")
    assert "not entered" in person.told()
    server.start()
    person.tap("JC")
    assert person.cards("#log [data-part=plays]") == [0, 9]


def test_house_rules_and_names_apply_to_the_hand_under_way(server, open_page):
    person = Person(open_page(server.address + "advise", PHONE))
    person.begin("2C 5H")
    assert "first trick" in person.told()
    person.click("#open-settings")
    person.click("summary")
    person.page.check("#points_on_first_trick")
    person.page.fill("[aria-label='Name of Right']", "<b id=injected>")
    person.click("#settings [value=save]")
    person.tap("5H")
    assert ("<b id=injected>’s turn" in person.told(), person.page.locator("#injected").count()) == (True, 0)


def test_nothing_that_can_be_tapped_ever_moves(server, open_page):
    places = """() => [...document.querySelectorAll("#deck button, #hand, #log, #undo")]
      .map((node) => node.getBoundingClientRect().toJSON())"""
    person = Person(open_page(server.address + "advise", LAPTOP))
    page, first = person.page, person.page.evaluate(places)
    person.begin("")
    for cards in ("2C", "QS", "QC 3C", "9C 3S 5S", "2D"):
        person.tap(cards)
        page.wait_for_function("() => !advising")
        assert page.evaluate(places) == first
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("scrollTo(0, 0)")
        faults = page.evaluate(FAULTS_OF_LAYOUT, "header > *, .seat, #prompt, #actions > *, #deck button")
        assert faults == [], (width, height)
