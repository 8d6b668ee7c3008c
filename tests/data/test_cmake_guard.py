"""rocmenv_require(), run by the real CMake and compiler."""

import re
import shutil
from pathlib import Path

import pytest

from rocmenv.causes.build import diagnose
from rocmenv.gpu.archs import matches
from rocmenv.gpu.catalogue import COMPONENTS
from rocmenv.jobs.cmake_guard import GUARD
from rocmenv.toolchain.advice import Advice

GFX12_ONLY = "rocmenv_require(rocwmma ARCHS gfx1200 gfx1201)"


def configure(project, body, *arguments, languages="NONE", env=None):
    shutil.copy(GUARD, project.root)
    head = f"cmake_minimum_required(VERSION 3.21)\nproject(p LANGUAGES {languages})\n"
    project.write("CMakeLists.txt", f"{head}include(RocmenvRequire.cmake)\n{body}\n")
    return project.run("cmake", "-S", ".", "-B", "build dir", "-G", "Ninja", *arguments, env=env)


def cause(project, run):
    """What rocmenv's own rules make of a failed configure."""
    assert run.status != 0, run.stdout
    [finding] = diagnose(run.stdout + run.stderr, Advice(), project.root)
    return finding


def test_the_table_is_the_catalogue():
    rows = [row.split("|") for row in re.findall(r'^  "(\S+\|.*)"', GUARD.read_text(), re.MULTILINE)]
    assert [row[:5] for row in rows] == [
        [c.name, c.header, next(iter(c.libraries), ""), c.debian or "", c.amd or ""]
        for c in COMPONENTS.values()
    ]
    assert [row[0] for row in rows if not row[5]] == ["rocwmma", "rocprim", "hipcub"]
    groups = [row.split() for row in re.findall(r'^  "(amdrocm-.*)"', GUARD.read_text(), re.MULTILINE)]
    packages = {name: package for package, *names in groups for name in names}
    assert packages == {c.name: c.amdrocm for c in COMPONENTS.values()}


def test_a_missing_component_fails_only_the_archs_that_need_it(shell):
    run = configure(shell, GFX12_ONLY, "-DGPU_TARGETS=gfx1100;gfx1201")
    assert "rocwmma is not in this shell (gfx1201)" in run.stderr
    assert 'add "rocwmma" to components' in run.stderr
    finding = cause(shell, run)
    assert (finding.code, finding.line, finding.excerpt) == ("component-missing", 4, GFX12_ONLY)
    assert "not needed" in configure(shell, GFX12_ONLY, "-DGPU_TARGETS=gfx1100").succeeded().stdout


def test_the_shell_has_it_as_a_package(shell):
    lists = "cmake_minimum_required(VERSION 3.21)\nproject(p NONE)\nfind_package(rocmenv REQUIRED)\n"
    shell.write("CMakeLists.txt", lists + GFX12_ONLY)
    run = shell.run("cmake", "-B", "build", "-G", "Ninja", "-DAMDGPU_TARGETS=gfx942").succeeded()
    assert "rocwmma is not needed for gfx942" in run.stdout


def test_a_component_that_is_there_but_incomplete_is_broken(enter):
    project = enter("rocwmma")
    run = configure(project, GFX12_ONLY, "-DCMAKE_HIP_ARCHITECTURES=gfx1200")
    assert "internal/accessors.hpp" in run.stderr
    assert cause(project, run).code == "component-broken"


def test_a_complete_rocwmma_passes_where_it_supports_the_arch(shell, complete_rocwmma):
    prefix = f"-DCMAKE_PREFIX_PATH={complete_rocwmma}"
    configure(shell, "rocmenv_require(rocWMMA)", prefix, "-DGPU_TARGETS=gfx1200").succeeded()
    run = configure(shell, "rocmenv_require(rocwmma)", "-DGPU_TARGETS=gfx1030;gfx1100")
    assert "does not support the arch (gfx1030)" in run.stderr
    assert cause(shell, run).code == "component-arch"


@pytest.mark.slow
def test_libraries_and_templates_are_really_used(enter):
    project = enter("hipcub", "rocblas")
    run = configure(
        project, "rocmenv_require(hipcub rocprim rocblas)", "-DGPU_TARGETS=gfx1100", languages="CXX"
    )
    assert run.succeeded().stdout.count("- works") == 3


def test_neither_a_failure_nor_a_pass_outlives_its_cause(shell):
    def again():
        return configure(shell, "rocmenv_require(half INCLUDE_DIRS vendor)", "-DGPU_TARGETS=gfx1100")

    assert cause(shell, again()).code == "component-missing"
    shell.write("vendor/half/half.hpp", "namespace half_float { struct half {}; }\n")
    again().succeeded()
    shell.write("vendor/half/half.hpp", "// An #include of this passes.\n")
    assert cause(shell, again()).code == "component-broken"


def test_a_header_without_its_library_is_missing(shell):
    shell.write("prefix/include/rocfft/rocfft.h", 'extern "C" int rocfft_setup();\n')
    prefix = f"-DCMAKE_PREFIX_PATH={shell.root}/prefix"
    run = configure(shell, "rocmenv_require(rocfft)", prefix, "-DGPU_TARGETS=gfx1100")
    assert "-lrocfft" in (shell.root / "build dir/CMakeFiles/rocmenv/rocfft.log").read_text()
    assert cause(shell, run).code == "component-missing"


