"""`hearts eval` and `hearts ladder`."""

import contextlib
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from hearts_train.cli.options import (
    AGENT,
    FILE,
    concurrency_option,
    episode_option,
    force_option,
    journal_option,
    json_option,
    measuring,
    on_illegal_option,
    print_json,
    rules_option,
    seed_option,
    skip_forced_option,
    taking_many,
    workers_option,
)
from hearts_train.cli.outputs import DATA, EVALUATION_CSV, EVALUATION_PAGE, LADDER_PLOT, check_outputs, keeping_records

_SUITE_OPTIONS = ("workers", "skip_forced", "on_illegal", "concurrency", "journal")  # they leave the protocol as it is


@click.command(cls=taking_many("--vs"))
@click.argument("agent", type=AGENT)
@click.option(
    "--vs", multiple=True, type=AGENT, metavar="AGENT...", help="Opponents.  [default: random duck heuristic expert]"
)
@click.option("--deals", type=int, help="Deals per opponent: 1,000 by default. With --precision, an optional limit.")
@click.option("--lineup", help="2v2, 1v3, 3v1 or all; with other player counts 1v2, 2v3 and so on.  [default: 2v2]")
@episode_option
@rules_option
@seed_option
@click.option("--precision", type=float, help="Play until the 95% interval is the margin ± this.")
@click.option("--compare", type=AGENT, help="Play a second agent on the same deals, and show the difference.")
@click.option("--suite", help="Play a named protocol instead, and print a table for a paper: v1 or v1-small.")
@click.option("--format", "form", type=click.Choice(["markdown", "latex"]), help="Of that table.  [default: markdown]")
@skip_forced_option
@on_illegal_option
@concurrency_option
@journal_option
@workers_option
@json_option
@click.option("--csv", "csv_file", type=FILE, help="Also write the figures as CSV.")
@click.option("--html", "html_file", type=FILE, help="Also write a self-contained report with plots.")
@click.option("--record", "record_file", type=FILE, help="Also save every hand or game played, as JSON Lines.")
@force_option
def eval_command(
    agent: str,
    vs: tuple[str, ...],
    suite: str | None,
    form: str | None,
    as_json: bool,
    csv_file: Path | None,
    html_file: Path | None,
    record_file: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """Measure AGENT against opponents on duplicate deals.

    An agent is a built-in (random, duck, heuristic, expert, shooter, search, champion, champion+search), a checkpoint
    or run folder, an .onnx file, module:factory, "program:command=..." or chat:url=...,model=NAME. Options follow a
    colon: search:samples=200,noise=0.1.
    """
    from hearts_agents.arena.evaluation import DEFAULT_DEALS, DEFAULT_OPPONENTS, evaluate
    from hearts_env.records import Record
    from hearts_train.cli.printing import print_evaluation

    if form and (suite is None or as_json):
        raise click.UsageError("--format is for the table of --suite, so it needs --suite, and no --json.")
    if suite is not None:
        _play_suite(agent, suite, "json" if as_json else form, {name: options[name] for name in _SUITE_OPTIONS})
        return
    outputs = (csv_file, EVALUATION_CSV), (html_file, EVALUATION_PAGE), (record_file, DATA)
    check_outputs(*outputs, force=force, inputs=filter(None, [options["journal"]]))
    with measuring(agent) as show, contextlib.ExitStack() as stack:
        if record_file:
            write = stack.enter_context(keeping_records(record_file))
            options["on_episode"] = lambda names, hands: write(Record.of(hands, names, options["episode"]))

        def show_deals(opponent: str, done: int) -> None:
            share = None if options["precision"] else done / (options["deals"] or DEFAULT_DEALS)
            show(share, f"{done:,} deals against {opponent}")

        evaluation = evaluate(agent, vs or DEFAULT_OPPONENTS, on_progress=show_deals, **options)
    if csv_file:
        evaluation.write_csv(csv_file)
    if html_file:
        evaluation.write_html(html_file)
    if as_json:
        print_json(evaluation.to_dict())
    else:
        print_evaluation(evaluation, details=True)


def _play_suite(agent: str, suite: str, form: str | None, options: dict[str, Any]) -> None:
    from hearts_agents.measures.suites import evaluate_suite

    context, allowed = click.get_current_context(), ("agent", "suite", "form", "as_json", *_SUITE_OPTIONS)
    for option in context.command.params:
        if option.name not in allowed and context.get_parameter_source(str(option.name)) != ParameterSource.DEFAULT:
            raise click.UsageError(
                f"{option.opts[0]} does not go with --suite, which fixes what is played and gives a table or --json."
            )
    with measuring(agent) as show:
        result = evaluate_suite(agent, suite, on_progress=show, **options)
    if form == "json":
        print_json(result.to_dict())
    else:
        click.echo(result.to_latex() if form == "latex" else result.to_markdown())


@click.command()
@click.argument("agents", nargs=-1, type=AGENT)
@click.option("--bots/--no-bots", default=True, help="Add random, duck, heuristic, shooter and expert.")
@click.option("--deals", default=300, help="Deals per pairing.")
@click.option("--lineup", help="As in `hearts eval`.  [default: 2v2]")
@rules_option
@seed_option
@workers_option
@json_option
@click.option("--plot", "plot_file", type=FILE, help="Where to draw the ratings.  [default: ladder.png in the run]")
@force_option
def ladder_command(agents: tuple[str, ...], as_json: bool, plot_file: Path | None, force: bool, **options: Any) -> None:
    """Play a round robin between AGENTS and the bots. A run folder enters all its checkpoints."""
    from hearts_agents.arena.entrants import run_named
    from hearts_agents.arena.round_robin import ladder
    from hearts_train.cli.printing import print_ladder

    plot_file = plot_file or next((run / "ladder.png" for run in map(run_named, agents) if run), None)
    check_outputs((plot_file, LADDER_PLOT), force=force)
    with measuring("Round robin") as show:
        result = ladder(agents, on_progress=show, **options)
    if plot_file:
        result.write_plot(plot_file)
    if as_json:
        print_json(result.to_dict())
    else:
        print_ladder(result)
    if plot_file:
        click.echo(f"The plot is in {plot_file}.", err=True)
