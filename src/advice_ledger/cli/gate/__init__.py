"""`gate`: the group of commands that decide when an engine may act alone."""

import click

from advice_ledger.cli.app import write_sections
from advice_ledger.cli.gate.policies import learn, reset, save, set_settings, show_status, try_policy
from advice_ledger.cli.gate.rulings import decide, explain, review, rulings
from advice_ledger.cli.gate.thresholds import certify, propose, save_threshold

_SECTIONS = {
    "For a model that gives a confidence": (certify, propose, save_threshold),
    "For any policy": (show_status, rulings, explain, review, set_settings),
    "For linked cases, with six checks": (save, decide, learn, try_policy, reset),
}


class _InSections(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = {
            heading: {str(each.name): each.get_short_help_str(80) for each in commands}
            for heading, commands in _SECTIONS.items()
        }
        write_sections(formatter, sections)


@click.group(cls=_InSections, commands=[each for section in _SECTIONS.values() for each in section])
def gate() -> None:
    """Let an engine act alone only when the ledger says it may.

    \b
    Example:
      advice-ledger gate certify judge --source model-v1 --max-risk 0.15
      advice-ledger gate propose judge case-17 approve --confidence 0.93 --source model-v1
      advice-ledger gate show judge
    """
