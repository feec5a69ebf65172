"""`token`: who may use the server."""

import click

from advice_ledger.cli.options import json_option
from advice_ledger.cli.output import print_json, print_table, say
from advice_ledger.cli.session import open_ledger
from advice_ledger.text import show


@click.group()
def token() -> None:
    """Make, list and revoke the server's tokens.

    \b
    Example:
      advice-ledger token create ana --scope write
    """


@token.command()
@click.argument("name")
@click.option("--scope", type=click.Choice(["read", "write"]), default="read", show_default=True)
@json_option
def create(name: str, scope: str, as_json: bool) -> None:
    """Make a token, and print it this once. Its writes are recorded under NAME.

    \b
    Example:
      TOKEN=$(advice-ledger token create nightly-job --scope write)
    """
    made = open_ledger().create_token(name, scope=scope)
    if as_json:
        print_json(made)
    else:
        say(f"Made the {scope} token {show(name)}. Keep it now; it cannot be shown again.", err=True)
        click.echo(made.secret)


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens, revoked ones included.

    \b
    Example:
      advice-ledger token list
    """
    found = open_ledger().tokens()
    if as_json:
        print_json(found)
    elif found:
        print_table(["Name", "Scope", "Created", "Revoked"], ([*each.to_dict().values()] for each in found))
    else:
        say("There are no tokens. Make one with: advice-ledger token create NAME")


@token.command()
@click.argument("name")
@json_option
def revoke(name: str, as_json: bool) -> None:
    """End a token, and every sign-in made with it, at once.

    \b
    Example:
      advice-ledger token revoke nightly-job
    """
    revoked = open_ledger().revoke_token(name)
    if as_json:
        print_json({"revoked": revoked})
    else:
        say(f"Revoked the token {show(name)}." if revoked else f"The token {show(name)} was revoked already.")


COMMANDS = (token,)
