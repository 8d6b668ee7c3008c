"""The direction of imports, which docs/architecture.md describes."""

import ast

import pytest

from tests.support.project import CHECKOUT

PACKAGE = CHECKOUT / "tooling/rocmenv"
# From the top down. A package imports only those after it.
ORDER = [
    *("cli", "jobs", "running", "kinds", "building", "causes", "toolchain", "nix"),
    *("sources", "project", "binaries", "gpu", "findings", "base"),
]


def wrong_imports(module, text):
    """What the module at the dotted path `module`, below rocmenv, imports against the direction."""
    names = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0 or ".child." in module, f"{module} has a relative import"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    own = module.split(".")
    wrong = []
    for name in names:
        top, *other = name.split(".")
        if top == "rocmenv" and "child" in own:  # It runs in another Python, which has no rocmenv.
            wrong.append(f"{module} imports {name}")
        if top != "rocmenv" or not other or other[0] not in ORDER:
            continue
        upwards = ORDER.index(other[0]) < ORDER.index(own[0])
        another_job = own[0] == other[0] == "jobs" and own[1] != other[1]
        if upwards or another_job:
            wrong.append(f"{module} imports {name}")
    return wrong


def test_a_package_imports_only_those_below_it_and_no_job_another():
    wrong = []
    for name in ORDER:
        for path in sorted((PACKAGE / name).rglob("*.py")):
            module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
            wrong += wrong_imports(module, path.read_text())
    assert wrong == []


@pytest.mark.parametrize(
    ("module", "text"),
    [
        ("nix.shell.script", "def f():\n    from rocmenv.toolchain import advice"),
        ("jobs.gc", "import rocmenv.jobs.smoke.job"),
        ("kinds.torch.child.watch", "from rocmenv.base import text"),
        ("base.text", "from rocmenv import gpu"),
    ],
)
def test_an_import_against_the_direction_is_seen(module, text):
    assert wrong_imports(module, text)


def test_every_module_is_in_a_package_and_no_init_has_code():
    entries = {path.name for path in PACKAGE.iterdir()} - {"__pycache__"}
    assert entries == {*ORDER, "data", "py.typed", "__init__.py", "__main__.py"}
    assert not list(PACKAGE.glob("data/**/*.py"))
    for path in PACKAGE.glob("*/**/__init__.py"):
        assert len(ast.parse(path.read_text()).body) == 1, path
