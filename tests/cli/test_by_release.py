"""The commands that need no ROCm judge for the one in use, and otherwise name the release that is needed."""

import msgpack
import pytest

from rocmenv.cli.render import annotations
from rocmenv.findings.model import Finding
from rocmenv.jobs.inspect.job import inspect
from rocmenv.project.config import parse_components
from tests.support.binaries import elf
from tests.support.installs import shape

SOURCE = """#include <rocwmma/rocwmma.hpp>
#if ROCM_VERSION_MAJOR >= 10
#include <cuda_runtime.h>
#endif
"""


@pytest.mark.parametrize(
    ("version", "found", "needs"),
    [
        (None, {("component-arch", "warning"), ("cuda-header", "error")}, "7.12"),
        ("7.2.4", {("component-arch", "error")}, "7.12"),
        ("10.0.0", {("cuda-header", "error")}, None),
    ],
)
def test_scan_and_archs_go_by_the_rocm_in_use(project, tmp_path, version, found, needs):
    env = {}
    if version:
        files = ("include/hip/hip_runtime.h", "llvm/bin/clang++")
        env["ROCM_PATH"] = str(shape(tmp_path / "rocm", *files, texts={".info/version": version}))
    project.write("a.hip", SOURCE)
    run = project.rocmenv("scan", "--arch", "gfx1103", "--json", env=env)
    assert {(finding["code"], finding["severity"]) for finding in run.json["findings"]} == found
    if needs:
        assert f"needs ROCm {needs} or later" in run.finding("component-arch")["message"]
    [facts] = project.rocmenv("archs", "gfx1103", "--json", env=env).json["archs"]
    assert (facts["needs_rocm"].get("rocwmma"), "rocwmma" in facts["components"]) == (needs, not needs)


def test_inspect_says_where_a_split_librarys_code_is(tmp_path):
    reference = msgpack.packb({"kpack_search_paths": [".kpack/fft_lib_@GFXARCH@.kpack"]})
    library = tmp_path / "librocfft.so"
    library.write_bytes(elf([(".hip_fatbin", 8, b"", 0), (".rocm_kpack_ref", 1, reference, 0)]))
    assert [(f.code, f.severity) for f in inspect([library]).findings] == [("kpack-code", "warning")]
    shape(tmp_path, ".kpack/fft_lib_gfx1201.kpack")
    assert [(f.severity, f.archs) for f in inspect([library]).findings] == [("info", ["gfx1201"])]


@pytest.mark.parametrize(("count", "tenth"), [(10, "number 9"), (12, "3 more are in the step's log")])
def test_the_last_annotation_that_github_shows_counts_the_rest(monkeypatch, capsys, count, tenth):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    annotations.show([Finding(code="compile-error", message=f"number {n}") for n in range(count)], err=False)
    assert capsys.readouterr().out.splitlines()[9].endswith(tenth)


def test_an_alias_is_its_component():
    assert parse_components(["miopen-hip, MIOpen"]) == ["miopen"]
