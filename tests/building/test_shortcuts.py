"""No shortcut and no cached result changes a verdict or a byte of GPU code."""

import random
import shutil
import time

import pytest

from rocmenv.building import matrix
from rocmenv.building.builder import Builder
from rocmenv.building.shortcuts.openings import Openings
from rocmenv.project import config
from rocmenv.toolchain import rocm_shell
from tests.support.sources import MINI_HIP, bare, bare_target

COMMON = f"""#pragma once
{MINI_HIP}#ifndef SCALE
#define SCALE 3
#endif
// slot
template <int N> __device__ int scaled(int x) {{ return x * N * SCALE; }}
__device__ inline float fused(float a, float b) {{ return a * b + a; }}
__device__ inline int extra(int x) {{
// body
  return x;
}}
// slot
"""
HEADER = '// top\n#include "common.h"\n// slot\n'
SOURCE = """// top
#include "NAME.h"
// slot
__global__ void NAME(int* out) {
// body
  out[1] = extra(scaled<2>(*out)) + fused(out[2], out[3]);
}
"""
EDITS = {
    "// top": [
        "#define SCALE 5",
        "#pragma clang fp contract(off)",
        '#include "unguarded.h"',
        '#include "common.h"',
        "#pragma once",
        "#line 500",
        "enum { firstNUMBER = __COUNTER__ };",
    ],
    "// slot": [
        "// a comment",
        "\n\n",
        "#ifdef __gfx1201__\n#error another arch\n#endif",
        "#undef SCALE\n#define SCALE NUMBER",
        "#pragma clang fp contract(off)",
        '#pragma push_macro("SCALE")',
        "#pragma pack(1)",
        '#include "unguarded.h"',
        "enum { countedNUMBER = __COUNTER__ };",
        "#warning number NUMBER",
    ],
    "// body": [
        "VALUE += __LINE__;",
        "VALUE += __builtin_LINE();",
        "VALUE += __COUNTER__;",
        "VALUE += __FILE__[VALUE];",
        "VALUE += __BASE_FILE__[VALUE] + __INCLUDE_LEVEL__;",
        "VALUE += [] { return __PRETTY_FUNCTION__; }()[VALUE];",
        "static_assert(SCALE == 3);",
    ],
}
UNGUARDED = "#ifdef SEEN\n#undef SCALE\n#define SCALE 7\n#endif\n#define SEEN\n"


@pytest.fixture
def build(shell, monkeypatch):
    """build(root, **options): the verdict, and each kernel's fingerprint, which covers its bytes."""
    monkeypatch.setenv("XDG_CACHE_HOME", shell.env["XDG_CACHE_HOME"])
    toolchain = rocm_shell.of_environment(shell.env, "a test")

    def run(root, **options):
        monkeypatch.chdir(root)
        time.sleep(0.02)  # A file that is younger is not cached.
        row = matrix.Row(config.load(root / "rocmenv.toml").targets[0], ["gfx942"])
        (cell,) = matrix.use(toolchain, matrix.Options(**options), lambda built: built.build(root, [row]))
        findings = sorted((f.code, f.file, f.line or 0, f.message) for f in cell.findings)
        return (cell.status, findings, sorted((b.kernel.symbol, b.kernel.fingerprint) for b in cell.code))

    shell.configure(["gfx942"], rest=bare_target())
    files = {"common.h": COMMON, "unguarded.h": UNGUARDED}
    for name in ("one", "two"):
        files |= {f"{name}.h": HEADER, f"{name}.hip": SOURCE.replace("NAME", name)}
    for name, text in files.items():
        shell.write(name, text)
    return run


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_give_what_plain_compiles_give(shell, build, tmp_path, seed):
    seeded, seen = random.Random(seed), set()
    for number in range(12):
        file = shell.root / seeded.choice(["common.h", "common.h", "common.h", "one.h", "one.hip", "two.hip"])
        before = file.read_text()
        lines = before.split("\n")
        at = seeded.choice([index for index, line in enumerate(lines) if line in EDITS])
        edit = seeded.choice(EDITS[lines[at]]).replace("NUMBER", str(number))
        lines.insert(at + 1, edit.replace("VALUE", "x" if file.suffix == ".h" else "*out"))
        file.write_text("\n".join(lines))
        plain = build(shell.root, reuse=False, shortcuts=False)
        assert build(shell.root) == plain, (file.name, edit)
        if number % 4 == 3:
            assert build(shutil.copytree(shell.root, tmp_path / f"checkout{number}")) == plain
        if plain[0] == "failed":
            file.write_text(before)
        seen.add(repr(plain))
    assert len(seen) > 2


