"""Changes to a record as they are typed on a command line: `field=value`."""

import json
from collections.abc import Iterable, Mapping

from advice_ledger.errors import InvalidValueError
from advice_ledger.fields import fields_of
from advice_ledger.records import Observation, Record
from advice_ledger.text import show, suggest
from advice_ledger.values import convert


def apply_assignments(record: Record, assignments: Iterable[str]) -> Record:
    fields, holds = record.to_dict(), {each.name: each.holds for each in fields_of(type(record))}
    # With another key, the correction would land on another record.
    key = ("id", "subject_id", "check_key") if isinstance(record, Observation) else ("id",)
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InvalidValueError(f"write a change as FIELD=VALUE, not {show(assignment)}")
        if name not in fields:
            raise InvalidValueError(f"the record has no field {show(name)}{suggest(name, fields)}")
        if name in key:
            raise InvalidValueError(f"{name} identifies the record; retract it and add another instead")
        fields[name] = _parse(text, holds[name])
    return convert(type(record), fields, "the record")


def _parse(text: str, holds: type) -> object:
    if not text:
        return None
    if holds not in (bool, float, Mapping):
        return text
    try:
        return json.loads(text if holds is Mapping else text.lower())
    except (RecursionError, ValueError):
        return text  # the record then says what it expects
