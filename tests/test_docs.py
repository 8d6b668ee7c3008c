"""The references say what the code does."""

import re

import pytest

from rocmenv.gpu.catalogue import ARCHS, COMPONENTS, FAMILY_CODE
from rocmenv.project import config
from tests.support import code_table
from tests.support.project import CHECKOUT

PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted(CHECKOUT.glob("docs/**/*.md"))]


def first_column(page, heading=""):
    section = (CHECKOUT / "docs" / page).read_text().partition(f"\n## {heading}")[2]
    return set(re.findall(r"(?m)^\| `([\w-]+)` \|", section.partition("\n## ")[0] if heading else section))


@pytest.mark.parametrize(("heading", "table"), [("Keys", config.Config), ("Target keys", config.Target)])
def test_the_config_reference_has_every_key(heading, table):
    assert first_column("config.md", heading) == {
        field.alias or name for name, field in table.model_fields.items()
    }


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
