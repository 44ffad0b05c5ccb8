"""A slow, obvious second implementation of the rules, on lists. It shares no code with the engine."""

QUEEN, JACK = 49, 22
CLUBS, HEARTS = 0, 2


def suit(card):
    return card // 13


def is_point(card):
    return suit(card) == HEARTS or card == QUEEN


def deck(players):
    return [card for card in range(52) if card not in {3: [13], 4: [], 5: [0, 13]}[players]]


class Referee:
    """One hand."""

    def __init__(self, rules, hands, direction):
        self.rules, self.n = rules, rules.players
        self.hands = [sorted(hand) for hand in hands]
        self.shift = {"hold": 0, "left": 1, "across": 2, "right": -1}[direction]
        self.passes = [[] for _ in hands]
        self.taken = [[] for _ in hands]
        self.plays, self.trick = [], []
        self.passing = direction != "hold"
        self.turn = 0 if self.passing else self.opener()

    def opener(self):
        return next(seat for seat in range(self.n) if deck(self.n)[0] in self.hands[seat])

    @property
    def over(self):
        return not any(self.hands)

    def legal(self):
        rules, hand = self.rules, self.hands[self.turn]
        if self.passing:
            return list(hand)
        if not self.plays:
            return [card for card in hand if suit(card) == CLUBS] if rules.open_with_any_club else [deck(self.n)[0]]
        if self.trick:
            following = [card for card in hand if suit(card) == suit(self.trick[0][1])]
            if following:
                return following
            if len(self.plays) < self.n and not rules.points_on_first_trick:
                return [card for card in hand if not is_point(card)] or list(hand)
            return list(hand)
        broken = any(suit(card) == HEARTS or (card == QUEEN and rules.queen_breaks_hearts) for _, card in self.plays)
        if broken or not rules.must_break_hearts:
            return list(hand)
        non_hearts = [card for card in hand if suit(card) != HEARTS]
        if non_hearts == [QUEEN] and rules.hearts_instead_of_queen:
            return list(hand)
        return [card for card in non_hearts if card != QUEEN or rules.queen_leads_unbroken] or list(hand)

    def play(self, card):
        assert card in self.legal()
        self.hands[self.turn].remove(card)
        if self.passing:
            self.passes[self.turn].append(card)
            self.turn += len(self.passes[self.turn]) == 3
            if self.turn == self.n:
                self.hands = [
                    sorted(hand + self.passes[(seat - self.shift) % self.n]) for seat, hand in enumerate(self.hands)
                ]
                self.passing, self.turn = False, self.opener()
            return
        self.plays.append((self.turn, card))
        self.trick.append((self.turn, card))
        self.turn = (self.turn + 1) % self.n
        if len(self.trick) == self.n:
            led = suit(self.trick[0][1])
            self.turn = max((card, seat) for seat, card in self.trick if suit(card) == led)[1]
            self.taken[self.turn] += [card for _, card in self.trick]
            self.trick = []

    def penalties(self):
        return [sum(13 if card == QUEEN else suit(card) == HEARTS for card in cards) for cards in self.taken]

    def jack_points(self):
        return [-10 if self.rules.jack_bonus and JACK in cards else 0 for cards in self.taken]

    def points(self):
        return [penalty + jack for penalty, jack in zip(self.penalties(), self.jack_points(), strict=True)]

    def score(self):
        scores = self.penalties()
        if 26 in scores and self.rules.moon == "add":
            scores = [26 - score for score in scores]
        elif 26 in scores and self.rules.moon == "subtract":
            scores = [-score for score in scores]
        elif self.rules.no_trick_bonus:
            scores = [score if cards else -5 for score, cards in zip(scores, self.taken, strict=True)]
        return [score + jack for score, jack in zip(scores, self.jack_points(), strict=True)]


def winners(rules, totals):
    """None while the game goes on."""
    lowest = [seat for seat, total in enumerate(totals) if total == min(totals)]
    if max(totals) < rules.target_score or (rules.tie == "play_on" and len(lowest) > 1):
        return None
    return lowest
