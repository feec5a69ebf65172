"""A file or a frame as the table of a study: its arms, its outcomes, and what was known beforehand."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy

from advice_ledger.analysis.effect.occasions import Column, Covariate
from advice_ledger.analysis.effect.value_doubts import NAMES_A_CURRENCY
from advice_ledger.analysis.study.results import Labels, StudyTable
from advice_ledger.analysis.study.settings import StudySettings
from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.chunks import Chunk, Table, fold, header_score, names_totals, refuse_repeats
from advice_ledger.files.formats.frames import read_frame
from advice_ledger.files.formats.nested import with_paths
from advice_ledger.files.formats.tables import describe_table, find_column, open_tables
from advice_ledger.files.importing.mapping import FileMapping
from advice_ledger.files.parsing.cells import BOOLEANS
from advice_ledger.files.parsing.numerals import possible_thousands
from advice_ledger.files.paths import check_path
from advice_ledger.files.problems import BadRowsError, RowProblem
from advice_ledger.files.study.columns import Gathered, is_gap, label_key
from advice_ledger.files.study.repeats import IdColumns
from advice_ledger.options import option, split_keys
from advice_ledger.results import Caveat
from advice_ledger.text import listed, plural, printable, show, suggest

_MOST_ARMS, _MOST_GROUPS, _NAMES_SHOWN = 20, 100, 8
# With more different numbers than this, a word among them is a slip, and not one more class such as "4+".
_FEW_NUMBERS = 10
_LOOKS_LIKE_A_NUMBER = re.compile(r"[-+]?[\d.,]*\d")
_NAMES_THE_CONTROL = re.compile(
    r"(?i)control|with[_ ]?h[eo]ld|hold[_ ]?out|held[_ ]?out|placebo|untreated|dismiss"
)
_GOOD_WORDS = frozenset({"good", "pass", "passed", "success", "won", "alive", "survived"})


@dataclass(frozen=True, kw_only=True, slots=True)
class HowToRead:
    decimal: str | None = option(None, "Decimal mark", "The decimal mark.", metavar="[.|,]")
    separator: str | None = option(
        None, "Separator", "Or tab. By default the header shows it.", metavar="CHARACTER"
    )
    encoding: str | None = option(
        None, "Encoding", "By default UTF-8, UTF-16 or Windows-1252.", metavar="NAME"
    )
    sheet: str | None = option(None, "Sheet", "Read this sheet of a workbook.", metavar="NAME")


def read_study(source: Any, settings: StudySettings, how: HowToRead) -> tuple[StudyTable, StudySettings]:
    """Return the table, and the settings with each column spelled as the table spells it."""
    mapping = FileMapping(
        decimal=how.decimal, separator=how.separator, encoding=how.encoding, sheet=how.sheet
    )
    typed = [
        settings.arm,
        settings.subject,
        settings.by,
        *settings.outcome,
        *settings.before,
        *settings.adjust_for,
    ]
    wanted = [part for name in filter(None, typed) for part in (name, *re.split("[,=]", name))]
    with _open(source, wanted, mapping) as table:
        reader = _Reader(with_paths(table, wanted), settings, mapping.decimal)
        return reader.read(), reader.settings


@contextmanager
def _open(source: Any, wanted: Sequence[str], mapping: FileMapping) -> Iterator[Table]:
    if not isinstance(source, str | os.PathLike):
        yield read_frame(source)
        return
    how = {"encoding": mapping.encoding, "separator": mapping.separator, "sheet": mapping.sheet}
    with open_tables(check_path(source), wanted, **how) as tables:
        yield max(tables, key=lambda each: header_score(each.names, set(map(fold, wanted)))[0])


class _Reader:
    def __init__(self, table: Table, settings: StudySettings, decimal: str | None) -> None:
        self._table, self._decimal = table, decimal
        self._warnings = dict.fromkeys(table.warnings)
        self._outcomes = [self._outcome_named(each) for each in self._listed(settings.outcome)]
        self.settings = settings = replace(
            settings,
            arm=self._column(settings.arm, "arm"),
            outcome=tuple(column if word is None else f"{column}={word}" for column, word in self._outcomes),
            before=tuple(self._column(each, "before") for each in self._listed(settings.before)),
            adjust_for=tuple(self._column(each, "adjust_for") for each in self._listed(settings.adjust_for)),
            subject=settings.subject and self._column(settings.subject, "subject"),
            by=settings.by and self._column(settings.by, "by"),
        )
        settings.check_outcomes()
        outcomes = [column for column, _ in self._outcomes]
        labels = [settings.arm, *filter(None, (settings.subject, settings.by))]
        self._refuse_two_uses(outcomes)
        self._columns = {
            name: Gathered(name, decimal, is_label=name in labels)
            for name in (*labels, *outcomes, *settings.before, *settings.adjust_for)
        }
        refuse_repeats(table, self._columns)
        self._currencies = list(filter(NAMES_A_CURRENCY.search, table.names))
        for name in self._currencies:
            self._columns.setdefault(name, Gathered(name, decimal, is_label=True))
        self._ids = IdColumns(
            name for name in table.names if not settings.subject and name not in self._columns
        )

    def _find(self, name: str) -> str | None:
        return name if name in self._table.names else find_column(self._table.names, name, self._table.source)

    def _listed(self, names: Sequence[str]) -> list[str]:
        """A comma parts two names, unless it is in the name of a column."""
        return [part for name in names for part in ([name] if self._find(name) else split_keys(name))]

    def _column(self, name: str, use: str) -> str:
        if (column := self._find(name)) is None:
            near = suggest(name, self._table.names) or f". Give one of them as {use}"
            raise self._error(f"it has no column {show(name)}; {describe_table(self._table)}{near}", use)
        return column

    def _outcome_named(self, name: str) -> tuple[str, str | None]:
        column, sign, word = name.partition("=")
        if sign and not self._find(name):
            return self._column(column, "outcome"), word.strip()
        return self._column(name, "outcome"), None

    def _refuse_two_uses(self, outcomes: Sequence[str]) -> None:
        settings = self.settings
        for use in ("adjust_for", "before", "by", "subject", "arm"):
            named = getattr(settings, use)
            others = dict.fromkeys(outcomes, "an outcome") | (
                {} if use == "arm" else {settings.arm: "the arm"}
            )
            if use == "adjust_for" and settings.subject:
                others[settings.subject] = "the subject's id"
            for name in others.keys() & (named if isinstance(named, tuple) else [named]):
                raise self._error(
                    f"{show(name)} is {others[name]}, so it cannot be {use} too; name another column", use
                )

    def read(self) -> StudyTable:
        self._lines = self._gather()
        settings = self.settings
        arms, control = self._arms()
        outcomes = dict(self._numbers(column, word, "outcome") for column, word in self._outcomes)
        # One earlier value may serve all of a trial's outcomes.
        earlier = zip(outcomes, self._outcomes, settings.before * len(outcomes), strict=False)
        before = {name: self._earlier(column, name, own) for name, (own, _), column in earlier}
        covariates = {name: self._covariate(name) for name in settings.adjust_for}
        groups = self._labels(settings.by, "by", _MOST_GROUPS) if settings.by else None
        subjects = self._subjects(settings.subject, arms) if settings.subject else self._guess_subjects(arms)
        source = printable(self._table.source)
        return StudyTable(
            arms=arms,
            control=control,
            outcomes=outcomes,
            before=before,
            covariates=covariates,
            subjects=subjects,
            groups=groups,
            currencies={
                name: self._columns[name].as_labels(is_gap, lambda _: None) for name in self._currencies
            },
            lines=self._lines,
            unit=self._table.unit,
            warnings=[
                Caveat(code="file", message=f"{source}: {each}{'.' * (each[-1] != '?')}")
                for each in self._warnings
            ],
        )

    def _gather(self) -> Column:
        lines: list[Column] = []
        for whole in self._table.chunks():
            if whole.broken:
                raise BadRowsError(whole.broken)
            if not whole.lines or not (chunk := self._without_totals(whole)).lines:
                continue
            for name, column in self._columns.items():
                column.add(cells := chunk.columns.get(name) or [None] * len(chunk.lines))
                is_doubtful = not lines and not self._decimal and self._table.separator not in (None, ",")
                if is_doubtful and (cell := possible_thousands(cells)):
                    self._warn(f"read the point in {show(cell)} as decimal; for thousands, use --decimal ,")
            self._ids.add(chunk)
            span = chunk.lines
            lines.append(
                numpy.arange(span.start, span.stop) if isinstance(span, range) else numpy.array(span)
            )
        if not lines:
            raise self._error("it has no rows", "table")
        return numpy.concatenate(lines)

    def _without_totals(self, chunk: Chunk) -> Chunk:
        arms = chunk.columns.get(self.settings.arm, ())
        is_named = names_totals(cells[-1] for cells in chunk.columns.values())
        if not is_named or (arms and not is_gap(arms[-1]) and arms[-1] in arms[:-1]):
            return chunk
        self._warn(f"passed over {self._table.unit} {chunk.lines[-1]}, which looks like a row of totals")
        return Chunk(chunk.lines[:-1], {name: cells[:-1] for name, cells in chunk.columns.items()})

    def _arms(self) -> tuple[Labels, str]:
        column, wanted = self.settings.arm, self.settings.control
        key = None if wanted is None else label_key(wanted)
        arms = self._labels(column, "arm", _MOST_ARMS, lambda each: _is_no_word(each) and each != key)
        names = {label_key(name): name for name in arms.names if name is not None}
        if None in arms.names:
            self._warn(
                f"left out {plural(int((arms.codes == len(names)).sum()), 'row')} with no {show(column)}"
            )
        for name, size in zip(names.values(), numpy.bincount(arms.codes), strict=False):
            if size < self.settings.min_per_arm and (near := suggest(name, {*names.values()} - {name})):
                self._warn(f"the arm {show(name)} has only {plural(int(size), 'row')}{near}")
        if len(names) < 2:
            only = f"only one arm, {_some(arms.names)}" if names else "no arm"
            message = f"{show(column)} has {only}, so there is nothing to compare"
            raise self._error(
                f"{message}; add the rows of those who went without, or name another column", "arm"
            )
        if key in names:
            return arms, names[key]
        # 0 finds an arm called false, and with no control named, so does nothing at all.
        meant = False if key is None else BOOLEANS.get(key, key)
        alike = [
            name
            for each, name in names.items()
            if BOOLEANS.get(each) == meant or (not key and each == "control")
        ]
        # In a column such as "withheld", it is yes that marks the control.
        if len(alike) == 1 and not (
            key is None and label_key(alike[0]) in BOOLEANS and _NAMES_THE_CONTROL.search(column)
        ):
            return arms, alike[0]
        problem = "say which arm is the control" if wanted is None else f"no arm is called {show(wanted)}"
        raise self._error(
            f"{problem}; {show(column)} has {_some(arms.names)}. Give one of them as control", "control"
        )

    def _labels(self, column: str, use: str, most: int, is_empty: Any = "".__eq__) -> Labels:
        labels = self._columns[column].as_labels(is_empty, self._warn)
        if len(labels.names) > most + (None in labels.names):
            message = f"{show(column)} has {len(labels.names):,} different values, and {use} can have {most}"
            raise self._error(f"{message}; name a column with fewer, or merge some", use)
        return labels

    def _guess_subjects(self, arms: Labels) -> Column | None:
        if (found := self._ids.find_subjects(arms, self.settings.min_per_arm)) is None:
            return None
        message = (
            f"rows with the same {show(found[0])} were taken to be about one subject, since they are not "
            "independent; if another column says who a row is about, name it as the subject"
        )
        self._warnings[message] = None
        return found[1]

    def _subjects(self, column: str, arms: Labels) -> Column:
        codes, cells = self._columns[column].distinct()
        places: dict[object, int] = {}
        is_empty = numpy.array([cell is None or not str(cell).strip() for cell in cells])[codes]
        is_empty &= numpy.array([name is not None for name in arms.names])[arms.codes]
        if is_empty.any():
            raise self._bad_row(int(is_empty.argmax()), column, "the subject is empty; fill it in")
        merged: Column = numpy.array([places.setdefault(str(cell).strip(), len(places)) for cell in cells])[
            codes
        ]
        return merged

    def _numbers(self, column: str, word: str | None, use: str) -> tuple[str, Column]:
        """Return an outcome's name and its numbers. Of words, one counts as 1 and the others as 0."""
        numbers, faults = self._columns[column].as_numbers()
        if word is None and not faults:
            if numpy.isnan(numbers).all():
                raise self._error(f"{show(column)} is empty in every row; name another column", use)
            return column, numbers
        labels = self._columns[column].as_labels(_is_no_word, self._warn)
        keys = [label_key(name) for name in labels.names if name is not None]
        if word is None and {*keys} <= {*BOOLEANS, "none"}:
            name, ones = column, [BOOLEANS.get(key, math.nan) for key in keys]
        else:
            if word is None and (len(keys) != 2 or any(map(_LOOKS_LIKE_A_NUMBER.search, keys))):
                row, fault = _odd_one_out(labels, faults)
                fix = (
                    f"correct the cell or, to count one word among several, give {column}=WORD as the outcome"
                )
                raise self._bad_row(
                    row, column, f"{fault}. An outcome is a number, or one of two words: {fix}"
                )
            word = word or self._word_to_count(column, labels)
            if label_key(word) not in keys:
                raise self._error(f"{show(column)} is never {show(word)}; it has {_some(labels.names)}", use)
            name, ones = f"{column}={word}", [key == label_key(word) for key in keys]
        return name, numpy.array([*ones, math.nan], dtype=float)[labels.codes]

    def _word_to_count(self, column: str, labels: Labels) -> str:
        """Count the rarer word, unless a direction was given, which a guess would turn upside down."""
        words, higher = [name for name in labels.names if name is not None], self.settings.higher_is_better
        if higher is None:
            return words[int(numpy.bincount(labels.codes)[:2].argmin())]
        if len(good := [word for word in words if label_key(word) in _GOOD_WORDS]) == 1:
            return next(word for word in words if (word in good) == higher)
        choices = listed((show(f"{column}={word}") for word in words), "or")
        raise self._error(
            f"say which word of {show(column)} to count: give the outcome as {choices}", "outcome"
        )

    def _earlier(self, column: str, outcome: str, outcome_column: str) -> Column:
        """Count the word that the outcome counts, if the earlier column has words too."""
        word = outcome.removeprefix(outcome_column)[1:] if self._columns[column].as_numbers()[1] else ""
        return self._numbers(column, word or None, "before")[1]

    def _covariate(self, column: str) -> Covariate:
        numbers, faults = self._columns[column].as_numbers()
        if not faults:
            return Covariate(numbers)
        labels = self._columns[column].as_labels(_is_no_word, self._warn)
        numeric = sum(bool(_LOOKS_LIKE_A_NUMBER.fullmatch(name or "")) for name in labels.names)
        if numeric > max(_FEW_NUMBERS, len(labels.names) / 2):
            row, fault = faults[0]
            raise self._bad_row(
                row, column, f"{fault}. The others are numbers, so correct this cell or empty it"
            )
        return Covariate(*labels)

    def _warn(self, message: str) -> None:
        if len(self._warnings) < _NAMES_SHOWN:
            self._warnings[message] = None

    def _error(self, message: str, field: str) -> InvalidValueError:
        return InvalidValueError(f"{printable(self._table.source)}: {message}", field=field)

    def _bad_row(self, row: int, column: str, message: str) -> BadRowsError:
        table, line = self._table, int(self._lines[row])
        return BadRowsError(
            [RowProblem(source=table.source, unit=table.unit, line=line, column=column, message=message)]
        )


def _is_no_word(key: str) -> bool:
    """Among words, "none" is one of them."""
    return is_gap(key) and key != "none"


def _odd_one_out(labels: Labels, faults: Sequence[tuple[int, str]]) -> tuple[int, str]:
    """Blame the rarest cell that is no number, which in a column of yes and no is neither of those."""
    sizes = numpy.bincount(labels.codes)
    return min(faults, key=lambda fault: sizes[labels.codes[fault[0]]])


def _some(names: Sequence[str | None]) -> str:
    return listed((show(name) for name in names if name is not None), most=_NAMES_SHOWN)
