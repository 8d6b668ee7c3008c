from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocmenv.causes.build import diagnose, warnings
from rocmenv.findings.model import merge
from rocmenv.toolchain.advice import Advice
from rocmenv.toolchain.model import Toolchain
from tests.support.logs import LOGS
from tests.support.project import CASES

DEMO = Path("/home/user/demo")


def diagnosed(name, *sources):
    return diagnose(LOGS[name], Advice(), DEMO, sources)


@pytest.mark.parametrize(
    ("name", "place", "excerpt"),
    [
        ("warp-mask", "src/mask_32bit.hip:2", "__global__ void swap("),
        ("component-broken", "src/mma.hip:2", "#include <rocwmma"),
        ("component-arch", "src/mma.hip:2", "#include <rocwmma"),
        ("component-missing.gcc", "src/blas.h:1", "#include <rocsparse"),
        ("host-compiler-flags.platform", "src/api.cpp:1", "#include <hip/"),
        ("none.misuse", "src/misuse.hip:3", "__global__ void k("),
        ("none.gcc-template", "src/vec.cpp:3", "void f(S* s)"),
        ("component-missing.guard", "CMakeLists.txt:4", "rocmenv_require("),
        ("cmake-hipcc", "CMakeLists.txt:2", "project("),
    ],
)
def test_the_place_is_in_the_users_source(name, place, excerpt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "src").mkdir()
    (tmp_path / "src/mma.hip").write_bytes(b"// \xe9\r\n#include <rocwmma/rocwmma.hpp>\r\n")
    (tmp_path / "src/api.cpp").write_text("#include <hip/hip_runtime_api.h>")
    (tmp_path / "CMakeLists.txt").write_text("\nproject(demo)\n\nrocmenv_require(rocwmma)\n")
    [finding] = diagnose(LOGS[name], Advice(), tmp_path)
    assert finding.place == place
    assert finding.excerpt.startswith(excerpt)


def test_independent_causes_are_all_given_and_follow_on_errors_are_not():
    assert [finding.code for finding in diagnosed("several")] == ["component-missing", "ptx-asm", "wave-size"]


def test_each_constant_use_of_warp_size_is_a_site_and_other_errors_near_it_are_not():
    assert [finding.line for finding in diagnosed("wave-size.forms")] == [4, 6, 8, 9, 11]


def test_an_abort_merges_with_the_same_builtin_refused_on_another_arch():
    source = CASES / "sources" / "wmma_gfx11.hip"
    refused = LOGS["builtin-arch.feature"].replace("src/wmma_gfx11.hip", str(source))
    [finding] = merge(diagnosed("builtin-arch.abort", source) + diagnose(refused, Advice(), DEMO))
    assert finding.line == 5


def test_tritons_assembler_is_not_a_file():
    assert [finding.file for finding in diagnosed("ptx-asm.triton-instruction")] == [None]


def test_paths_are_relative_to_the_folder_that_ninja_entered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "build").mkdir()
    (tmp_path / "k.hip").write_text("oops\n")
    log = "ninja: Entering directory `build'\n../k.hip:1:1: error: unknown type name 'oops'\n"
    [finding] = diagnose(log, Advice(), tmp_path)
    assert (finding.place, finding.excerpt) == ("k.hip:1", "oops")


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (LOGS["none.redefinition"], "redefinition of 'x'"),
        (LOGS["none.undefined"], "undefined reference to `f()'"),
        (LOGS["none.cmake-error"], "the option FOO needs BAR"),
        (LOGS["none.nix"], "no"),
        (LOGS["macro-redefined"] + "a.c:1:1: error: first\na.c:2:1: error: second\n", "first"),
        ("lld: error: /tmp/k-gfx1200-0a1b2c.o: bad\n", "/tmp/k.o: bad"),
        ("gave up\n", "the command failed: gave up"),
        ("", "the command failed and printed nothing"),
    ],
)
def test_an_unknown_failure_shows_its_first_error(log, message):
    [finding] = diagnose(log, Advice(), DEMO)
    assert (finding.code, finding.message) == ("compile-error", message)


@pytest.mark.parametrize(
    ("log", "file"),
    [
        ("k.hip:1:10: fatal error: 'rocfft/typo.h' file not found", "include/rocfft/rocfft.h"),
        ("ld: cannot find -lrocfft", "lib/librocfft.so"),
    ],
)
def test_a_component_that_the_toolchain_has_is_not_called_missing(log, file, tmp_path):
    folders = (tmp_path / "include",), (tmp_path / "lib",)
    advice = Advice(Toolchain("nix", tmp_path, "a test", None, (), None, *folders, {}))
    assert diagnose(log, advice, DEMO)[0].code == "component-missing"
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).touch()
    assert diagnose(log, advice, DEMO)[0].code == "compile-error"


@pytest.mark.parametrize(
    ("error", "fix"),
    [
        ("C++20 or later compatible compiler is required to use ATen.", "CMAKE_CXX_STANDARD to C++20"),
        ('"rocPRIM requires at least C++17"', "CMAKE_CXX_STANDARD to C++17"),
        ("ISO C++17 does not allow 'register' storage class specifier", "fix this error first"),
    ],
)
def test_a_library_that_asks_for_a_newer_standard(error, fix, tmp_path):
    [finding] = diagnose(f"lib.h:5:2: error: {error}\n", Advice(), tmp_path)
    assert fix in finding.fix


def test_warnings_are_only_redefined_macros():
    log = LOGS["none.quoted-source"] + LOGS["component-missing.optional"]
    assert warnings(log, Advice(), DEMO) == []
    assert [f.code for f in warnings(log + LOGS["macro-redefined"], Advice(), DEMO)] == ["macro-redefined"]


LINES = sorted({line for log in LOGS.values() for line in log.splitlines()})


@settings(max_examples=30)
@given(st.lists(st.sampled_from(LINES) | st.text(max_size=8) | st.sampled_from("\n\r\0:"), max_size=30))
def test_any_mixture_of_lines_gives_a_finding_with_a_fix(lines):
    for joint in ("\n", ""):
        findings = diagnose(joint.join(lines), Advice(), DEMO)
        assert findings
        assert all(finding.fix and finding.message and not finding.archs for finding in findings)


def test_a_header_of_a_tool_names_its_component():
    log = "a.cpp:1:10: fatal error: '{}' file not found\n"
    [known], [other] = (
        diagnose(log.format(name), Advice(), DEMO) for name in ("rocprofiler.h", "profiler.h")
    )
    assert (known.code, known.message.split()[0]) == ("component-missing", "rocprofiler")
    assert other.code == "compile-error"
