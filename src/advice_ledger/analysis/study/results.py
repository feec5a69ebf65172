"""What one table shows, for each arm, outcome and group."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import numpy

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.answers import Answer, answer_from
from advice_ledger.analysis.effect.conclusion import ArmMeans, Conclusion, Design, KnownFrom
from advice_ledger.analysis.effect.covariates import differs_beyond_chance, find_fault
from advice_ledger.analysis.effect.differences import compare_groups
from advice_ledger.analysis.effect.estimation import (
    DRIVEN,
    UNEVEN,
    conclude,
    doubt_the_missing,
    is_too_large,
    summarise,
)
from advice_ledger.analysis.effect.occasions import Column, Covariate, Occasions, split
from advice_ledger.analysis.effect.plain import EffectFinding, EffectRefusal
from advice_ledger.analysis.effect.regression import one_look_z
from advice_ledger.analysis.effect.value_doubts import (
    Extremes,
    as_currency,
    doubt_the_currency,
    doubt_the_mean,
)
from advice_ledger.analysis.groups import fields_of
from advice_ledger.analysis.study.settings import StudySettings
from advice_ledger.errors import InvalidValueError
from advice_ledger.results import Caveat
from advice_ledger.text import listed, plural, show
from advice_ledger.values import INTERNAL

ONE_LOOK_NOTE = "A study is one look, so each range is the ordinary one. It does not allow for looking again."
COHORT_CAVEAT = "The arms were not drawn at random, so what was not allowed for may explain a difference."


class Labels(NamedTuple):
    """Each row's position among the `names`. `None` stands for an empty cell."""

    codes: Column
    names: Sequence[str | None]


class StudyTable(NamedTuple):
    """NaN is a missing number. `lines` say where each row is in its file, counted in `unit`."""

    arms: Labels
    control: str
    outcomes: Mapping[str, Column]
    before: Mapping[str, Column]
    covariates: Mapping[str, Covariate]
    subjects: Column | None
    groups: Labels | None
    currencies: Mapping[str, Labels]
    lines: Column
    unit: str
    warnings: Sequence[Caveat]


@dataclass(frozen=True, kw_only=True)
class _Compared:
    """These come first in the JSON and in a frame."""

    arm: str
    control: str
    outcome: str
    by: str | None
    group: str | None


@dataclass(frozen=True, kw_only=True)
class StudyResult(Conclusion, _Compared):
    """What one `arm` did to one `outcome` in one `group`, compared with the `control`.

    Where the arms cannot be compared it is only a description, and has no `effect`. `groups_differ` and
    `difference` are a test among all the groups of this arm and outcome.
    """

    treated: ArmMeans
    untreated: ArmMeans
    randomised: bool
    without_outcome: int
    groups_differ: bool | None = None
    difference: str | None = None
    arm_column: str = field(metadata=INTERNAL)

    def describe(self) -> str:
        """Say what was found, what it was worth, and how we know."""
        said = Conclusion.describe(self), self._say_how_known(), self.difference
        return prose.paragraph(f"{self._name()}.", *said, ONE_LOOK_NOTE if self.interval else None)

    def _name(self, *, is_only_arm: bool = False) -> str:
        title, arm = self.settings.title, name_arm(self, self.arm)
        advice = arm if title is None else title if is_only_arm else f"{title}: {arm}"
        where = f", where {self.by} is {self.group or 'empty'}" if self.by else ""
        return f"{advice}, on {self.outcome}{where}"

    def _arms(self) -> tuple[str, str]:
        return show(name_arm(self, self.arm)), show(name_arm(self, self.control))

    def _say_size(self) -> str | None:
        arm, control = self._arms()
        if self.effect is not None or self.treated.after is None or self.untreated.after is None:
            return prose.say_size(self, arm, control)
        ours, theirs = (prose.level(each, self) for each in (self.treated.after, self.untreated.after))
        return (
            f"With {arm}, {prose.measured(self)} was {ours}, against {theirs} with {control}. "
            "That is only a description."
        )

    def _say_next(self) -> str | None:
        if not self.refusal_codes:
            return prose.say_needed(self)
        arm, control = self._arms()
        reason = prose.say_refusal(self, {f"with {arm}": self.treated, f"with {control}": self.untreated})
        if EffectRefusal.ARMS_NOT_ALIKE in self.refusal_codes:
            reason += " If the arms were drawn at random, say so with randomised."
        return reason

    def _say_how_known(self) -> str:
        arm, control = self._arms()
        allowed = [
            *(["the earlier outcome"] if self.treated.before is not None else []),
            *self.settings.adjust_for,
        ]
        return (
            f"{'A randomised experiment' if self.randomised else 'A comparison'} of "
            f"{plural(self.treated.subjects, 'subject')} with {arm} and {self.untreated.subjects:,} with {control}"
            f"{f', allowing for {listed(allowed)}' if allowed and self.effect is not None else ''}."
        )

    def _known_from(self) -> KnownFrom:
        is_described = self.effect is None and None not in (self.treated.after, self.untreated.after)
        return KnownFrom.DESCRIPTION if is_described else super()._known_from()


