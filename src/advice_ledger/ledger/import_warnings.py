"""After an import: the decisions that it leaves with nothing to be graded on, and the likely reasons."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING

from advice_ledger.batches import ColumnBatch
from advice_ledger.records import Kind
from advice_ledger.store.bulk.matches import (
    Match,
    SeriesKey,
    load_decided_keys,
    load_matches,
    load_observed_keys,
)
from advice_ledger.text import listed, plural, show

if TYPE_CHECKING:
    from sqlalchemy import Connection

# These are hints, so they get a bounded share of an import's time and memory.
_MAX_KEYS = 20_000
_EXAMPLES = 3


class Touched:
    """The decisions and series that an import names."""

    def __init__(self) -> None:
        self._recommendation_ids: set[str] = set()
        self._keys: set[SeriesKey] = set()

    def note(self, batch: ColumnBatch) -> None:
        if batch.kind is Kind.DECISIONS and len(self._recommendation_ids) < _MAX_KEYS:
            self._recommendation_ids.update(batch.columns["recommendation_id"])
        elif batch.kind is Kind.OBSERVATIONS and len(self._keys) < _MAX_KEYS:
            self._keys.update(zip(batch.columns["subject_id"], batch.columns["check_key"], strict=True))

    def warnings(self, connection: "Connection") -> list[str]:
        matches = load_matches(connection, recommendation_ids=self._recommendation_ids, keys=self._keys)
        warnings = []
        if unmatched := [match for match in matches if not match.has_readings]:
            warnings.append(f"no readings have the subject and check of {_decisions(unmatched)}")
        if twins := self._near_misses(connection, matches):
            warnings.append(_describe_near_misses(twins))
        if unflagged := [match for match in matches if match.has_readings and not match.has_exposure_flag]:
            warnings.append(
                f"no reading has an exposure flag for {_decisions(unflagged)}, so grades will be refused; "
                "import the readings again with --update and an exposed column, "
                "or with --update --set exposed=true if the advice applied throughout"
            )
        if warnings and max(len(self._recommendation_ids), len(self._keys)) >= _MAX_KEYS:
            warnings.append("only the first decisions and series of this large import were checked for these")
        return warnings

    def _near_misses(
        self, connection: "Connection", matches: Sequence[Match]
    ) -> list[tuple[SeriesKey, SeriesKey]]:
        """Pair decisions' and readings' keys that differ only by case or spaces, where one is new."""
        decided = {(match.subject_id, match.check_key) for match in matches}
        undecided = self._keys - decided
        twins = set()
        # No index knows folded keys. In a large ledger, the usual spellings are looked up in place of a scan.
        if undecided:
            stored = load_decided_keys(connection, _spellings(undecided), sample=_MAX_KEYS)
            twins |= set(_twins(decided | stored, undecided))
        if self._recommendation_ids:
            unmatched = {(match.subject_id, match.check_key) for match in matches if not match.has_readings}
            stored = load_observed_keys(connection, _spellings(unmatched), sample=_MAX_KEYS)
            twins |= set(_twins(decided, stored - decided))
        return sorted(twins)


def _twins(
    decided: Collection[SeriesKey], observed: Collection[SeriesKey]
) -> Iterator[tuple[SeriesKey, SeriesKey]]:
    by_folded = defaultdict(list)
    for key in observed:
        by_folded[_folded(key)].append(key)
    for key in decided if observed else ():
        yield from ((key, twin) for twin in by_folded.get(_folded(key), ()) if twin != key)


def _folded(key: SeriesKey) -> str:
    return "".join(unicodedata.normalize("NFKC", "\0".join(key)).casefold().split())


def _spellings(keys: Collection[SeriesKey]) -> Iterator[SeriesKey]:
    for key in sorted(keys)[: _MAX_KEYS // 20]:
        subjects, checks = ({part, *_cases(part.strip())} for part in key)
        yield from product(subjects, checks)


def _cases(text: str) -> tuple[str, ...]:
    return text, text.lower(), text.upper(), text.capitalize()


def _decisions(matches: Sequence[Match]) -> str:
    examples = [show(match.decision_id) for match in matches[:_EXAMPLES]]
    more = [f"{len(matches) - _EXAMPLES:,} more"] if len(matches) > _EXAMPLES else []
    return f"{plural(len(matches), 'decision')} ({listed([*examples, *more])})"


def _describe_near_misses(twins: Sequence[tuple[SeriesKey, SeriesKey]]) -> str:
    decided, observed = (f"subject {show(subject)}, check {show(check)}" for subject, check in twins[0])
    more = f" (and {len(twins) - 1:,} more like it)" if len(twins) > 1 else ""
    return (
        "keys that differ only by case or spaces do not match: "
        f"a decision has {decided}, but readings have {observed}{more}"
    )