def test_an_edit_that_the_compiler_cannot_see_compiles_nothing(shell, build, monkeypatch):
    calls, run = [], Builder.run
    monkeypatch.setattr(Builder, "run", lambda *given: calls.append(given[1]) or run(*given))

    def compiles_after(addition):
        calls.clear()
        shell.write("common.h", COMMON + addition)
        build(shell.root)
        return [call for call in calls if "-c" in call]

    assert ["-include-pch" in call for call in compiles_after("")] == [True] * 4
    assert compiles_after('// ERROR"\n#ifdef __gfx1201__\nint other;\n#endif\n') == []
    assert len(compiles_after("#ifdef __gfx942__\nextern int ours;\n#endif\n")) == 2


def test_headers_that_all_include_each_other_are_not_followed_every_way(shell):
    # There are over ten million ways down through these.
    for number in range(30):
        later = "".join(f'#include "h{other}.h"\n' for other in range(number + 1, 30))
        shell.write(f"h{number}.h", f"#pragma once\n{later}")
    for name in ("a", "b"):
        shell.write(f"{name}.hip", '#include "h0.h"\n' + bare(name=name))
    shell.configure(rest=bare_target())
    assert shell.rocmenv("smoke", "--json").succeeded().cells["code", "gfx1100"]["kernels"] == 2


SORTS = f"""#pragma once
#include <bits/stl_algo.h>
{MINI_HIP}struct Item {{ int key; }};
inline bool operator<(const Item& a, const Item& b) {{ return a.key < b.key; }}
inline void order(Item* items) {{ std::sort(items, items + 9); }}
__device__ inline int pick(const void*) {{ return 1; }}
"""
OWN_TEMPLATE = """template <class T> __device__ int picked(T item) { return pick(&item); }
__device__ inline int value() { return picked(Item{}); }
"""
NO_TEMPLATE = "__device__ inline int value() { return 1; }\n"
AMBIGUOUS = "bool operator<(Item&, const Item&); bool operator<(const Item&, Item&);"


@pytest.mark.parametrize(
    ("opening", "later", "in_a_header", "status", "users"),
    [
        (NO_TEMPLATE, "", "", "passed", 8),
        (NO_TEMPLATE, AMBIGUOUS, "", "failed", 0),
        (NO_TEMPLATE, "", AMBIGUOUS, "failed", 6),
        (NO_TEMPLATE + f"#define COMPARE {AMBIGUOUS}\n", "COMPARE", "", "failed", 0),
        (NO_TEMPLATE, "", "void swap(Item&, Item&) = delete;", "failed", 6),
        (OWN_TEMPLATE, "__device__ int pick(Item*) { return 2; }", "", "passed", 0),
    ],
    ids=["plain", "operator", "operator in a header", "operator by a macro", "swap", "own template"],
)
def test_templates_are_instantiated_ahead_only_where_nothing_later_changes_them(
    shell, build, monkeypatch, opening, later, in_a_header, status, users
):
    shell.write("common.h", SORTS + opening)
    shell.write("late.h", in_a_header)
    for name in ("one", "two", "three", "four"):
        own = f'int before;\n#include "late.h"\n{later}' if name == "one" else ""
        kernel = f"__global__ void {name}(int* out) {{ *out = value(); }}"
        shell.write(f"{name}.hip", f'#include "common.h"\n{own}\n{kernel}')
    plain = build(shell.root, reuse=False, shortcuts=False)
    headers, precompiled = [], Openings.precompiled
    monkeypatch.setattr(
        Openings, "precompiled", lambda *given: headers.append(precompiled(*given)) or precompiled(*given)
    )
    assert build(shell.root) == plain
    assert (plain[0], sum(header.has_instances for header in headers)) == (status, users), plain[1]
