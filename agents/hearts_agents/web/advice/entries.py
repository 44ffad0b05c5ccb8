"""What a person at a real table has entered. The page keeps it in the browser, and sends it whole."""

from typing import Annotated, Any, Literal

import pydantic

from hearts_agents.validation import checked_dataclass, described, exactly, whole
from hearts_env.cards import CARDS

YOU = 0
_Cards = Annotated[
    tuple[Annotated[int, whole(0, CARDS - 1)], ...], pydantic.Field(max_length=CARDS), described("a list of cards")
]
_Name = Annotated[str, pydantic.Field(strict=True, max_length=30)]
USUAL_NAMES = {
    3: ("You", "Left", "Right"),
    4: ("You", "Left", "Across", "Right"),
    5: ("You", "Left", "Far left", "Far right", "Right"),
}


@checked_dataclass("entry")
class Entries:
    """The seats count clockwise from the person's."""

    version: Literal[1] = 1
    rules: Annotated[str | dict[str, Any], described("a preset's name, or an object of rules")] = "standard"
    agent: Annotated[str, exactly("an agent's name")] = "champion"
    names: Annotated[tuple[_Name, ...], described("a name of up to 30 characters for each seat")] = ()
    hand_number: Annotated[int, whole(1, 10**6)] = 1
    scores: Annotated[tuple[Any, ...] | None, described("one number for each seat")] = None  # before this hand
    direction: Annotated[str | None, exactly("left, right, across or hold")] = None  # None follows the rules' cycle
    dealt: _Cards = ()
    passed: _Cards = ()
    received: _Cards = ()
    leader: Annotated[int | None, whole(0, 4)] = None  # of the first trick
    plays: _Cards = ()

    def seat_names(self, players: int) -> list[str]:
        given = dict(enumerate(self.names)) | {YOU: ""}
        return [given.get(seat, "").strip() or usual for seat, usual in enumerate(USUAL_NAMES[players])]
