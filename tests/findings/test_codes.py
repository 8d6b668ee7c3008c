"""The list of codes is the set that the source uses."""

import ast

from rocmenv.findings.codes import CODES, GROUPS
from tests.support.project import CHECKOUT

PACKAGE = CHECKOUT / "tooling/rocmenv"
TREES = [ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py") if path.name != "codes.py"]


def parameters(node):
    """Of a function, or of the constructor of a class."""
    if isinstance(node, ast.FunctionDef):
        return [argument.arg for argument in node.args.args if argument.arg not in ("self", "cls")]
    for member in node.body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            return parameters(member)
    return [member.target.id for member in node.body if isinstance(member, ast.AnnAssign)]


def codes_used(trees):
    """Each string that is given as a `code`: by keyword, by position, or as a key of a model's update."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    definitions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    # Other functions have a `code` too, which is source text or machine code.
    takes_a_finding_code = [node for node in definitions if {"message", "what"} & set(parameters(node))]
    positions = {
        node.name: parameters(node).index("code")
        for node in takes_a_finding_code
        if "code" in parameters(node)
    }
    values = []
    for node in nodes:
        if isinstance(node, ast.Call):
            values += [keyword.value for keyword in node.keywords if keyword.arg == "code"]
            name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
            if name in positions:
                values += node.args[positions[name] : positions[name] + 1]
        elif isinstance(node, ast.Dict):
            values += [
                v for k, v in zip(node.keys, node.values, strict=True) if getattr(k, "value", None) == "code"
            ]
        elif isinstance(node, ast.Assign) and getattr(node.targets[0], "id", None) == "code":
            is_choice = isinstance(node.value, ast.IfExp)
            values += [node.value.body, node.value.orelse] if is_choice else [node.value]
    return {
        value.value for value in values if isinstance(value, ast.Constant) and isinstance(value.value, str)
    }


def test_every_code_that_is_used_is_listed_and_no_other():
    assert codes_used(TREES) == set(CODES)


def test_a_code_given_by_position_is_seen():
    extra = ast.parse('Site(0, "new-site", "", "")\ncommands.failure(builder, "new-failure", "")')
    assert codes_used([*TREES, extra]) - set(CODES) == {"new-site", "new-failure"}


def test_each_entry_is_whole():
    assert len(CODES) == sum(map(len, GROUPS.values()))
    for code in CODES.values():
        assert bool(code.layer) == bool(code.in_a_log), code.name
        assert set(code.follows) <= set(CODES), code.name
