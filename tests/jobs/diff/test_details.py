"""Why a kernel differs: its instructions by class, its spills, its listing and the page."""

import base64
import gzip
import json
import re
import shutil
from collections import Counter
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocmenv.binaries import code_objects
from rocmenv.binaries.kernel import CLASSES
from rocmenv.cli.render import changes_html
from rocmenv.jobs.diff import listings
from rocmenv.jobs.diff.listings import Line, Row, Source
from tests.jobs.diff.test_markdown import report
from tests.jobs.diff.test_revisions import diff, source
from tests.support.clang import llvm
from tests.support.project import CASES
from tests.support.sources import BARE_FLAGS, bare_target, target

EVERY_CLASS = """
  __shared__ int tile[64];
  int own[4000];
  for (int i = 0; i < out[0]; i++) own[out[i]] = tile[out[i + 1]]++;
  out[1] = own[out[2]] + own[3];
#ifdef __gfx942__
  typedef float four __attribute__((ext_vector_type(4)));
  *(four*)out = __builtin_amdgcn_mfma_f32_16x16x4f32(1, 2, *(four*)out, 0, 0, 0);
#endif
"""
BY_NAME = {
    "matrix": "v_mfma",
    "vector": "v_",
    "branch": "s_c?branch",
    "scalar": "s_",
    "lds": "ds_",
    "global": "global_|flat_",
    "scratch": "scratch_|buffer_",
}


@pytest.mark.parametrize("arch", ["gfx906", "gfx942", "gfx1030", "gfx1100", "gfx1201"])
def test_the_classes_are_those_of_the_disassembler(shell, arch):
    shell.write("a.hip", source(body=EVERY_CLASS))
    device = [f"--offload-arch={arch}", "--cuda-device-only", "--no-gpu-bundle-output"]
    shell.run("hipcc", *BARE_FLAGS, *device, "-c", "a.hip", "-o", "a.o").succeeded()
    text = llvm("llvm-objdump", "-d", shell.root / "a.o").rpartition("s_endpgm")[0] + "s_endpgm"
    names = re.findall(r"(?m)^\t(\w+)", text)
    expected = Counter(next(key for key in BY_NAME if re.match(BY_NAME[key], name)) for name in names)
    (code,) = code_objects.read(shell.root / "a.o", fingerprints=True)
    assert Counter(dict(zip(CLASSES, code.kernels[0].mix, strict=True))) == expected
    assert len(expected) == (7 if arch == "gfx942" else 6)


def test_an_added_kernel_has_its_place_and_a_changed_one_its_reason(shell):
    shell.write("a.hip", source())
    shell.configure(rest=bare_target())
    shell.commit()
    shell.write("more.h", "\ntemplate <int N> __global__ void added(int* out) { *out = N; }\n")
    shell.write(
        "a.hip",
        source(body=EVERY_CLASS, before='#include "more.h"\ntemplate __global__ void added<3>(int*);'),
    )
    text = shell.rocmenv("diff").stdout
    assert re.search(r"added<3> +added at more\.h:2, .*VGPRs \d", text)
    assert re.search(r"instructions: vector \d+ -> \d+, .*LDS 0 -> \d", text)


def test_spills_name_their_lines_and_line_tables_change_no_figure(shell):
    shutil.copy(CASES / "review/before.hip", shell.root / "k.hip")
    shell.configure(["gfx942"], rest=target(sources="k.hip"))
    shell.commit()
    lines = shutil.copy(CASES / "review/after.hip", shell.root / "k.hip").read_text().split("\n")
    plain, listed = diff(shell), diff(shell, "--isa", "*")
    finding = plain.finding("spill-regression")
    (spilling,) = [change for change in plain.json["changes"] if change["spill_lines"]]
    first = next(iter(spilling["spill_lines"]))
    assert finding["fix"].startswith(f"most spills are at {first} (")
    assert finding["line"] <= int(first.removeprefix("k.hip:")) < len(lines)
    assert [c["after"] for c in plain.json["changes"]] == [c["after"] for c in listed.json["changes"]]


def test_a_listing_has_source_lines_and_goes_on_past_a_branch(shell):
    body = "for (int i = 0; i < out[0]; i++) out[i + 1] += 3;\nout[9] = 1234;"
    shell.write("a.hip", source(body=body))
    shell.configure(rest=bare_target())
    shell.commit()
    shell.write("a.hip", "\n" + source(body=body.replace("1234", "4321")))
    (change,) = diff(shell, "--isa", "k").json["changes"]
    marked = [line for line in change["isa"].splitlines() if line[0] in "+-"]
    assert [line[0] + line.split()[-1] for line in marked if "0x" in line] == ["-0x4d2", "+0x10e1"]
    assert "@ a.hip:11  out[9] = 4321;" in change["isa"]
    assert "@ a.hip:10  out[9] = 1234;" in change["isa"]
    assert diff(shell).json["changes"][0]["isa"] is None


def test_lines_that_differ_only_in_registers_are_counted_and_not_shown():
    def lines(first, last):
        texts = [f"  v_op{n} v{n + first}, s[{first}:{first + 1}]" for n in range(20)]
        return [Line(text, None) for text in [*texts, f"  {last} v0"]]

    text = listings.as_text(listings.aligned(lines(0, "v_old"), lines(4, "v_new")))
    assert [line for line in text.splitlines() if line[0] in "+-"] == ["-  v_old v0", "+  v_new v0"]
    assert "20 of 21 lines differ only in their register numbers" in text


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.rows = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))
        packed = [value for name, value in attributes if name == "data-rows"]
        self.rows += [json.loads(gzip.decompress(base64.b64decode(each))) for each in packed]


def page(text):
    made = report(text)
    made.paths, made.host_changed = [text], [text]
    made.changes[0].rows = [Row("differs", None, Line(text, Source(text, text)))]
    return Page(changes_html.render(made))


@given(
    st.lists(st.sampled_from(["<b>", "</script>", '"', "'", "&", "<!--", "\udcff", "a"]), min_size=1).map(
        "".join
    )
)
def test_users_text_stays_text_in_the_page(text):
    assert page(text).tags == page("plain").tags


def test_the_page_has_each_kernel_with_its_code_and_replaces_no_other_file(shell):
    shell.write("a.hip", source())
    shell.configure(rest=bare_target())
    shell.commit()
    shell.write("a.hip", source(body="*out = 4321;"))
    for _ in range(2):
        shell.rocmenv("diff", "--html", "../out/diff.html").succeeded()
    text = (shell.root.parent / "out/diff.html").read_text()
    ((sources, rows),) = Page(text).rows
    assert "a.hip:9  *out = 4321;" in sources
    assert any(kind == 2 and "0x10e1" in after for kind, _, _, after, _ in rows)
    assert not re.search(r"\b(src|href)=|url\(|@import", text)
    mine = shell.write("index.html", "<!doctype html>\n<p>Mine")
    assert (shell.rocmenv("diff", "--html", "index.html").status, mine.read_text()[-4:]) == (2, "Mine")


def test_swapped_operands_are_shown_where_nothing_else_differs():
    before, after = ([Line(f"  v_sub v0, {pair}", None)] for pair in ("v1, v2", "v2, v1"))
    assert listings.as_text(listings.aligned(before, after)) == "-  v_sub v0, v1, v2\n+  v_sub v0, v2, v1\n"
