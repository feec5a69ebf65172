"""Reading a policy's text. Importing this module loads lark, so it is imported where it is used."""

import re
import unicodedata
from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput

from advice_ledger.errors import InvalidValueError
from advice_ledger.text import is_blank, listed, show
from advice_ledger.values import MAX_KEY_BYTES, check_text

MAX_POLICY_BYTES = 64 * 1024
MAX_NESTING = 64

_GRAMMAR = r"""
    ?choice: sequence (_OR sequence)*
    ?sequence: repeat (_THEN repeat)*
    ?repeat: atom | atom _STAR -> loop
    ?atom: _TEST _OPEN NAME _CLOSE -> test
         | ACT _OPEN NAME _CLOSE -> act
         | _OPEN choice _CLOSE

    _TEST: "test"
    ACT: "act"
    _OPEN: "("
    _CLOSE: ")"
    _STAR: "*"
    _THEN: ";"
    _OR: "|"
    NAME: /\w([\w.:-]|[^\x00-\x7f\s])*/
    %ignore /\s+/
"""

_END = "the end of the policy"
_TERMINALS = {
    "_TEST": "'test('",
    "ACT": "'act('",
    "NAME": "a name",
    "_OPEN": "'('",
    "_CLOSE": "')'",
    "_STAR": "'*'",
    "_THEN": "';'",
    "_OR": "'|'",
    "$END": _END,
}


def parse_policy(text: str) -> Tree[Token]:
    """Return a tree of `choice`, `sequence`, `loop`, `test` and `act` nodes."""
    text = check_text(text, "policy", max_bytes=MAX_POLICY_BYTES)
    try:
        tree = _parser().parse(text)
    except UnexpectedInput:
        raise _first_fault(text) from None
    _check_limits(text)
    return tree


def syntax_error(token: Token, problem: str) -> InvalidValueError:
    return _error_at(token.line or 1, token.column or 1, problem)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="choice", parser="lalr")


def _check_limits(text: str) -> None:
    depth, previous = 0, ""
    for token in _parser().parse_interactive(text).iter_parse():
        depth += (token.type == "_OPEN") - (token.type == "_CLOSE")
        opens_group = token.type == "_OPEN" and previous not in ("_TEST", "ACT")
        if opens_group and depth > MAX_NESTING:
            raise syntax_error(token, f"brackets are nested more than {MAX_NESTING} deep, which is the limit")
        if token.type == "NAME":
            _check_name(token)
        previous = token.type


def _check_name(name: Token) -> None:
    if len(name.encode()) > MAX_KEY_BYTES:
        raise syntax_error(name, f"a name can be at most {MAX_KEY_BYTES} bytes long")
    if is_blank(name):
        raise syntax_error(name, "expected a name that can be seen")
    # Many scripts need combining marks, for which `re` has no class, so the grammar lets more through.
    for character in re.findall(r"[^\w.:-]", name):
        if not unicodedata.category(character).startswith("M"):
            raise syntax_error(name, f"expected letters and digits in a name, not {show(character)}")


def _first_fault(text: str) -> InvalidValueError:
    """Say what could have come next. lark's own error has by then reduced some of the options away."""
    tokens: list[Token] = []
    try:
        for token in _parser().parse_interactive(text).iter_parse():
            tokens.append(token)
        offset = len(text.rstrip())
    except UnexpectedInput as error:
        offset = error.pos_in_stream or 0
    reader = _parser().parse_interactive()
    for token in tokens:
        if (token.start_pos or 0) < offset:
            reader.feed_token(token)
    accepted = reader.accepts()  # type: ignore[no-untyped-call]
    expected = listed((words for name, words in _TERMINALS.items() if name in accepted), "or")
    rest = text[offset:].split(maxsplit=1)
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return _error_at(line, column, f"expected {expected}, not {show(rest[0]) if rest else _END}")


def _error_at(line: int, column: int, problem: str) -> InvalidValueError:
    message = f"policy, line {line}, column {column}: {problem}"
    return InvalidValueError(message, field="policy", code="policy_syntax")
