"""`hearts export` and `bench`."""

from pathlib import Path

import click

from hearts_train.cli.options import AGENT, FILE, force_option, json_option, print_json
from hearts_train.cli.outputs import DATA, check_outputs


@click.command()
@click.argument("agent", type=AGENT)
@click.option("--out", default="policy.onnx", type=FILE, help="The model to write.")
@click.option(
    "--rules", help="For an agent with several networks: export the one for these rules.  [default: standard]"
)
@force_option
def export_command(agent: str, out: Path, rules: str | None, force: bool) -> None:
    """Write a checkpoint's policy as ONNX, checked with onnxruntime."""
    from hearts_agents.export import export_onnx, exportable
    from hearts_env.rules import as_rules

    check_outputs((out, DATA), force=force)
    network = exportable(agent, as_rules(rules) if rules else None)
    difference = export_onnx(network, out)
    click.echo(f"Wrote {out}. In onnxruntime its logits are within {difference:.1e} of the network's.")
    click.echo(f'Feed it from an env with observation="{network.policy.spec.observation}".')
    if network.policy.writer.reads_plays:
        click.echo('It also takes the input tokens, which is the observation "tokens" of the same seat.')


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
