"""The references say what the code does."""

import re

import pytest
from click.testing import CliRunner

from rocmenv.building.cell import Cell
from rocmenv.cli.main import COMMANDS, cli
from rocmenv.findings.model import Finding
from rocmenv.gpu.catalogue import ARCHS, COMPONENTS, FAMILY_CODE
from rocmenv.jobs.diff.report import Change, DiffReport, LaunchChange
from rocmenv.jobs.smoke.report import Coverage, SmokeReport
from rocmenv.project import config
from tests.support import code_table
from tests.support.project import CHECKOUT

PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted(CHECKOUT.glob("docs/**/*.md"))]


def first_column(page, heading):
    section = (CHECKOUT / "docs" / page).read_text().partition(f"\n## {heading}")[2]
    return set(re.findall(r"(?m)^\| `([\w-]+)` \|", section.partition("\n## ")[0]))


@pytest.mark.parametrize(
    ("headings", "table"), [(["Keys"], config.Config), (["Kinds of target", "Target keys"], config.Target)]
)
def test_the_config_reference_has_every_key(headings, table):
    listed = {key for heading in headings for key in first_column("reference/config.md", heading)}
    assert listed == {field.alias or name for name, field in table.model_fields.items()}


@pytest.mark.parametrize("report", [Finding, Cell, Coverage, SmokeReport, Change, LaunchChange, DiffReport])
def test_the_json_reference_has_every_field(report):
    named = set(re.findall(r"`(\w+)`", (CHECKOUT / "docs/reference/json.md").read_text()))
    fields = report.model_fields.items()
    assert {field.serialization_alias or name for name, field in fields if not field.exclude} <= named


def private_words(text):
    """The released names `cells` and `package-blank` are in code spans."""
    return re.findall(r"(?i)\b(?:aside|blanks?|opening|cells?|stand-ins?)\b", re.sub(r"`[^`\n]*`", "", text))


def test_users_pages_and_help_have_no_private_word():
    assert private_words("A cell, `cells` and the stand-in") == ["cell", "stand-in"]
    texts = [page.read_text() for page in PAGES if page.name not in ("architecture.md", "CONTRIBUTING.md")]
    texts += [CliRunner().invoke(cli, [*name, "--help"]).output for name in [[], *([c] for c in COMMANDS)]]
    assert private_words("\n".join(texts)) == []


def test_the_findings_reference_is_the_list_of_codes():
    assert code_table.PAGE.read_text() == code_table.text(), "run ./dev docs"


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
