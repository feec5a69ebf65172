"""Past cases, which settings are learned from."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.gate.evidence import Evidence
from advice_ledger.results import Result
from advice_ledger.values import canonical_json, check_boolean, check_id, check_items, convert, set_fields

_OWN_FIELDS = ("action", "correct")


@dataclass(frozen=True, kw_only=True, slots=True, init=False)
class PastCase(Result):
    """An action that was proposed on some evidence, and whether it turned out to be the right one."""

    evidence: Evidence
    action: str
    correct: bool

    def __init__(self, *, evidence: Evidence | Mapping[str, Any], action: str, correct: bool) -> None:
        set_fields(
            self,
            evidence=convert(Evidence, evidence, "evidence"),
            action=check_id(action, "action"),
            correct=check_boolean(correct, "correct"),
        )


def to_past_case(given: object) -> PastCase:
    """Accept the evidence under its own key, or beside the action as in a table's row."""
    if isinstance(given, Mapping) and "evidence" not in given:
        evidence = {key: value for key, value in given.items() if key not in _OWN_FIELDS}
        given = {"evidence": evidence} | {key: given.get(key) for key in _OWN_FIELDS}
    return convert(PastCase, given, "a past case")


def check_history(history: object) -> list[PastCase]:
    cases = []
    for index, given in enumerate(check_items(history, "history")):
        try:
            cases.append(to_past_case(given))
        except InvalidValueError as error:
            raise type(error)(f"history[{index}]: {error}", field=error.field) from None
    return cases


def hash_history(cases: Iterable[PastCase]) -> str:
    """Return the SHA-256 of the cases, in order, since their order decides the split."""
    digest = hashlib.sha256()
    for case in cases:
        seen = case.evidence
        shape = (seen.n, seen.density, seen.density_cutoff, seen.degree, seen.agreement)
        row = (case.action, case.correct, *shape, seen.support, seen.score, seen.calibration_scores)
        digest.update(canonical_json(row).encode())
    return digest.hexdigest()
