import ast
import re
from pathlib import Path

from advice_ledger.web import problems

ROOT = Path(__file__).resolve().parents[1]


def values_given_as_codes(node):
    match node:
        case ast.Call(func, _, keywords) if ast.unparse(func).endswith("Error"):
            return [each.value for each in keywords if each.arg == "code"]
        case ast.Call(ast.Attribute(attr="_failing"), [_, code]):  # a sync's source
            return [code]
        case ast.Call(ast.Name("refuse"), [_, _, code, *_]):  # a server
            return [code]
        case ast.ClassDef(name, body=body) if name.endswith("Error"):
            return [each.value for each in body if ast.unparse(each).startswith("code = ")]
        case ast.Return(ast.Tuple([ast.Constant(int(status)), code, _])) if 400 <= status < 500:  # a guard
            return [code]
    return []


def test_the_manual_lists_every_error_code_and_no_other():
    trees = (ast.parse(file.read_bytes()) for file in (ROOT / "src").rglob("*.py"))
    values = [value for tree in trees for node in ast.walk(tree) for value in values_given_as_codes(node)]
    raised = {each.value for each in values if isinstance(each, ast.Constant)}
    rows = (ROOT / "docs/reference/errors.md").read_text(encoding="utf-8").split("--- |\n")[1].splitlines()

    listed = {code for row in rows for code in re.findall(r"`(\w+)`", row.split("|")[3])}

    assert listed == raised | set(problems._HTTP_CODES.values())
