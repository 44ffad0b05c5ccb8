"""`hearts record`, `replay`, `convert` and `review`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hearts_train.cli.options import AGENT, FILE, force_option, progress_bar, rules_option, seed_option, taking_many
from hearts_train.cli.outputs import DATA, REVIEW_PAGE, check_outputs, keeping_records

if TYPE_CHECKING:
    from hearts_env.records import Record

_HOW_MANY = click.IntRange(1, 10**9)
_history_rules = click.option("--rules", default="standard", help="For OpenSpiel histories whose rules FILE omits.")


def _read(file: Path, rules: str, number: int | None = None) -> Iterator["Record"]:
    """All records of the file, or the one at `number`. An empty result is an error."""
    from hearts_env.records import read_records

    found = 0
    for found, record in enumerate(read_records(file, rules), 1):
        if number in (None, found):
            yield record
        if number == found:
            return
    if found < (number or 1):
        raise click.ClickException(
            f"{file} has {found} records" + (f", so there is no record {number}." if found else ".")
        )


@click.command(cls=taking_many("--vs"))
@click.argument("agent", type=AGENT)
@click.option(
    "--vs", multiple=True, type=AGENT, metavar="AGENT...", help="One opponent, or one per other seat.  [default: AGENT]"
)
@click.option("--hands", type=_HOW_MANY, help="How many single hands to play.  [default: 100]")
@click.option("--games", type=_HOW_MANY, help="How many whole games to play instead.")
@click.option("--out", required=True, type=FILE, help="The JSON Lines file to write.")
@rules_option
@seed_option
@force_option
def record_command(
    agent: str, vs: tuple[str, ...], hands: int | None, games: int | None, out: Path, rules: str, seed: int, force: bool
) -> None:
    """Play with AGENT in seat 0, and save the records."""
    from hearts_agents.arena.recording import play_records
    from hearts_env.rules import as_rules

    if hands and games:
        raise click.UsageError("Give --hands or --games, not both.")
    check_outputs((out, DATA), force=force)
    opponents = vs if len(vs) > 1 else (vs or (agent,)) * (as_rules(rules).players - 1)
    total, episode = games or hands or 100, "game" if games else "hand"
    with progress_bar() as progress, keeping_records(out) as write:
        task = progress.add_task("Recording", total=total, note="")
        for record in play_records([agent, *opponents], total, episode, rules, seed):
            write(record)
            progress.advance(task)
    click.echo(f"Wrote {total:,} {episode} records to {out}.")


@click.command()
@click.argument("file", type=FILE)
@click.option("--record", "number", type=click.IntRange(1), help="Only this record, counting from 1.")
@_history_rules
def replay_command(file: Path, number: int | None, rules: str) -> None:
    """Check the records or OpenSpiel histories in FILE, and print them trick by trick."""
    from hearts_env.records.transcript import transcript

    for record in _read(file, rules, number):
        click.echo("\n".join(transcript(record)) + "\n")


@click.command()
@click.argument("file", type=FILE)
@click.argument("out")
@click.option("--observation", default="compact", help="For .npz and Minari: compact, history, cards, clues or tokens.")
@click.option("--reward", help="For .npz and Minari.  [default: penalty for hands, win for games]")
@click.option("--hidden", is_flag=True, help="Add the hidden hands to a .npz, as targets.")
@click.option("--minari", is_flag=True, help="OUT is the id of a new Minari dataset, such as hearts/expert-v0.")
@click.option("--seat", "seats", multiple=True, type=int, help="For Minari: whose episodes; repeatable.  [default: 0]")
@click.option("--player", help="For Minari: the episodes of the player with this name, in any seat.")
@click.option("--flat", is_flag=True, help="For Minari: observations without the mask, which stays in the infos.")
@_history_rules
@force_option
def convert_command(
    file: Path,
    out: str,
    observation: str,
    reward: str | None,
    hidden: bool,
    minari: bool,
    seats: tuple[int, ...],
    player: str | None,
    flat: bool,
    rules: str,
    force: bool,
) -> None:
    """Convert FILE to records (.jsonl), OpenSpiel histories (.txt), arrays (.npz) or a Minari dataset."""
    if not minari:
        if seats or flat or player is not None:
            raise click.UsageError("--seat, --player and --flat are for a Minari dataset: add --minari.")
        _convert_to_file(file, Path(out), observation, reward, hidden, rules, force)
        click.echo(f"Wrote {out}.")
        return
    from hearts_agents.gym.minari import save_minari

    if hidden:
        raise click.UsageError("--hidden is for a .npz. A Minari dataset holds only what the seat saw.")
    dataset = save_minari(out, _read(file, rules), observation, reward, seats=seats or None, player=player, flat=flat)
    click.echo(f"Wrote {dataset.total_episodes:,} episodes to {Path(dataset.spec.data_path).parent}.")
    click.echo(f'Open them with minari.load_dataset("{out}").')


def _convert_to_file(
    file: Path, out: Path, observation: str, reward: str | None, hidden: bool, rules: str, force: bool
) -> None:
    from hearts_env.errors import one_of
    from hearts_env.files import atomically
    from hearts_env.records.arrays import save_arrays
    from hearts_env.records.streams import record_lines

    suffix = one_of("file ending", out.suffix.lower(), (".jsonl", ".txt", ".npz"))
    check_outputs((out, DATA), force=force, inputs=[file])
    if suffix == ".npz":
        save_arrays(out, _read(file, rules), observation, reward, hidden)
    else:
        form = "jsonl" if suffix == ".jsonl" else "openspiel"
        with atomically(out) as partial, partial.open("w", encoding="utf-8", newline="\n") as text:
            text.writelines(record_lines(record, form) for record in _read(file, rules))


@click.command()
@click.argument("file", type=FILE)
@click.option("--agent", type=AGENT, help="The reviewer.  [default: champion]")
@click.option("--record", "number", default=1, type=click.IntRange(1), help="Which record, counting from 1.")
@click.option("--out", type=FILE, help="The page to write.  [default: FILE, ending in .review.html]")
@click.option("--samples", type=int, help="Deals in which each choice is played out.  [default: 200]")
@_history_rules
@force_option
def review_command(
    file: Path, agent: str | None, number: int, out: Path | None, samples: int | None, rules: str, force: bool
) -> None:
    """Write a page that steps through a record, with an agent's opinion of every decision."""
    from hearts_agents.web.review import review_page
    from hearts_env.files import write_atomically

    out = out or file.with_suffix(".review.html")
    check_outputs((out, REVIEW_PAGE), force=force, inputs=[file])
    (record,) = _read(file, rules, number)
    with progress_bar() as progress:
        task = progress.add_task("Reviewing", total=1.0, note="")
        page = review_page(record, agent, samples, on_progress=lambda done: progress.update(task, completed=done))
    write_atomically(out, page)
    click.echo(f"Wrote {out}. Open it in a browser.")
