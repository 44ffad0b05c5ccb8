"""A page that steps through a record with an agent's opinion of every decision."""

import jinja2

from hearts_agents.loading import AgentLike
from hearts_agents.web.review.analysis import analyse
from hearts_env.records import Record

__all__ = ["review_page"]


def review_page(record: Record, agent: AgentLike = "champion", samples: int = 300) -> str:
    """One self-contained HTML page. `samples` play-outs stand behind each card's expected points."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader("hearts_agents.web", "."), autoescape=True)
    return templates.get_template("review/page.html").render(review=analyse(record, agent, samples))
