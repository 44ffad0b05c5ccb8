"""`hearts play`, `export` and `bench`."""

from pathlib import Path

import click

from hearts_train.cli.options import AGENT, FILE, FOLDER, force_option, json_option, print_json
from hearts_train.cli.outputs import DATA, check_outputs


@click.command()
@click.argument("agents", nargs=-1, type=AGENT)
@click.option("--port", type=click.IntRange(0, 65535), help="0 takes any free port.  [default: 8326, if it is free]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--data", type=FOLDER, envvar="HEARTS_DATA", help="Where games are kept.  [default: your data folder]")
def play_command(agents: tuple[str, ...], port: int | None, no_browser: bool, data: Path | None) -> None:
    """Play against the agents in your browser. AGENTS, such as checkpoints, join the choice of opponents."""
    import webbrowser

    from hearts_agents.web.play.server import table_server

    with table_server(agents, port, data) as server:
        address = f"http://127.0.0.1:{server.port}/"
        click.echo(f"The table is at {address} (Ctrl-C stops it; your game is saved).")
        if not no_browser:
            webbrowser.open(address)
        server.serve_forever()


@click.command()
@click.argument("agent", type=AGENT)
@click.option("--out", default="policy.onnx", type=FILE, help="The model to write.")
@click.option(
    "--rules", help="For an agent with several networks: export the one for these rules.  [default: standard]"
)
@force_option
def export_command(agent: str, out: Path, rules: str | None, force: bool) -> None:
    """Write a checkpoint's policy as ONNX, checked with onnxruntime."""
    from hearts_agents.neural.export import export_onnx, exportable
    from hearts_env.rules import as_rules

    check_outputs((out, DATA), force=force)
    network = exportable(agent, as_rules(rules) if rules else None)
    difference = export_onnx(network, out)
    click.echo(f"Wrote {out}. In onnxruntime its logits are within {difference:.1e} of the network's.")
    click.echo(f'Feed it from an env with observation="{network.policy.spec.observation}".')


@click.command()
@click.option("--seconds", default=1.0, help="How long to time each figure.")
@json_option
def bench_command(seconds: float, as_json: bool) -> None:
    """Measure the speed of the envs, the agents and training on this machine."""
    from hearts_env.errors import real_number
    from hearts_train.bench import own_figures

    real_number("--seconds", seconds, 0.001, 3600)
    if as_json:
        print_json({figure.name: {"value": figure.value, "unit": figure.unit} for figure in own_figures(seconds)})
        return
    for figure in own_figures(seconds):
        click.echo(figure)
