"""`webhook`."""

import sys

import click

from advice_ledger.cli.options import json_option, open_ledger
from advice_ledger.cli.output import print_json, print_table, reply, say, warn
from advice_ledger.events import EventType
from advice_ledger.text import listed, plural, show


@click.group()
def webhook() -> None:
    """Tell people and programs of events, such as a broken certificate.

    \b
    Example:
      advice-ledger webhook add alerts https://example.com/hook
    """


@webhook.command()
@click.argument("name")
@click.argument("url")
@click.option(
    "--event",
    "events",
    type=click.Choice([each.value for each in EventType]),
    multiple=True,
    help="What to send. Repeatable. By default a program gets verdict.changed, and mail or chat all the others.",
)
@json_option
def add(name: str, url: str, events: tuple[str, ...], as_json: bool) -> None:
    """Queue later events for URL.

    A program gets JSON, and this prints the secret that signs it. An address of Slack or Teams, or an Apprise
    URL such as mailtos://, gets a sentence.

    \b
    Example:
      SECRET=$(advice-ledger webhook add alerts https://example.com/hook --event certificate.broken)
      advice-ledger webhook add ops "mailtos://user:password@example.com?to=ops@example.com"
    """
    added = open_ledger().add_webhook(name, url, events=events or None)
    said = f"Added the webhook {show(name)}, for {listed(added.events)}."
    if as_json:
        print_json(added)
    elif added.secret:
        say(f"{said} Give its receiver this secret; it is not shown again.", err=True)
        click.echo(added.secret)
    else:
        say(said, err=True)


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
        rows = (
            (each.name, each.url, ", ".join(each.events), f"{each.pending:,}", each.last_error)
            for each in found
        )
        print_table(["Name", "URL", "Events", "Pending", "Last error"], rows, right=["Pending"])
        for each in found:
            if each.disabled_at:
                warn(
                    f"{show(each.name)} answered 410 Gone, so it gets nothing more; to resume, remove it and add it"
                )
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
    said = f"Removed the webhook {show(name)}, and {plural(dropped, 'unsent message')}."
    reply(as_json, {"dropped": dropped}, said)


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
    reply(as_json, result, f"Delivered {plural(result.delivered, 'message')}.")
    for name, error in result.errors.items():
        warn(f"the webhook {show(name)} did not accept a message: {error}")
    if result.errors:
        sys.exit(1)
