"""`track-record` and `rank`: how each source's adopted advice has turned out, and whether one stands clear."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click

from advice_ledger.analysis.groups import Grouping, GroupingLike, label_of
from advice_ledger.analysis.ranking import (
    RANKING_CAVEAT,
    Ranking,
    RankingSettings,
    headline,
    ranking_confidence,
)
from advice_ledger.cli.effect import styled_finding
from advice_ledger.cli.flags import flags_for
from advice_ledger.cli.options import (
    by_option,
    given,
    json_option,
    now_option,
    open_ledger,
)
from advice_ledger.cli.output import Styled, print_json, print_table, say, warn
from advice_ledger.files.scores import read_scores
from advice_ledger.options import take
from advice_ledger.text import plural
from advice_ledger.track_record.groups import (
    COLUMNS_NOTE,
    TRACK_RECORD_CAVEAT,
    GroupRanking,
    TrackRecord,
    describe_scoring,
    effect_in_brief,
    finding_of,
    remarks_on,
)
from advice_ledger.track_record.settings import HEALTH_OPTIONS, TrackRecordSettings


@click.command("track-record")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@by_option("source")
@click.option("--pool", is_flag=True, help="On probation, also score with others' advice on the same checks.")
@click.option("--pool-with", metavar="NAME", multiple=True, help="Or with this one's record; repeatable.")
@now_option
@flags_for(TrackRecordSettings)
@json_option
def track_record(
    names: tuple[str, ...],
    by: GroupingLike | None,
    pool: bool,
    pool_with: tuple[str, ...],
    now: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Score sources or checks by the verdicts on their adopted advice.

    Holding is a success and not-holding a failure; refusals are left out and counted. A decision that is
    stale or has no grade yet is graded on the spot, and nothing is saved.

    \b
    Example:
      advice-ledger track-record
      advice-ledger track-record --by check --posture suppress --half-life-days 30
      advice-ledger track-record model-v2 --pool-with model-v1
    """
    ledger = open_ledger()
    records = ledger.track_record(
        given(settings), by=by or "source", groups=names or None, pool=pool_with or pool, now=now
    )
    (print_json if as_json else show_track_records)(records)


_FILE_FLAGS = ("id_column", "score_column", "encoding", "decimal")


@click.command()
@click.argument("file", required=False)
@flags_for(RankingSettings)
@by_option("source")
@now_option
@flags_for(TrackRecordSettings, without=HEALTH_OPTIONS)
@click.option("--id-column", metavar="NAME", help="The file's column of names (id).")
@click.option("--score-column", metavar="NAME", help="The file's column of scores (score).")
@click.option("--encoding", metavar="NAME", help="The file's encoding, if it is not found by itself.")
@click.option("--decimal", type=click.Choice([".", ","]), help="Its decimal mark, if that is ambiguous.")
@json_option
def rank(file: str | None, as_json: bool, **flags: Any) -> None:
    """Say whether the best source, check or item is a clear winner.

    It ranks the ledger's track records, or else FILE: a table of id and score in any format that import
    reads, or - for standard input. A file needs no ledger.

    \b
    Example:
      advice-ledger rank --by check
      advice-ledger rank scores.csv --strategy ratio
    """
    settings = take(RankingSettings, flags)
    file_flags = given({name: flags.pop(name) for name in _FILE_FLAGS})
    if file is None:
        _refuse(file_flags, "needs a FILE")
        by, now = flags.pop("by") or Grouping.SOURCE, flags.pop("now")
        ranking: Any = open_ledger().rank(settings, by=by, now=now, track_record_settings=given(flags))
    else:
        _refuse(given(flags), "is for the ledger's track records, not for a FILE")
        ranking = ranking_confidence(read_scores(file, warn, **file_flags), settings)
    (print_json if as_json else show_ranking)(ranking)


def _refuse(flags: Mapping[str, Any], reason: str) -> None:
    if flags:
        raise click.UsageError(f"--{next(iter(flags)).replace('_', '-')} {reason}")


_ENTRIES_SHOWN = 1000


