"""The commands that save, try, learn and show the gate's policies and settings."""

from collections.abc import Mapping
from typing import Any

import click

from advice_ledger.cli.gate.views import show_learned, show_policies, show_policy, show_trial, warn_of
from advice_ledger.cli.options import combined, given, json_option, open_ledger, split_pair
from advice_ledger.cli.output import print_json, print_json_list, reply, say, warn
from advice_ledger.files.gate import (
    read_graph,
    read_history,
    read_policy,
    read_proposals,
    read_settings,
    write_history,
)
from advice_ledger.gate import CaseGraph, learn_settings, try_gate
from advice_ledger.gate.gate import build_gate
from advice_ledger.ledger.gate import PolicyStatus
from advice_ledger.text import plural, show


def _to_share(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise click.BadParameter(f"{show(text)} must be a share, such as 0.05") from None


def _to_shares(
    _: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> float | dict[str, float] | None:
    named = [value.rpartition("=") for value in values if "=" in value]
    if not named and option.required:
        return _to_share(values[-1]) if values else None
    if len(named) < len(values):
        raise click.BadParameter("give each share with its word, such as block=0.1")
    shares = {word.strip(): _to_share(share) for word, _equals, share in named}
    if len(shares) < len(named):
        raise click.BadParameter("give each word only once")
    return shares or None


limit_options = combined(
    click.option(
        "--max-risk",
        multiple=True,
        required=True,
        metavar="[ACTION=]X",
        callback=_to_shares,
        help="The share of acts that may be wrong. Repeat it to give each action its own.",
    ),
    click.option(
        "--max-missed",
        multiple=True,
        metavar="WORD=X",
        callback=_to_shares,
        help="The share of a word's true cases on which the gate may act with another.",
    ),
    click.option("--by", metavar="FIELD", help="Certify each segment apart: group, or metadata.KEY."),
)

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

terms_options = combined(
    click.option(
        "--truth", type=click.Choice(["human", "outcome"]), help="What an action must equal to be right."
    ),
    click.option("--settle-days", type=float, metavar="X", help="Count a ruling only once it is this old."),
    click.option(
        "--no-news-is-good", is_flag=True, default=None, help="With no label by then it is right, not wrong."
    ),
)

logged_options = combined(
    click.option(
        "--group",
        multiple=True,
        metavar="NAME",
        callback=lambda _, __, names: names or None,
        help="Use the source's logged pairs of this group. Repeat it for more.",
    ),
    click.option("--since", metavar="INSTANT", help="Only the cases from this instant on (the last break)."),
    click.option("--random-sample", is_flag=True, help="You drew the labelled calls at random yourself."),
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


def take_graph(flags: dict[str, Any]) -> CaseGraph:
    """Read the graph that the flags describe, and take them out of `flags`."""
    nodes, links = flags.pop("nodes"), {name: flags.pop(name) for name in ("edges", "link_by", "label_count")}
    if nodes is None or (links["edges"] is None) == (not links["link_by"]):
        raise click.UsageError("Give --nodes, with either --edges or --link-by.")
    return read_graph(nodes, warn, **links)


def chosen_settings(flags: Mapping[str, Any]) -> Any:
    """Return the file's settings, under those of the other flags."""
    typed = given(flags)
    return (read_settings(typed.pop("settings")) if "settings" in typed else {}) | typed


@click.command()
@click.argument("name")
@click.argument("policy")
@terms_options
@json_option
def save(name: str, policy: str, as_json: bool, **terms: Any) -> None:
    """Put a six-check policy in force under a name.

    POLICY is the policy's text, or a file that holds the text or a chart as JSON.

    \b
    Example:
      advice-ledger gate save fraud "test(suspicious) ; act(block) | test(clean) ; act(approve)"
    """
    report(open_ledger().gate.save_policy(name, read_policy(policy), **terms), as_json)


@click.command("set")
@click.argument("name")
@settings_options
@click.option(
    "--audit-rate", type=float, metavar="X", help="The share audited once settings are learned (0.05)."
)
@click.option(
    "--audit-in-doubt/--no-audit-in-doubt",
    default=None,
    help="Audit half of the acts while audits look bad (on).",
)
@click.option(
    "--unwatched-days", type=float, metavar="X", help="How long an audit may wait for its label (7)."
)
@click.option(
    "--hold-unwatched/--no-hold-unwatched", default=None, help="Hold while one has waited longer (off)."
)
@click.option("--hold", "hold_reason", metavar="REASON", help="Hold every action from now on.")
@click.option("--release", is_flag=True, help="Undo --hold.")
@json_option
def set_settings(name: str, release: bool, as_json: bool, **flags: Any) -> None:
    """Change a policy's settings by hand.

    Changing a bar gives up the certificate. The options on audits and holds keep it.

    \b
    Example:
      advice-ledger gate set fraud --min-support 0.8
    """
    if release and flags["hold_reason"] is not None:
        raise click.UsageError("Give --hold or --release, not both.")
    changes = chosen_settings(flags) | ({"hold_reason": None} if release else {})
    if not changes:
        raise click.UsageError("Give a setting to change.")
    report(open_ledger().gate.set_settings(name, changes), as_json)


@click.command("show")
@click.argument("name", required=False)
@json_option
def show_status(name: str | None, as_json: bool) -> None:
    """Show a policy and its certificate, or list them all.

    \b
    Example:
      advice-ledger gate show fraud
    """
    gate = open_ledger().gate
    if name is not None:
        report(gate.policy(name), as_json)
    elif as_json:
        print_json_list(gate.policies())
    elif statuses := gate.policies():
        show_policies(statuses)
    else:
        say(
            "There is no policy yet. Save one with: advice-ledger gate save-threshold NAME, or gate save NAME POLICY"
        )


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
    reply(as_json, {"reset": count}, f"Reset {plural(count, 'entity', 'entities')}.")


def report(status: PolicyStatus, as_json: bool) -> None:
    (print_json if as_json else show_policy)(status)


@click.command("try")
@click.argument("policy")
@graph_options
@click.option("--proposals", metavar="FILE", help="A model's events, in the columns id, event and score.")
@click.option(
    "--implies",
    multiple=True,
    metavar="ACTION=LABEL",
    callback=lambda _, __, typed: dict(split_pair("--implies", each) for each in typed),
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
@limit_options
@click.option(
    "--history", "history_file", metavar="FILE", help="Past cases; else the policy's audited rulings."
)
@click.option(
    "--source", metavar="NAME", help="Only this model's calls. A threshold also uses its logged pairs."
)
@logged_options
@click.option("--seed", type=int, default=0, show_default=True, help="Decides how the history is split.")
@click.option("--dry-run", is_flag=True, help="Do not put the result in force. It is still an attempt.")
@json_option
def learn(
    name: str | None,
    max_risk: Any,
    history_file: str | None,
    since: str | None,
    seed: int,
    dry_run: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Learn the settings or threshold for a risk.

    They go into force for the policy NAME, even if they hold everything. Each try on overlapping cases must
    meet a stricter test. Without a NAME, no ledger is used.

    \b
    Example:
      advice-ledger gate learn fraud --max-risk 0.05
      advice-ledger gate learn --history past.csv --max-risk 0.02 --json
    """
    if history_file is not None and since is not None:
        raise click.UsageError("Give --history or --since, not both.")
    history = None if history_file is None else read_history(history_file, warn)
    if name is not None:
        learned = open_ledger().gate.learn(
            name, max_risk, history=history, since=since, seed=seed, save=not dry_run, **chosen
        )
    elif any(chosen.values()) or isinstance(max_risk, dict):
        raise click.UsageError(
            "--source, --group, --random-sample and limits other than one --max-risk need a policy's NAME."
        )
    elif history is not None:
        learned = learn_settings(history, max_risk, seed)
    else:
        raise click.UsageError("Give a policy's NAME, --history or both.")
    (print_json if as_json else show_learned)(learned)
    if not as_json:
        say(
            "No settings were saved."
            if name is None or dry_run
            else f"This is now in force for {show(name)}."
        )
