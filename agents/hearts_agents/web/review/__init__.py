"""A page that steps through a record with an agent's opinion of every decision."""

from collections.abc import Callable, Sequence

import jinja2

from hearts_agents.loading import AgentLike
from hearts_agents.search.advice import DEFAULT_ADVISER
from hearts_agents.web.review.analysis import analyse
from hearts_env.records import Record

__all__ = ["review_page"]


def review_page(
    record: Record,
    agent: AgentLike | None = None,
    samples: int | None = None,
    *,
    names: Sequence[str] | None = None,
    seat: int | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> str:
    """One self-contained HTML page. `agent` and `samples` are as in `advise`. It opens on the mistakes of `seat`."""
    review = analyse(record, DEFAULT_ADVISER if agent is None else agent, samples, names, on_progress)
    templates = jinja2.Environment(loader=jinja2.PackageLoader("hearts_agents.web", "."), autoescape=True)
    return templates.get_template("review/page.html").render(review=review | {"seat": seat})
