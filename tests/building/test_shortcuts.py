"""No shortcut and no cached result changes a verdict or a byte of GPU code."""

import random
import shutil
import time

import pytest

from rocmenv.building import build_run
from rocmenv.building.builder import Builder
from rocmenv.kinds.planner import BuildRequest, Planner
from rocmenv.project import config
from rocmenv.project.sandbox.tree import Tree
from rocmenv.toolchain import rocm_shell
from tests.support.sources import BARE_FLAGS, MINI_HIP, bare, bare_target

COMMON = f"""#pragma once
{MINI_HIP}#ifndef SCALE
#define SCALE 3
#endif
// slot
template <int N> __device__ int scaled(int x) {{ return x * N * SCALE; }}
__device__ inline float fused(float a, float b) {{ return a * b + a; }}
struct Host {{ int get() {{ return 1; }} }};
__attribute__((host, device)) inline int on_the_host(int) {{ return Host().get(); }}
constexpr int throws(int x) {{ return x ? x : throw 1; }}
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
        "constexpr int unusedNUMBER(int x) { return x ? x : throw 1; }",
    ],
    "// body": [
        "VALUE += __LINE__;",
        "VALUE += __builtin_LINE();",
        "VALUE += __COUNTER__;",
        "VALUE += __FILE__[VALUE];",
        "VALUE += __BASE_FILE__[VALUE] + __INCLUDE_LEVEL__;",
        "VALUE += [] { return __PRETTY_FUNCTION__; }()[VALUE];",
        "static_assert(SCALE == 3);",
        "VALUE += on_the_host(VALUE);",
        "VALUE += throws(VALUE);",
        "if (false) VALUE += on_the_host(VALUE);",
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
        request = BuildRequest(config.load(root / "rocmenv.toml").targets[0], ["gfx942"])
        (cell,) = build_run.use(
            toolchain, build_run.Options(**options), lambda run: Planner(run, Tree.of(root)).build([request])
        )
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
        assert (plain[0] == "passed") == hipcc_accepts(shell), (file.name, edit)
        if number % 4 == 3:
            assert build(shutil.copytree(shell.root, tmp_path / f"checkout{number}/project")) == plain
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

    assert len(compiles_after("")) == 4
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


# clang holds each of these back until it knows that the function is used.
HELD_BACK = {
    "a host function": "struct P { int get() { return 1; } }; BOTH int f(int) { return P().get(); }",
    "a constexpr caller": "inline int host() { return 1; } constexpr int f(int x) { return x ? host() : 0; }",
    "a dead branch": "int host(); BOTH int f(int x) { if (false) host(); return x; }",
    "a throw": "BOTH int f(int x) { if (x) throw 1; return x; }",
    "a try": "BOTH int f(int x) { try { return x; } catch (...) { return 0; } }",
    "a host variable": "extern int count; BOTH int f(int x) { return false ? count : x; }",
    "assembly for the host": 'BOTH int f(int x) { asm("" ::: "rax"); return x; }',
    "a device function, on the host": "__device__ inline int gpu() { return 1; }"
    " BOTH int f(int) { return gpu(); } int g() { return f(1); }",
}
SOUND = "BOTH int f(int x) { return x; }"


def hipcc_accepts(shell):
    command = ["hipcc", *BARE_FLAGS, "--offload-arch=gfx942", "-c", "-o", "/dev/null"]
    return all(shell.run(*command, name).status == 0 for name in ("one.hip", "two.hip"))


def test_an_error_that_clang_holds_back_in_a_shared_header_fails_as_with_hipcc(shell, build):
    shell.write("one.hip", SOURCE.replace("NAME", "one").replace("// body", "out[4] = f(*out);"))
    for name, code in {"sound": SOUND, **HELD_BACK}.items():
        shell.write("common.h", COMMON + code.replace("BOTH", "__attribute__((host, device)) inline"))
        assert (build(shell.root)[0] == "passed", hipcc_accepts(shell)) == (name == "sound",) * 2, name
