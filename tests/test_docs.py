"""The references say what the code does."""

import ast
import re
import sys

import pytest

from rocmenv.gpu.catalogue import ARCHS, COMPONENTS, FAMILY_CODE
from rocmenv.project import config
from tests.support import command_reference
from tests.support.project import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


def first_column(page, heading=""):
    section = (CHECKOUT / "docs" / page).read_text().partition(f"\n## {heading}")[2]
    return set(re.findall(r"(?m)^\| `([\w-]+)` \|", section.partition("\n## ")[0] if heading else section))


def test_the_command_reference_is_the_help(project):
    # In a new process: click remembers the help option of a command that another test has called.
    script = "from tests.support import command_reference; print(command_reference.text(), end='')"
    text = project.run(sys.executable, "-c", script, cwd=CHECKOUT, env={"PYTHONPATH": "tooling"}).stdout
    again = "./dev run env PYTHONPATH=tooling python3 -m tests.support.command_reference"
    assert command_reference.PATH.read_text() == text, f"write it again: {again}"


@pytest.mark.parametrize(("heading", "table"), [("Keys", config.Config), ("Target keys", config.Target)])
def test_the_config_reference_has_every_key(heading, table):
    assert first_column("config.md", heading) == {
        field.alias or name for name, field in table.model_fields.items()
    }


def test_the_findings_reference_has_every_code_and_no_other():
    used, literals = set(), set()
    for path in CHECKOUT.glob("tooling/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant):
                literals.add(node.value)
            elif isinstance(node, ast.Call):
                named = [keyword.value for keyword in node.keywords if keyword.arg == "code"]
                named += node.args[:1] if getattr(node.func, "id", "") in ("UserError", "Cause") else []
                used |= {value.value for value in named if isinstance(value, ast.Constant)}
    listed = first_column("findings.md") - first_column("findings.md", "Output")
    assert used <= listed <= literals


def support_of(component, arch):
    if COMPONENTS[component].family_code and arch in FAMILY_CODE:
        return f"{FAMILY_CODE[arch]}'s"
    return "yes" if arch in COMPONENTS[component].archs else "no"


def test_the_table_of_prerequisites_is_the_catalogues():
    rows = re.findall(r"(?m)^\| (gfx.*) \|$", (CHECKOUT / "docs/ROCM.md").read_text())
    assert len(rows) > 5
    for names, _, wave, _, *support in (row.split(" | ") for row in rows):
        for name in names.split(", "):
            assert int(wave) == ARCHS[name].wave_size
            assert support == [support_of(c, name) for c in ("rocwmma", "rocblas", "hipblaslt")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
