"""`divergence`: where the engine and people disagree, and who was right."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import click

from advice_ledger.analysis.divergence import Divergence, DivergenceReport, describe_divergence
from advice_ledger.analysis.divergence.prose import describe_p_value
from advice_ledger.analysis.divergence.report import Floor, Thresholds
from advice_ledger.cli.flags import flags_for
from advice_ledger.cli.options import given, json_option, open_ledger
from advice_ledger.cli.output import Styled, figure, print_json, say, show_section, show_summary
from advice_ledger.cli.trends import full_option, pair_options, say_no_pairs, show_trend
from advice_ledger.options import take
from advice_ledger.text import listed, plural, show


@click.command()
@pair_options
@flags_for(Thresholds)
@full_option
@json_option
def divergence(full: bool, as_json: bool, **flags: Any) -> None:
    """Show where the engine and people disagree, and who was right.

    \b
    Example:
      advice-ledger divergence
      advice-ledger divergence --since 2026-01-01 --by source
    """
    settings, options = take(Thresholds, flags), given(flags)
    result = open_ledger().divergence(settings, **options)
    if as_json:
        print_json(result)
    elif result.overall.total_pairs:
        show_divergence(result, group_by=flags["by"] or flags["every"] or "group", full=full)
    else:
        say_no_pairs(options, result.warnings)


_NAMES_SHOWN = 5


def show_divergence(result: Divergence, *, group_by: str, full: bool) -> None:
    overall = result.overall
    show_summary(describe_divergence(overall), result.warnings)
    _show_groups(result, group_by, full=full)
    show_trend(result.trend, full=full)
    if overall.says_who_was_right:
        _show_scores(overall)
    if overall.table and not overall.refusal_codes:
        _show_table(overall, full=full)
    if overall.examples and not overall.refusal_codes:
        rows = [
            (each.id, each.engine_judgment, each.human_judgment, each.later_outcome)
            for each in overall.examples
        ]
        show_section("First disagreements", ["Id", "Engine", "Human", "Outcome"], rows, names=4, full=True)


def _show_groups(result: Divergence, group_by: str, *, full: bool) -> None:
    reports = [result.overall, *result.groups]
    headers = [
        group_by.capitalize(),
        "Compared",
        "Differ",
        "Rate",
        "Kappa",
        "Engine",
        "Human",
        "Neither",
        "Sign test",
    ]
    title = "Disagreements, and who was right"
    show_section(title, headers, [_group_row(report) for report in reports], names=1, full=full)
    if any(report.one_side_is_constant for report in reports):
        say(
            "Kappa is left out where one side always gave the same judgment, since it is then 0 at any agreement."
        )
    _explain_refusals(result)


def _explain_refusals(result: Divergence) -> None:
    floors = result.thresholds
    reasons = {
        Floor.COMPARABLE_PAIRS: f"fewer than {plural(floors.min_comparable_pairs, 'comparable pair')}",
        Floor.DIVERGENT_COUNT: f"fewer than {plural(floors.min_divergent_count, 'disagreement')}",
        Floor.DIVERGENT_RATE: f"a rate below {floors.min_divergent_rate * 100:g}%",
        Floor.RESOLVED_DIVERGENT: f"fewer than {plural(floors.min_resolved_divergent, 'known outcome')}",
    }
    for floor, reason in reasons.items():
        names = [
            show(each.group)
            for each in result.groups
            if floor in each.refusal_codes + each.calibration.refusal_codes
        ]
        if names:
            say(f"Refused for {reason}: {listed(names, most=_NAMES_SHOWN)}.")


def _group_row(report: DivergenceReport) -> Sequence[object]:
    right, test = report.calibration, report.sign_test
    name = Styled("(all)", "bold") if report.group is None else report.group
    name = name if report.period in (None, name) else f"{name}, {report.period}"
    rate, kappa = (
        figure(report.divergent_rate, ".1%"),
        figure(None if report.one_side_is_constant else report.kappa, ".3f"),
    )
    counts = name, report.comparable_pairs, report.divergent_count, rate, kappa
    if not report.says_who_was_right:
        return [*counts, "-", "-", "-", Styled("refused", "yellow")]
    p_value = describe_p_value(test.p_value) if test else "-"
    return [*counts, right.engine_right, right.human_right, right.neither_right, p_value]


def _show_scores(report: DivergenceReport) -> None:
    baselines = {"disagreements": report.baseline_on_disagreements, "all pairs": report.baseline_on_all_pairs}
    rows = [
        (name, each.outcome, each.pairs, each.engine_right, each.human_right, each.right)
        for name, each in baselines.items()
        if each
    ]
    headers = ["Among", "Commonest", "Outcomes", "Engine right", "Human right", "Commonest right"]
    show_section("Against always giving the commonest outcome", headers, rows, names=2, full=True)
    if test := report.sign_test:
        say(
            f"Where only one side was right, it was the engine {test.engine_share:.1%} of the time "
            f"({test.level:.0%} interval {test.low:.1%} to {test.high:.1%})."
        )


def _show_table(report: DivergenceReport, *, full: bool) -> None:
    """Print the commonest disagreements first, and then the agreements."""
    by_calls: defaultdict[tuple[str, str], Counter[str | None]] = defaultdict(Counter)
    for cell in report.table:
        by_calls[cell.engine_judgment, cell.human_judgment][cell.later_outcome] += cell.pairs
    rows = []
    for (engine, human), outcomes in by_calls.items():
        other = sum(pairs for word, pairs in outcomes.items() if word not in (engine, human, None))
        rows.append(
            (engine, human, outcomes.total(), outcomes[engine], outcomes[human], other, outcomes[None])
        )
    rows.sort(key=lambda row: (row[0] == row[1], -row[2]))
    headers = ["Engine", "Human", "Pairs", "Engine right", "Human right", "Neither", "No outcome"]
    show_section("Engine by human by outcome", headers, rows, names=2, full=full)
