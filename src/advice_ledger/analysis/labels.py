"""Signs that a figure about judgment pairs measures how they were written down, and not the engine.

Labels are exact text, so nothing is mended here. Each warning says what change would mend the pairs.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from advice_ledger.remedies import Relabelling, read_confidence_as_of, relabel
from advice_ledger.results import Caveat
from advice_ledger.text import plural, show

# Counts by the engine's judgment, the human's and the outcome. One that is missing is empty.
LabelTable = Mapping[tuple[str, str, str], int]

LABEL_FIELDS = ("engine_judgment", "human_judgment", "later_outcome")

_WORDS_SHOWN = 4
# Fewer pairs than these can show the same pattern by chance.
_ENOUGH_PAIRS = 10
_ENOUGH_OF_A_LABEL = 3
# Among more classes than this, it is usual for one side never to use some.
_FEW_CLASSES = 12

_NEVER_LABELS = frozenset({"", "nan", "<na>", "nat", "null", "\\n", "#n/a", "undefined", "(null)", "[null]"})
# People use these as labels too. They count if spelt as a tool spells them, or if only one side says them.
_MAYBE_MISSING = {"none": "None", "na": "NA", "n/a": "N/A", "nil": "nil", "-": None, "?": None}
# What people put where they give no judgment. These count only if the engine never says them.
_NO_JUDGMENT = re.compile(
    r"skip(ped)?|abstain(ed)?|un(sure|clear|certain|known|decided|labell?ed|reviewed|rated|resolved)|idk|tbd|to ?do"
    r"|pending|missing|blank|empty|[-?\u2013\u2014]+|no (label|answer|opinion|idea|judge?ment)"
    r"|not (yet )?(sure|known|applicable|labell?ed|reviewed|rated|checked|set)"
    r"|(can|could|do)( ?not|n?['\u2019]?t) (tell|say|know|judge|decide|assess|confirm|determine)"
)
_TRUTH = {
    **dict.fromkeys(["true", "t", "yes", "y", "1"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0"], False),
}
_NUMBER = re.compile(r"[+-]?\d{1,15}(?:[.,]\d{1,9})?", re.ASCII)
_JSON = re.compile(r"""\s*(\{\s*["']|\[\s*["'{\[])""")
_JSON_VALUE = re.compile(r"""(?:[:\[,]\s*)(?:"([^"]*)"|'([^']*)'|([\w.]+))\s*(?=[,\]}])""")


class LabelCell(NamedTuple):
    """Pairs with the same source and labels, and the range of their confidences."""

    source: str | None
    engine: str
    human: str
    outcome: str
    pairs: int
    lowest: float | None
    highest: float | None


def merge_labels(cells: Iterable[LabelCell]) -> list[LabelCell]:
    """Put together the cells that have the same source and labels."""
    alike: defaultdict[tuple[object, ...], list[LabelCell]] = defaultdict(list)
    for cell in cells:
        alike[cell[:4]].append(cell)
    return [
        own[0]._replace(
            pairs=sum(cell.pairs for cell in own),
            lowest=min((cell.lowest for cell in own if cell.lowest is not None), default=None),
            highest=max((cell.highest for cell in own if cell.highest is not None), default=None),
        )
        for own in alike.values()
    ]


def check_pairs(cells: Collection[LabelCell]) -> tuple[Caveat, ...]:
    """Check the labels and the confidences. One source's fault is not hidden by the others."""
    by_source: defaultdict[str | None, list[LabelCell]] = defaultdict(list)
    for cell in cells:
        by_source[cell.source].append(cell)
    found = {caveat.code: caveat for caveat in check_labels(_table(cells))}
    for source in sorted(by_source, key=lambda each: each or ""):
        own = by_source[source]
        alone = len(by_source) > 1 and sum(cell.pairs for cell in own) >= _ENOUGH_PAIRS
        place = f"For source {show(source)}: " if source and len(by_source) > 1 else ""
        for caveat in (_Vocabulary(_table(own)).apart() if alone else None, _one_sided_confidence(own)):
            if caveat:
                found.setdefault(caveat.code, Caveat(code=caveat.code, message=place + caveat.message))
    return tuple(found.values())


def check_labels(table: LabelTable, groups: Mapping[str, LabelTable] | None = None) -> tuple[Caveat, ...]:
    """Check the labels. One group whose two sides use different words is not hidden by the others."""
    words = _Vocabulary(table)
    apart = words.apart() or next(_groups_apart(groups or {}), None)
    found = (words.foreign_outcomes(), apart, words.spellings(), words.missing_words(), words.json())
    return tuple(caveat for caveat in found if caveat)


def check_strays(cells: Collection[LabelCell]) -> Caveat | None:
    """Point out words that only one side uses. They may be true classes, so this is said once, at an import."""
    return _Vocabulary(_table(cells)).strays()


def _groups_apart(groups: Mapping[str, LabelTable]) -> Iterator[Caveat]:
    for name, table in groups.items():
        if sum(table.values()) >= _ENOUGH_PAIRS and (caveat := _Vocabulary(table).apart(at_least_words=2)):
            yield Caveat(code=caveat.code, message=f"For {show(name)}: {caveat.message}")


def _table(cells: Iterable[LabelCell]) -> LabelTable:
    table: Counter[tuple[str, str, str]] = Counter()
    for cell in cells:
        table[cell.engine, cell.human, cell.outcome] += cell.pairs
    return table


class _Vocabulary:
    def __init__(self, table: LabelTable) -> None:
        self._table = table
        used: list[Counter[str]] = [Counter() for _ in LABEL_FIELDS]
        for labels, pairs in table.items():
            for side, label in zip(used, labels, strict=True):
                if label:
                    side[label] += pairs
        everything = {label for side in used for label in side}
        self._missing = {label for label in everything if _means_missing(label, used)}
        self._used = used
        self._meaning = _meanings([[label for label in side if label not in self._missing] for side in used])
        self._engine, self._human, self._outcomes = (
            {self._meaning[label] for label in side if label in self._meaning} for side in used
        )

    def foreign_outcomes(self) -> Caveat | None:
        judged = self._engine | self._human
        if not self._outcomes or not judged or self._outcomes & judged:
            return None
        engine, human, outcomes = self._used
        return Caveat(
            code="outcomes_use_other_words",
            message=f"No outcome ({_some(outcomes)}) uses the judgments' words ({_some(engine | human)}), so "
            "neither side can ever be right. Record each outcome as the judgment that would have been right. "
            + relabel([Relabelling("later_outcome")], " for each word"),
        )

    def apart(self, at_least_words: int = 1) -> Caveat | None:
        compared = sum(pairs for (engine, human, _), pairs in self._table.items() if engine and human)
        if not (compared and self._engine and self._human) or self._engine & self._human:
            return None
        if min(len(self._engine), len(self._human)) < at_least_words:
            return None
        if len(self._engine) == len(self._human) == 1 and compared < _ENOUGH_PAIRS:
            return None
        engine, human, _ = self._used
        return Caveat(
            code="judgments_use_other_words",
            message=f"The engine's words ({_some(engine)}) and the human's ({_some(human)}) have none in common, "
            "so every pair counts as a disagreement. "
            + relabel(self._likeliest_map(), " (check first that the words on each side of = mean the same)"),
        )

    def _likeliest_map(self) -> list[Relabelling]:
        """Pair each of the human's words with the engine's word that it most often stands beside."""
        beside: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for (engine, human, _), pairs in sorted(self._table.items()):
            if engine in self._meaning and human in self._meaning:
                beside[human][engine] += pairs
        guesses = {human: engines.most_common(1)[0][0] for human, engines in sorted(beside.items())}
        if len(guesses) < 2 or len(set(guesses.values())) < len(guesses):
            return [Relabelling("human_judgment")]
        return [Relabelling("human_judgment", old, new) for old, new in guesses.items()]

    def spellings(self) -> Caveat | None:
        usual: dict[object, str] = {}
        changes = []
        for field, side in zip(LABEL_FIELDS, self._used, strict=True):
            for label in sorted(side.keys() - self._missing, key=lambda each: (-side[each], each)):
                if (first := usual.setdefault(self._meaning[label], label)) != label:
                    changes.append(Relabelling(field, label, first))
        if not changes:
            return None
        near = sum(
            pairs
            for (engine, human, _), pairs in self._table.items()
            if engine != human
            and engine in self._meaning
            and self._meaning[engine] == self._meaning.get(human)
        )
        effect = f", which makes {plural(near, 'disagreement')} of pairs that agree" if near else ""
        _, label, first = changes[0]
        others = {other for _, other, _ in changes} - {label}
        effect += f". The same goes for {_some(others)}" if others else ""
        return Caveat(
            code="judgments_differ_only_in_spelling",
            message=f"{show(first)} and {show(label)} count as different judgments, since labels are compared "
            f"exactly{effect}. " + relabel(changes + self._blanks()),
        )

    def missing_words(self) -> Caveat | None:
        if not self._missing:
            return None
        count = sum(pairs for labels, pairs in self._table.items() if self._missing.intersection(labels))
        return Caveat(
            code="missing_counted_as_judgment",
            message=f"In {plural(count, 'pair')}, a word that often stands for a missing value "
            f"({_some(self._missing)}) is counted as a judgment. "
            + relabel(self._blanks(), " if it means that none was made"),
        )

    def json(self) -> Caveat | None:
        """JSON that holds one known label is among the spellings. Where all labels are JSON, that is meant."""
        wrapped = {label for label in self._meaning if _JSON.match(label)}
        plain = {self._meaning[label] for label in self._meaning.keys() - wrapped}
        unread = {label for label in wrapped if self._meaning[label] not in plain}
        if not (plain and unread):
            return None
        count = sum(pairs for labels, pairs in self._table.items() if unread.intersection(labels))
        return Caveat(
            code="judgments_hold_json",
            message=f"In {plural(count, 'pair')}, a judgment is JSON ({_some(unread)}), which is compared as text "
            "with the plain labels of the others. " + relabel([Relabelling()], " for each"),
        )

    def strays(self) -> Caveat | None:
        shared = self._engine & self._human
        compared = [(labels, pairs) for labels, pairs in self._table.items() if labels[0] and labels[1]]
        if not 2 <= len(shared) <= _FEW_CLASSES or sum(pairs for _, pairs in compared) < _ENOUGH_PAIRS:
            return None
        lone = {label for label, meaning in self._meaning.items() if meaning not in shared}
        found = [
            (field, label)
            for place, field in enumerate(LABEL_FIELDS[:2])
            for label in sorted(lone.intersection(labels[place] for labels, _ in compared))
            if not _JSON.match(label)
        ]
        words = {label for _, label in found}
        if not words:
            return None
        count = sum(pairs for labels, pairs in compared if words.intersection(labels[:2]))
        return Caveat(
            code="words_of_one_side",
            message=f"Only one side ever says {_some(words)}, which makes {plural(count, 'disagreement')}. "
            "That is right for a class of its own, but not for another spelling, or a way to give no judgment. "
            + relabel(
                [Relabelling(field, label, "") for field, label in found],
                " (after = put the usual spelling, or nothing for no judgment)",
            ),
        )

    def _blanks(self) -> list[Relabelling]:
        return [
            Relabelling(field, label, "")
            for field, side in zip(LABEL_FIELDS, self._used, strict=True)
            for label in sorted(self._missing & side.keys())
        ]


def _means_missing(label: str, used: Sequence[Collection[str]]) -> bool:
    word = label.strip().casefold()
    if word in _MAYBE_MISSING:
        return label == _MAYBE_MISSING[word] or sum(label in side for side in used) == 1
    if _NO_JUDGMENT.fullmatch(spelt := _spelling(label)):
        return spelt not in map(_spelling, used[0])
    return word in _NEVER_LABELS


def _meanings(sides: Sequence[Sequence[str]]) -> dict[str, object]:
    """Give labels that are spelt alike one meaning. So have `1`, `yes` and `True`, and JSON round a label."""
    spelt = {label: _spelling(label) for side in sides for label in side}
    plain = {word for label, word in spelt.items() if not _JSON.match(label)}
    for label in filter(_JSON.match, spelt):
        inside = plain.intersection(_spelling("".join(value)) for value in _JSON_VALUE.findall(label))
        if len(inside) == 1:
            spelt[label] = inside.pop()
    words = set(spelt.values())
    # Among other classes, or among letters alone, "t" and "y" are more likely names than answers.
    letters = any(
        {"t", "y"} <= own or {"f", "n"} <= own for own in ({*map(spelt.get, side)} for side in sides)
    )
    if len(words - _TRUTH.keys()) <= 1 and not (letters and all(len(word) == 1 for word in words)):
        return {label: _TRUTH.get(word, word) for label, word in spelt.items()}
    return dict(spelt)


def _spelling(label: str) -> str:
    text = unicodedata.normalize("NFKC", label).casefold().replace("\u200b", "").strip()
    text = text.removesuffix(".").strip("\"'[]* ") or text
    if _NUMBER.fullmatch(text):
        return f"{Decimal(text.replace(',', '.')).normalize():f}"
    return " ".join(re.sub(r"(?<=[^\W\d_])[_-](?=[^\W\d_])", " ", text).split())


def _one_sided_confidence(cells: Iterable[LabelCell]) -> Caveat | None:
    """With two labels, one's confidences all below the other's are the probabilities of that other."""
    ranges: dict[str, tuple[float, float, int]] = {}
    for cell in cells:
        if cell.engine and cell.lowest is not None and cell.highest is not None:
            low, high, pairs = ranges.get(cell.engine, (1, 0, 0))
            ranges[cell.engine] = min(low, cell.lowest), max(high, cell.highest), pairs + cell.pairs
    if len(ranges) != 2:
        return None
    negative, positive = sorted(ranges, key=ranges.__getitem__)
    (lowest, below, negatives), (above, highest, positives) = ranges[negative], ranges[positive]
    few = negatives + positives < _ENOUGH_PAIRS or min(negatives, positives) < _ENOUGH_OF_A_LABEL
    if few or below > above or lowest >= 0.5 or lowest == highest:
        return None
    return Caveat(
        code="confidence_is_for_one_label",
        message=f"The confidence is at most {below:g} wherever the engine says {show(negative)}, and at least "
        f"{above:g} wherever it says {show(positive)}. It looks like the probability of {show(positive)}, but "
        "is read as the probability that the engine is right. " + read_confidence_as_of(positive),
    )


def _some(words: Iterable[str]) -> str:
    ordered = sorted(words)
    return ", ".join(map(show, ordered[:_WORDS_SHOWN])) + (", ..." if len(ordered) > _WORDS_SHOWN else "")
