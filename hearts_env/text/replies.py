"""Which cards a reply chooses. A wrong guess would score the model for a card that it never meant, so none is made."""

import re
from collections.abc import Iterator

from hearts_env.cards import card_names
from hearts_env.errors import HeartsError, IllegalMoveError, brief
from hearts_env.illegal import why_illegal
from hearts_env.text.mentions import CARD, cards_marked, cards_of
from hearts_env.text.prompts import cards_due
from hearts_env.view import SeatView

MAX_REPLY_LENGTH = 1_000_000


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.MULTILINE)


_THOUGHT = "(?:think|thinking|thought|reasoning|analysis|scratchpad|reflection)"
_THOUGHT_TAG = _pattern(rf"[<\[◁](/?){_THOUGHT}[>\]▷]|<\|channel\|>(?:analysis|(final))")
_MARKUP = _pattern(r"""[*`"“”#]|(?<![a-z])['‘’]|['‘’](?![a-z])|</?(?:b|i|em|strong|code|p|span|br)\b[^<>]{0,80}>""")
_LIST_ITEM = r"^ ?(?:[-•+]|\d[.)]|card \d:) ?"

# Cards in a row. One that starts a new clause, as in "I play 5♣, K♣ is too high", is not among them.
_BETWEEN = r"(?:[ ,;&/+()\[\]]|\b(?:and|or|the|then|also|maybe|perhaps|possibly|else)\b){0,12}"
_NEW_CLAUSE = r" (?:is|was|would|will|could|can|might|has|stays)\b"
_RUN = rf"({CARD}(?:{_BETWEEN}{CARD}(?!{_NEW_CLAUSE})|[ ,(]{{1,3}}or {CARD}){{0,16}})"
_LEAD_IN = (
    r"(?:[\s:=(\[{>-]|\b(?:the|my|a|card|cards|either|is|to|play|pass|lead|with|off|away|following|three)\b){0,24}"
)
_VERB = "(?:play|pass|lead|discard|choose|pick|select|dump|throw|sluff|go with|go for|follow(?: suit)? with|duck with)"
_NOUN = "(?:cards?|choice|move|action|play|pass|option|decision|selection|response|output)"
_BEST = "(?:best|safest|optimal|right|correct|only(?: legal)?|final|chosen|selected)"

_FINAL = _pattern(rf"(?:\banswer(?: ?[:=>\n]| is\b| (?={CARD}))|\\boxed){_LEAD_IN}{_RUN}")
_LABELLED = _pattern(
    rf"(?:^|[.,{{<(\[]) ?(?:(?:my (?!cards)|the |{_BEST} ){{0,2}}{_NOUN}(?: to {_VERB})?|discard)"
    rf" ?[:=>]{_LEAD_IN}{_RUN}"
)
_ALONE = rf"[ (\[{{>-]{{0,9}}(?:(?:so|therefore|thus|the)\b[ ,:]{{0,3}}){{0,2}}{_RUN}[ )\]}}]{{0,9}}"
_ALONE_LAST = _pattern(rf"(?:\A|[.!?]\s|(?<=[^:\s]) ?\n)\s{{0,9}}{_ALONE}(?: it is)?[.!\s]{{0,9}}\Z")
_ALONE_FIRST = _pattern(rf"\A{_ALONE}(?:$|[.!]|[-–—] |,? ?(?:because|since)\b)")
_STATED = _pattern(
    rf"(?:(?:\b(?:I|we|let's|let me)(?:'ll|'m|'d|’ll|’m|’d)?|^|[.!,:]|\b(?:so|and|(?:is|best) to)\b) ?"
    rf"(?:(?:will|shall|am|would|should|must|have|going|want|like|decided?|choose|to|now|just|also|therefore) ){{0,4}}"
    rf"{_VERB}(?:ing)?\b|\b(?:my|{_BEST}) {_NOUN}(?: to {_VERB})?(?: here| now)? (?:is|are|would be|will be))"
    rf"{_LEAD_IN}{_RUN}(?![ )\]]{{0,3}}(?:\?|would|could|might|risks?|is (?!(?:the |my )?{_BEST})))"
    rf"|{_RUN} (?:is|are|seems|looks) (?:the |my )?(?:{_BEST}|choice)\b"
)
_STRESSED = _pattern(rf"(?:\*\*|\[|`|<b>|<strong>){_RUN}(?:\*\*|\]|`|</)")
_CORRECTION = _pattern(r"\b(?:wait|actually|on second thoughts?|correction|changed? my mind|scratch that)\b")
_CONCLUSION = _pattern(r"\b(?:so|therefore|thus|hence|finally|overall|instead)\b")
_SUPPOSED = _pattern(r"\b(?:if|unless|suppose|whether|when|should I|could|might|may|can|later|next|afterwards)\b")
_REJECTED = _pattern(
    rf"(?:\b(?:not|never|cannot|avoid\w*|keep\w*|sav(?:e|ing)|instead of|rather than)|n['’]t)\b"
    rf"[^.,;:!?\n{CARD[1:-1]}]{{0,30}}{_RUN}"
    rf"|{_RUN} ?(?:\?|(?:is|are|would be) (?:not|too|illegal|bad|risky)\b)"
)


