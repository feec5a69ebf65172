"""`review`: what waits for a person, and their calls on it."""

import click

from advice_ledger.cli.options import combined, json_option, open_ledger
from advice_ledger.cli.output import print_json, print_json_list, print_table, say
from advice_ledger.cli.samples import sample, samples
from advice_ledger.ledger.reviews import ReviewEvent, ReviewItem
from advice_ledger.store.reviews import ActionLike, ItemKindLike
from advice_ledger.text import listed, show

_KINDS = click.Choice(["recommendation", "pair"])
_ACTIONS = click.Choice(["adopt", "dismiss", "affirm", "override", "could_not_confirm", "outcome", "note"])
_EVENT_HEADERS = ["Review", "Item", "Action", "Value", "Note", "By"]

_one_item = combined(click.argument("kind", type=_KINDS), click.argument("id"))
_limit = click.option("--limit", type=click.IntRange(min=1), default=50, help="At most this many (50).")
_note = click.option("--note", metavar="TEXT", help="A remark, or the reason that you could not confirm.")


@click.group()
def review() -> None:
    """Work through open recommendations, holds, audits and unjudged pairs.

    \b
    Example:
      advice-ledger review queue
      advice-ledger --actor ops review submit recommendation rec-7 adopt
    """


review.add_command(sample)
review.add_command(samples)


@review.command()
@click.option("--kind", type=_KINDS, help="Only these. The gate's holds and audits are pairs.")
@click.option("--after", metavar="CURSOR", help="Go on from an earlier page.")
@_limit
@json_option
def queue(kind: ItemKindLike | None, after: str | None, limit: int, as_json: bool) -> None:
    """List what waits for a person.

    \b
    Example:
      advice-ledger review queue --kind pair
    """
    page = open_ledger().reviews.queue(kind=kind, after=after, limit=limit)
    if as_json:
        print_json(page)
    elif not page.items:
        say("Nothing waits for review.")
    else:
        _show_items(*page.items)
        if page.next:
            say(f"See more with --after and this cursor: {page.next}")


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
        return
    _show_items(item)
    say(f"Its state is {item.state}; it takes {listed(item.actions, 'or')}.")
    if item.events:
        _show_events(*item.events)


@review.command()
@_one_item
@click.argument("action", type=_ACTIONS)
@click.argument("value", required=False)
@_note
@click.option("--revision", type=int, metavar="N", help="Refuse if the item has changed since this revision.")
@json_option
def submit(
    kind: ItemKindLike, id: str, action: ActionLike, revision: int | None, as_json: bool, **said: str | None
) -> None:
    """Review an item. VALUE is your judgment for override, or what happened for outcome.

    \b
    Example:
      advice-ledger review submit recommendation rec-7 dismiss --note "too costly"
      advice-ledger review submit pair case-12 override escalate --revision 1
    """
    reviews = open_ledger().reviews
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
@click.option("--after", metavar="ID", help="Start after this review.")
@_limit
@json_option
def recent(reviewer: str | None, after: str | None, limit: int, as_json: bool) -> None:
    """List reviews, newest first.

    \b
    Example:
      advice-ledger review recent --reviewer ops
    """
    found = open_ledger().reviews.recent(reviewer=reviewer, after=after, limit=limit)
    if as_json:
        print_json_list(found)
    elif found:
        _show_events(*(each.event for each in found))
    else:
        say("There are no reviews to show.")


def _show_items(*items: "ReviewItem") -> None:
    rows = [
        (each.kind, each.id, each.revision, _about(each), each.current, each.proposed, each.reason)
        for each in items
    ]
    print_table(["Kind", "Id", "Revision", "About", "Current", "Proposed", "Why"], rows, right=["Revision"])


def _about(item: "ReviewItem") -> str | None:
    if item.ruling is not None:
        return f"{item.ruling.entity_id} ({item.origin})"
    if item.pair is not None:
        return item.pair.group
    return item.recommendation.subject_id if item.recommendation else None


def _show_events(*events: "ReviewEvent") -> None:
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


def _report(item: "ReviewItem", as_json: bool) -> None:
    if as_json:
        print_json(item)
    else:
        say(f"Recorded {item.events[-1].action}; {item.kind} {show(item.id)} is {item.state}.")
