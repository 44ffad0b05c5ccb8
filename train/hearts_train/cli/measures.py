"""`hearts diagnose` and `hearts rate`."""

from pathlib import Path
from typing import Any

import click

from hearts_train.cli.options import (
    AGENT,
    FILE,
    concurrency_option,
    force_option,
    journal_option,
    json_option,
    measuring,
    on_illegal_option,
    print_json,
    rules_option,
    seed_option,
    skip_forced_option,
    workers_option,
)
from hearts_train.cli.outputs import DIAGNOSIS_PAGE, DIAGNOSIS_PLOT, check_outputs


@click.command()
@click.argument("agent", type=AGENT)
@click.option("--vs", type=AGENT, help="The reference, which holds the other seats.  [default: champion]")
@click.option("--deals", type=int, help="Deals, each played in every seat; with --precision, the most.")
@click.option("--precision", type=float, help="Play until each kind of decision is ± this.  [default: 0.1]")
@rules_option
@seed_option
@click.option("--history/--no-history", default=True, help="For a run, also diagnose its earlier checkpoints.")
@skip_forced_option
@on_illegal_option
@concurrency_option
@journal_option
@workers_option
@json_option
@click.option("--html", "html_file", type=FILE, help="Also write a page with plots and the costliest positions.")
@click.option("--plot", "plot_file", type=FILE, help="Where to draw the parts.  [default: diagnosis.png in the run]")
@force_option
def diagnose_command(
    agent: str,
    vs: str | None,
    as_json: bool,
    html_file: Path | None,
    plot_file: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """Say where AGENT loses points to a reference.

    The gap is split by kind of decision (passing, leading, following, discarding), and again by situation.
    """
    from hearts_agents.arena.entrants import run_named
    from hearts_agents.measures.diagnosis import DEFAULT_REFERENCE, diagnose
    from hearts_train.cli.printing import print_diagnosis

    if not plot_file and options["history"] and (run := run_named(agent)):
        plot_file = run / "diagnosis.png"
    outputs = (html_file, DIAGNOSIS_PAGE), (plot_file, DIAGNOSIS_PLOT)
    check_outputs(*outputs, force=force, inputs=filter(None, [options["journal"]]))
    with measuring(agent) as show:
        known = options["deals"] and not options["precision"]

        def show_deals(name: str, done: int) -> None:
            show(done / options["deals"] if known else None, f"{done:,} deals of {name}")

        diagnosis = diagnose(agent, DEFAULT_REFERENCE if vs is None else vs, on_progress=show_deals, **options)
        if plot_file:
            diagnosis.write_plot(plot_file)
        if html_file:
            show(None, "reviewing the costliest positions")
            diagnosis.write_html(html_file)
    if as_json:
        print_json(diagnosis.to_dict())
    else:
        print_diagnosis(diagnosis)
    if plot_file:
        click.echo(f"The plot is in {plot_file}.", err=True)


@click.command()
@click.argument("agent", type=AGENT)
@click.option("--positions", type=int, help="Ask about only this many, drawn by their stakes.  [default: all 2,000]")
@click.option("--compare", type=AGENT, help="Rate a second agent on the same positions.  [default: champion-v3]")
@click.option("--part", default="test", type=click.Choice(["test", "train"]), help="Tune on train, and report test.")
@click.option("--set", "version", default="v1", help="The version of the positions.")
@click.option("--seed", default=0, type=click.IntRange(0), help="Fixes the agent's chance, not the positions.")
@on_illegal_option
@concurrency_option
@journal_option
@json_option
def rate_command(agent: str, as_json: bool, **options: Any) -> None:
    """Rate AGENT by one card in each of a fixed set of positions.

    It needs far fewer calls than a match, so it suits slow and costly agents.
    """
    from hearts_agents.measures.rating import rate
    from hearts_train.cli.printing import print_rating

    with measuring(agent) as show:
        rating = rate(agent, on_progress=show, **options)
    if as_json:
        print_json(rating.to_dict())
    else:
        print_rating(rating)