def read_reply(reply: str, view: SeatView) -> tuple[int, ...]:
    """The legal cards that `reply` chooses: one, or in a pass perhaps all that are still due.

    It raises an IllegalMoveError, which says why, if the reply names no card, leaves the choice open, or breaks a rule.
    """
    if not isinstance(reply, str):
        raise HeartsError(f"A reply must be text, not {brief(reply)}.")
    if len(reply) > MAX_REPLY_LENGTH:
        raise _illegal(view, f"is longer than the limit of {MAX_REPLY_LENGTH:,} characters")
    choice = _choice(cards_marked(_without_thoughts(reply)), view)
    cards, due = cards_of(choice), cards_due(view)
    if view.passing:  # a model may repeat its whole pass for each card
        cards = tuple(card for card in cards if card not in view.passed) or cards
    if not cards:
        raise _illegal(view, "chooses no card" if reply.strip() else "is empty")
    if len(cards) > 1 and (len(cards) != due or re.search(r"\bor\b", choice, re.IGNORECASE)):
        wanted = "one card" + f" or {due}" * (due > 1)
        raise _illegal(view, f"is ambiguous: it names {card_names(cards)}, and must choose {wanted}")
    for card in cards:
        if card not in view.legal:
            raise _illegal(view, f"chooses {card_names([card])}, but {why_illegal(view, card)}")
    return cards


def _illegal(view: SeatView, fault: str) -> IllegalMoveError:
    return IllegalMoveError(f"The reply of seat {view.seat} {fault}. Legal cards: {card_names(view.legal) or 'none'}.")


def _without_thoughts(reply: str) -> str:
    """A chat template may have opened the first thought itself, and a reply that was cut off never closes its last."""
    kept, start, thinking = list[str](), 0, False
    for number, tag in enumerate(_THOUGHT_TAG.finditer(reply)):
        closes = bool(tag[1] or tag[2])
        if not thinking and not (closes and number == 0):
            kept.append(reply[start : tag.start()])
        start, thinking = tag.end(), not closes
    return re.sub(r"<\|\w{1,20}\|>|</s>", "\n", "\n".join(kept if thinking else [*kept, reply[start:]]))


def _choice(marked: str, view: SeatView) -> str:
    """The part of a reply that holds its choice, by the plainest sign of one that it has."""
    text = _joined_lists(re.sub(r"\s*\n\s*", "\n", re.sub(" +", " ", _MARKUP.sub("", marked))).strip())
    for part in dict.fromkeys([_CORRECTION.split(text)[-1], text]):
        if choice := next(filter(None, _declared(part, view.passing)), ""):
            return choice
    if first := _ALONE_FIRST.search(text):
        return first[1]
    seen = {*view.passed, *(card for _, card in view.plays)}
    left = {mark for mark in re.findall(CARD, _REJECTED.sub("", text)) if cards_of(mark)[0] not in seen}
    stressed = [run for run in _STRESSED.findall(marked) if left.issuperset(re.findall(CARD, run))]
    # Cards that are only talked about are no pass, unless they stand together.
    runs = [run for run in re.findall(_RUN, text, re.IGNORECASE) if not left.isdisjoint(run)]
    return " ".join(stressed) or " or ".join(dict.fromkeys(runs))


def _declared(text: str, passing: bool) -> Iterator[str]:
    """A marked answer, labelled ones, cards alone at the end, and then what the reply says that it does."""
    yield "".join(_FINAL.findall(text)[-1:])
    yield " or ".join(dict.fromkeys(_LABELLED.findall(text)))
    yield "".join(_ALONE_LAST.findall(text[-300:]))
    stated: list[str] = []
    for found in _STATED.finditer(text):
        before = re.split(r"[.!?\n]", text[max(0, found.start() - 200) : found.start() + 1])[-1] + found[0]
        after = re.split(r"[.,;!?\n]|\b(?:to|so|and|because|since|as)\b", text[found.end() : found.end() + 30])[0]
        *_, clause = _CONCLUSION.split(before)
        if not _SUPPOSED.search(clause + after):
            stated = [*(stated if clause == before or passing else ()), found[1] or found[2]]
    yield " ".join(stated)


def _joined_lists(text: str) -> str:
    """A list with a card at the start of each line becomes one row of cards, without the remarks on them."""
    item = rf"(?:{_LIST_ITEM}(?:the )?{CARD}.*|^ ?{CARD},? ?)(?:\n|\Z)"

    def row(found: re.Match[str]) -> str:
        return " ".join(re.findall(rf"^[^\n{CARD[1:-1]}]*{_RUN}", found[0], re.IGNORECASE | re.MULTILINE)) + "\n"

    return _pattern(f"(?:{item}){{2,}}").sub(row, text)
