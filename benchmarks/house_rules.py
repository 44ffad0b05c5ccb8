"""Which of the champion's networks plays best under each changed rule: their margins against the standard one.

python benchmarks/house_rules.py [RULES...]
"""

import warnings

import click

from hearts_agents import evaluate
from hearts_agents.loading import CHAMPION

CHANGES = (
    "points_on_first_trick=true",
    "must_break_hearts=false",
    "queen_breaks_hearts=false",
    "queen_leads_unbroken=false",
    "hearts_instead_of_queen=true",
    "open_with_any_club=true",
    "jack_bonus=true",
    "no_trick_bonus=true",
    "moon=subtract",
    "moon=off",
    "pass_cycle=hold",
)
NETWORKS = "classic", "omnibus"


@click.command(help=__doc__)
@click.argument("rules", nargs=-1)
@click.option("--deals", default=6000, show_default=True)
@click.option("--seed", default=2401, show_default=True)
@click.option("--workers", type=int)
def main(rules: tuple[str, ...], deals: int, seed: int, workers: int | None) -> None:
    warnings.filterwarnings("ignore", "This network was trained for")
    folder = CHAMPION / "networks"
    click.echo(f"| rules | {' | '.join(NETWORKS)} |\n|---|{'---|' * len(NETWORKS)}")
    for played in rules or [*(f"standard:{change}" for change in CHANGES), "strict"]:
        cells = []
        for network in NETWORKS:
            pair = folder / network, folder / "standard"
            (result,) = evaluate(*pair, deals=deals, rules=played, seed=seed, workers=workers).results
            cells.append(f"{result.margin:+.2f} ± {result.margin_ci[1] - result.margin:.2f}")
        click.echo(f"| `{played}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