def name_arm(result: StudyResult, arm: str) -> str:
    """A bare 1 or yes means nothing without its column."""
    is_bare = not any(map(str.isalpha, arm)) or len(arm) < 4 or arm.lower() in ("true", "false")
    return f"{result.arm_column} = {arm}" if is_bare else arm


def as_answers(results: Sequence[StudyResult]) -> list[Answer]:
    """Tell each result as an answer. A test of the groups is told once, with the last of them."""
    arms = {each.arm for each in results}
    last = {(each.arm, each.outcome): each for each in results}
    return [
        replace(
            answer_from(each, check_key=None, title=each._name(is_only_arm=len(arms) == 1)),
            difference=each.difference if each is last[each.arm, each.outcome] else None,
        )
        for each in results
    ]


def study_table(table: StudyTable, settings: StudySettings) -> list[StudyResult]:
    _refuse_ids(table)
    codes, names = table.arms
    is_control = codes == names.index(table.control)
    arms = {name: code for code, name in enumerate(names) if name is not None and name != table.control}
    results = []
    for (arm, code), outcome in product(arms.items(), table.outcomes):
        rows = numpy.flatnonzero(is_control | (codes == code))
        doubts = _doubt_the_values(table, table.outcomes[outcome], rows, codes == code, settings.currency)
        doubted = table._replace(warnings=(*table.warnings, *doubts))
        groups = {
            group: _compare(doubted, settings, arm, outcome, group, some)
            for group, some in _split(table, rows)
        }
        differ, difference = _test_groups(groups.values(), tests=len(arms) * len(table.outcomes))
        results += [replace(each, groups_differ=differ, difference=difference) for each in groups.values()]
    return [replace(each, warnings=(*each.warnings, *_one_of_many(each, len(results)))) for each in results]


def _test_groups(groups: Iterable[StudyResult], tests: int) -> tuple[bool | None, str | None]:
    """The tests of all the arms and outcomes share one error rate."""
    return compare_groups(
        {
            f"{each.by} = {each.group or 'empty'}": replace(
                each, design=each.design._replace(share=1 / tests)
            )
            for each in groups
        }
    )


def _refuse_ids(table: StudyTable) -> None:
    """On the whole table, since in a part of it a row's number would pass for a measurement."""
    everyone = Occasions(
        treated=table.lines, after=table.lines, subject=table.subjects, covariates=table.covariates
    )
    if (fault := find_fault(everyone)) and fault[0] is not EffectRefusal.TOO_MANY_TERMS:
        raise InvalidValueError(fault[1], field="adjust_for")


def _split(table: StudyTable, rows: Column) -> Iterator[tuple[str | None, Column]]:
    if table.groups is None:
        yield None, rows
        return
    codes = table.groups.codes[rows]
    for code in numpy.unique(codes):
        yield table.groups.names[code], rows[codes == code]


