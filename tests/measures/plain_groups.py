"""The kinds of decision and the situations as the manual words them, for one SeatView."""

from hearts_env import parse_card

QUEEN, KING, ACE = map(parse_card, ("QS", "KS", "AS"))
HIGH_HEARTS = set(map(parse_card, ("JH", "QH", "KH", "AH")))


def kind(view):
    if view.passing:
        return "passing"
    if not view.trick:
        return "leading"
    return "following" if any(card // 13 == view.trick[0][1] // 13 for card in view.hand) else "discarding"


def situation(view):
    if view.passing:
        return "passing"
    players, taken = view.rules.players, {}
    for start in range(0, len(view.plays) - len(view.trick), players):
        trick = view.plays[start : start + players]
        _, winner = max((card, seat) for seat, card in trick if card // 13 == trick[0][1] // 13)
        if count := sum(card // 13 == 2 or card == QUEEN for _, card in trick):
            taken[winner] = taken.get(winner, 0) + count
    if view.rules.moon != "off" and len(taken) <= 1 and (total := sum(taken.values())) < 14:
        if set(taken) <= {view.seat} and total + len(HIGH_HEARTS.intersection(view.hand)) >= 3:
            return "moon to make"
        if view.seat not in taken and total >= 4:
            return "moon to stop"
    is_out = all(card != QUEEN for _, card in view.plays)
    if any(card == QUEEN for _, card in view.trick) or (is_out and {QUEEN, KING, ACE} & set(view.legal)):
        return "queen at stake"
    return "early tricks" if len(view.plays) // players < view.rules.hand_size // 2 else "late tricks"
