"""Evidence from users' data: cases that are linked by a list of edges, or by attributes that they share."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from advice_ledger.errors import InvalidTypeError, InvalidValueError
from advice_ledger.gate.evidence import Evidence
from advice_ledger.results import Result
from advice_ledger.text import is_blank, show
from advice_ledger.values import check_id, check_integer, check_items, check_name, check_text


@dataclass(frozen=True, kw_only=True, slots=True)
class GraphMeasures(Result):
    n: int
    links: int
    labelled_links: int
    same_label_links: int
    density: float
    degree: float
    agreement: float


class CaseGraph(ABC):
    """Cases, their labels where these are known, and their links. A case's related cases are its neighbours.

    `label_count` is how many labels the domain has. It defaults to how many the cases have, and at least 2.
    """

    def __init__(self, labels: Mapping[str, str | None], label_count: int | None) -> None:
        self._labels = {
            check_id(case, "id"): None if label is None or is_blank(check_name(label, "label")) else label
            for case, label in _check_mapping(labels, "labels").items()
        }
        seen = max(2, len(set(self._labels.values()) - {None}))
        self.label_count = (
            seen if label_count is None else check_integer(label_count, "label_count", minimum=seen)
        )

    @staticmethod
    def from_edges(
        labels: Mapping[str, str | None], edges: Iterable[Iterable[str]], *, label_count: int | None = None
    ) -> "CaseGraph":
        """Link the two cases of each edge. Direction, repeats and self-links count for nothing."""
        return _EdgeGraph(labels, edges, label_count)

    @staticmethod
    def from_attributes(
        labels: Mapping[str, str | None],
        attributes: Mapping[str, Mapping[str, str | None]],
        *,
        label_count: int | None = None,
    ) -> "CaseGraph":
        """Link cases that have the same value of the same attribute. A blank value links nothing."""
        return _AttributeGraph(labels, attributes, label_count)

    @property
    def labels(self) -> Mapping[str, str | None]:
        return self._labels

    @cached_property
    def density(self) -> float:
        return self.measure().density

    def related(self, case: str) -> set[str]:
        """Return the case's neighbours. It is never among them, so it is never its own evidence."""
        return self._neighbours(self._known(case)) - {case}

    def related_labels(self, case: str) -> Counter[str]:
        return Counter(label for each in self.related(case) if (label := self._labels[each]) is not None)

    def measure(self, cases: Iterable[str] | None = None) -> GraphMeasures:
        """Measure the links among some cases, or among all."""
        chosen = set(self._labels if cases is None else map(self._known, check_items(cases, "cases")))
        by_label = defaultdict(set)
        for case in chosen:
            by_label[self._labels[case]].add(case)
        labelled = self._count_links(chosen - by_label.pop(None, set()))
        same = sum(map(self._count_links, by_label.values()))
        n, links, q = len(chosen), self._count_links(chosen), self.label_count
        return GraphMeasures(
            n=n,
            links=links,
            labelled_links=labelled,
            same_label_links=same,
            density=2 * links / (n * (n - 1)) if links else 0.0,
            degree=2 * links / n if links else 0.0,
            # (s - 1/q) / (1 - 1/q) in whole numbers, so that rounding cannot carry it past 1.
            agreement=(same * q - labelled) / (labelled * (q - 1)) if labelled else 0.0,
        )

    def evidence(
        self,
        case: str,
        *,
        density_cutoff: float | None = None,
        implied_label: str | None = None,
        score: float | None = None,
    ) -> Evidence:
        """Return a case's evidence. Support is measured for the label that the proposed action implies.

        `density_cutoff` defaults to the density of the whole graph.
        """
        shape, labels = self.measure(self.related(case)), self.related_labels(case)
        return Evidence(
            n=shape.n,
            density=shape.density,
            density_cutoff=self.density if density_cutoff is None else density_cutoff,
            degree=shape.degree,
            agreement=shape.agreement,
            support=labels[implied_label] / labels.total() if labels and implied_label is not None else None,
            score=score,
        )

    def _known(self, case: object) -> str:
        if not isinstance(case, str) or case not in self._labels:
            raise InvalidValueError(f"there is no case {show(case)}", field="id")
        return case

    @abstractmethod
    def _neighbours(self, case: str) -> set[str]: ...

    @abstractmethod
    def _count_links(self, cases: set[str]) -> int: ...


class _EdgeGraph(CaseGraph):
    def __init__(
        self, labels: Mapping[str, str | None], edges: Iterable[Iterable[str]], label_count: int | None
    ) -> None:
        super().__init__(labels, label_count)
        self._adjacent: dict[str, set[str]] = {case: set() for case in self._labels}
        for edge in check_items(edges, "edges"):
            ends = [self._known(end) for end in check_items(edge, "an edge")]
            if len(ends) != 2:
                raise InvalidValueError(f"an edge must have two ends, not {show(edge)}", field="edges")
            one, other = ends
            if one != other:
                self._adjacent[one].add(other)
                self._adjacent[other].add(one)

    def _neighbours(self, case: str) -> set[str]:
        return self._adjacent[case]

    def _count_links(self, cases: set[str]) -> int:
        return sum(len(self._adjacent[case] & cases) for case in cases) // 2


class _AttributeGraph(CaseGraph):
    """Keeps who shares each value, not the links: an address with 5,000 accounts stands for 12 million."""

    def __init__(
        self,
        labels: Mapping[str, str | None],
        attributes: Mapping[str, Mapping[str, str | None]],
        label_count: int | None,
    ) -> None:
        super().__init__(labels, label_count)
        self._sharers: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for case, values in _check_mapping(attributes, "attributes").items():
            for name, value in _check_mapping(values, "a case's attributes").items():
                if value is not None and not is_blank(check_text(value, f"attribute {show(name)}")):
                    self._sharers[name, value].add(self._known(case))
        self._shared: dict[str, tuple[tuple[str, str], ...]] = dict.fromkeys(self._labels, ())
        for value, sharers in self._sharers.items():
            if len(sharers) > 1:
                for case in sharers:
                    self._shared[case] += (value,)

    def _neighbours(self, case: str) -> set[str]:
        return set().union(*(self._sharers[value] for value in self._shared[case]))

    def _count_links(self, cases: set[str]) -> int:
        # Cases with the same shared values have the same neighbours, so each such kind is counted once.
        kinds = Counter(self._shared[case] for case in cases)
        among = {value: self._sharers[value] & cases for value in set().union(*kinds)}
        ends = 0
        for values, size in kinds.items():
            if values:
                *smaller, largest = sorted((among[value] for value in values), key=len)
                ends += size * (len(largest) + len(set().union(*smaller) - largest) - 1)
        return ends // 2


def _check_mapping(value: object, field: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise InvalidTypeError(f"{field} must be a mapping, not {show(value)}", field=field)
    return value
