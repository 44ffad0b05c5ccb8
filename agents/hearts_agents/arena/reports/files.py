"""An evaluation as CSV, and as one self-contained HTML page."""

import csv
import io
from typing import Any

from hearts_agents.arena.reports.sections import evaluation_sections, findings
from hearts_agents.arena.results import EvaluationFigures

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _cells(column: str, value: Any) -> dict[str, Any]:
    """Nested figures as flat columns."""
    if isinstance(value, list):
        value = dict(zip(("low", "high"), value, strict=True) if column.endswith("_ci") else enumerate(value, 1))
    if isinstance(value, dict):
        prefix = f"{column}_" if column else ""
        return {name: cell for key, item in value.items() for name, cell in _cells(f"{prefix}{key}", item).items()}
    # A spreadsheet would run a name that starts like a formula.
    return {column: f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value}


def as_csv(evaluation: EvaluationFigures) -> str:
    """One row per opponent."""
    shared = evaluation.to_dict()
    results, timing = shared.pop("results"), shared.pop("ms_per_move")
    added = {key: shared.pop(key) for key in ("agent_version", "provenance", "agent_checksum")}  # no column moves
    rows = []
    for result in results:
        times = {"ms_per_move": timing.get(evaluation.agent), "opponent_ms_per_move": timing[result["opponent"]]}
        last = {key: result.pop(key) for key in ("opponent_version", "illegal_moves")} | added
        last |= {key: result.pop(key) for key in ("usage", "opponent_usage", "comparison_usage")}
        columns = shared | result | times | last
        rows.append(_cells("", {key: value for key, value in columns.items() if value is not None}))
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(column for row in rows for column in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_html(evaluation: EvaluationFigures) -> str:
    import jinja2

    from hearts_agents.arena.reports.plots import evaluation_figures, picture_of  # matplotlib is slow to import

    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    plots = {title: picture_of(figure) for title, figure in evaluation_figures(evaluation).items()}
    return templates.get_template("report.html").render(
        evaluation=evaluation, sections=evaluation_sections(evaluation), plots=plots, findings=findings(evaluation)
    )
