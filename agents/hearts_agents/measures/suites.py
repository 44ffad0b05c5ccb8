"""Named protocols to report in a paper. A released suite never changes."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable
from dataclasses import dataclass

from hearts_agents.arena.duplicate import Match
from hearts_agents.arena.entrants import Side, chosen_on_illegal, entered
from hearts_agents.arena.results import Tally
from hearts_agents.arena.slow.asking import JournalPath, asking
from hearts_agents.arena.workers import play_blocks, worker_count
from hearts_agents.loading import AgentLike
from hearts_agents.measures.figures import SuiteFigures, SuiteMatch
from hearts_agents.measures.tables import suite_latex, suite_markdown
from hearts_env.errors import one_of
from hearts_env.rules import as_rules


@dataclass(frozen=True)
class Suite:
    """Single hands: each lineup against each opponent, all on the same deals."""

    opponents: tuple[str, ...]
    lineups: tuple[str, ...]
    deals: int
    seed: int
    rules: str = "standard"


SUITES = {
    "v1": Suite(("expert-v1", "champion-v3"), ("2v2", "1v3"), deals=1000, seed=910_001),
    "v1-small": Suite(("expert-v1", "champion-v3"), ("1v3",), deals=200, seed=910_001),
}


class SuiteResult(SuiteFigures):
    """What `evaluate_suite` returns."""

    def to_markdown(self) -> str:
        """A table with one row, and its caption."""
        return suite_markdown(self)

    def to_latex(self) -> str:
        """The same as a `table` that needs no package."""
        return suite_latex(self)


def evaluate_suite(
    agent: AgentLike,
    suite: str = "v1",
    *,
    workers: int | None = None,
    on_progress: Callable[[float], None] | None = None,
    skip_forced: bool = False,
    on_illegal: str | None = None,
    concurrency: int = 1,
    journal: JournalPath = None,
) -> SuiteResult:
    """Play the fixed matches of `suite`: "v1", or "v1-small" for a slow agent.

    `on_progress` gets the share that is done. The other arguments are those of `evaluate`.
    """
    plan = SUITES[one_of("suite", suite, SUITES)]
    rules, results = as_rules(plan.rules), list[SuiteMatch]()
    worker_count(workers)
    with contextlib.ExitStack() as stack:
        ours, others = stack.enter_context(entered(agent, rules, plan.seed)), []
        for name in plan.opponents:  # the built-in one, even if the current folder has a run of that name
            built_in = stack.enter_context(entered(f"builtin:{name}", rules, plan.seed))
            others.append(dataclasses.replace(built_in, name=name, version=name))
        task = {"command": "eval", "suite": suite}
        ours, *others = stack.enter_context(asking([ours], concurrency, journal, task, others))
        on_illegal = chosen_on_illegal(on_illegal, [ours])
        pairings = list(itertools.product(others, plan.lineups))
        for other, lineup in pairings:
            match = Match(ours, Side.of(other), rules, lineup, False, plan.seed, False, skip_forced, on_illegal)
            tally = Tally(rules.players)
            for (block,) in play_blocks([match], plan.deals, workers):
                tally.add(block)
                if on_progress:
                    on_progress((len(results) + tally.means["margin"].count / plan.deals) / len(pairings))
            results.append(SuiteMatch(**vars(tally.result(match, 0.0, None)), lineup=lineup))
    return SuiteResult(
        agent=ours.name,
        agent_version=ours.version,
        agent_checksum=ours.checksum,
        seed=plan.seed,
        suite=suite,
        rules=plan.rules,
        results=results,
    )
