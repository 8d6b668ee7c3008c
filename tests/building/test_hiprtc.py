"""Kernels that a source hands to hipRTC, compiled by the real one."""

from tests.support.sources import MINI_HIP, bare_target

API = """/* Lines after a comment
   of two lines keep their numbers. */
int hiprtcCreateProgram_(...), hiprtcCompileProgram(...), hiprtcAddNameExpression(...);
#define hiprtcCreateProgram hiprtcCreateProgram_
"""
SOUND = 'extern "C" __global__ void k(int* p) { *p = N; }'


def program(definition, options='"-DN=1", arch', more=""):
    return f"""{API}{definition}
void run(void* p, const char* arch, const char* other) {{
  const char* options[] = {{{options}}};
  hiprtcCreateProgram(&p, text, "k.hip", 0, nullptr, nullptr);{more}
  hiprtcCompileProgram(p, 2, options);
}}
"""


def test_a_literal_is_compiled_and_any_other_text_is_left_unchecked(shell):
    raw = f'const char* text = R"x(\n{SOUND}\n)x";'
    template = 'const char text[] = "template <int M> __global__ void t(int* p) { *p = M; }";'
    sources = {
        "sound": program(raw),
        "broken": program('const char* text = "// one\\n"\n  "int two;\\n"\n  "int three = ;\\n";'),
        "instance": program(template, more=' hiprtcAddNameExpression(p, "t<3>");'),
        "unread_option": program(raw, options="other, arch"),
        "changed": program(raw, more=" text = other;"),
        "left_out": program(raw, options="arch, arch").replace("void run", "#if 0\nvoid run") + "#endif\n",
    }
    for name, text in sources.items():
        shell.write(f"{name}.hip", text)
    shell.configure(["gfx1100"], rest="".join(bare_target(name, sources=[f"{name}.hip"]) for name in sources))
    first = shell.rocmenv("smoke", "--json")
    cells = {name: first.cells[name, "gfx1100"] for name in sources}
    assert {
        name: (cell["status"], cell["kernels"]) for name, cell in cells.items() if name != "left_out"
    } == {
        "sound": ("passed", 1),
        "broken": ("failed", 0),
        "instance": ("passed", 1),
        "unread_option": ("skipped", 0),
        "changed": ("skipped", 0),
    }
    error = first.finding("compile-error")
    assert (error["file"], error["line"], error["message"]) == (
        "broken.hip",
        7,
        "in hipRTC: expected expression",
    )
    assert not [f for f in first.json["findings"] if f["file"] == "left_out.hip"]

    shell.write("sound.hip", sources["sound"].replace("*p = N;", ""))
    again = shell.rocmenv("smoke", "--json")
    assert [name for name in sources if not again.cells[name, "gfx1100"]["cached"]] == ["sound"]
    assert again.finding("empty-kernel")["file"] == "sound.hip"
    assert again.finding("compile-error")["line"] == 7


def test_a_wave_fault_after_a_comment_of_many_lines_is_placed_rightly(shell):
    kernel = "__global__ void k(unsigned long long* p, int i) { *p = 1 << (i % 64); }\n"
    shell.write("a.hip", f"/* one\n two\n three */\n{kernel}")
    shell.write("mini.h", MINI_HIP)
    shell.configure(["gfx942"], rest=bare_target(flags=["-include", "mini.h"]))
    assert shell.rocmenv("smoke", "--json").finding("warp-mask")["line"] == 4
