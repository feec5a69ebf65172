"""The commands of a threshold policy: `gate save-threshold`, `gate certify` and `gate propose`."""

import json
import shlex
from typing import Any

import click

from advice_ledger.analysis.breakdown import metadata_key
from advice_ledger.cli.gate.policies import limit_options, logged_options, report, terms_options
from advice_ledger.cli.gate.rulings import key_option, metadata_option
from advice_ledger.cli.gate.views import show_learned, show_ruling
from advice_ledger.cli.options import json_option, open_ledger
from advice_ledger.cli.output import print_json, say


@click.command("save-threshold")
@click.argument("name")
@terms_options
@json_option
def save_threshold(name: str, as_json: bool, **terms: Any) -> None:
    """Save a policy that acts on confidence alone.

    It holds everything until `gate certify` finds a threshold. By default a reviewer's call is the truth.

    \b
    Example:
      advice-ledger gate save-threshold judge
      advice-ledger gate save-threshold loans --truth outcome --settle-days 30
    """
    report(open_ledger().gate.save_threshold(name, **terms), as_json)


@click.command()
@click.argument("name")
@limit_options
@click.option("--source", metavar="NAME", help="The model whose calls were imported.")
@terms_options
@logged_options
@json_option
def certify(name: str, as_json: bool, **flags: Any) -> None:
    """Certify a threshold from a model's labelled pairs.

    It saves the policy NAME if that is new. Run it again as labels come in, or after a break. The pairs must be
    all of the model's calls, or a random sample.

    \b
    Example:
      advice-ledger gate certify judge --source model-v1 --max-risk 0.15
      advice-ledger gate certify posts --source v1 --max-risk allow=0.05 --max-missed block=0.2
    """
    learned = open_ledger().gate.certify(name, **flags)
    (print_json if as_json else show_learned)(learned)
    if learned.certified and not as_json:
        segment = flags["by"] and json.dumps({metadata_key(flags["by"]): "SEGMENT"}, ensure_ascii=False)
        case = f" --metadata {shlex.quote(segment)}" if segment else ""
        say(
            f"It is in force. Ask it with: advice-ledger gate propose {shlex.quote(name)} CASE ACTION "
            f"--source {shlex.quote(flags['source'])} --confidence X{case}"
        )


@click.command()
@click.argument("name")
@click.argument("entity_id", metavar="CASE")
@click.argument("action")
@click.option("--confidence", type=float, metavar="X", help="How sure the model is, from 0 to 1.")
@click.option("--source", metavar="NAME", help="The model's name and version.")
@metadata_option
@key_option
@json_option
def propose(name: str, as_json: bool, **request: Any) -> None:
    """Rule on a model's call: act or hold.

    Either ruling exits with 0; read `outcome` from --json.

    \b
    Example:
      advice-ledger gate propose judge case-17 approve --confidence 0.93 --source model-v1
    """
    (print_json if as_json else show_ruling)(open_ledger().gate.propose(name, **request))
