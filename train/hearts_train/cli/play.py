"""`hearts play`."""

from pathlib import Path

import click

from hearts_train.cli.options import AGENT, FOLDER, RULES_HELP


@click.command()
@click.argument("agents", nargs=-1, type=AGENT)
@click.option("--rules", help=f"Open at a table with these rules: {RULES_HELP}  [default: your last table]")
@click.option("--port", type=click.IntRange(0, 65535), help="0 takes any free port.  [default: 8326, if it is free]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--data", type=FOLDER, envvar="HEARTS_DATA", help="Where games are kept.  [default: your data folder]")
def play_command(
    agents: tuple[str, ...], rules: str | None, port: int | None, no_browser: bool, data: Path | None
) -> None:
    """Play against the agents in your browser. AGENTS, such as checkpoints, join the choice of opponents.

    A game that you leave for another table is kept, under "Your games" in the menu.
    """
    import webbrowser

    from hearts_agents.web.play.server import table_server

    with table_server(agents, port, data, rules) as server:
        address = f"http://127.0.0.1:{server.port}/"
        click.echo(f"The table is at {address} (Ctrl-C stops it; your game is saved).")
        if not no_browser:
            webbrowser.open(address)
        server.serve_forever()
