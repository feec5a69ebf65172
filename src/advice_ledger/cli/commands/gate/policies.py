"""`gate save`, `gate set`, `gate show` and `gate reset`."""

from typing import TYPE_CHECKING, Any

import click

from advice_ledger.cli.commands.gate.options import chosen_settings, settings_options
from advice_ledger.cli.commands.gate.views import show_policies, show_policy
from advice_ledger.cli.options import json_option
from advice_ledger.cli.output import print_json, print_json_list, say
from advice_ledger.cli.session import open_ledger
from advice_ledger.text import plural

if TYPE_CHECKING:
    from advice_ledger.ledger.gate import PolicyStatus


@click.command()
@click.argument("name")
@click.argument("policy")
@json_option
def save(name: str, policy: str, as_json: bool) -> None:
    """Put a policy in force under a name.

    POLICY is the policy's text, or a file that holds the text or a chart as JSON.

    \b
    Example:
      advice-ledger gate save fraud "test(suspicious) ; act(block) | test(clean) ; act(approve)"
    """
    from advice_ledger.files.gate_inputs import read_policy

    _report(open_ledger().gate.save_policy(name, read_policy(policy)), as_json)


@click.command("set")
@click.argument("name")
@settings_options
@click.option(
    "--audit-rate", type=float, metavar="X", help="The share audited once settings are learned (0.05)."
)
@click.option("--hold", "hold_reason", metavar="REASON", help="Hold every action from now on.")
@click.option("--release", is_flag=True, help="Undo --hold.")
@json_option
def set_settings(name: str, release: bool, as_json: bool, **flags: Any) -> None:
    """Change a policy's settings by hand.

    Changing a bar gives up the certificate; --audit-rate, --hold and --release keep it.

    \b
    Example:
      advice-ledger gate set fraud --min-support 0.8
    """
    if release and flags["hold_reason"] is not None:
        raise click.UsageError("Give --hold or --release, not both.")
    changes = chosen_settings(flags) | ({"hold_reason": None} if release else {})
    if not changes:
        raise click.UsageError("Give a setting to change.")
    _report(open_ledger().gate.set_settings(name, changes), as_json)


@click.command()
@click.argument("name", required=False)
@json_option
def show(name: str | None, as_json: bool) -> None:
    """Show a policy and its certificate, or list them all.

    \b
    Example:
      advice-ledger gate show fraud
    """
    gate = open_ledger().gate
    if name is not None:
        _report(gate.policy(name), as_json)
    elif as_json:
        print_json_list(gate.policies())
    elif statuses := gate.policies():
        show_policies(statuses)
    else:
        say("There is no policy yet. Save one with: advice-ledger gate save NAME POLICY")


@click.command()
@click.argument("name")
@click.argument("entity_id", metavar="[ENTITY]", required=False)
@click.option("--outdated", is_flag=True, help="Every entity saved under another version of the policy.")
@json_option
def reset(name: str, entity_id: str | None, outdated: bool, as_json: bool) -> None:
    """Send entities back to a policy's start.

    \b
    Example:
      advice-ledger gate reset fraud account-7
      advice-ledger gate reset fraud --outdated
    """
    if outdated == (entity_id is not None):
        raise click.UsageError("Give an ENTITY or --outdated.")
    gate = open_ledger().gate
    count = gate.reset_outdated(name) if entity_id is None else int(gate.reset(name, entity_id))
    if as_json:
        print_json({"reset": count})
    else:
        say(f"Reset {plural(count, 'entity', 'entities')}.")


def _report(status: "PolicyStatus", as_json: bool) -> None:
    (print_json if as_json else show_policy)(status)


COMMANDS = (save, set_settings, show, reset)
