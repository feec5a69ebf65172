"""Finding decisions by words in their ids, their advice and who decided, whatever the case or the script."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from sqlalchemy import ColumnElement, Text, and_, exists, func, literal_column, or_, select, tuple_

from advice_ledger.store.db.dialects import POSTGRESQL
from advice_ledger.store.tables.grades import heads
from advice_ledger.store.tables.records import decisions, recommendations

_advice = recommendations.c
_SPACE, _NOTHING = literal_column("' '", Text), literal_column("''", Text)
# Spelt as in the index that PostgreSQL has where pg_trgm can be had.
_ADVICE_TEXT: ColumnElement[str] = _advice.id + _SPACE + _advice.subject_id
for _column in (_advice.check_key, _advice.source, _advice.text):
    _ADVICE_TEXT += _SPACE + func.coalesce(_column, _NOTHING)

_ITS_ADVICE = and_(
    _advice.id == heads.c.recommendation_id, _advice.revision == heads.c.recommendation_revision
)
# Not correlated: one pass over a short column costs less than a look-up for each head.
_ITS_DECISION = tuple_(heads.c.decision_id, heads.c.decision_revision)
_DECISIONS = select(decisions.c.id, decisions.c.revision).correlate(None)
_TERM = re.compile(r"""["'\u201c\u201e\u2018]([^"\u201c\u201d]+?)["'\u201d\u201c\u2019](?!\S)|(\S+)""")
_LAST_CASED = 0x1E943
_MOST_DOUBLE_S = 4
# Phones and word processors put the second for the first, so they are matched like the cases of a letter.
_APOSTROPHES = "'\u2019"
# As cases of S and K, the long s and the kelvin sign would keep LIKE from testing two common letters.
_ODD = "\u017f\u212a"


def terms_of(search: str) -> list[str]:
    """Split a search into words. A phrase in quotes stays whole."""
    return list(dict.fromkeys(phrase or word for phrase, word in _TERM.findall(search)))


def has_every_word(dialect: str, search: str) -> list[ColumnElement[bool]]:
    """Return a condition on heads for each word or phrase."""
    return [
        or_(
            has_word(dialect, heads.c.decision_id, word),
            exists().where(_ITS_ADVICE, has_word(dialect, _ADVICE_TEXT, word)),
            _ITS_DECISION.in_(_DECISIONS.where(has_word(dialect, decisions.c.decided_by, word))),
        )
        for word in terms_of(search)
    ]


def has_word(dialect: str, text: ColumnElement[str], word: str) -> ColumnElement[bool]:
    return or_(*(_has_spelling(dialect, text, each) for each in sorted(_spellings(word))))


def _spellings(word: str) -> set[str]:
    """An accent may be stored apart from its letter, and any SS may be the capital of ß."""
    composed = unicodedata.normalize("NFC", word)
    doubled = re.sub("[ßẞ]", "ss", composed)
    places = [each.start() for each in re.finditer("(?=[sS]{2})", doubled)][:_MOST_DOUBLE_S]
    sharp = {re.sub("[sS]{2}", "ß", composed), *(f"{doubled[:at]}ß{doubled[at + 2 :]}" for at in places)}
    return {word, composed, unicodedata.normalize("NFD", word), doubled, *sharp}


def _has_spelling(dialect: str, text: ColumnElement[str], word: str) -> ColumnElement[bool]:
    """Whatever the locale, both databases know only the cases of A to Z. So a pattern lists each letter's."""
    letters = [_cases().get(_base(letter), letter) if letter not in _ODD else letter for letter in word]
    # LIKE is much the quicker, and leaves few rows for the pattern.
    loose = "".join(
        re.sub(r"[%_/]", r"/\g<0>", each[0]) if len(each) == 1 or each.isascii() else "_" for each in letters
    )
    if dialect == POSTGRESQL:
        pattern = "".join(f"[{each}]" if len(each) > 1 else re.escape(each) for each in letters)
        return and_(text.ilike(f"%{loose}%", escape="/"), text.regexp_match(pattern))
    pattern = "".join(f"[{each}]" if len(each) > 1 or each in "*?[" else each for each in letters)
    return and_(text.like(f"%{loose}%", escape="/"), text.bool_op("GLOB")(f"*{pattern}*"))


def _base(letter: str) -> str:
    """Return what all the cases of a letter share. Turkish has four of I, and Greek has three of sigma."""
    return "I" if letter == "İ" else letter.lower().upper()


@cache
def _cases() -> dict[str, str]:
    found: defaultdict[str, str] = defaultdict(str)
    for letter in map(chr, range(_LAST_CASED + 1)):
        if letter.lower() != letter.upper() and letter not in _ODD:
            found[_base(letter)] += letter
    return dict(found) | dict.fromkeys(_APOSTROPHES, _APOSTROPHES)
