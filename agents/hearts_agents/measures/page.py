"""A diagnosis as one self-contained page, with a review of each of its costliest positions inside."""

from collections.abc import Sequence

import jinja2

from hearts_agents.arena.reports.plots import picture_of
from hearts_agents.loading import AgentLike, opened
from hearts_agents.measures.figures import DiagnosisFigures
from hearts_agents.measures.mistakes import Mistake
from hearts_agents.measures.plots import separate_figures
from hearts_agents.measures.tables import diagnosis_finding, diagnosis_sections
from hearts_agents.verdicts import difference
from hearts_agents.web.review import review_page
from hearts_env.cards import card_names


def diagnosis_page(diagnosis: DiagnosisFigures, mistakes: Sequence[Mistake], reviewer: AgentLike) -> str:
    with opened(reviewer, 0) as loaded:
        reviews = [
            (_headline(found), review_page(found.record, loaded, seat=found.seat, move=found.move, seat_only=True))
            for found in mistakes
        ]
    loaders = [jinja2.PackageLoader(package, ".") for package in (__package__, "hearts_agents.arena.reports")]
    templates = jinja2.Environment(loader=jinja2.ChoiceLoader(loaders), autoescape=True)
    return templates.get_template("diagnosis.html").render(
        diagnosis=diagnosis,
        findings=[diagnosis_finding(diagnosis)],
        sections=diagnosis_sections(diagnosis),
        plots={title: picture_of(figure) for title, figure in separate_figures(diagnosis).items()},
        reviews=reviews,
    )


def _headline(mistake: Mistake) -> str:
    wrong, right = map(card_names, difference(mistake.played, mistake.best))
    where = f"trick {mistake.trick}, {mistake.kind}, {mistake.situation}" if mistake.trick else "in the pass"
    return f"{mistake.played.cost:.1f} points: {wrong} instead of {right} ({where})"