def test_a_broken_toolchain_is_not_blamed_on_the_component(shell):
    env = {"HIPFLAGS": "-fcf-protection=full -fzero-call-used-regs=used-gpr"}
    run = configure(shell, GFX12_ONLY, "-DGPU_TARGETS=gfx1200", env=env)
    assert cause(shell, run).code == "hardening-flag"


def test_outside_nix_it_names_the_packages(shell):
    env = {"ROCM_OVERLAY": None, "HIPCXX": None, "HIPFLAGS": None}
    run = configure(shell, GFX12_ONLY, "-DGPU_TARGETS=gfx1200", env=env)
    assert "librocwmma-dev" in run.stderr
    assert cause(shell, run).code == "component-missing"


def test_the_silent_default_arch_is_refused_and_a_chosen_one_is_not(shell):
    del shell.env["ROCM_TARGET_LST"]  # As outside a rocm-shell.
    for body, arguments in [(GFX12_ONLY, []), (GFX12_ONLY, ["-DGPU_TARGETS=gfx1100"])]:
        run = configure(shell, body, *arguments, languages="HIP")
        assert "would be built for gfx906" in run.stderr
        assert cause(shell, run).code == "arch-unset"
    copied = f"{GFX12_ONLY}\nset(CMAKE_HIP_ARCHITECTURES ${{GPU_TARGETS}})"
    configure(shell, copied, languages="HIP").succeeded()
    configure(shell, GFX12_ONLY, "-DCMAKE_HIP_ARCHITECTURES=gfx906", languages="HIP").succeeded()
    run = configure(shell, GFX12_ONLY, "-DCMAKE_HIP_ARCHITECTURES=gfx1200", languages="HIP")
    assert cause(shell, run).code == "component-missing"


@pytest.mark.parametrize(
    ("body", "argument", "code"),
    [
        (GFX12_ONLY, "-DOTHER=gfx1200", "arch-unset"),
        (GFX12_ONLY, "-DCMAKE_HIP_ARCHITECTURES=OFF", "arch-unset"),
        (GFX12_ONLY, "-DGPU_TARGETS=native", "arch-unset"),
        ("rocmenv_require(rocwmma ARCH_VARIABLE MINE)", "-DGPU_TARGETS=gfx1200", "arch-unset"),
        ("rocmenv_require(rocwmma ARCHS gxf1200)", "-DGPU_TARGETS=gfx1200", "arch-unknown"),
        (GFX12_ONLY, "-DGPU_TARGETS=gfx1100;all", "arch-unknown"),
        ("rocmenv_require(rocwmma)", "-DGPU_TARGETS=gfx1299", "arch-unknown"),
    ],
)
def test_archs_that_are_unset_or_misspelt(shell, body, argument, code):
    assert cause(shell, configure(shell, body, argument)).code == code


def test_a_misspelt_component_fails_even_where_it_is_not_needed(shell):
    run = configure(shell, "rocmenv_require(rocwma ARCHS gfx1200)", "-DGPU_TARGETS=gfx1100")
    assert '"rocwma" is not a component' in cause(shell, run).message


@pytest.mark.parametrize(
    "globs",
    ["gfx12*", "gfx90a", "gfx110? gfx942", "!gfx10*", "gfx1* !gfx1036", "gfx120[01]", "gfx90a:xnack+"],
)
def test_globs_select_as_they_do_in_the_config(shell, globs):
    built = ["gfx90a:xnack+", "gfx942", "gfx1036", "gfx1100", "gfx1201"]
    body = f"rocmenv_require(rocwmma ARCHS {globs.upper()} ARCH_VARIABLE archs)"
    run = configure(shell, body, f"-Darchs={', '.join(built)}", env={"HIPCXX": "false"})
    wanted = [arch for arch in built if matches(arch, globs.split())]
    assert f"Building with rocwmma for {', '.join(wanted)}\n" in run.stdout


def test_a_build_folder_of_an_older_overlay_needs_fresh(shell, shell_env):
    configure(shell, GFX12_ONLY, "-DGPU_TARGETS=gfx1100").succeeded()
    configure(shell, GFX12_ONLY, env={"ROCM_OVERLAY": None}).succeeded()
    old = Path(shell.env["ROCM_OVERLAY"])
    shell.env = shell_env("rocwmma")
    run = configure(shell, GFX12_ONLY)
    assert old.name in run.stderr
    assert "cmake --fresh" in run.stderr
    assert cause(shell, run).code == "cmake-cache-stale"
    configure(shell, GFX12_ONLY, "--fresh", "-DGPU_TARGETS=gfx1100").succeeded()


def test_a_folder_whose_first_configure_failed_follows_the_mended_shell(shell, shell_env):
    assert configure(shell, f"rocmenv_require()\n{GFX12_ONLY}", "-DGPU_TARGETS=gfx1200").status != 0
    shell.env = shell_env("rocwmma")
    configure(shell, GFX12_ONLY, "-DGPU_TARGETS=gfx1100").succeeded()
