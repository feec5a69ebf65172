"""Changes to a record as they are typed on a command line: `field=value`."""

import json
from collections.abc import Iterable

from advice_ledger.errors import InvalidValueError
from advice_ledger.records import Observation, Record
from advice_ledger.text import show, suggest
from advice_ledger.values import convert

_WRITTEN_AS_JSON = frozenset({"confidence", "value", "exposed", "auto_accepted", "metadata"})


def apply_assignments(record: Record, assignments: Iterable[str]) -> Record:
    fields = record.to_dict()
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
        fields[name] = _parse(name, text)
    return convert(type(record), fields, "the record")


def _parse(name: str, text: str) -> object:
    if not text:
        return None
    if name not in _WRITTEN_AS_JSON:
        return text
    try:
        return json.loads(text if name == "metadata" else text.lower())
    except (RecursionError, ValueError):
        return text  # the record then says what it expects
