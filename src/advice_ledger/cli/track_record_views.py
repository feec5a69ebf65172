"""Track records and rankings on a terminal."""

from collections.abc import Iterator, Sequence

from advice_ledger.analysis.groups import Grouping, label_of
from advice_ledger.analysis.ranking import RANKING_CAVEAT, Ranking
from advice_ledger.cli.output import Styled, print_table, say
from advice_ledger.text import listed, plural
from advice_ledger.track_record.comparing import GroupRanking
from advice_ledger.track_record.decisions import TRACK_RECORD_CAVEAT, TrackRecord
from advice_ledger.track_record.prose import describe_scoring, remarks_on

_NAMES_IN_A_SENTENCE = 5


def show_track_records(records: Sequence[TrackRecord]) -> None:
    if not records:
        say("The ledger has no decisions yet.")
        return
    numbers = ["Score", "Held", "Recently", "Health", "Refused"]
    rows = [
        (
            label_of(each.by, each.group),
            _decimal(each.confidence),
            _held(each),
            f"{each.drift.recent_score:.0%}" if each.runs >= each.settings.recent_n > 0 else "",
            _decimal(each.health),
            f"{each.refused:,}",
            _standing(each),
        )
        for each in records
    ]
    print_table([records[0].by.noun.title(), *numbers, "Standing"], rows, right=numbers)
    _say_paragraphs(
        [f"{label_of(each.by, each.group)}: {text}" for each in records if (text := remarks_on(each))]
    )
    hints = list(_hints(records))
    if any(each.on_probation and each.pooled is None for each in records) and len(records) > 1:
        hints.append("To let a short record borrow from others, add --pool or --pool-with.")
    _say_paragraphs(hints)
    _say_paragraphs([describe_scoring(records[0]), TRACK_RECORD_CAVEAT])


def show_ranking(ranking: Ranking) -> None:
    say(_headline(ranking), bold=True)
    say(ranking.reason)
    records = ranking.track_records if isinstance(ranking, GroupRanking) else ()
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


def _headline(ranking: Ranking) -> str:
    if ranking.clear_winner:
        return f"Clear winner: {ranking.lead}"
    if all(entry.score is None for entry in ranking.entries):
        return "No winner"
    names, rest = ranking.shortlist[:_NAMES_IN_A_SENTENCE], ranking.shortlist[_NAMES_IN_A_SENTENCE:]
    return f"No clear winner. Shortlist: {listed([*names, f'{len(rest):,} more'] if rest else names)}"


def _show_entries(ranking: Ranking, records: Sequence[TrackRecord]) -> None:
    by_name, shortlist = {each.group: each for each in records}, set(ranking.shortlist)
    rows = []
    for place, entry in enumerate(ranking.entries, start=1):
        mark = Styled("winner", "green") if place == 1 and ranking.clear_winner else "shortlist"
        score = [_decimal(entry.score), _held(by_name[entry.id])] if records else [_as_given(entry.score)]
        scored = entry.score is not None
        rows.append(
            [place if scored else "", entry.id, *score, mark if scored and entry.id in shortlist else ""]
        )
    columns = [records[0].by.noun.title(), "Score", "Held"] if records else ["Item", "Score"]
    print_table(["#", *columns, ""], rows, right=["#", "Score", "Held"])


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


def _held(record: TrackRecord) -> str:
    return f"{record.successes:,} of {record.runs:,}"


def _decimal(number: float | None) -> str:
    return "none" if number is None else f"{number:.3f}"


def _as_given(number: float | None) -> str:
    return "none" if number is None else f"{number:.12g}"
