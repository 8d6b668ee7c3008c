"""The verdicts of a real compiler on tests/cases, where source alone shows them."""

import pytest

from tests.support.project import CASES

ALL = ["gfx1100", "gfx1200", "gfx942", "gfx950"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("arch_gated_include.hip", []),
        ("cuda_constants.hip", [("cuda-header", 2, ALL)]),
        ("empty_kernel.hip", []),
        ("mask_32bit.hip", [("warp-mask", 2, ALL)]),
        ("ptx_float.hip", [("ptx-asm", 2, ALL)]),
        ("ptx_guarded.hip", []),
        ("ptx_integer.hip", [("ptx-asm", 4, ALL)]),
        ("triton_ptx.py", [("ptx-asm", 9, ALL)]),
        ("warpsize_constant.hip", [("wave-size", 2, ALL)]),
        ("wmma_gfx11.hip", [("builtin-arch", 5, ALL[1:])]),
    ],
)
def test_sources(scan, name, expected):
    report = scan({name: (CASES / "sources" / name).read_bytes()}, archs=ALL)
    assert [(f.code, f.line, f.archs) for f in report.findings] == expected
    assert all(f.severity == "error" and f.fix and f.excerpt and f.file == name for f in report.findings)
    assert report.components == ({"rocwmma": ["gfx1200"]} if name == "arch_gated_include.hip" else {})


def test_headers(found):
    files = {str(p.relative_to(CASES)): p.read_bytes() for p in (CASES / "headers").rglob("*.hpp")}
    assert found(files) == ["error guard-collision headers/fork/status.hpp:1"]
