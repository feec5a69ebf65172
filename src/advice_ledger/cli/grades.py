"""`grade`, `regrade`, `grades`, `history` and `verify`. A verdict never shows without its counts and finding."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import click

from advice_ledger.analysis.evidence import in_words
from advice_ledger.analysis.grading import Grade, Verdict, describe_grade
from advice_ledger.analysis.grading.grade import Window
from advice_ledger.analysis.grading.prose import EVIDENCE_CAVEAT, finding_of, rule_in_brief, warnings_on
from advice_ledger.analysis.grading.snapshot import Snapshot, describe_change
from advice_ledger.cli.options import given, grade_settings_options, json_option, open_ledger, open_part
from advice_ledger.cli.output import Styled, print_json, print_json_list, print_table, progress, reply, say
from advice_ledger.instants import format_instant
from advice_ledger.ledger.grades import Regraded
from advice_ledger.ledger.overview import GradeCounts, OverviewMethods
from advice_ledger.text import plural, show


@click.command()
@click.argument("decision_id", metavar="ID")
@click.option("--as-of", metavar="INSTANT", help="Use only what had been recorded by then. Saves nothing.")
@click.option("--dry-run", is_flag=True, help="Only look; save no snapshot.")
@grade_settings_options
@json_option
def grade(decision_id: str, as_of: str | None, dry_run: bool, as_json: bool, **settings: Any) -> None:
    """Grade one decision, and explain the verdict.

    \b
    Example:
      advice-ledger grade dec-1
      advice-ledger grade dec-1 --as-of 2026-03-01T09:00:00Z
    """
    snapshot = open_ledger(settings).grade(decision_id, save=not dry_run, as_of=as_of)
    (print_json if as_json else show_snapshot)(snapshot)


@click.command()
@click.option("--all", "everything", is_flag=True, help="Grade every decision, stale or not.")
@click.option("--dry-run", is_flag=True, help="List the verdicts that would change, and save nothing.")
@grade_settings_options
@json_option
def regrade(everything: bool, dry_run: bool, as_json: bool, **settings: Any) -> None:
    """Grade the decisions whose readings or settings changed.

    \b
    Example:
      advice-ledger regrade
      advice-ledger regrade --dry-run --result-days 90
    """
    with progress("Grading", "decisions") as report:
        result = open_ledger(settings).regrade(all=everything, dry_run=dry_run, progress=report)
    (print_json if as_json else show_regraded)(result)


@click.command()
@click.argument("decision_id", metavar="ID")
@json_option
def history(decision_id: str, as_json: bool) -> None:
    """List one decision's grades, and why each changed.

    \b
    Example:
      advice-ledger history dec-1
    """
    snapshots = open_ledger().history(decision_id)
    if as_json:
        print_json_list(snapshots)
    elif snapshots:
        show_history(snapshots)
    else:
        say(f"Decision {show(decision_id)} has not been graded yet; run: advice-ledger regrade")


@click.command()
@json_option
def verify(as_json: bool) -> None:
    """Recompute every snapshot, and name each that differs.

    The exit status is 1 if any does.

    \b
    Example:
      advice-ledger verify
    """
    with progress("Verifying", "snapshots") as report:
        result = open_ledger().verify(progress=report)
    if as_json:
        print_json(result)
    elif result.ok:
        say(
            f"Checked {plural(result.checked, 'snapshot')}: each can be recomputed from the rows that it saw."
        )
    else:
        rows = [(each.decision_id, each.number, "; ".join(each.differences)) for each in result.mismatches]
        print_table(["Decision", "Snapshot", "Difference"], rows)
    if not result.ok:
        raise click.ClickException(f"{plural(len(result.mismatches), 'snapshot')} cannot be recomputed")


_ROWS_IN_A_TABLE = 100


@click.command()
@click.option("--verdict", type=click.Choice(["holding", "not-holding", "refused"]))
@click.option("--finding", type=click.Choice(["improved", "worsened", "inconclusive"]))
@click.option("--status", type=click.Choice(["adopted", "dismissed"]))
@click.option("--subject", "subject_id", metavar="ID", help="Only this subject.")
@click.option("--check", "check_key", metavar="KEY", help="Only this check.")
@click.option("--source", metavar="NAME", help="Only advice from this source.")
@click.option("--search", metavar="TEXT", help="Only where each word is in an id, a name or the advice.")
@click.option(
    "--stale/--fresh", default=None, help="Only grades that `regrade` would look at again, or would not."
)
@click.option("--changed-since", metavar="INSTANT", help="Only grades saved at or after this instant.")
@click.option("--after", metavar="ID", help="Start after this decision.")
@click.option(
    "--limit", type=click.IntRange(min=1), help=f"At most this many; a table shows {_ROWS_IN_A_TABLE}."
)
@click.option("--counts", is_flag=True, help="Only count them, by verdict and refusal code.")
@click.option("--output", metavar="FILE", help="Write them to a .csv or .xlsx file.")
@json_option
def grades(
    after: str | None, limit: int | None, counts: bool, output: str | None, as_json: bool, **flags: Any
) -> None:
    """List the latest grade of each decision.

    \b
    Example:
      advice-ledger grades --verdict not-holding --status adopted
      advice-ledger grades --counts
      advice-ledger grades --output grades.xlsx
    """
    if counts and output is not None:
        raise click.UsageError("--counts and --output cannot be combined.")
    filters = given(flags)
    if output is not None:
        count = open_ledger().write_grades(output, after=after, limit=limit, **filters)
        reply(as_json, {"path": output, "grades": count}, f"Wrote {plural(count, 'grade')} to {output}.")
        return
    ledger = open_part(OverviewMethods)
    if counts and as_json:
        print_json(ledger.grade_counts(**filters))
    elif counts:
        _show_summary(ledger, filters)
    elif as_json:
        print_json_list(ledger.iter_grades(after=after, limit=limit, **filters))
    else:
        _show_page(ledger, filters, after, limit or _ROWS_IN_A_TABLE)


def _show_page(ledger: OverviewMethods, filters: dict[str, Any], after: str | None, limit: int) -> None:
    found = ledger.grades(after=after, limit=limit + 1, **filters)
    if not found:
        say("No grade matches." if filters or after else "There are no grades yet.")
        show_backlog(ledger.grade_counts())
        return
    show_grades(found[:limit])
    if len(found) > limit:
        say(f"These are the first {limit:,}. See more with --after and the last id, --limit or --json.")
    say()
    _show_summary(ledger, filters)


def _show_summary(ledger: OverviewMethods, filters: dict[str, Any]) -> None:
    counts = ledger.grade_counts(**filters)
    show_counts(counts)
    show_backlog(counts)


_COLOURS = {Verdict.HOLDING: "green", Verdict.NOT_HOLDING: "red", Verdict.REFUSED: "yellow"}
_GRADE_HEADERS = ("Verdict", "Bad before", "Bad after", "Rule", "Finding", "Note")
_COUNT_HEADERS = ("Bad before", "Bad after")


def show_snapshot(snapshot: Snapshot) -> None:
    grade, evidence = snapshot.grade, snapshot.evidence
    saved = "not saved" if snapshot.number is None else f"snapshot {snapshot.number}"
    say(f"{snapshot.decision_id}: {grade.verdict} ({saved}, {_to_the_second(snapshot)})", bold=True)
    say()
    say(describe_grade(grade))
    if grade.baseline.observations or grade.secondary.observations:
        say()
        windows = [
            ("before", grade.baseline, evidence.baseline_interval),
            ("after, exposed", grade.result, evidence.result_interval),
            ("after, all (secondary)", grade.secondary, None),
        ]
        headers = ["Window", "Readings", "Bad", "Bad rate", "95% interval"]
        rows = [
            (
                name,
                each.observations,
                each.bad,
                _rate(each),
                interval and "{:.2f} to {:.2f}".format(*interval),
            )
            for name, each, interval in windows
        ]
        print_table(headers, rows, right=headers[1:])
        say()
        say(f"Finding: {in_words(evidence.finding)}. {EVIDENCE_CAVEAT}")


def show_grades(snapshots: Sequence[Snapshot]) -> None:
    rows = [
        (each.decision_id, each.grade.subject_id, each.grade.check_key, _status(each)) for each in snapshots
    ]
    _show_list(["Decision", "Subject", "Check", "Status"], rows, snapshots)


def show_history(snapshots: Sequence[Snapshot]) -> None:
    _show_list(
        ["#", "Graded"], [(each.number, _to_the_second(each)) for each in snapshots], snapshots, why=True
    )


def show_history_in_brief(snapshots: Sequence[Snapshot]) -> None:
    rows = []
    for each in snapshots:
        verdict, before, after, _rule, finding = _grade_cells(each.grade)
        rows.append((each.graded_at.date().isoformat(), verdict, before, after, finding))
    print_table(["Graded", "Verdict", "Bad before", "Bad after", "Finding"], rows, right=_COUNT_HEADERS)
    say("A verdict turns on a fixed count of bad readings. A finding allows for chance.")


def show_counts(counts: GradeCounts) -> None:
    adopted, dismissed = counts.adopted, counts.dismissed
    rows: list[Sequence[object]] = [
        (_verdict(verdict), adopted.verdicts[verdict], dismissed.verdicts[verdict]) for verdict in Verdict
    ]
    rows += [
        (f"  {code}", adopted.refusal_codes.get(code, 0), dismissed.refusal_codes.get(code, 0))
        for code in {**adopted.refusal_codes, **dismissed.refusal_codes}
    ]
    print_table(["Verdict", "Adopted", "Dismissed"], rows, right=["Adopted", "Dismissed"])
    if why := counts.explain_refusals():
        say(f"{why} For an answer that pools the decisions, run: advice-ledger answers")


def show_backlog(counts: GradeCounts) -> None:
    if counts.stale or counts.ungraded:
        say(f"{counts.stale:,} stale and {counts.ungraded:,} not graded yet; run: advice-ledger regrade")


def show_regraded(result: Regraded) -> None:
    graded, verdicts = plural(result.graded, "decision"), plural(result.verdicts_changed, "verdict")
    if result.would_change is None:
        say(f"Graded {graded}: {plural(result.changed, 'new snapshot')}, {verdicts} changed.")
        return
    if result.would_change:
        rows = [(each.snapshot.decision_id, _verdict(each.previous_verdict)) for each in result.would_change]
        _show_list(["Decision", "Was"], rows, [each.snapshot for each in result.would_change])
        say()
    say(f"Dry run: of {graded} looked at, {verdicts} would change. Nothing was saved.")


def _show_list(
    headers: Sequence[str],
    rows: Sequence[Sequence[object]],
    snapshots: Sequence[Snapshot],
    *,
    why: bool = False,
) -> None:
    """Print the rows with each one's grade beside it, and each distinct warning once, as a footnote."""
    footnotes: dict[str, int] = defaultdict(lambda: len(footnotes) + 1)
    full_rows = []
    for row, snapshot in zip(rows, snapshots, strict=True):
        marks = ",".join(str(footnotes[warning]) for warning in warnings_on(snapshot.grade))
        reasons = ["; ".join(describe_change(snapshot.change))] if why else []
        full_rows.append([*row, *_grade_cells(snapshot.grade), marks, *reasons])
    print_table([*headers, *_GRADE_HEADERS, *(["Why"] if why else [])], full_rows, right=_COUNT_HEADERS)
    say()
    for warning, number in footnotes.items():
        say(f"{number}. {warning}")
    say(EVIDENCE_CAVEAT)


def _grade_cells(grade: Grade) -> list[object]:
    shares = (f"{window.bad:,} of {window.observations:,}" for window in (grade.baseline, grade.result))
    return [_verdict(grade.verdict), *shares, rule_in_brief(grade), in_words(finding_of(grade))]


def _verdict(verdict: Verdict) -> Styled:
    return Styled(verdict, _COLOURS[verdict])


def _status(snapshot: Snapshot) -> str:
    marks = {"superseded": snapshot.grade.superseded_at, "stale": snapshot.stale}
    return ", ".join([snapshot.grade.status, *(mark for mark, applies in marks.items() if applies)])


def _rate(window: Window) -> str:
    return "" if window.bad_rate is None else f"{window.bad_rate:.3f}"


def _to_the_second(snapshot: Snapshot) -> str:
    return format_instant(snapshot.graded_at.replace(microsecond=0))
