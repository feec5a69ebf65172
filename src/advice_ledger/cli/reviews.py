"""`review`: what waits for a person, and their calls on it."""

import json
from collections.abc import Iterator
from typing import Any

import click

from advice_ledger.analysis.accuracy.samples import DrawnSample
from advice_ledger.cli.options import combined, json_option, open_ledger
from advice_ledger.cli.output import print_json, print_json_list, print_table, say, warn
from advice_ledger.cli.review_team import COMMANDS, filter_options
from advice_ledger.ledger.reviews import ReviewEvent, ReviewItem
from advice_ledger.ledger.reviews.blind import having_looked
from advice_ledger.ledger.reviews.items import case_of
from advice_ledger.stored.reviews import ActionLike, ItemKindLike
from advice_ledger.text import listed, show

_KINDS = click.Choice(["recommendation", "pair"])
_ACTIONS = click.Choice(
    ["adopt", "dismiss", "affirm", "override", "could_not_confirm", "outcome", "note", "judge"]
)
_EVENT_HEADERS = ["Review", "Item", "Action", "Value", "Note", "By"]

_one_item = combined(click.argument("kind", type=_KINDS), click.argument("id"))
_limit = click.option("--limit", type=click.IntRange(min=1), default=50, help="At most this many (50).")
_desk = click.option(
    "--desk", metavar="NAME", help="Tells apart reviewers who share an --actor, or have none."
)
_note = click.option("--note", metavar="TEXT", help="A remark, or the reason that you could not confirm.")


@click.group(commands=COMMANDS)
def review() -> None:
    """Work through open recommendations, holds, audits and unjudged pairs.

    \b
    Example:
      advice-ledger review queue
      advice-ledger --actor ops review submit recommendation rec-7 adopt
    """


@review.command()
@click.option("--kind", type=_KINDS, help="Only these. The gate's holds and audits are pairs.")
@filter_options
@click.option("--after", metavar="CURSOR", help="Go on from an earlier page.")
@_limit
@json_option
def queue(kind: ItemKindLike | None, after: str | None, limit: int, as_json: bool, **filters: Any) -> None:
    """List what waits for a person.

    \b
    Example:
      advice-ledger review queue --kind pair
    """
    page = open_ledger().reviews.queue(kind=kind, after=after, limit=limit, **filters)
    if as_json:
        print_json(page)
    elif not page.items:
        say(f"Nothing {'that matches ' if any(filters.values()) else ''}waits for review.")
    else:
        _show_items(*page.items)
        if page.next:
            say(f"See more with --after and this cursor: {page.next}")


@review.command("next")
@click.option("--kind", type=_KINDS, help="Only these.")
@filter_options
@click.option("--after", metavar="KIND:ID", help="Pass over this item, and take a later one.")
@_desk
@click.option("--seconds", type=int, default=600, metavar="N", help="Keep it from others this long (600).")
@json_option
def next_item(as_json: bool, **wanted: Any) -> None:
    """Take an item that nobody else has open, and show it.

    \b
    Example:
      advice-ledger --actor ops review next --group refunds
    """
    item = open_ledger().reviews.next_item(**wanted)
    if as_json:
        print_json(item)
    elif item is None:
        say("Nothing waits for you that nobody else has open.")
    else:
        _show_whole(item)


@review.command()
@_one_item
@_desk
def release(kind: ItemKindLike, id: str, desk: str | None) -> None:
    """Give back an item that you took with `review next`.

    \b
    Example:
      advice-ledger --actor ops review release pair case-12
    """
    say("Given back." if open_ledger().reviews.release(kind, id, desk=desk) else "You did not have it open.")


@review.command("show")
@_one_item
@json_option
def show_item(kind: ItemKindLike, id: str, as_json: bool) -> None:
    """Show one item and its reviews.

    \b
    Example:
      advice-ledger review show recommendation rec-7
    """
    item = open_ledger().reviews.item(kind, id)
    if as_json:
        print_json(item)
    else:
        _show_whole(item)


@review.command()
@_one_item
@click.argument("action", type=_ACTIONS)
@click.argument("value", required=False)
@_note
@click.option("--revision", type=int, metavar="N", help="Refuse if the item has changed since this revision.")
@click.option("--new-word", is_flag=True, help="VALUE is meant, though it is not one of the fixed words.")
@json_option
def submit(
    kind: ItemKindLike, id: str, action: ActionLike, revision: int | None, as_json: bool, **said: Any
) -> None:
    """Review an item. VALUE is your judgment for judge or override, or what happened for outcome.

    \b
    Example:
      advice-ledger review submit recommendation rec-7 dismiss --note "too costly"
      advice-ledger review submit pair case-12 override escalate --revision 1
    """
    reviews = having_looked(open_ledger()).reviews  # other commands show every call
    revision = reviews.item(kind, id).revision if revision is None else revision
    _report(reviews.submit(kind, id, action, revision=revision, **said), as_json)