def _compare(
    table: StudyTable, settings: StudySettings, arm: str, outcome: str, group: str | None, rows: Column
) -> StudyResult:
    in_arm = table.arms.codes == table.arms.names.index(arm)
    missing = numpy.isnan(table.outcomes[outcome][rows])
    occasions = Occasions(
        treated=in_arm,
        after=table.outcomes[outcome],
        before=table.before.get(outcome),
        subject=table.subjects,
        row=table.lines,
        covariates=table.covariates,
    ).take(rows[~missing])
    doubts = [*table.warnings, *_doubt_the_gaps(outcome, missing, in_arm[rows])]
    if occasions.subjects < len(occasions):
        occasions = replace(occasions, adoptions=numpy.ones(len(occasions), dtype=int))
        if settings.cost_per_adoption:
            message = "Subjects have several rows, and the cost of one adoption is counted for every row."
            doubts.append(Caveat(code="charged_by_row", message=message))
    found = conclude(occasions, settings, Design(settings.randomised, one_look=True, outcome=outcome))
    found = replace(found, finding=found.headline)
    if any(each.code == UNEVEN for each in doubts):
        ours, theirs = (1 - float(missing[in_arm[rows] == each].mean()) for each in (True, False))
        doubts += doubt_the_missing(found, occasions, (ours, theirs))
    place = f" It is on {table.unit} {found.driving_row}."
    own = (replace(each, message=each.message + place * (each.code == DRIVEN)) for each in found.warnings)
    measured = not is_too_large(occasions)
    return StudyResult(
        **fields_of(replace(found, warnings=(*own, *doubts))),
        arm=arm,
        control=table.control,
        outcome=outcome,
        by=settings.by,
        group=group,
        treated=summarise(occasions, treated=True, measured=measured),
        untreated=summarise(occasions, treated=False, measured=measured),
        randomised=settings.randomised,
        without_outcome=int(missing.sum()),
        arm_column=settings.arm,
    )


def _by_currency(key: str, currencies: Labels, outcomes: Column, rows: Column) -> dict[str, list[float]]:
    names = numpy.array([as_currency(key, each) for each in currencies.names], dtype=object)
    return {name: outcomes[rows[its]].tolist() for name, its in split(names[currencies.codes[rows]]) if name}


def _doubt_the_values(
    table: StudyTable, outcomes: Column, rows: Column, in_arm: Column, currency: str | None
) -> Iterator[Caveat]:
    """Of all groups together, since each may be too small to show what is wrong with them all."""
    rows = rows[~numpy.isnan(outcomes[rows])]
    values = outcomes[rows]
    yield from Extremes().add(values).doubt()
    # An outcome such as yes or no is in no currency.
    if table.currencies and (amounts := rows[(values != 0) & (values != 1)]).size:
        columns = {key: _by_currency(key, each, outcomes, amounts) for key, each in table.currencies.items()}
        yield from doubt_the_currency(columns, currency)
    if table.subjects is not None:
        counts, totals, treated = (
            numpy.bincount(table.subjects[rows], each) for each in (None, values, in_arm[rows])
        )
        # Where subjects have rows in both arms, their number says nothing of the advice's effect.
        if ((treated == 0) | (treated == counts)).all():
            remedy, seen = "give one row for each subject, with its total, or 0 if it has none", counts > 0
            yield from doubt_the_mean(counts[seen], totals[seen], treated[seen] > 0, remedy)


def _doubt_the_gaps(outcome: str, missing: Column, treated: Column) -> Iterator[Caveat]:
    if not missing.any():
        return
    message = (
        f"Left out: {plural(int(missing.sum()), 'row')} of {len(missing):,}, with no {show(outcome)}. "
        "If an empty cell means 0, write 0."
    )
    yield Caveat(code="outcomes_missing", message=message)
    if differs_beyond_chance(missing, treated):
        ours, theirs = (f"{int(missing[arm].sum()):,} of {int(arm.sum()):,}" for arm in (treated, ~treated))
        message = (
            f"The outcome is missing for {ours} in this arm, but {theirs} in the control. "
            "Those that remain may not be alike, so the result can mislead."
        )
        yield Caveat(code=UNEVEN, message=message)


def _one_of_many(result: StudyResult, count: int) -> Iterator[Caveat]:
    """Among many ordinary intervals some exclude zero by chance, so say which findings that could explain."""
    if count == 1 or result.estimates is None or result.finding is EffectFinding.INCONCLUSIVE:
        return
    z = one_look_z(result.treated.subjects, result.untreated.subjects, result.settings.alpha / count)
    both = filter(None, (result.estimates.change, result.estimates.adjusted))
    if any(abs(each.effect) <= z * each.standard_error for each in both):
        message = f"This is one of {count:,} results, and among so many a finding this weak can be chance."
        yield Caveat(code="one_of_many", message=message)
