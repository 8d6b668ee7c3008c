import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rocmenv.base.text import code_span, printable
from rocmenv.findings.model import Finding
from rocmenv.jobs.doctor import privacy, receipt
from rocmenv.jobs.doctor.check import GpuRow
from rocmenv.jobs.doctor.facts.host import Host
from rocmenv.jobs.doctor.report import CheckResult, DoctorReport, Rocm

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
NOBODY = privacy.Identity(frozenset(), frozenset(), frozenset())
PIECES = [
    "`",
    "```",
    "\\",
    "|",
    "<b>",
    "[a](b)",
    "**",
    "# ",
    "\r",
    "\t",
    " ",
    "&amp;",
    "@a",
    "- ",
    "~~",
    "\x85",
]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), min_size=1).map("".join).filter(bool)


def rendered(text, identity=NOBODY):
    line = text.replace("\n", " ") or "x"
    report = DoctorReport(
        cannot_build_because=text,
        rocm=Rocm(kind="prefix", root=text, version=text, origin=text),
        archs=[text],
        sysroot=text,
        gpus=[GpuRow(arch=text, visible=False)],
        findings=[Finding(code="c", message=line, fix=text, file=text, excerpt=text)],
        checks=[
            CheckResult(id="a", group="run", status=status, summary=text, details=[text], not_run=[text])
            for status in ("passed", "skipped")
        ],
    )
    return receipt.render(report, Host(text, text), identity)


def skeleton(markdown):
    """Everything but what is in code spans."""
    tokens = (token for block in MARKDOWN.parse(markdown) for token in block.children or [block])
    return [(token.type, "" if token.type == "code_inline" else token.content) for token in tokens]


@settings(max_examples=40)
@given(hostile)
def test_outside_text_adds_no_markup(text):
    assert skeleton(rendered(text)) == skeleton(rendered("plain"))


@given(hostile)
def test_a_code_span_gives_its_text_back(text):
    (token,) = MARKDOWN.parseInline(code_span(text))[0].children
    assert (token.type, token.content) == ("code_inline", printable(text).strip() or "-")


def test_no_field_gives_away_a_name():
    identity = privacy.current({"HOME": "/srv/wren/", "USER": "wren", "HOSTNAME": "tower-nine.example"})
    text = "/srv/wren/a /tmp/pytest-of-Wren/ TOWER-NINE /home/finch/x C:\\Users\\finch\\y %srv%wren%"
    assert "wren" in rendered(text)
    for name in ("wren", "tower-nine", "finch"):
        assert name not in rendered(text, identity).lower()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/home/dev/.cache", "~/.cache"),
        ("device 0 needs /dev/kfd", "device 0 needs /dev/kfd"),
        ("/scratch/dev/rocm on host", "/scratch/<user>/rocm on <host>"),
    ],
)
def test_short_names_do_not_garble_the_rest(text, shown):
    identity = privacy.Identity(frozenset({"/home/dev", ""}), frozenset({"dev", ""}), frozenset({"host"}))
    assert identity.hide(text) == shown
