"""Grades on a terminal. A verdict is never shown without its counts, its rule and the finding."""

from collections import defaultdict
from collections.abc import Sequence

from advice_ledger.analysis.grading import Grade, Verdict, describe_grade
from advice_ledger.analysis.grading.grade import Window
from advice_ledger.analysis.grading.prose import EVIDENCE_CAVEAT, finding_of, rule_in_brief, warnings_on
from advice_ledger.analysis.grading.snapshot import Snapshot, describe_change
from advice_ledger.cli.output import Styled, print_table, say
from advice_ledger.instants import format_instant
from advice_ledger.ledger.listing import GradeCounts
from advice_ledger.ledger.regrading import Regraded
from advice_ledger.text import plural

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
        headers = ["Window", "Readings", "Bad", "Bad rate", "95 % interval"]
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
        say(f"Finding: {evidence.finding}. {EVIDENCE_CAVEAT}")


def show_grades(snapshots: Sequence[Snapshot]) -> None:
    rows = [
        (each.decision_id, each.grade.subject_id, each.grade.check_key, _status(each)) for each in snapshots
    ]
    _show_list(["Decision", "Subject", "Check", "Status"], rows, snapshots)


def show_history(snapshots: Sequence[Snapshot]) -> None:
    _show_list(
        ["#", "Graded"], [(each.number, _to_the_second(each)) for each in snapshots], snapshots, why=True
    )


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
    return [_verdict(grade.verdict), *shares, rule_in_brief(grade), finding_of(grade)]


def _verdict(verdict: Verdict) -> Styled:
    return Styled(verdict, _COLOURS[verdict])


def _status(snapshot: Snapshot) -> str:
    marks = {"superseded": snapshot.grade.superseded_at, "stale": snapshot.stale}
    return ", ".join([snapshot.grade.status, *(mark for mark, applies in marks.items() if applies)])


def _rate(window: Window) -> str:
    return "" if window.bad_rate is None else f"{window.bad_rate:.3f}"


def _to_the_second(snapshot: Snapshot) -> str:
    return format_instant(snapshot.graded_at.replace(microsecond=0))