def show_track_records(records: Sequence[TrackRecord]) -> None:
    if not records:
        say("The ledger has no decisions yet.")
        return
    numbers = ["Held", "Recently", "Health", "Refused"]
    rows = [
        (
            label_of(each.by, each.group),
            _decimal(each.confidence),
            _effect(each),
            _held(each),
            f"{each.drift.recent_score:.0%}" if each.runs >= each.settings.recent_n > 0 else "",
            _decimal(each.health),
            f"{each.refused:,}",
            _standing(each),
        )
        for each in records
    ]
    print_table(
        [records[0].by.noun.title(), "Score", "Effect", *numbers, "Standing"], rows, right=["Score", *numbers]
    )
    _say_paragraphs(
        [f"{label_of(each.by, each.group)}: {text}" for each in records if (text := remarks_on(each))]
    )
    hints = list(_hints(records))
    if any(each.on_probation and each.pooled is None for each in records) and len(records) > 1:
        hints.append("To let a short record borrow from others, add --pool or --pool-with.")
    _say_paragraphs(hints)
    _say_paragraphs([describe_scoring(records[0]), COLUMNS_NOTE, TRACK_RECORD_CAVEAT])


def show_ranking(ranking: Ranking) -> None:
    say(headline(ranking), bold=True)
    say(ranking.reason)
    records = ranking.track_records if isinstance(ranking, GroupRanking) else ()
    for warning in ranking.warnings if isinstance(ranking, GroupRanking) else ():
        say(f"Warning: {warning.message}", bold=True)
    if ranking.entries:
        say()
        _show_entries(ranking, records)
    doubts = [
        f"{each.group}: {doubt.message}"
        for each in records
        for doubt in (each.refusal, *each.warnings)
        if doubt is not None and each.group is not None
    ]
    if ranking.entries and records and records[-1].group is None and records[-1].runs:
        doubts.append(f"Not ranked: {plural(records[-1].runs, 'verdict')} with no {records[-1].by.noun}.")
    _say_paragraphs(doubts)
    _say_paragraphs(list(_hints(records)))
    if ranking.entries:
        _say_paragraphs([*map(describe_scoring, records[:1]), RANKING_CAVEAT])


def _show_entries(ranking: Ranking, records: Sequence[TrackRecord]) -> None:
    by_name, shortlist = {each.group: each for each in records}, set(ranking.shortlist)
    rows, contested = [], ranking.clear_winner or ranking.margin is not None
    for place, entry in enumerate(ranking.entries[:_ENTRIES_SHOWN], start=1):
        mark = Styled("winner", "green") if place == 1 and ranking.clear_winner else "shortlist"
        record = by_name.get(entry.id)
        score = (
            [_decimal(entry.score), _effect(record), _held(record)] if record else [_as_given(entry.score)]
        )
        scored = entry.score is not None
        rows.append(
            [
                place if scored else "",
                entry.id,
                *score,
                mark if scored and entry.id in shortlist and contested else "",
            ]
        )
    columns = [records[0].by.noun.title(), "Score", "Effect", "Held"] if records else ["Item", "Score"]
    print_table(["#", *columns, ""], rows, right=["#", "Score", "Held"])
    if len(ranking.entries) > len(rows):
        say(f"These are the first {len(rows):,} of {len(ranking.entries):,}. See them all with --json.")


def _hints(records: Sequence[TrackRecord]) -> Iterator[str]:
    if stale := sum(each.stale for each in records):
        yield (
            f"Graded on the spot: {plural(stale, 'decision')} whose saved grade is missing or stale. "
            "To save the grades, run: advice-ledger regrade"
        )
    if [(each.by, each.group) for each in records] == [(Grouping.SOURCE, None)]:
        yield "No recommendation names its source; try --by check."


def _standing(record: TrackRecord) -> Styled:
    marks = {"retire": record.retire, "drifting": record.drift.drifted, "probation": record.on_probation}
    text = ", ".join(mark for mark, applies in marks.items() if applies)
    return Styled(text, "red" if record.retire else "yellow")


def _say_paragraphs(paragraphs: Sequence[str]) -> None:
    if paragraphs:
        say()
    for paragraph in paragraphs:
        say(paragraph)


def _effect(record: TrackRecord) -> Styled:
    label = styled_finding(finding_of(record), bool(record.effect and record.effect.in_doubt))
    size = effect_in_brief(record)
    return label._replace(text=f"{label.text}: {size}") if size else label


def _held(record: TrackRecord) -> str:
    return f"{record.successes:,} of {record.runs:,}"


def _decimal(number: float | None) -> str:
    return "none" if number is None else f"{number:.3f}"


def _as_given(number: float | None) -> str:
    return "none" if number is None else f"{number:.12g}"
