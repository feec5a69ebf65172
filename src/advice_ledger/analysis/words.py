"""The words of judgments and outcomes. They are compared exactly, so `Block` for `block` would count as wrong."""

import unicodedata
from collections.abc import Iterable

from advice_ledger.errors import InvalidValueError
from advice_ledger.text import show


def fold_word(word: str) -> str:
    """Return what is left of a word once case and spaces no longer matter."""
    return "".join(unicodedata.normalize("NFKC", word).casefold().split())


def same_name(one: str | None, other: str | None) -> bool:
    """`Ann` and `ann` are one reviewer, who must not be their own second opinion."""
    return fold_word(one or "") == fold_word(other or "")


def known_spelling(word: str, known: Iterable[str | None]) -> str | None:
    """Return `word` if it is known, else the first known word that differs from it only by case or spaces."""
    folded = fold_word(word)
    alike = [each for each in known if each and fold_word(each) == folded]
    return word if word in alike else next(iter(alike), None)


def check_spelling(word: str, known: Iterable[str | None], field: str) -> str:
    """Accept a known word or a new one, but not a known one spelt another way."""
    if (spelling := known_spelling(word, known)) not in (None, word):
        raise InvalidValueError(
            f"{show(word)} differs from the known word {show(spelling)} only by case or spaces; use that",
            field=field,
            code="misspelt_word",
        )
    return word
