"""docs/troubleshooting.md has every code that the package can give, and no other."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
CODE = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")


def codes_in_source():
    """The literals that reach a parameter or attribute named `code`, with where each was last seen."""
    trees = {path: ast.parse(path.read_text(encoding="utf-8")) for path in (ROOT / "src").rglob("*.py")}
    places, given = {"InputError": {1}, "Notice": {0}}, []
    for path, tree in trees.items():
        for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
            names = [each.arg for each in function.args.args if each.arg != "self"]
            if "code" in names:
                places.setdefault(function.name, set()).add(names.index("code"))
                defaults = dict(zip(reversed(names), reversed(function.args.defaults), strict=False))
                given.append((path, defaults.get("code")))
    for path, tree in trees.items():
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            name = getattr(call.func, "id", None) or getattr(call.func, "attr", None)
            given += [(path, value) for place, value in enumerate(call.args) if place in places.get(name, ())]
            given += [(path, keyword.value) for keyword in call.keywords if keyword.arg == "code"]
        for node in ast.walk(tree):
            if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", None) == "code":
                given.append((path, node.value))
    return {code: path.name for path, value in given for code in literals(value) if CODE.fullmatch(code)}


def literals(node):
    if isinstance(node, ast.IfExp):
        return literals(node.body) + literals(node.orelse)
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []


def test_the_page_and_the_source_have_the_same_codes():
    page = (ROOT / "docs" / "troubleshooting.md").read_text(encoding="utf-8")
    listed, source = set(re.findall(r"^\| `([a-z0-9-]+)` \|", page, re.MULTILINE)), codes_in_source()
    assert {code: file for code, file in source.items() if code not in listed} == {}, "add these to the page"
    assert listed - source.keys() == set(), "remove these from the page"
