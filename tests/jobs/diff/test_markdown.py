from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rocmenv.cli.render import changes_markdown
from rocmenv.findings.model import Finding
from rocmenv.jobs.diff.report import ArchVerdict, Change, DiffReport, Figures

FIGURES = Figures(8, 8, 0, 0, 0, 16, 0, 64, empty=False, stub=False, instructions={"vector": 3})
PIECES = ["|", "`", "``", "\\", "<b>", "*a*", "[a](b)", "\n", "@name", " ", "operator|"]


def report(text, kernels=1):
    changes = [
        Change(
            target="t", arch="gfx942", kernel=text, status="added", before=None, after=FIGURES,
            template=f"{text}{number % 500}", harm=0, short_name=text, file=text, line=1,
            spill_lines={text: 1},
        )
        for number in range(kernels)
    ]  # fmt: skip
    return DiffReport(
        base=text,
        archs=[ArchVerdict(arch="gfx942", verdict="unchecked", reason=text)],
        findings=[Finding(code="compile-error", message=text, file=text)],
        changes=changes,
    )


def shape(text):
    tokens = MarkdownIt("commonmark").enable("table").parse(changes_markdown.render(report(text)))
    return [(token.type, [child.type for child in token.children or ()]) for token in tokens]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join))
def test_users_text_stays_text(text):
    assert shape(text) == shape("plain")


def test_thousands_of_instances_fit_in_a_comment():
    text = changes_markdown.render(report("k" * 3000, kernels=5000))
    assert len(text) < 65_536
    assert "and 4,000 more kernels" in text
