"""The figures of docs/diagnosis.md, docs/rating.md and docs/reporting.md.

python benchmarks/measures.py diagnose [AGENT...]    # the time until every part is ± 0.1
python benchmarks/measures.py rate [AGENT...]        # `rate` beside matches; AGENTs join the usual ones
python benchmarks/measures.py v1 [AGENT...]          # a suite's table; also v1-small
"""

import argparse
import math
import time

import numpy as np
from scipy.stats import spearmanr

import hearts_agents
from hearts_agents.arena.statistics import Interval

BOTS = ("random", "duck", "heuristic", "shooter", "expert-v1")
NETWORKS = ("champion-v1", "champion-v2", "champion-v3")
VARIANTS = (
    "heuristic:noise=0.3",
    "expert-v1:noise=0.1",
    "expert-v1:noise=0.4",
    "champion-v3:noise=0.1",
    "champion-v3:noise=0.3",
    "champion-v3:temperature=2",
    "search:samples=32",
)
RATE_CALLS, MATCH_CALLS = 1500, 15_000
CALLS_A_DEAL = {"2v2": 12 * 15.25, "1v3": 4 * 15.25}  # seat-hands, each of 13 plays and 3 passed cards in 3 deals of 4
MATCHES = (("expert-v1", "2v2", 500), ("champion-v3", "1v3", 1000))
SEED = 920_001


def half(interval: Interval) -> float:
    return (interval[1] - interval[0]) / 2


def time_diagnoses(agents: list[str], workers: int | None) -> None:
    for agent in agents or ["champion-v1", "champion-v3:temperature=2", "expert-v1"]:
        started, worked = time.perf_counter(), time.process_time()
        found = hearts_agents.diagnose(agent, seed=SEED, history=False, workers=workers)
        seconds = f"{time.perf_counter() - started:.0f} s, and {time.process_time() - worked:.0f} s of CPU here"
        cells = [f"{part.gap:+.2f} ± {half(part.gap_ci):.2f}" for part in found.parts]
        print(f"| `{agent}` | {found.gap:+.2f} ± {half(found.gap_ci):.2f} |", " | ".join(cells), "|", end=" ")
        print(f"{found.deals:,} | {seconds} |", flush=True)


def rate_beside_matches(agents: list[str], workers: int | None) -> None:
    names, losses, margins = [*BOTS, *NETWORKS, *VARIANTS, *agents], [], []
    headings = [f"{lineup} against {other} | ± at {MATCH_CALLS:,} calls" for other, lineup, _ in MATCHES]
    print(f"| agent | loss | {' | '.join(headings)} |")
    for name in names:
        rating, cells = hearts_agents.rate(name, RATE_CALLS), []
        losses.append(rating.loss)
        for other, lineup, deals in MATCHES:
            (match,) = hearts_agents.evaluate(
                name, other, deals=deals, lineup=lineup, seed=SEED, workers=workers
            ).results
            scaled = half(match.margin_ci) * math.sqrt(deals * CALLS_A_DEAL[lineup] / MATCH_CALLS)
            cells += [f"{match.margin:+.2f} ± {half(match.margin_ci):.2f}", f"{scaled:.2f}"]
            margins.append(match.margin)
        print(f"| `{name}` | {rating.loss:.2f} ± {half(rating.loss_ci):.2f} | {' | '.join(cells)} |", flush=True)
    loss = np.array(losses)
    for (other, lineup, _), margin in zip(MATCHES, np.reshape(margins, (len(names), -1)).T, strict=True):
        line = np.polyfit(loss, margin, 1)
        misses = margin - np.polyval(line, loss)
        # Among the pairs that the loss puts in the wrong order, the one that the matches set furthest apart.
        wrongly = np.where(loss[:, None] > loss, margin[:, None] - margin, -np.inf)
        better, worse = np.unravel_index(wrongly.argmax(), wrongly.shape)
        print(
            f"{lineup} against {other}: rank correlation {spearmanr(-loss, margin).statistic:.3f}; "
            f"margin = {line[1]:.2f} {line[0]:+.2f} * loss, worst for {names[abs(misses).argmax()]}, by "
            f"{misses[abs(misses).argmax()]:+.2f}; {names[better]} is {wrongly.max():+.2f} ahead of {names[worse]}, "
            "which has the lower loss"
        )


def suite_table(suite: str, agents: list[str], workers: int | None) -> None:
    for number, agent in enumerate(agents or [*BOTS, *NETWORKS]):
        lines = hearts_agents.evaluate_suite(agent, suite, workers=workers).to_markdown().splitlines()
        print(*lines[2 if number else 0 : 3], sep="\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["diagnose", "rate", "v1", "v1-small"])
    parser.add_argument("agents", nargs="*")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    if given.what == "diagnose":
        time_diagnoses(given.agents, given.workers)
    elif given.what == "rate":
        rate_beside_matches(given.agents, given.workers)
    else:
        suite_table(given.what, given.agents, given.workers)
