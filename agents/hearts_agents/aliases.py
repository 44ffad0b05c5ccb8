"""Released names and signatures that have changed. They still work, and nothing in this project uses them."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from hearts_agents import agent
from hearts_agents.agent import BatchedAgent, Cards, as_cards
from hearts_env.aliases import MovedModules
from hearts_env.engine import fields
from hearts_env.engine.checks import first_impossible
from hearts_env.engine.hidden import concealed
from hearts_env.engine.state import States, new_state
from hearts_env.errors import HeartsError
from hearts_env.rules import RulesLike, as_rules
from hearts_env.view_batch import ViewBatch

MOVED = {
    "arena.plots": ["arena.reports.plots"],
    "arena.reports": ["arena.reports.files"],
    "arena.results": ["arena.evaluation"],
    "arena.sheets": ["arena.reports.sections"],
    "bots.search": ["search.monte_carlo"],
    "choices": ["hearts_env.engine.choices"],
    "gym.seat_tables": ["gym.single_seat"],
    "neural.agent": ["neural.network"],
    "neural.inputs": ["neural.features"],
    "neural.network": ["neural.architectures", "neural.spec"],
    "neural.search": ["search.network"],
    "review": ["web.review"],
    "review.analysis": ["web.review.analysis"],
    "table": ["web.play"],
    "table.sitting": ["web.play.table_game"],
    **{f"table.{name}": [f"web.play.{name}"] for name in ("display", "preferences", "room", "server", "storage")},
    "agent": ["hearts_env.rows"],
}
RENAMED = {
    "Sheet": "Section",
    "evaluation_sheets": "evaluation_sections",
    "ladder_sheets": "ladder_sections",
    "is_formality": "is_trivial",
    "SeatTables": "SingleSeatGames",
    "Sitting": "TableGame",
}


# A BatchedAgent used to work on the engine's states: `act_batch(tables, rules)`, `_choose(tables, rules)` and
# `_preferences(table, rules)`. Callers and subclasses that still do are translated here, in both directions.


def views_of(tables: Any, rules: RulesLike) -> ViewBatch:
    rules, states = as_rules(rules), np.asarray(tables)
    blank = new_state(rules)
    if states.ndim != 2 or states.shape[1] != len(blank) or states.dtype != np.int64:
        raise HeartsError(
            f"act_batch takes a ViewBatch, or int64 rows of {len(blank)}, not {states.dtype} {states.shape}."
        )
    states = np.ascontiguousarray(states)
    if (row := first_impossible(states, blank, blank.copy())) >= 0:
        raise HeartsError(f"Row {row} is not a position with a card to choose under {rules.describe()} rules.")
    return ViewBatch._around(rules, concealed(states, np.arange(len(states))), fields.turn(states).copy())


def _also_with_tables(act_batch: Callable[..., Cards]) -> Callable[..., Cards]:
    @functools.wraps(act_batch)
    def either(self: BatchedAgent, views: Any, rules: RulesLike | None = None) -> Cards:
        return act_batch(self, views if rules is None or isinstance(views, ViewBatch) else views_of(views, rules))

    return either


def _also_with_views(act_batch: Callable[..., Cards]) -> Callable[..., Cards]:
    @functools.wraps(act_batch)
    def either(self: BatchedAgent, views: Any, rules: RulesLike | None = None) -> Cards:
        if not isinstance(views, ViewBatch):
            return act_batch(self, views, rules)
        cards, rows = np.full(len(views), -1), views.on_turn
        if rows.any():
            cards[rows] = as_cards(act_batch(self, views._states[rows], views.rules), rows.sum(), type(self).__name__)
        return cards

    return either


def _choose_cards(self: Any, views: ViewBatch) -> Cards:
    return self._choose(views._states.copy(), views.rules)


def _shares(self: Any, view: ViewBatch) -> dict[int, float]:
    return self._preferences(view._states[0].copy(), view.rules)


def _inherited(self: BatchedAgent, translator: Callable[..., Any]) -> Callable[..., Any]:
    """The method that `translator` has replaced."""
    methods = (vars(parent).get(translator.__name__) for parent in type(self).__mro__)
    return next(method for method in methods if method not in (None, translator))


def _choose(self: BatchedAgent, views: States, rules: RulesLike) -> Cards:
    return _inherited(self, _choose_cards)(self, views_of(views, rules))


def _preferences(self: BatchedAgent, view: States, rules: RulesLike) -> dict[int, float]:
    return _inherited(self, _shares)(self, views_of(view[None], rules))


def _translate_subclass(cls: Any, /, **options: Any) -> None:
    super(BatchedAgent, cls).__init_subclass__(**options)
    for released, translator in ((_choose, _choose_cards), (_preferences, _shares)):
        if getattr(cls, released.__name__) is not released and translator.__name__ not in vars(cls):
            setattr(cls, translator.__name__, translator)
    if "act_batch" in vars(cls):
        takes_rules = len(inspect.signature(cls.act_batch).parameters) > 2
        cls.act_batch = (_also_with_views if takes_rules else _also_with_tables)(cls.act_batch)


def install() -> None:
    base: Any = BatchedAgent
    for subclass in [base, *base.__subclasses__()]:
        if "act_batch" in vars(subclass):
            subclass.act_batch = _also_with_tables(subclass.act_batch)
    base._choose, base._preferences, base.__init_subclass__ = _choose, _preferences, classmethod(_translate_subclass)
    vars(agent)["table_on_turn"] = lambda view: agent.on_turn(view)._states[0]
    MovedModules("hearts_agents", MOVED, RENAMED).install()
