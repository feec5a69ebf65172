"""`gate try` and `gate learn`."""

from typing import Any

import click

from advice_ledger.cli.commands.gate.options import (
    chosen_settings,
    graph_options,
    settings_options,
    take_graph,
)
from advice_ledger.cli.commands.gate.views import show_learned, show_trial, warn_of
from advice_ledger.cli.options import json_option
from advice_ledger.cli.output import print_json, say, warn
from advice_ledger.cli.session import open_ledger
from advice_ledger.text import show


def _split_pairs(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    for value in values:
        if "=" not in value:
            raise click.BadParameter(f"{show(value)} must look like block=fraud")
    return dict(value.split("=", 1) for value in values)


@click.command("try")
@click.argument("policy")
@graph_options
@click.option("--proposals", metavar="FILE", help="A model's events, in the columns id, event and score.")
@click.option(
    "--implies",
    multiple=True,
    metavar="ACTION=LABEL",
    callback=_split_pairs,
    help="The label that makes an action right (its own name).",
)
@settings_options
@click.option("--write-history", "history_file", metavar="FILE", help="Write a new file for `gate learn`.")
@json_option
def try_policy(
    policy: str, proposals: str | None, history_file: str | None, as_json: bool, **flags: Any
) -> None:
    """See how often a policy would act, and be wrong.

    It needs no ledger and saves nothing. POLICY is text or a file. Without --proposals, each case's
    proposal is the commonest label among its related cases.

    \b
    Example:
      advice-ledger gate try fraud.policy --nodes accounts.csv --link-by device \\
        --implies block=fraud --implies approve=honest
    """
    from advice_ledger.files.gate_graphs import read_proposals
    from advice_ledger.files.gate_inputs import read_policy, write_history
    from advice_ledger.gate import try_gate
    from advice_ledger.gate.gate import build_gate

    graph, options = take_graph(flags), {name: flags.pop(name) for name in ("implies", "density_cutoff")}
    gate = build_gate(read_policy(policy), chosen_settings(flags))
    warn_of(gate.faults)
    trial = try_gate(
        gate,
        graph,
        proposals=None if proposals is None else read_proposals(proposals, warn, graph),
        **options,
    )
    if history_file is not None:
        write_history(history_file, trial.history)
    (print_json if as_json else show_trial)(trial)


@click.command()
@click.argument("name", required=False)
@click.option(
    "--max-risk", type=float, required=True, metavar="X", help="The share of acts that may be wrong."
)
@click.option(
    "--history", "history_file", metavar="FILE", help="Past cases; else the policy's audited rulings."
)
@click.option("--since", metavar="INSTANT", help="Only the rulings from this instant on.")
@click.option("--seed", type=int, default=0, show_default=True, help="Decides how the history is split.")
@click.option("--dry-run", is_flag=True, help="Do not put the settings in force.")
@json_option
def learn(
    name: str | None,
    max_risk: float,
    history_file: str | None,
    since: str | None,
    seed: int,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Learn the settings that act most within a risk.

    They go into force for the policy NAME, even if they hold everything. Without a NAME, no ledger is used.

    \b
    Example:
      advice-ledger gate learn fraud --max-risk 0.05
      advice-ledger gate learn --history past.csv --max-risk 0.02 --json
    """
    from advice_ledger.files.gate_inputs import read_history
    from advice_ledger.gate import learn_settings

    if history_file is not None and since is not None:
        raise click.UsageError("Give --history or --since, not both.")
    history = None if history_file is None else read_history(history_file, warn)
    if name is not None:
        learned = open_ledger().gate.learn(
            name, max_risk, history=history, since=since, seed=seed, save=not dry_run
        )
    elif history is not None:
        learned = learn_settings(history, max_risk, seed)
    else:
        raise click.UsageError("Give a policy's NAME, --history or both.")
    (print_json if as_json else show_learned)(learned)
    if not as_json:
        say("Nothing was saved." if name is None or dry_run else f"They are now in force for {show(name)}.")


COMMANDS = (try_policy, learn)
