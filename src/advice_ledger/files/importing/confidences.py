"""Confidences that were written on another scale, or as the probability of one label."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.chunks import Cells
from advice_ledger.files.importing.mapping import FileMapping
from advice_ledger.files.parsing.numerals import NumberReader, divided, is_percent
from advice_ledger.files.problems import file_error
from advice_ledger.text import listed, show

# Sums of 32-bit floats, and printing at five decimals, can overshoot by this much.
_ROUNDING_NOISE = 1e-4
_LABELS_SHOWN = 3


class ShareReader:
    """Reads a confidence: 0.85, 85%, or 85 under `--confidence-scale 100`."""

    def __init__(self, mapping: FileMapping) -> None:
        self._numbers = NumberReader("confidence", mapping.decimal)
        self._scale = mapping.confidence_scale

    def __call__(self, cell: object) -> float | None:
        if (share := self.unchecked(cell)) is None:
            return None
        if not -_ROUNDING_NOISE <= share <= 1 + _ROUNDING_NOISE:
            top = self._scale if self._scale and not is_percent(cell) else 1
            hint = "; for a scale such as 0 to 100, use --confidence-scale 100" * (
                share > 1 and not self._scale
            )
            raise InvalidValueError(f"confidence must be from 0 to {top:g}, not {show(cell)}{hint}")
        return min(max(share, 0.0), 1.0)

    def unchecked(self, cell: object) -> float | None:
        number = self._numbers.read_percent(cell)
        return divided(number, self._scale) if number and self._scale and not is_percent(cell) else number

    def read_plain(self, cells: Sequence[str]) -> list[float] | None:
        shares = self._numbers.read_plain(cells)
        return shares if shares and not self._scale and min(shares) >= 0 and max(shares) <= 1 else None


class ConfidenceColumn:
    """What only a whole column shows. `finish` refuses the table, even where bad rows are being set aside."""

    def __init__(self, source: str, mapping: FileMapping) -> None:
        self._source, self._label, self._scale = source, mapping.confidence_of, mapping.confidence_scale or 1
        self._reader = ShareReader(mapping)
        self._outside = self._between = self._ones = 0
        self._lowest = self._highest = 0.0
        self._labels: dict[str, None] = {}

    def note(self, cells: Cells, shares: Sequence[float | None]) -> None:
        self._ones += (ones := shares.count(1))
        self._between += len(shares) - ones - shares.count(0) - shares.count(None)
        for cell, share in zip(cells, shares, strict=True) if None in shares else ():
            with suppress(InvalidValueError):
                if (
                    share is None
                    and cell
                    and (number := self._reader.unchecked(cell))
                    and not 0 <= number <= 1
                ):
                    self._outside += 1
                    self._lowest, self._highest = min(self._lowest, number), max(self._highest, number)

    def of_the_judgment(self, shares: Sequence[Any], judgments: Sequence[str | None]) -> list[float | None]:
        """Turn the probability of the label into the probability of what the engine said."""
        if len(self._labels) <= _LABELS_SHOWN:
            self._labels |= dict.fromkeys(filter(None, judgments))
        return [
            None
            if share is None or judgment is None
            else share
            if judgment == self._label
            else float(1 - Decimal(repr(share)))
            for share, judgment in zip(shares, judgments, strict=True)
        ]

    def finish(self) -> None:
        # One stray number is a bad row. But beside 85, a 1 means one per cent.
        far = self._highest >= 2 or self._lowest < 0
        if far and self._outside > self._between and self._outside + self._ones > 1:
            raise file_error(self._source, self._describe_scale())
        if len(self._labels.keys() - {self._label}) > 1:
            labels = listed(map(show, list(self._labels)[:_LABELS_SHOWN]))
            message = (
                f"--confidence-of {show(self._label)} needs that label and one other, but the engine says"
            )
            raise file_error(self._source, f"{message} {labels}")

    def _describe_scale(self) -> str:
        if -self._lowest > self._highest or self._highest * self._scale > 1000:
            extreme = max(self._lowest, self._highest, key=abs) * self._scale
            return (
                f"its confidences, such as {extreme:g}, are not probabilities, so none was stored; "
                "convert them to the range 0 to 1, or leave them out with --drop"
            )
        highest = self._highest * self._scale
        top = next(each for each in (5, 10, 100, 1000) if each >= round(highest, 6))
        return (
            f"its confidences reach {highest:g}, so they are not from 0 to {self._scale:g}, and none was stored; "
            f"give the top of their scale, as in --confidence-scale {top}"
        )
