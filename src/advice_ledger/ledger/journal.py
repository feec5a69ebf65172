"""A journal of runs in the ledger's database."""

from collections.abc import Iterable
from typing import Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.ledger.cases import load_cases
from advice_ledger.ledger.context import Context
from advice_ledger.store.runs import append_run, load_runs
from advice_ledger.text import show
from advice_ledger.track_record.decisions import as_runs
from advice_ledger.track_record.journals import check_query, select_runs, to_json_run
from advice_ledger.track_record.runs import Run, read_run, read_runs
from advice_ledger.values import check_metadata, check_number

_FIELDS = ("id", "timestamp", "outcome", "steps", "tags", "metadata")


class LedgerJournal:
    """Runs are facts like any other: stamped, and never changed. Their times come back in UTC."""

    def __init__(self, context: Context, name: str, *, with_grades: bool) -> None:
        self._context = context
        self._name = name
        self._with_grades = with_grades

    def append(self, run: Run) -> None:
        attempt, stamp = read_run(_fit_to_table(run), "run"), self._context.stamp()
        self._context.database.write(lambda each: append_run(each, self._name, attempt, stamp), create=True)

    def load(self, tags: Iterable[str] | None = None, limit: int | None = None) -> list[Run]:
        wanted, limit = check_query(tags, limit)
        at_most = None if wanted else limit
        attempts = self._context.database.read(lambda each: load_runs(each, self._name, limit=at_most))
        if self._with_grades:
            cases = load_cases(self._context, self._context.policy, as_last_graded=True)
            attempts += read_runs(as_runs(sorted(cases, key=lambda case: case.decision_id)))
        return select_runs(attempts, wanted, limit)


def _fit_to_table(run: Run) -> dict[str, Any]:
    """Refuse what the table has no place for, rather than lose it."""
    checked = to_json_run(run)
    for field in checked:
        if field not in _FIELDS:
            raise InvalidValueError(f"a run has no field {show(field)}; put it in metadata", field=field)
    if checked.get("steps") is not None:
        checked["steps"] = check_number(checked["steps"], "run.steps")
    check_metadata(checked.get("metadata"), "run.metadata")
    return checked
