"""The verdicts on the shared cases, from the compiler in the shell."""

from pathlib import Path

import pytest

from rocmenv.causes.build import diagnose, warnings
from rocmenv.toolchain.advice import Advice
from tests.support.project import CASES
from tests.support.sources import BARE_FLAGS, bare


def compile_for(shell, arch, source, *more):
    flags = ["-x", "hip", f"--offload-arch={arch}", "--cuda-device-only", "-O3", "-fno-crash-diagnostics"]
    return shell.run("clang++", *flags, *more, "-c", source, "-o", "out.o")


@pytest.mark.parametrize(
    ("name", "arch", "code", "line"),
    [
        ("arch_gated_include.hip", "gfx1200", "component-missing", 3),
        ("ptx_float.hip", "gfx1100", "ptx-asm", 2),
        ("ptx_integer.hip", "gfx942", "ptx-asm", 4),
        ("lds_96k.hip", "gfx1100", "lds-overflow", 2),
        ("wmma_gfx11.hip", "gfx942", "builtin-arch", 5),
        ("wmma_gfx11.hip", "gfx1200", "builtin-arch", 5),
        ("mask_32bit.hip", "gfx950", "warp-mask", 2),
        ("warpsize_constant.hip", "gfx1200", "wave-size", 2),
        ("cuda_constants.hip", "gfx1100", "cuda-header", 2),
    ],
)
def test_each_case_has_one_cause_at_its_line(shell, name, arch, code, line):
    source = CASES / "sources" / name
    run = compile_for(shell, arch, source)
    assert run.status != 0
    [finding] = diagnose(run.stderr, Advice(), shell.root, [source])
    assert (finding.code, Path(finding.file).name, finding.line) == (code, name, line)
    assert finding.excerpt == source.read_text().splitlines()[line - 1].strip()
    assert finding.fix
    assert finding.archs == []
    assert arch not in finding.message


@pytest.mark.parametrize(
    ("divisor", "code"),
    [("warpSize", "wave-size"), ("LANES", "wave-size"), ("props.warpSize", "compile-error")],
)
def test_an_array_sized_by_warp_size_through_macros_is_wave_size(shell, tmp_path, divisor, code):
    (tmp_path / "lanes.h").write_text("#define LANES \\\n  warpSize\n")
    source = tmp_path / "k.hip"
    source.write_text(
        '#include <hip/hip_runtime.h>\n#include "lanes.h"\nextern hipDeviceProp_t props;\n'
        f"#define WAVES 512 / {divisor} // per warpSize\nint table[WAVES];\n"
    )
    run = compile_for(shell, "gfx1100", source)
    [finding] = diagnose(run.stderr, Advice(), shell.root, [source])
    assert (finding.code, finding.line) == (code, 5)


def test_coverage_breaks_the_device_link_until_it_is_kept_to_the_host(shell):
    source = shell.write("k.hip", bare())
    run = compile_for(shell, "gfx1100", source, *BARE_FLAGS, "--coverage")
    [finding] = diagnose(run.stderr, Advice(), shell.root, [source])
    assert (finding.code, finding.message) == ("compile-error", "undefined symbol: llvm_gcda_start_file")
    assert "-Xarch_host before --coverage" in finding.fix
    compile_for(shell, "gfx1100", source, *BARE_FLAGS, "-Xarch_host", "--coverage").succeeded()


def test_a_redefined_macro_is_found_in_a_compile_that_passes(shell):
    run = compile_for(shell, "gfx1100", CASES / "headers" / "both_tiles.hpp").succeeded()
    [finding] = warnings(run.stderr, Advice(), shell.root)
    assert (finding.code, finding.severity, finding.line) == ("macro-redefined", "warning", 2)
    assert finding.file.endswith("fork/tiles.hpp")
    assert "upstream/tiles.hpp:2" in finding.message


@pytest.mark.parametrize(
    ("header", "code"), [("hipblas.h", "compile-error"), ("rocfft.h", "component-missing")]
)
def test_a_header_of_rocm_5_is_said_to_have_moved_whether_or_not_its_component_is_there(enter, header, code):
    shell = enter("hipblas")
    shell.write("a.hip", f"#include <{header}>\n")
    finding = shell.rocmenv("smoke", "--json", "--arch", "gfx1100", "a.hip").finding(code)
    assert finding["fix"].endswith(f"the header is <{header.removesuffix('.h')}/{header}>")


@pytest.mark.parametrize(
    ("statement", "header"),
    [
        ("assert(to)", "assert.h"),
        ("memcpy(to, to + 4, 4)", "string.h"),
        ("std::chrono::steady_clock::now()", "chrono"),
    ],
)
def test_a_standard_name_without_its_header_is_cured_by_the_fix(shell, statement, header):
    text = f"#include <hip/hip_runtime.h>\nvoid host(char *to) {{ {statement}; }}\n"
    shell.write("k.hip", text)
    [finding] = diagnose(compile_for(shell, "gfx1100", "k.hip").stderr, Advice(), shell.root)
    assert f"`#include <{header}>`" in finding.fix
    shell.write("k.hip", f"#include <{header}>\n{text}")
    compile_for(shell, "gfx1100", "k.hip").succeeded()


def test_a_wrong_call_of_memcpy_is_not_put_down_to_its_header(shell):
    shell.write(
        "k.hip", "#include <cstring>\n#include <hip/hip_runtime.h>\nvoid f() { memcpy(1.5, 2, 3); }\n"
    )
    [finding] = diagnose(compile_for(shell, "gfx1100", "k.hip").stderr, Advice(), shell.root)
    assert ("memcpy" in finding.message, "#include" in finding.fix) == (True, False)
