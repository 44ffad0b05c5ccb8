"""An agent that puts the prompt to a model, and reads its reply."""

import dataclasses
from abc import abstractmethod
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from hearts_agents.adapting import awaited
from hearts_agents.agent import IllegalChoiceError, OneByOne, failure
from hearts_agents.usage import Usage, spend
from hearts_env.errors import HeartsError, IllegalMoveError, brief
from hearts_env.text import PROMPT_VERSION, prompt, read_reply
from hearts_env.view import SeatView

Model = Callable[[str], str | Awaitable[str]]
_SHOWN_LENGTH = 300


class Reply(NamedTuple):
    text: str
    cut_off: bool = False
    prompt_tokens: int = 0
    completion_tokens: int = 0


class TextAgent(OneByOne):
    """Threads may ask at once. A reply with a whole pass also answers the pass's later views."""

    free_text = True

    def __init__(self) -> None:
        self._planned: dict[SeatView, list[tuple[int, ...]]] = {}  # a list, since a deal's seatings repeat a view

    @abstractmethod
    def _reply(self, view: SeatView) -> Reply: ...

    def _shown(self, text: str) -> str:
        """Outside text, as an error may quote it."""
        return repr(text if len(text) <= _SHOWN_LENGTH else "..." + text[-_SHOWN_LENGTH:])

    def answer(self, view: SeatView) -> int:
        card, *later = self._plan(view) or self._read(self._reply(view), view)
        if later:
            hand, passed = tuple(held for held in view.hand if held != card), tuple(sorted((*view.passed, card)))
            then = dataclasses.replace(view, hand=hand, legal=hand, passed=passed)
            self._planned.setdefault(then, []).append(tuple(later))
        return card

    def _plan(self, view: SeatView) -> tuple[int, ...]:
        try:
            return self._planned[view].pop()
        except LookupError:
            self._planned.pop(view, None)
            return ()

    def _read(self, reply: Reply, view: SeatView) -> tuple[int, ...]:
        cost = Usage(1, reply.prompt_tokens, reply.completion_tokens)
        try:
            if reply.cut_off:  # its last card may be one that it was about to reject
                raise IllegalMoveError("The reply was cut off at the limit of its tokens.")
            cards = read_reply(reply.text, view)
        except IllegalMoveError as error:
            spend(dataclasses.replace(cost, illegal_replies=1, cut_off_replies=int(reply.cut_off)))
            told = f"{error} It wrote: {self._shown(reply.text)}\n{view.describe(rules=False)}"
            raise IllegalChoiceError(f"Agent {self.name} made an illegal move. {told}") from None
        spend(cost)
        return cards


class _FromText(TextAgent):
    def __init__(self, model: Model, name: str) -> None:
        super().__init__()
        self._model, self.name, self.version = model, name, f"{name} (prompt {PROMPT_VERSION})"

    def _reply(self, view: SeatView) -> Reply:
        try:
            text = awaited(self._model(prompt(view)))
            if not isinstance(text, str):
                raise TypeError(f"its reply is {brief(text)}, which is not text")
        except Exception as error:
            raise failure(self.name, error, view) from error
        return Reply(text)


def from_text(model: Model, name: str = "model") -> TextAgent:
    """An agent from any function that takes a prompt and returns a reply. It may be `async`."""
    if not callable(model):
        raise HeartsError(f"from_text takes a function from a prompt to a reply, not {brief(model)}.")
    return _FromText(model, name)
