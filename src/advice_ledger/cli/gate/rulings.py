"""`gate decide`, `gate review`, `gate rulings` and `gate explain`."""

from typing import Any

import click

from advice_ledger.cli.gate.policies import graph_options, take_graph
from advice_ledger.cli.gate.views import describe_review, show_ruling, show_rulings
from advice_ledger.cli.options import json_option, open_ledger
from advice_ledger.cli.output import print_json, print_json_list, reply, say
from advice_ledger.files.gate import read_object
from advice_ledger.gate import Evidence

key_option = click.option("--key", "idempotency_key", metavar="KEY", help="Makes the request safe to repeat.")
metadata_option = click.option(
    "--metadata",
    metavar="JSON",
    callback=lambda _, __, given: None if given is None else read_object(given, "metadata"),
    help="The case that a reviewer sees, or a file that holds it.",
)


@click.command()
@click.argument("name")
@click.argument("entity_id", metavar="ENTITY")
@click.argument("event")
@click.option("--evidence", metavar="JSON", help="The evidence, or a file that holds it. Else use --nodes.")
@graph_options
@click.option("--implied-label", metavar="LABEL", help="With --nodes: the label that makes the action right.")
@click.option("--score", type=float, metavar="X", help="With --nodes: how unusual the case is.")
@key_option
@metadata_option
@click.option("--source", metavar="NAME", help="The model that proposes.")
@click.option("--confidence", type=float, metavar="X", help="Its confidence, for calibration.")
@json_option
def decide(name: str, entity_id: str, event: str, evidence: str | None, as_json: bool, **flags: Any) -> None:
    """Rule on an event: act or hold.

    Either ruling exits with 0; read `outcome` from --json.

    \b
    Example:
      advice-ledger gate decide fraud account-7 suspicious --evidence evidence.json --key request-118
    """
    request = {
        option: flags.pop(option) for option in ("idempotency_key", "source", "confidence", "metadata")
    }
    ruling = open_ledger().gate.decide(
        name, entity_id, event, _evidence(evidence, entity_id, flags), **request
    )
    (print_json if as_json else show_ruling)(ruling)


def _evidence(given: str | None, case: str, flags: dict[str, Any]) -> Evidence | dict[str, Any]:
    if given is not None and all(value in (None, ()) for value in flags.values()):
        return read_object(given, "evidence")
    if given is not None or flags["implied_label"] is None:
        raise click.UsageError("Give either --evidence, or --nodes with its links and --implied-label.")
    graph = take_graph(flags)
    return graph.evidence(case, **flags)


@click.command()
@click.argument("ruling_id", metavar="ID")
@click.option("--human-judgment", metavar="ACTION", help="The action that a person chose.")
@click.option("--later-outcome", metavar="ACTION", help="The action that turned out to be right.")
@json_option
def review(ruling_id: str, as_json: bool, **said: str | None) -> None:
    """Record a person's call on a ruling, or its outcome.

    \b
    Example:
      advice-ledger gate review ID --human-judgment approve
      advice-ledger gate review ID --later-outcome block
    """
    if all(value is None for value in said.values()):
        raise click.UsageError("Give --human-judgment, --later-outcome or both.")
    ruling = open_ledger().gate.review(ruling_id, **said)
    reply(as_json, ruling, f"Recorded. {describe_review(ruling)}")


@click.command()
@click.option("--policy", metavar="NAME", help="Only this policy's.")
@click.option("--entity", "entity_id", metavar="ID", help="Only this entity's.")
@click.option("--outcome", type=click.Choice(["act", "hold"]))
@click.option("--audited/--not-audited", default=None, help="Only those drawn for audit, or not drawn.")
@click.option("--after", metavar="ID", help="Start after this ruling.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=50, show_default=True)
@json_option
def rulings(as_json: bool, **filters: Any) -> None:
    """List rulings, newest first.

    \b
    Example:
      advice-ledger gate rulings --policy fraud --outcome hold
    """
    page = open_ledger().gate.rulings(**filters)
    if as_json:
        print_json_list(page)
    elif page:
        show_rulings(page)
    else:
        say("No ruling matches.")
    if len(page) == filters["limit"]:
        say(f"There may be more: add --after {page[-1].id}", err=True)


@click.command()
@click.argument("ruling_id", metavar="ID")
@json_option
def explain(ruling_id: str, as_json: bool) -> None:
    """Explain one ruling, and the certificate that it was made under.

    \b
    Example:
      advice-ledger gate explain ID
    """
    gate = open_ledger().gate
    ruling = gate.ruling(ruling_id)
    issued = (
        each for each in gate.certificates(ruling.policy) if each.certificate.version == ruling.certificate
    )
    if as_json:
        print_json(ruling)
    else:
        show_ruling(ruling, next(issued, None))