@review.command()
@_one_item
@click.option("--review", "event_id", metavar="ID", help="Undo this review instead of the latest.")
@_note
@json_option
def undo(kind: ItemKindLike, id: str, event_id: str | None, note: str | None, as_json: bool) -> None:
    """Take back an item's latest review. Both stay on record.

    \b
    Example:
      advice-ledger review undo recommendation rec-7
    """
    reviews = open_ledger().reviews
    item = reviews.item(kind, id)
    standing = [each.id for each in item.events if not (each.undone or each.undoes)]
    if not standing or event_id not in (None, *standing):
        raise click.ClickException(f"{kind} {show(id)} has no {'such ' if event_id else ''}review to undo")
    _report(reviews.undo(event_id or standing[-1], revision=item.revision, note=note), as_json)


@review.command()
@click.option("--reviewer", metavar="NAME", help="Only this actor's.")
@click.option("--search", metavar="WORDS", help="Only those with these words, or whose item has them.")
@click.option("--after", metavar="ID", help="Start after this review.")
@_limit
@json_option
def recent(reviewer: str | None, search: str | None, after: str | None, limit: int, as_json: bool) -> None:
    """List reviews, newest first.

    \b
    Example:
      advice-ledger review recent --reviewer ops
    """
    found = open_ledger().reviews.recent(reviewer=reviewer, search=search, after=after, limit=limit)
    if as_json:
        print_json_list(found)
    elif found:
        _show_events(*(each.event for each in found))
    else:
        say("There are no reviews to show.")


@review.command()
@click.argument("size", type=int)
@click.option("--source", metavar="NAME", help="Only pairs from this source.")
@click.option("--group", metavar="NAME", help="Only pairs in this group.")
@click.option("--seed", type=int, metavar="N", help="Draw the same pairs from the same queue.")
@click.option("--name", metavar="NAME", help="What to call the sample (sample-1, and so on).")
@click.option(
    "--by", type=click.Choice(["engine_judgment"]), help="Draw equally from each of the engine's words."
)
@json_option
def sample(size: int, as_json: bool, **flags: Any) -> None:
    """Draw SIZE waiting pairs at random, and put them first in the queue.

    \b
    Example:
      advice-ledger review sample 100 --source model-v2
    """
    reviews = open_ledger().reviews
    drawn = DrawnSample.of(reviews.sample(size, **flags), reviews.sample_of)
    if as_json:
        print_json(drawn)
    elif drawn.sample:
        say(f"{drawn.sample.describe()} Review them, and then run: advice-ledger accuracy")


@review.command()
@_limit
@json_option
def samples(limit: int, as_json: bool) -> None:
    """List the samples, newest first.

    \b
    Example:
      advice-ledger review samples
    """
    found = open_ledger().reviews.samples(limit=limit)
    if as_json:
        print_json_list(found)
    elif found:
        headers = ["Sample", "Source", "Group", "By", "Drawn", "From", "Waiting"]
        rows = [
            (each.name, each.source, each.group, each.by, each.size, each.drawn_from, each.waiting)
            for each in found
        ]
        print_table(headers, rows, right=headers[4:])
    else:
        say("There are no samples yet. Draw one with: advice-ledger review sample 100")


def _show_whole(item: ReviewItem) -> None:
    for line in _outline(case_of(item)):
        say(line)
    _show_items(item)
    say(f"Its state is {item.state}; it takes {listed(item.actions, 'or')}.")
    if item.choices:
        say(f"The known words are {listed(map(show, item.choices))}.")
    if item.events:
        _show_events(*item.events)
    for each in item.warnings:
        warn(each.message)


def _outline(values: dict[str, Any] | list[Any], indent: str = "") -> Iterator[str]:
    for key, value in values.items() if isinstance(values, dict) else enumerate(values, start=1):
        if value and isinstance(value, (dict, list)):
            yield f"{indent}{key}:"
            yield from _outline(value, indent + "  ")
        else:
            first, *rest = (value if isinstance(value, str) else json.dumps(value)).splitlines() or [""]
            yield from (f"{indent}{key}: {first}", *(f"{indent}  | {line}" for line in rest))


def _show_items(*items: ReviewItem) -> None:
    rows = [
        (
            each.kind,
            each.id,
            each.revision,
            _about(each),
            each.current,
            "(hidden)" if each.blind else each.proposed,
            each.reason,
        )
        for each in items
    ]
    print_table(["Kind", "Id", "Revision", "About", "Current", "Proposed", "Why"], rows, right=["Revision"])


def _about(item: ReviewItem) -> str | None:
    if item.ruling is not None:
        return f"{item.ruling.entity_id} ({item.origin})"
    if item.pair is not None:
        return item.pair.group
    return item.recommendation.subject_id if item.recommendation else None


def _show_events(*events: ReviewEvent) -> None:
    rows = [
        (
            each.id,
            f"{each.kind} {each.item_id}",
            f"{each.action} (undone)" if each.undone else each.action,
            each.value or each.undoes,
            each.note,
            each.recorded_by,
        )
        for each in events
    ]
    print_table(_EVENT_HEADERS, rows)


def _report(item: ReviewItem, as_json: bool) -> None:
    if as_json:
        print_json(item)
    else:
        say(f"Recorded {item.events[-1].action}; {item.kind} {show(item.id)} is {item.state}.")
        if item.opinions:
            say("It needs another person's opinion.")
    for each in item.warnings if item.events[-1].undoes else ():
        warn(each.message)
