"""A page that steps through a record with an agent's opinion of every decision."""

from collections.abc import Callable, Sequence

import jinja2

from hearts_agents.advice import DEFAULT_ADVISER
from hearts_agents.loading import AgentLike
from hearts_agents.web.review.analysis import analyse
from hearts_env.errors import whole_number
from hearts_env.records import Record

__all__ = ["review_page"]


def review_page(
    record: Record,
    agent: AgentLike | None = None,
    samples: int | None = None,
    *,
    names: Sequence[str] | None = None,
    seat: int | None = None,
    move: int | None = None,
    seat_only: bool = False,
    on_progress: Callable[[float], None] | None = None,
) -> str:
    """One self-contained HTML page. `agent` and `samples` are as in `advise`.

    It opens on `move`, an index into the first hand's `moves`, or else on the costliest mistake of `seat`.
    With `seat_only`, no other seat's decisions are judged.
    """
    if seat is not None or seat_only:
        seat = whole_number("seat", seat, 0, record.rules.players - 1)
    if move is not None:
        move = whole_number("move", move, 0, len(record.hands[0].moves) - 1)
    adviser = DEFAULT_ADVISER if agent is None else agent
    review = analyse(record, adviser, samples, names, on_progress, only=seat if seat_only else None)
    templates = jinja2.Environment(loader=jinja2.PackageLoader("hearts_agents.web", "."), autoescape=True)
    return templates.get_template("review/page.html").render(review=review | {"seat": seat, "move": move})
