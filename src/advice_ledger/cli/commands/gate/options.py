"""Options that several gate commands share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from advice_ledger.cli.options import combined
from advice_ledger.cli.output import warn
from advice_ledger.cli.session import given

if TYPE_CHECKING:
    from advice_ledger.gate import CaseGraph

settings_options = combined(
    click.option("--settings", metavar="FILE", help="Settings as JSON, such as `gate learn --json` prints."),
    click.option("--min-strength", type=float, metavar="X", help="The agreement check's bar (1.05)."),
    click.option("--knife-edge-scale", type=float, metavar="X", help="Scales the knife-edge's width (1)."),
    click.option("--alpha", type=float, metavar="X", help="The familiarity check's bar (0.1)."),
    click.option("--min-support", type=float, metavar="X", help="The support check's bar (0.5)."),
    click.option(
        "--require-calibration/--no-require-calibration",
        default=None,
        help="Hold a case whose familiarity cannot be measured.",
    ),
)

graph_options = combined(
    click.option("--nodes", metavar="FILE", help="Cases, in the columns id and label."),
    click.option("--edges", metavar="FILE", help="Their links, in the columns a and b."),
    click.option("--link-by", multiple=True, metavar="COLUMN", help="Or link cases that share a value here."),
    click.option("--label-count", type=int, metavar="N", help="How many labels the domain has (those seen)."),
    click.option(
        "--density-cutoff", type=float, metavar="X", help="The density of a real cluster (the whole graph's)."
    ),
)


def take_graph(flags: dict[str, Any]) -> "CaseGraph":
    """Read the graph that the flags describe, and take them out of `flags`."""
    from advice_ledger.files.gate_graphs import read_graph

    nodes, links = flags.pop("nodes"), {name: flags.pop(name) for name in ("edges", "link_by", "label_count")}
    if nodes is None or (links["edges"] is None) == (not links["link_by"]):
        raise click.UsageError("Give --nodes, with either --edges or --link-by.")
    return read_graph(nodes, warn, **links)


def chosen_settings(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the file's settings, under those of the other flags."""
    from advice_ledger.files.gate_inputs import read_settings

    typed = given(flags)
    return (read_settings(typed.pop("settings")) if "settings" in typed else {}) | typed
