"""Which column gives which field, and which kind of record a table holds."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from advice_ledger.batches import FIELDS
from advice_ledger.files.formats.chunks import UNNAMED, Table, fold
from advice_ledger.files.formats.tables import describe_columns, describe_table, find_column
from advice_ledger.files.importing.mapping import PLACEHOLDER, BadIf, FileMapping
from advice_ledger.files.problems import file_error
from advice_ledger.records import RECORD_FIELDS, Kind
from advice_ledger.text import listed, show

REJECT_COLUMNS = ("rejected_file", "rejected_line", "rejected_reason")
REQUIRED = {kind: [name for name, field in RECORD_FIELDS[kind].items() if field.required] for kind in Kind}
JUDGMENTS = ("engine_judgment", "human_judgment")


@dataclass(frozen=True, kw_only=True, slots=True)
class Layout:
    """The sources of one record in each row. A wide table has a layout for each of its checks.

    `templates` alternate literal text and the names of columns. `rule` names columns as the table does.
    `kept` are the other columns that become metadata.
    """

    columns: Mapping[str, str]
    templates: Mapping[str, Sequence[str]]
    rule: BadIf | None
    check: str | None
    kept: Sequence[str]
    passed_over: Sequence[str]

    @property
    def compared(self) -> list[str]:
        sides = [self.rule.column, self.rule.limit] if self.rule else []
        return [side for side in sides if isinstance(side, str)]

    @property
    def used(self) -> set[str]:
        built = (name for parts in self.templates.values() for name in parts[1::2])
        return {*self.columns.values(), *built, *self.compared, *self.kept}


def matching(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    folded = [fold(pattern) for pattern in patterns]
    return [
        name for name in names if any(fold(name) == each or fnmatchcase(fold(name), each) for each in folded)
    ]


def find_layouts(names: Sequence[str], kind: Kind, mapping: FileMapping, source: str) -> list[Layout]:
    columns = _field_columns(names, kind, mapping, source)
    if kind is not Kind.OBSERVATIONS or not mapping.wide:
        return [_Finder(names, kind, mapping, source, columns, ()).layout(None)]
    limits = matching(names, [rule.limit for rule in mapping.rules if isinstance(rule.limit, str)])
    taken = {*columns.values(), *limits, *matching(names, mapping.drop), *REJECT_COLUMNS}
    free = [name for name in names if name not in taken and not UNNAMED.fullmatch(name)]
    for pattern in mapping.wide:
        if not matching(free, [pattern]):
            raise file_error(
                source, f"it has no column {show(pattern)} for --wide; {describe_columns(names)}"
            )
    checks = matching(free, mapping.wide)
    return [_Finder(names, kind, mapping, source, columns, checks).layout(check) for check in checks]


def _field_columns(names: Sequence[str], kind: Kind, mapping: FileMapping, source: str) -> dict[str, str]:
    renames = [(column, field) for column, fields in mapping.rename.items() for field in fields]
    if mapping.in_force:
        renames.append((mapping.in_force, "exposed"))
    columns: dict[str, str] = {}
    for wanted, field in renames:
        column = field in FIELDS[kind] and _find(names, wanted, source)
        if column and columns.setdefault(field, column) != column:
            raise file_error(source, f"both {show(columns[field])} and {show(column)} are mapped to {field}")
    dropped = matching(names, [pattern for pattern in mapping.drop if "*" not in pattern])
    free = [name for name in names if name not in columns.values() and name not in dropped]
    for field in FIELDS[kind]:
        if field not in columns and (column := find_column(free, field, source)):
            columns[field] = column
    return {field: column for field, column in columns.items() if field not in _computed(kind, mapping)}


def _computed(kind: Kind, mapping: FileMapping) -> set[str]:
    fields = set(mapping.build)
    if kind is Kind.OBSERVATIONS:
        fields |= {"state"} if mapping.bad_if else set()
        fields |= {"state", "value", "check_key"} if mapping.wide else set()
    return fields & set(FIELDS[kind])


def _find(names: Sequence[str], wanted: str, source: str) -> str | None:
    return wanted if wanted in names else find_column(names, wanted, source)


@dataclass(frozen=True, slots=True)
class _Finder:
    names: Sequence[str]
    kind: Kind
    mapping: FileMapping
    source: str
    columns: Mapping[str, str]
    checks: Collection[str]

    def layout(self, check: str | None) -> Layout:
        columns, rule = dict(self.columns), self._rule(check)
        templates = {
            field: self._template(field, check) for field in self.mapping.build if field in FIELDS[self.kind]
        }
        if check is not None:
            templates.setdefault("check_key", [check])
            if "id" in columns:  # One row's id has to serve several records.
                templates["id"] = ["", columns.pop("id"), f":{check}"]
        if rule is not None and "value" not in templates:
            columns.setdefault("value", rule.column)
        elif check is not None:
            columns["state"] = check
        taken = {*columns.values(), *self.checks, *matching(self.names, self.mapping.drop), *REJECT_COLUMNS}
        taken.update(name for template in templates.values() for name in template[1::2])
        others = [name for name in self.names if name not in taken]
        kept = [name for name in others if "metadata" in FIELDS[self.kind] and not UNNAMED.fullmatch(name)]
        rest = [name for name in others if name not in kept]
        return Layout(
            columns=columns, templates=templates, rule=rule, check=check, kept=kept, passed_over=rest
        )

    def _rule(self, check: str | None) -> BadIf | None:
        rules = {fold(rule.column): rule for rule in self.mapping.rules if self.kind is Kind.OBSERVATIONS}
        if check is None:
            rule = next(iter(rules.values()), None)
        else:
            if unknown := rules.keys() - {"value", *map(fold, self.checks)}:
                raise file_error(
                    self.source, f"{show(rules[min(unknown)].column)} is not among the --wide columns"
                )
            rule = rules.get(fold(check)) or rules.get("value")
        if rule is None:
            return None
        limit = self._column(rule.limit, "--bad-if") if isinstance(rule.limit, str) else rule.limit
        return replace(rule, column=check or self._column(rule.column, "--bad-if"), limit=limit)

    def _template(self, field: str, check: str | None) -> list[str]:
        template = self.mapping.build[field]
        if check is not None:
            template = template.replace("{check_key}", "\0")
        parts = PLACEHOLDER.split(template)
        return [
            self._column(part, "--build") if index % 2 else part.replace("\0", check or "")
            for index, part in enumerate(parts)
        ]

    def _column(self, wanted: str, flag: str) -> str:
        """Return the column of that name, or the one that was renamed to it."""
        column = _find(self.names, wanted, self.source) or self.columns.get(wanted)
        if column is None:
            raise file_error(
                self.source, f"it has no column {show(wanted)} for {flag}; {describe_columns(self.names)}"
            )
        return column


def find_kind(table: Table, mapping: FileMapping) -> Kind:
    """Return the kind that the user, the name or the header gives, if the table has the columns for it."""
    given = Kind.OBSERVATIONS if mapping.wide or mapping.in_force else mapping.kind
    kind = given or _guess_kind(table, mapping)
    if table.names and (missing := _missing(table, kind, mapping)):
        raise file_error(
            table.source,
            f"{kind} need a column for {missing}; {describe_table(table)}. "
            "Name one with --rename COLUMN=FIELD, or give a value with --set FIELD=VALUE",
        )
    if mapping.in_force and not _find(table.names, mapping.in_force, table.source):
        message = f"it has no column {show(mapping.in_force)} for --in-force; {describe_columns(table.names)}"
        raise file_error(table.source, message)
    return kind


def is_optional(field: str, mapping: FileMapping) -> bool:
    """A log of events needs no state, unless the mapping shows that one was meant."""
    return field == "state" and field not in mapping.map and not mapping.in_force


def kind_in_name(title: str) -> Kind | None:
    """A sheet's name comes after its file's, and counts first."""
    for name in reversed(title.split("/")):
        words = {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}
        if len(kinds := [kind for kind in Kind if kind.noun in words]) == 1:
            return kinds[0]
    return None


def _guess_kind(table: Table, mapping: FileMapping) -> Kind:
    found = {kind: _field_columns(table.names, kind, mapping, table.source) for kind in Kind}
    score = {kind: len({*found[kind], *_computed(kind, mapping)}) for kind in Kind}
    best = [kind for kind in Kind if score[kind] == max(score.values())]
    complete = [kind for kind in best if not _missing(table, kind, mapping)]
    if (named := kind_in_name(table.title)) and (named in best or not complete):
        return named
    if len(best) == 1:
        return best[0]
    # An id and a subject are all that a recommendation needs, so unmapped readings could pass for them.
    if len(complete) == 1 and (
        complete[0] is not Kind.RECOMMENDATIONS or score[complete[0]] >= len(table.names) - bool(table.index)
    ):
        return complete[0]
    raise file_error(
        table.source,
        "neither its name nor its header says which kind of record it holds; "
        f"{describe_table(table)}. "
        f"Use --kind {listed(Kind, 'or')}, and --rename COLUMN=FIELD",
    )


def _missing(table: Table, kind: Kind, mapping: FileMapping) -> str:
    given = {
        *_field_columns(table.names, kind, mapping, table.source),
        *_computed(kind, mapping),
        *mapping.set,
    }
    if kind is Kind.PAIRS:
        return "" if given.intersection(JUDGMENTS) else listed(JUDGMENTS, "or")
    missing = [field for field in REQUIRED[kind] if field not in given and not is_optional(field, mapping)]
    return listed(missing) if missing else ""
