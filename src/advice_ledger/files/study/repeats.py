"""Ids that repeat in a table that names no subject. Taken as separate subjects, their rows make false findings."""

import re
from collections.abc import Iterable

import numpy

from advice_ledger.analysis.effect.covariates import NAMED_AS_AN_ID
from advice_ledger.analysis.effect.occasions import Column
from advice_ledger.analysis.study.results import Labels
from advice_ledger.files.formats.chunks import Chunk

_NAMED_AS_A_SUBJECT = re.compile(
    r"(?i)(id|subject|subj|patient|person|participant|user|customer|machine|device)([\W_]?id)?"
)
_GAPS = [hash(each) for each in ("", "NA", "nan", "None")]
_REPEATED = 0.02
_FEWEST_IN_AN_ARM = 3


class IdColumns:
    """Only hashes are kept, since most ids do not repeat and a million of them take much memory."""

    def __init__(self, names: Iterable[str]) -> None:
        self._hashes: dict[str, list[Column]] = {
            name: [] for name in names if NAMED_AS_AN_ID.search(name) or _NAMED_AS_A_SUBJECT.fullmatch(name)
        }

    def add(self, chunk: Chunk) -> None:
        for name, hashes in self._hashes.items():
            cells = chunk.columns.get(name) or [None] * len(chunk.lines)
            hashes.append(numpy.fromiter(map(hash, map(str, cells)), numpy.int64, len(cells)))

    def find_subjects(self, arms: Labels, min_per_arm: int) -> tuple[str, Column] | None:
        """Return the coarsest column that is named as a subject, or whose every id stays in one arm."""
        found = []
        in_arms = [arms.codes == code for code, arm in enumerate(arms.names) if arm is not None]
        for name, parts in self._hashes.items():
            hashes = numpy.concatenate(parts)
            is_gap = numpy.isin(hashes, _GAPS)
            if (numpy.diff(numpy.sort(hashes[~is_gap])) == 0).sum() < _REPEATED * len(hashes):
                continue
            _, firsts, places = numpy.unique(hashes, return_index=True, return_inverse=True)
            codes = numpy.where(is_gap, numpy.arange(len(hashes)), firsts[places])
            signs = (arms.codes[codes] == arms.codes).all(), bool(_NAMED_AS_A_SUBJECT.fullmatch(name))
            # With only a few in an arm, it is more likely a campaign's id or the like.
            fewest = min(len(numpy.unique(codes[rows & ~is_gap])) for rows in in_arms)
            if any(signs) and fewest >= (_FEWEST_IN_AN_ARM if all(signs) else min_per_arm):
                found.append((len(firsts), name, codes))
        return min(found)[1:] if found else None
