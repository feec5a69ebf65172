"""`webhook`: who hears of a verdict change."""

import sys

import click

from advice_ledger.cli.options import json_option
from advice_ledger.cli.output import print_json, print_table, say, warn
from advice_ledger.cli.session import open_ledger
from advice_ledger.text import plural, show


@click.group()
def webhook() -> None:
    """Send verdict changes to other systems.

    \b
    Example:
      advice-ledger webhook add alerts https://example.com/hook
    """


@webhook.command()
@click.argument("name")
@click.argument("url")
@json_option
def add(name: str, url: str, as_json: bool) -> None:
    """Queue every later verdict change for URL, and print the secret that signs them.

    \b
    Example:
      SECRET=$(advice-ledger webhook add alerts https://example.com/hook)
    """
    added = open_ledger().add_webhook(name, url)
    if as_json:
        print_json(added)
    else:
        say(
            f"Added the webhook {show(name)}. Give its receiver this secret; it is not shown again.", err=True
        )
        click.echo(added.secret)


@webhook.command("list")
@json_option
def list_webhooks(as_json: bool) -> None:
    """List the webhooks, and the messages that wait for each.

    \b
    Example:
      advice-ledger webhook list
    """
    found = open_ledger().webhooks()
    if as_json:
        print_json(found)
    elif found:
        rows = ((each.name, each.url, f"{each.pending:,}", each.last_error) for each in found)
        print_table(["Name", "URL", "Pending", "Last error"], rows, right=["Pending"])
    else:
        say("There are no webhooks. Add one with: advice-ledger webhook add NAME URL")


@webhook.command()
@click.argument("name")
@json_option
def remove(name: str, as_json: bool) -> None:
    """Remove a webhook, and drop the messages that wait for it.

    \b
    Example:
      advice-ledger webhook remove alerts
    """
    dropped = open_ledger().remove_webhook(name)
    if as_json:
        print_json({"dropped": dropped})
    else:
        say(f"Removed the webhook {show(name)}, and {plural(dropped, 'unsent message')}.")


@webhook.command()
@json_option
def deliver(as_json: bool) -> None:
    """Send the messages that are due, where no server is running to do so.

    The exit status is 1 if a receiver did not accept one.

    \b
    Example:
      advice-ledger regrade && advice-ledger webhook deliver
    """
    result = open_ledger().deliver_webhooks()
    if as_json:
        print_json(result)
    else:
        say(f"Delivered {plural(result.delivered, 'message')}.")
    for name, error in result.errors.items():
        warn(f"the webhook {show(name)} will be tried again: {error}")
    if result.errors:
        sys.exit(1)


COMMANDS = (webhook,)
